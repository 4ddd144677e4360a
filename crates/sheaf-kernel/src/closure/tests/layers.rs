//! The layers of the production surface, against values known in closed form.

use core::f32::consts::PI;
use core::f64::consts::TAU;

use sheaf_math::{Rgb, Vec2, Vec3};
use sheaf_testkit::Random;

use super::energy::complex_fresnel;
use super::furnace::albedo;
use super::looks::{Look, WHITE};
use super::{GOLD, TILTED, UP, close, draw, material, total, view};

const BLACK: Look = Look { colour: [0.0; 3], ..WHITE };
const RED: [f32; 3] = [0.8, 0.3, 0.1];

#[track_caller]
fn check(look: Look, cosine: f32, expected: impl Fn(usize) -> f32) {
    let (got, expected) = (albedo(look, view(cosine)), Rgb::from([0, 1, 2].map(expected)));
    assert!(
        (got - expected).abs().max_component() < 3e-4,
        "{got:?}, not {expected:?}, at {cosine}"
    );
}

#[test]
fn smooth_dielectrics_obey_fresnel() {
    for (cosine, ior) in [(1.0, 1.5), (0.4, 2.4), (-0.1, 1.5), (0.9, 0.7), (0.5, 0.7)] {
        let face = complex_fresnel(f32::abs(cosine), ior, 0.0);
        check(Look { ior, tint: RED, ..BLACK }, cosine, |at| face * RED[at]);
        check(Look { ior, colour: RED, ..WHITE }, cosine, |at| face + (1.0 - face) * RED[at]);
        let face = complex_fresnel(cosine.abs(), if cosine > 0.0 { ior } else { 1.0 / ior }, 0.0);
        let glass = Look { ior, clear: 1.0, colour: RED, ..WHITE };
        check(glass, cosine, |at| face + (1.0 - face) * RED[at]);
    }
}

#[test]
fn metal_has_its_colour_and_its_edge_tint() {
    let (tint, schlick) = ([1.0, 0.9, 0.5], |f0: f32, c: f32| f0 + (1.0 - f0) * (1.0 - c).powi(5));
    let metal = Look { metal: 1.0, colour: RED, ..WHITE };
    check(metal, 0.4, |at| schlick(RED[at], 0.4));
    check(Look { tint, ..metal }, 1.0, |at| RED[at]);
    check(Look { tint, ..metal }, 1.0 / 7.0, |at| tint[at] * schlick(RED[at], 1.0 / 7.0));
}

#[test]
fn a_pane_sums_its_bounces() {
    for cosine in [1.0, -0.3] {
        let face = complex_fresnel(f32::abs(cosine), 1.5, 0.0);
        let within = (1.0 - (1.0 - cosine * cosine) / 2.25).sqrt();
        check(Look { clear: 1.0, thin: true, colour: RED, ..WHITE }, cosine, |at| {
            let kept = RED[at].powf(1.0 / within);
            let leaving = (0..40).map(|bounces| (face * kept).powi(bounces)).sum::<f32>();
            face + (1.0 - face).powi(2) * kept * leaving
        });
    }
}

#[test]
fn a_coat_absorbs_and_darkens() {
    let coated = Look { coat: 1.0, ior: 1.0, ..WHITE };
    for cosine in [1.0, 0.3] {
        let face = complex_fresnel(cosine, 1.6, 0.0);
        let within = (1.0 - (1.0 - cosine * cosine) / 2.56).sqrt();
        let tinted = Look { coat_depth: RED.map(|channel| -channel.ln()), ..coated };
        check(tinted, cosine, |at| face + (1.0 - face) * RED[at].powf(1.0 / within));
        // This coat returns 0.6 of the base's light.
        let darkened = |at: usize| face + (1.0 - face) * RED[at] * 0.4 / (1.0 - 0.6 * RED[at]);
        check(Look { colour: RED, ..coated }, cosine, darkened);
    }
}

#[test]
fn a_coat_reflects_about_its_own_normal() {
    let material =
        material().open_pbr(Look { coat: 1.0, coat_normal: Some(TILTED), ior: 1.0, ..BLACK });
    let s = material.bsdf(UP).sample(0.5, Vec2::all(0.5));
    assert!(s.valid && s.delta && ((s.direction + UP).normalized() - TILTED).length() < 1e-6);
    assert!(close(s.weight, Rgb::all(complex_fresnel(TILTED.z, 1.6, 0.0)), 1e-5));
}

