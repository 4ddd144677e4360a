//! Reciprocity, conservation of energy, and values known in closed form.

use core::f32::consts::PI;

use sheaf_math::{Rgb, Vec3};
use sheaf_testkit::{Random, integrate_sphere};

use super::{GOLD, MIRROR, UP, close, draw, gallery, material, total, view};

#[test]
fn every_model_but_the_production_surface_is_reciprocal() {
    let mut random = Random::new(1);
    for material in gallery(&material()).iter().filter(|m| m.closures.len() == 1) {
        let ior = match material.closures[0].model {
            super::Model::Dielectric { ior, .. } => material.registers[usize::from(ior)],
            super::Model::OpenPbr(_) => continue,
            _ => 1.0,
        };
        // The BSDF times the square of the index on the light's side is symmetric.
        let basic = |wo: Vec3, wi: Vec3| {
            let index = if wi.z < 0.0 { ior } else { 1.0 };
            total(material.bsdf(wo).evaluate(wi)) * (index * index / wi.z.abs())
        };
        for _ in 0..2000 {
            let (a, b) = (random.direction(), random.direction());
            // At the very horizon the normal is turned towards the viewer, which is not symmetric.
            if a.z.abs().min(b.z.abs()) < 2e-4 {
                continue;
            }
            let (there, back) = (basic(a, b), basic(b, a));
            // Near a facet's critical angle, transmittance is too steep for `f32` to compare.
            let bent = |w: Vec3| if w.z < 0.0 { w * ior } else { w };
            let facet = (bent(a) + bent(b)).normalized();
            let critical = a.z * b.z < 0.0 && facet.dot(a).abs().min(facet.dot(b).abs()) < 0.02;
            assert!(
                critical || close(there, back, 2e-3),
                "{there:?} {back:?} {a:?} {b:?} {material:?}"
            );
        }
    }
}

#[test]
fn no_model_gains_energy() {
    let mut materials = gallery(&material());
    // The production surface has a furnace of its own.
    materials.retain(|material| !material.is_layered());
    for ior in [1.0, 1.01, 1.33, 2.5, 4.0] {
        for alpha in [[0.002; 2], [0.03; 2], [0.0, 0.2], [1.0; 2]] {
            materials.push(material().coated_diffuse([1.0; 3], (ior, alpha, 0.0)));
            materials.push(material().coated_conductor(MIRROR, [0.02; 2], (ior, alpha, 0.0)));
        }
    }
    for material in &materials {
        for cosine in [1.0, 0.5, 0.1, 0.01, -0.3] {
            // The margin is the noise of the estimate.
            let albedo = material.albedo(view(cosine)).max_component();
            assert!(albedo < 1.005, "{albedo} at {cosine} for {material:?}");
        }
    }
}

#[test]
fn albedos_match_closed_forms() {
    let (red, white, clear) = ([0.8, 0.3, 0.1], [1.0; 3], (1.5, [0.0; 2], 0.0));
    let cases = [
        (material().diffuse(red), red),
        (material().translucent(red), red),
        (material().conductor(MIRROR, [0.0; 2]), white),
        (material().dielectric(1.5, [0.0; 2]), white),
        (material().thin(1.5), white),
        (material().coated_diffuse(white, clear), white),
        (material().coated_diffuse(red, (1.0, [0.3; 2], 0.0)), red),
        (material().coated_conductor(MIRROR, [0.0; 2], clear), white),
        (material().weight(0.5).diffuse(red).thin(1.5), [0.9, 0.65, 0.55]),
    ];
    for (material, expected) in cases {
        for cosine in [1.0, 0.4, 0.02, -0.7] {
            let albedo = material.albedo(view(cosine));
            assert!(close(albedo, expected.into(), 3e-3), "{albedo:?} at {cosine}: {material:?}");
        }
    }
    // GGX of width 1 is a hemisphere, whose albedo from above is 1 - ln 2.
    let rough = material().conductor(MIRROR, [1.0; 2]);
    let albedo = integrate_sphere(|wi| total(rough.bsdf(UP).evaluate(wi)).r);
    assert!((albedo - (1.0 - 2.0_f64.ln())).abs() < 1e-4, "{albedo}");
}

