//! Quadrics against the textbook equations, in `f64`.

use std::vec::Vec;

use sheaf_testkit::Random;

use super::*;

/// Each kind, whole and cut, as its kind and its constructor's arguments.
const CASES: [(u32, [f32; 4]); 6] = [
    (SPHERE, [1.3, -1.3, 1.3, TAU]),
    (SPHERE, [1.3, -0.4, 0.9, 4.0]),
    (CYLINDER, [0.8, -1.0, 1.0, TAU]),
    (CYLINDER, [0.8, 0.2, 1.1, 2.0]),
    (DISK, [1.2, 0.0, 0.0, TAU]),
    (DISK, [1.2, 0.5, -0.3, 5.0]),
];

fn build((kind, [radius, a, b, sweep]): (u32, [f32; 4])) -> Quadric {
    [Quadric::sphere, Quadric::cylinder, Quadric::disk][kind as usize](radius, a, b, sweep)
}

/// Both crossings. They are told apart by count, since from far away their distances round alike.
fn crossings(quadric: &Quadric, origin: Vec3, direction: Vec3) -> [Option<Crossing>; 2] {
    let [near, far] = [0, 1].map(|which| {
        let asked = core::cell::Cell::new(0);
        quadric.intersect(origin, direction, |_| asked.replace(asked.get() + 1) == which)
    });
    if near.is_some() { [near, far] } else { [far, None] }
}

/// `[t, u, v]` of each crossing, by the quadratic formula and pbrt's definitions of u and v.
fn textbook((kind, arguments): (u32, [f32; 4]), origin: Vec3, direction: Vec3) -> Vec<[f64; 3]> {
    let [r, low, high, sweep] = arguments.map(f64::from);
    let (o, d) = (origin.to_array().map(f64::from), direction.to_array().map(f64::from));
    let dot = |p: [f64; 3], q: [f64; 3]| {
        (0..if kind == SPHERE { 3 } else { 2 }).map(|axis| p[axis] * q[axis]).sum::<f64>()
    };
    let (a, b, c) = (dot(d, d), dot(o, d), dot(o, o) - r * r);
    let roots = match kind {
        DISK => [(high - o[2]) / d[2], f64::NAN],
        _ => [-1.0, 1.0].map(|sign| (sign * (b * b - a * c).sqrt() - b) / a),
    };
    let place = |t: f64| {
        let [x, y, z] = [0, 1, 2].map(|axis| o[axis] + t * d[axis]);
        let latitude = |z: f64| (z / r).asin();
        let v = match kind {
            SPHERE => (latitude(z) - latitude(low)) / (latitude(high) - latitude(low)),
            CYLINDER => (z - low) / (high - low),
            _ => (r - x.hypot(y)) / (r - low),
        };
        [t, y.atan2(x).rem_euclid(core::f64::consts::TAU) / sweep, v]
    };
    let kept = |&[t, u, v]: &[f64; 3]| t > 0.0 && u <= 1.0 && (0.0..=1.0).contains(&v);
    roots.into_iter().map(place).filter(kept).collect()
}

#[test]
fn crossings_match_the_textbook() {
    let mut random = Random::new(1);
    for case in CASES {
        let (quadric, mut hits) = (build(case), 0);
        let [low, high] = quadric.bounds();
        for _ in 0..5000 {
            let origin = random.direction() * (3.0 * random.uniform());
            let direction = (random.direction() - origin) * (0.1 + 9.0 * random.uniform());
            let got = crossings(&quadric, origin, direction);
            let want = textbook(case, origin, direction);
            assert_eq!(got.map(|hit| hit.is_some()), [!want.is_empty(), want.len() > 1]);
            for (got, [t, u, v]) in got.into_iter().flatten().zip(want) {
                assert!((f64::from(got.t) / t - 1.0).abs() < 2e-7, "{case:?}");
                assert!((got.uv - Vec2::new(u as f32, v as f32)).abs().sum() < 1e-6, "{case:?}");
                let position = quadric.patch(got.uv).position;
                assert!((position - direction.mul_add(got.t, origin)).length() < 3e-6);
                assert!((position - high).max(low - position).max_component() < 1e-6);
                hits += 1;
            }
        }
        assert!(hits > 500, "{case:?}");
    }
}

#[test]
fn far_polar_and_degenerate_rays() {
    let [sphere, _, tube, _, disk, _] = CASES.map(build);
    let (down, across) = (Vec3::new(0.0, 0.0, -1.0), Vec3::new(1.0, 0.0, 0.0));
    let poles = crossings(&sphere, Vec3::new(0.0, 0.0, 1e9), down);
    assert_eq!(poles.map(|hit| hit.map(|hit| hit.uv.y)), [Some(1.0), Some(0.0)]);
    assert!(crossings(&sphere, Vec3::new(1.2999, 0.0, 1e9), down)[1].is_some());
    assert_eq!(crossings(&sphere, Vec3::new(1.3001, 0.0, 1e9), down), [None; 2]);
    assert_eq!(crossings(&tube, -down, down), [None; 2]);
    assert_eq!(crossings(&disk, -across, across), [None; 2]);
    for quadric in [sphere, tube, disk] {
        assert_eq!(crossings(&quadric, -down, Vec3::all(0.0)), [None; 2]);
        assert_eq!(crossings(&quadric, Vec3::all(f32::NAN), down), [None; 2]);
    }
}

#[test]
fn patches_lie_on_the_surface_with_true_derivatives() {
    let mut random = Random::new(2);
    for case @ (kind, [radius, _, height, _]) in CASES {
        let quadric = build(case);
        let corners = [[0.0, 0.0], [1.0, 0.0], [0.3, 1.0], [1.0, 1.0]].map(Vec2::from);
        for uv in corners.into_iter().chain((0..20_000).map(|_| random.point())) {
            let patch = quadric.patch(uv);
            let [x, y, z] = patch.position.to_array().map(f64::from);
            let off = match kind {
                SPHERE => x.hypot(y).hypot(z) - f64::from(radius),
                CYLINDER => x.hypot(y) - f64::from(radius),
                _ => z - f64::from(height),
            };
            assert!(off.abs() <= f64::from(4.0 * radius * f32::EPSILON / 2.0), "{case:?} {uv:?}");
            let front = patch.dpdu.normalized().cross(patch.dpdv.normalized());
            assert!((front - patch.normal).length() < 1e-6, "{case:?} {uv:?}");
            for (step, slope) in [([1e-3, 0.0], patch.dpdu), ([0.0, 1e-3], patch.dpdv)] {
                let at = |sign: f32| quadric.patch(uv + Vec2::from(step) * sign).position;
                assert!(((at(1.0) - at(-1.0)) / 2e-3 - slope).length() < 2e-3, "{case:?} {uv:?}");
            }
        }
    }
}