#[test]
fn highlights_stretch_along_the_tangent() {
    let brushed = Look { metal: 1.0, alpha: [0.4, 0.05], ..WHITE };
    let at = |look, wi| total(material().open_pbr(look).bsdf(UP).evaluate(wi));
    let (along_u, along_v) = (Vec3::new(0.6, 0.0, 0.8), Vec3::new(0.0, 0.6, 0.8));
    assert!(at(brushed, along_u).r > 100.0 * at(brushed, along_v).r);
    let turned = Look { tangent: Some(Vec3::new(0.0, 3.0, 1.0)), ..brushed };
    assert!(close(at(turned, along_v), at(brushed, along_u), 1e-5));
}

#[test]
fn slightly_rough_lobes_are_those_of_single_scattering() {
    let (alpha, mut random) = ([0.04; 2], Random::new(1));
    for cosine in [1.0, 0.6, -0.9] {
        let single = material().dielectric(1.5, alpha);
        let glass = material().open_pbr(Look { clear: 1.0, alpha, ..WHITE });
        let (single, glass) = (single.bsdf(view(cosine)), glass.bsdf(view(cosine)));
        let samples = (0..1000).map(|_| draw(&single, &mut random)).filter(|s| s.valid);
        let ratios = samples
            .map(|s| total(glass.evaluate(s.direction)).r / total(single.evaluate(s.direction)).r);
        let difference = ratios.map(|ratio| (ratio - 1.0).abs().min(1.0)).sum::<f32>() / 1000.0;
        assert!(difference < 0.04, "{difference} at {cosine}");
    }
    let (wo, wi) = (view(0.6), Vec3::new(-0.6, 0.48, 0.64));
    let plastic = total(material().open_pbr(Look { alpha, ..BLACK }).bsdf(wo).evaluate(wi));
    assert!(close(plastic, total(material().dielectric(1.5, alpha).bsdf(wo).evaluate(wi)), 1e-3));
}

#[test]
fn equal_indices_let_light_straight_through() {
    let mut random = Random::new(2);
    for (thin, alpha) in [(false, 0.0), (false, 0.7), (true, 0.0), (true, 0.7)] {
        let material =
            material().open_pbr(Look { clear: 1.0, ior: 1.0, thin, alpha: [alpha; 2], ..WHITE });
        for _ in 0..100 {
            let wo = random.direction();
            let s = draw(&material.bsdf(wo), &mut random);
            assert!(s.valid && s.delta && close(s.weight, Rgb::all(1.0), 1e-6), "{wo:?}");
            assert!((s.direction + wo).length() < 1e-6 && !material.bsdf(wo).wants_light());
        }
    }
}

#[test]
fn only_solid_glass_tells_front_from_back() {
    let mut random = Random::new(3);
    for look in super::looks::looks() {
        let material = material().open_pbr(Look { thin: true, coat_normal: None, ..look });
        for _ in 0..100 {
            let (wo, wi) = (random.direction(), random.direction());
            let (front, back) = (material.bsdf(wo).evaluate(wi), material.bsdf(-wo).evaluate(-wi));
            assert!(close(total(front), total(back), 1e-3), "{wo:?} {wi:?} {look:?}");
        }
    }
}

#[test]
fn rough_diffuse_is_reciprocal_and_throws_light_back() {
    let material = material().open_pbr(Look { ior: 1.0, dust: 1.0, colour: RED, ..WHITE });
    let brdf = |wo, wi: Vec3| total(material.bsdf(wo).evaluate(wi)) * (PI / wi.z);
    let (a, b) = (view(0.3), Vec3::new(0.0, 0.6, 0.8));
    assert!(close(brdf(a, b), brdf(b, a), 1e-5));
    // Back towards the light, Fujii's form is (1 + sin^2 / cos) / 1.2878. A dark colour has little else.
    assert!((brdf(a, a).b / RED[2] / ((1.0 + 0.91 / 0.3) / 1.2878) - 1.0).abs() < 5e-3);
}

#[test]
fn fuzz_is_a_sheen_at_the_rim_or_dust_all_over() {
    let fuzz = |roughness, cosine| {
        // Black fibres show by how much of the white base they hide.
        let mut material = material().open_pbr(Look { ior: 1.0, fuzz: [1.0, roughness], ..WHITE });
        let black = material.put([0.0; 3]);
        let super::Model::OpenPbr(layers) = &mut material.closures[0].model else { panic!() };
        layers.fuzz.colour = black;
        1.0 - material.albedo(view(cosine)).g
    };
    assert!(fuzz(0.2, 1.0) < 0.01 && fuzz(0.2, 0.02) > 0.4);
    assert!(fuzz(1.0, 1.0) > 0.3 && fuzz(1.0, 0.02) > fuzz(1.0, 1.0));
}

