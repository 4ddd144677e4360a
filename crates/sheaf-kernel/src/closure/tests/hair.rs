//! The hair model, over the range of its roughnesses.

use std::vec::Vec;

use sheaf_math::{Real, Rgb, Vec3};
use sheaf_testkit::{ChiSquare, Random, bonferroni, integrate_sphere};

use super::{Material, close, draw, material, total};
use crate::closure::{Fibre, Model};

impl Material {
    /// With the `variance` of its first lobe along it, and a `scale` around it.
    pub(super) fn hair(self, absorption: [f32; 3], [variance, scale]: [f32; 2], tilt: f32) -> Self {
        self.with(|m| {
            let ([ior, tilt], variances) =
                (m.put([1.55, tilt]), m.put([variance, variance / 4.0, variance * 4.0]));
            Model::Hair(Fibre {
                absorption: m.put(absorption),
                ior,
                tilt,
                variances,
                scales: m.put([scale; 3]),
                tints: [m.put([1.0; 3]); 3],
            })
        })
    }
}

/// What roughnesses of 0.1, 0.3, 0.6 and 1 give, each with each, and a view for each pair.
fn cases() -> Vec<([f32; 2], Vec3)> {
    let (variances, scales, mut random) =
        ([0.0065, 0.085, 0.53, 27.4], [0.024, 0.117, 0.37, 4.28], Random::new(11));
    let pairs = variances.into_iter().flat_map(|variance| scales.map(|scale| [variance, scale]));
    pairs
        .map(|pair| (pair, random.direction()))
        .map(|(pair, wo)| (pair, Vec3 { z: wo.z.abs(), ..wo }))
        .collect()
}

#[test]
fn clear_hair_scatters_all_light() {
    for (roughness, wo) in cases() {
        let material = material().hair([0.0; 3], roughness, 0.035);
        let bsdf = material.bsdf(wo);
        let integral = integrate_sphere(|wi| total(bsdf.evaluate(wi)).r);
        assert!((integral - 1.0).abs() < 2e-3, "{integral} for {roughness:?} and {wo:?}");
        assert!(close(material.albedo(wo), Rgb::all(1.0), 1e-4));
    }
}

#[test]
fn samples_have_their_density_and_their_value() {
    let cases = cases();
    for &(roughness, wo) in &cases {
        let material = material().hair([0.05, 0.3, 1.2], roughness, 0.06);
        let bsdf = material.bsdf(wo);
        let sample = |random: &mut Random| {
            Some(draw(&bsdf, random)).filter(|it| it.valid).map(|it| it.direction)
        };
        let p = ChiSquare { seed: 1, samples: 60_000, bins: [16, 12] }
            .sphere(sample, |wi| bsdf.evaluate(wi).specular.pdf.per_steradian);
        assert!(p > bonferroni(cases.len()), "{p} for {roughness:?} and {wo:?}");
        let mut random = Random::new(2);
        for sample in (0..200).map(|_| draw(&bsdf, &mut random)) {
            let lobes = bsdf.evaluate(sample.direction).specular;
            assert!((sample.pdf.per_steradian / lobes.pdf.per_steradian - 1.0).abs() < 5e-3);
            assert!(close(sample.weight, lobes.value / lobes.pdf.per_steradian, 1e-3));
        }
    }
}

#[test]
fn black_hair_is_a_mirror_that_its_scales_turn_towards_the_tip() {
    let (tilt, wo) = (0.1f32, Vec3::new(0.0, 0.6, 0.8));
    let material = material().hair([1e3; 3], [1e-5, 1e-3], tilt);
    let (bsdf, mut random) = (material.bsdf(wo), Random::new(4));
    let mean =
        (0..400).fold(Vec3::all(0.0), |sum, _| sum + draw(&bsdf, &mut random).direction) / 400.0;
    let (sin, cos) = (2.0 * tilt).sin_cos();
    assert!((mean - Vec3::new(sin, -0.6 * cos, 0.8 * cos)).length() < 1e-3, "{mean:?}");
    let reflected = crate::closure::fresnel::dielectric(0.8, 1.55).reflected;
    assert!(close(material.albedo(wo), Rgb::all(reflected), 1e-4));
}

#[test]
fn no_view_and_no_parameter_gives_what_is_not_a_number() {
    let mut random = Random::new(6);
    let views = [
        Vec3::new(1.0, 0.0, 0.0),
        Vec3::new(0.0, -1.0, 0.0),
        Vec3::new(0.0, 0.0, 1.0),
        Vec3::new(0.6, 0.0, -0.8),
    ];
    for (wo, extreme) in
        views.into_iter().flat_map(|wo| [0.0, -1.0, 1e30, f32::NAN].map(|extreme| (wo, extreme)))
    {
        let material = material().hair([extreme; 3], [extreme; 2], extreme);
        let bsdf = material.bsdf(wo);
        for wi in views {
            let sample = draw(&bsdf, &mut random);
            assert!(total(bsdf.evaluate(wi)).sum().is_finite(), "{wo:?} {wi:?} {extreme}");
            assert!(
                !sample.valid
                    || (sample.weight.max_component() < 1.001
                        && Real::abs(sample.direction.length() - 1.0) < 1e-4),
                "{wo:?} {extreme}"
            );
        }
    }
}
