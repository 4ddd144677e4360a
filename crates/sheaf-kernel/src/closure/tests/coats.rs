//! The closed-form coats against a random walk between their two boundaries.

use sheaf_math::{Rgb, Vec3};
use sheaf_testkit::Random;

use super::{GOLD, Material, Varnish, draw, material, view};

/// The albedo of `base` under a coat, by following light from one to the other until it leaves.
fn walk(base: &Material, (ior, alpha, depth): Varnish, wo: Vec3) -> Rgb {
    const WALKS: usize = 30_000;
    let (top, mut random) = (material().dielectric(ior, alpha), Random::new(9));
    let mut sum = Rgb::all(0.0);
    for _ in 0..WALKS {
        let (mut w, mut weight, mut surface) = (-wo, Rgb::all(1.0), &top);
        while weight.max_component() > 1e-3 {
            let s = draw(&surface.bsdf(-w), &mut random);
            if !s.valid {
                break;
            }
            (w, weight) = (s.direction, weight * s.weight);
            if w.z > 0.0 && core::ptr::eq(surface, &top) {
                sum += weight;
                break;
            }
            weight = weight * (-depth / w.z.abs()).exp();
            surface = if w.z > 0.0 { &top } else { base };
        }
    }
    sum / WALKS as f32
}

/// The greatest difference of albedo, over channels and angles.
fn error(model: &Material, base: &Material, coat: Varnish) -> f32 {
    let errors = [1.0, 0.5, 0.2, 0.03].map(|cosine| {
        let (albedo, expected) = (model.albedo(view(cosine)), walk(base, coat, view(cosine)));
        (albedo - expected).abs().max_component()
    });
    errors.into_iter().fold(0.0, f32::max)
}

#[test]
fn coated_diffuse_matches_the_walk() {
    let colour = [1.0, 0.6, 0.2];
    for (ior, depth) in [(1.5, 0.01), (1.2, 0.3), (2.0, 0.0)] {
        for alpha in [[0.0; 2], [0.1; 2], [0.4; 2], [0.1, 0.3]] {
            let coat = (ior, alpha, depth);
            let model = material().coated_diffuse(colour, coat);
            let error = error(&model, &material().diffuse(colour), coat);
            assert!(error < 0.02, "{error} under {coat:?}");
        }
    }
}

#[test]
fn coated_conductor_is_near_the_walk() {
    const ALUMINIUM: [[f32; 3]; 2] = [[1.657, 0.880, 0.521], [9.224, 6.270, 4.837]];
    for (metal, ior) in [(GOLD, 1.5), (ALUMINIUM, 1.3), (GOLD, 1.8)] {
        let immersed = metal.map(|part| part.map(|value| value / ior));
        for top in [0.0, 0.1, 0.3] {
            for bottom in [0.0, 0.1, 0.4] {
                let coat = (ior, [top; 2], 0.01);
                let model = material().coated_conductor(metal, [bottom; 2], coat);
                let error = error(&model, &material().conductor(immersed, [bottom; 2]), coat);
                // With both boundaries smooth the model is exact, and the walk's noise remains.
                let bound = if top > 0.0 {
                    0.1
                } else if bottom > 0.0 {
                    0.05
                } else {
                    0.01
                };
                assert!(error < bound, "{error} for {bottom} under {coat:?}");
            }
        }
    }
}