/// Just enough of complex numbers.
#[derive(Clone, Copy)]
struct Complex(f64, f64);

impl Complex {
    fn plus(self, other: Self, sign: f64) -> Self {
        Self(self.0 + sign * other.0, self.1 + sign * other.1)
    }

    fn times(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }

    fn power(self, exponent: f64) -> Self {
        let (sin, cos) = (self.1.atan2(self.0) * exponent).sin_cos();
        let length = self.0.hypot(self.1).powf(exponent);
        Self(length * cos, length * sin)
    }
}

/// Airy's reflectance of a film on a base of index `eta + i k`, at one wavelength in micrometres.
fn airy(cosine: f32, [thickness, index]: [f32; 2], [eta, k]: [f32; 2], wavelength: f64) -> f64 {
    let (one, sin2) = (Complex(1.0, 0.0), Complex(1.0 - f64::from(cosine).powi(2), 0.0));
    let squares =
        [one, Complex(index.into(), 0.0), Complex(eta.into(), k.into())].map(|n| n.times(n));
    let across = squares.map(|square| square.plus(sin2, -1.0).power(0.5));
    let along = [0, 1, 2].map(|at| across[at].times(squares[at].power(-1.0)));
    let (sin, cos) = (2.0 * TAU * f64::from(thickness) * across[1].0 / wavelength).sin_cos();
    let reflected = [across, along].map(|y| {
        let [top, bottom] = [0, 1]
            .map(|at| y[at].plus(y[at + 1], -1.0).times(y[at].plus(y[at + 1], 1.0).power(-1.0)));
        let delayed = bottom.times(Complex(cos, sin));
        let sum = top.plus(delayed, 1.0).times(one.plus(top.times(delayed), 1.0).power(-1.0));
        sum.0 * sum.0 + sum.1 * sum.1
    });
    (reflected[0] + reflected[1]) / 2.0
}

/// A Rec. 709 channel of a spectrum, by the multi-lobe fit to CIE 1931 of Wyman et al. 2013.
fn channel_of(at: usize, spectrum: impl Fn(f64) -> f64) -> f32 {
    let row =
        [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]][at];
    let (mut sum, mut white) = (0.0, 0.0);
    for nm in (380..780).step_by(2).map(f64::from) {
        let lobe = |peak: f64, below: f64, above: f64| {
            (-0.5 * ((nm - peak) / if nm < peak { below } else { above }).powi(2)).exp()
        };
        let x = 1.056 * lobe(599.8, 37.9, 31.0) + 0.362 * lobe(442.0, 16.0, 26.7)
            - 0.065 * lobe(501.1, 20.4, 26.2);
        let y = 0.821 * lobe(568.8, 46.9, 40.5) + 0.286 * lobe(530.9, 16.3, 31.1);
        let z = 1.217 * lobe(437.0, 11.8, 36.0) + 0.681 * lobe(459.0, 26.0, 13.8);
        let response = row[0] * x + row[1] * y + row[2] * z;
        (sum, white) = (sum + response * spectrum(nm / 1000.0), white + response);
    }
    (sum / white).clamp(0.0, 1.0) as f32
}

#[test]
fn films_have_the_colours_of_their_spectra() {
    let mut worst = [0.0_f32; 2];
    for (index, ior, metal) in
        [(1.33, 1.0, 0.0), (1.38, 1.9, 0.0), (2.2, 1.5, 0.0), (1.4, 1.5, 1.0), (2.4, 1.5, 1.0)]
    {
        for thickness in [0.02, 0.1, 0.17, 0.25, 0.4, 0.55, 1.0] {
            for cosine in [1.0, 0.6, 0.25] {
                let look =
                    Look { film: [1.0, thickness, index], ior, metal, metal_index: GOLD, ..BLACK };
                let got =
                    material().open_pbr(look).bsdf(view(cosine)).sample(0.5, Vec2::all(0.5)).weight;
                let expected = Rgb::from([0, 1, 2].map(|at| {
                    let base = if metal > 0.0 { [GOLD[0][at], GOLD[1][at]] } else { [ior, 0.0] };
                    channel_of(at, |wavelength| airy(cosine, [thickness, index], base, wavelength))
                }));
                let worst = &mut worst[metal as usize];
                *worst = worst.max((got - expected).abs().max_component());
            }
        }
    }
    assert!(worst[0] < 0.005 && worst[1] < 0.02, "{worst:?}");
}
