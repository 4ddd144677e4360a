//! Samples against the densities and values that evaluation gives.

use core::f32::consts::PI;
use std::vec::Vec;

use sheaf_math::{Rgb, Vec3};
use sheaf_testkit::{ChiSquare, Random, bonferroni};

use super::{GOLD, MIRROR, Material, TILTED, UP, close, draw, gallery, material, total, view};

fn cases() -> Vec<(Material, Vec3)> {
    let mut cases = Vec::new();
    for (normal, cosines) in [(UP, [1.0, 0.05, -0.6]), (TILTED, [0.9, 0.3, -0.3])] {
        for material in gallery(&material().normal(normal)) {
            // The production surface is slow to integrate, so it gets two views of the six.
            let wanted = |cosine: &f32| !material.is_layered() || [0.05, -0.3].contains(cosine);
            let views = cosines.into_iter().filter(wanted).map(view);
            cases.extend(views.map(|wo| (material.clone(), wo)));
        }
    }
    cases
}

#[test]
fn each_group_has_its_density() {
    let cases = cases();
    for (material, wo) in &cases {
        let bsdf = material.bsdf(*wo);
        for diffuse in [false, true] {
            let sample = |random: &mut Random| {
                let s = draw(&bsdf, random);
                (s.valid && !s.delta && s.diffuse == diffuse).then_some(s.direction)
            };
            let density = |wi| {
                let response = bsdf.evaluate(wi);
                if diffuse { response.diffuse } else { response.specular }.pdf.per_steradian
            };
            let p = ChiSquare { seed: 1, samples: 40_000, bins: [16, 12] }.sphere(sample, density);
            assert!(p > bonferroni(2 * cases.len()), "{p} for {wo:?}, {diffuse}, {material:?}");
        }
    }
}

#[test]
fn samples_agree_with_evaluation() {
    let mut random = Random::new(2);
    let narrow = [material().conductor(GOLD, [0.001; 2]), material().dielectric(1.5, [0.001; 2])];
    for (material, wo) in cases().into_iter().chain(narrow.map(|m| (m, view(0.6)))) {
        let bsdf = material.bsdf(wo);
        let mut spread = false;
        for _ in 0..500 {
            let s = draw(&bsdf, &mut random);
            if s.valid && !s.delta {
                let response = bsdf.evaluate(s.direction);
                let group = if s.diffuse { response.diffuse } else { response.specular };
                let pdf = group.pdf.per_steradian;
                assert!((s.pdf.per_steradian / pdf - 1.0).abs() < 5e-3, "{wo:?} {material:?}");
                assert!(close(s.weight, group.value / pdf, 1e-3), "{wo:?} {material:?}");
                spread = true;
            }
        }
        assert_eq!(bsdf.wants_light(), spread, "{wo:?} {material:?}");
    }
}

#[test]
fn the_narrowest_lobe_keeps_its_shape() {
    // Seen from above, a share s^2 / (s^2 + alpha^2) of GGX's facets have a slope below s.
    let (material, mut random) = (material().conductor(MIRROR, [0.001; 2]), Random::new(3));
    let bsdf = material.bsdf(UP);
    let turns = (0..20_000).map(|_| draw(&bsdf, &mut random).direction);
    let within = turns.filter(|w| w.x.hypot(w.y) < 0.002).count();
    assert!(within.abs_diff(10_000) < 250, "{within}");
    assert!(close(total(bsdf.evaluate(UP)), Rgb::all(1e6 / (4.0 * PI)), 1e-4));
}

#[test]
fn shading_normals_neither_leak_nor_blacken() {
    let tilted = || material().normal(TILTED);
    let opaque = [
        tilted().diffuse([1.0; 3]),
        tilted().conductor(MIRROR, [0.0; 2]),
        tilted().conductor(MIRROR, [0.2; 2]),
        tilted().coated_diffuse([1.0; 3], (1.5, [0.1; 2], 0.0)),
    ];
    let (mut random, below) = (Random::new(4), view(0.2));
    assert!(below.dot(TILTED) < 0.0);
    for material in &opaque {
        assert!(material.albedo(below).r > 0.4, "{material:?}");
        for _ in 0..2000 {
            let (wo, wi) = (random.direction(), random.direction());
            let bsdf = material.bsdf(wo);
            let s = draw(&bsdf, &mut random);
            assert!(!s.valid || s.direction.z * wo.z > 0.0);
            assert!(wi.z * wo.z > 0.0 || total(bsdf.evaluate(wi)).sum() == 0.0);
        }
    }
}

#[test]
fn black_surfaces_scatter_nothing() {
    let unused = material().weight(0.0).conductor(GOLD, [0.2; 2]);
    let black = material().diffuse([0.0; 3]);
    for material in [material(), unused.clone(), black, unused.weight(1.0).diffuse([0.0; 3])] {
        let bsdf = material.bsdf(view(0.5));
        assert!(!bsdf.wants_light() && !draw(&bsdf, &mut Random::new(5)).valid);
        assert_eq!(bsdf.evaluate(UP), bytemuck::Zeroable::zeroed());
    }
}