/// Fresnel's equations in complex arithmetic.
pub(super) fn complex_fresnel(cosine: f32, eta: f32, k: f32) -> f32 {
    let [c, eta, k] = [cosine, eta, k].map(f64::from);
    let square = [eta * eta - k * k, 2.0 * eta * k];
    let (re, im) = (square[0] - (1.0 - c * c), square[1]);
    let (sin, cos) = (im.atan2(re) / 2.0).sin_cos();
    let root = [cos, sin].map(|part| part * re.hypot(im).sqrt());
    let ratio = |[a, b]: [f64; 2]| {
        ((a - root[0]).hypot(b - root[1]) / (a + root[0]).hypot(b + root[1])).powi(2)
    };
    ((ratio([c, 0.0]) + ratio(square.map(|part| part * c))) / 2.0) as f32
}

#[test]
fn conductors_match_the_textbook_formula() {
    let ([ax, ay], mut random) = ([0.15, 0.5], Random::new(2));
    let material = material().conductor(GOLD, [ax, ay]);
    let lambda = |w: Vec3| ((1.0 + ((ax * w.x).hypot(ay * w.y) / w.z).powi(2)).sqrt() - 1.0) / 2.0;
    for _ in 0..1000 {
        let [wo, wi] = [(); 2].map(|()| random.direction()).map(|w| w.times_sign(w.z));
        let h = (wo + wi).normalized();
        let slope = (h.x / ax).hypot(h.y / ay) / h.z;
        let d = 1.0 / (PI * ax * ay * h.z.powi(4) * (1.0 + slope * slope).powi(2));
        let fresnel =
            Rgb::from([0, 1, 2].map(|c| complex_fresnel(wo.dot(h), GOLD[0][c], GOLD[1][c])));
        let expected = fresnel * (d / (1.0 + lambda(wo) + lambda(wi)) / (4.0 * wo.z));
        assert!(close(total(material.bsdf(wo).evaluate(wi)), expected, 1e-3), "{wo:?} {wi:?}");
    }
}

#[test]
fn smooth_glass_obeys_fresnel_and_snell() {
    let (glass, pane) = (material().dielectric(1.5, [0.0; 2]), material().thin(1.5));
    let u = Random::new(3).point();
    for (cosine, eta) in [(1.0, 1.5), (0.3, 1.5), (-0.9, 1.0 / 1.5)] {
        let (wo, face) = (view(cosine), complex_fresnel(f32::abs(cosine), eta, 0.0));
        let mirrored = glass.bsdf(wo).sample(face - 1e-4, u);
        assert!((mirrored.direction - Vec3::new(-wo.x, -wo.y, wo.z)).length() < 1e-6);
        let bent = glass.bsdf(wo).sample(face + 1e-4, u);
        assert!(bent.valid && bent.delta && bent.eta == eta && bent.direction.z * wo.z < 0.0);
        assert!((bent.direction.x * eta + wo.x).abs() < 1e-6);
        assert!(close(bent.weight, Rgb::all(1.0 / (eta * eta)), 1e-6));

        let face = complex_fresnel(f32::abs(cosine), 1.5, 0.0);
        let both = face + (1.0 - face).powi(2) * face / (1.0 - face * face);
        assert!(pane.bsdf(wo).sample(both - 1e-4, u).direction.z * wo.z > 0.0);
        assert!((pane.bsdf(wo).sample(both + 1e-4, u).direction + wo).length() < 1e-6);
    }
    assert!(glass.bsdf(view(-0.7)).sample(0.999, u).direction.z < 0.0, "total reflection");
}

#[test]
fn an_index_of_one_lets_light_straight_through() {
    let (material, mut random) = (material().dielectric(1.0, [0.5; 2]), Random::new(4));
    for _ in 0..100 {
        let wo = random.direction();
        let s = draw(&material.bsdf(wo), &mut random);
        assert!(s.valid && s.delta && s.weight == Rgb::all(1.0));
        assert!((s.direction + wo).length() < 1e-6);
    }
}
