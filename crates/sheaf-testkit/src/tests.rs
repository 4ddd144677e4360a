//! The harness against known answers and wrong densities, and the warps against the harness.

use std::f32::consts::{PI, TAU};

use sheaf_math::{Vec2, Vec3, warp};

use crate::{ChiSquare, Random, bonferroni, integrate_rectangle, integrate_sphere};

const REJECTED: f64 = 1e-6;

fn cosine_sample(random: &mut Random) -> Option<Vec3> {
    Some(warp::cosine_hemisphere(random.point()))
}

fn cosine_density(w: Vec3) -> f32 {
    w.z.max(0.0) / PI
}

fn within(inside: bool, density: f32) -> f32 {
    if inside { density } else { 0.0 }
}

#[test]
fn warps_have_their_densities() {
    let test = ChiSquare::default();
    let (low, zero, one) = (Vec2::all(-1.0), Vec2::all(0.0), Vec2::all(1.0));
    let disk = |p: Vec2| within(p.dot(p) < 1.0, 1.0 / PI);
    let triangle = |p: Vec2| within(p.sum() < 1.0, 2.0);
    let mut results = vec![
        test.sphere(cosine_sample, cosine_density),
        test.rectangle(low, one, |r| Some(warp::disk(r.point())), disk),
        test.rectangle(zero, one, |r| Some(warp::triangle(r.point())), triangle),
    ];
    for height in [0.05, 0.7, 1.0, 2.0] {
        let density = |w: Vec3| within(1.0 - w.z <= height, 1.0 / (TAU * height));
        results.push(test.sphere(|r| Some(warp::cap(r.point(), height)), density));
    }
    assert!(results.iter().all(|&p| p > bonferroni(results.len())), "{results:?}");
}

#[test]
fn p_values_of_a_right_sampler_are_uniform() {
    let test = |seed| ChiSquare { seed, samples: 10_000, bins: [16, 16] };
    let p = |seed| test(seed).sphere(|r| Some(r.direction()), |_| 0.25 / PI);
    let low = (0..100).filter(|&seed| p(seed) < 0.3).count();
    assert!((17..=43).contains(&low), "{low} is three deviations from 30");
}

#[test]
fn a_slightly_wrong_shape_is_rejected() {
    let density = |w: Vec3| w.z.max(0.0).powf(1.1) * 2.1 / TAU;
    assert!(ChiSquare::default().sphere(cosine_sample, density) < REJECTED);
    let (zero, one) = (Vec2::all(0.0), Vec2::all(1.0));
    let tilted = |p: Vec2| 0.93 + 0.14 * p.x;
    assert!(ChiSquare::default().rectangle(zero, one, |r| Some(r.point()), tilted) < REJECTED);
}

#[test]
fn a_wrong_scale_is_rejected() {
    for scale in [0.995, 1.005, -1.0, f32::NAN] {
        let p = ChiSquare::default().sphere(cosine_sample, |w| cosine_density(w) * scale);
        assert!(p < REJECTED, "{scale}: {p}");
    }
}

#[test]
fn rejected_samples_must_be_missing_from_the_density() {
    let sample = |r: &mut Random| cosine_sample(r).filter(|_| r.uniform() < 0.99);
    assert!(ChiSquare::default().sphere(sample, |w| cosine_density(w) * 0.99) > bonferroni(1));
    assert!(ChiSquare::default().sphere(sample, cosine_density) < REJECTED);
}

#[test]
fn rare_impossible_samples_are_rejected() {
    for stray in [Vec3::new(0.0, 0.0, -1.0), Vec3::new(0.0, 0.0, 2.0), Vec3::all(f32::NAN)] {
        let sample =
            |r: &mut Random| if r.uniform() < 3e-4 { Some(stray) } else { cosine_sample(r) };
        assert!(ChiSquare::default().sphere(sample, cosine_density) < REJECTED);
    }
}

#[test]
fn integrals_match_closed_forms() {
    let axis = Vec3::new(0.48, 0.6, 0.64);
    let lobe = integrate_sphere(|w| w.dot(axis).max(0.0).powi(500) * 501.0 / TAU);
    let cap = integrate_sphere(|w| within(w.dot(axis) > 0.5, 1.0 / PI));
    let ramp = integrate_rectangle(Vec2::new(1.0, 0.0), Vec2::new(3.0, 1.0), |p| p.x * p.y / 2.0);
    for integral in [lobe, cap, ramp] {
        assert!((integral - 1.0).abs() < 1e-4, "{lobe} {cap} {ramp}");
    }
}
