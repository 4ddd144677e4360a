//! Filter samples against the profiles' published forms.

use sheaf_math::Vec2;
use sheaf_testkit::{ChiSquare, Random, bonferroni};

use super::*;

const THIRD: f32 = 1.0 / 3.0;

type Formula = fn(f64, f64) -> f64;

/// Each kind, with radii, and its value given `|x|` and the radius.
const CASES: [(FilterKind, [f32; 2], Formula); 6] = [
    (FilterKind::Box, [0.5, 1.0], |_, _| 1.0),
    (FilterKind::Triangle, [2.0, 1.0], |x, r| 1.0 - x / r),
    (FilterKind::Gaussian { sigma: 0.5 }, [1.5, 0.75], |x, r| {
        (-2.0 * x * x).exp() - (-2.0 * r * r).exp()
    }),
    (FilterKind::Mitchell { b: THIRD, c: THIRD }, [2.0, 3.0], |x, r| match 2.0 * x / r {
        t @ ..1.0 => 21.0 * t.powi(3) - 36.0 * t * t + 16.0,
        t => (2.0 - t).powi(2) * (8.0 - 7.0 * t),
    }),
    // Catmull and Rom's spline.
    (FilterKind::Mitchell { b: 0.0, c: 0.5 }, [2.0, 2.0], |x, _| match x {
        ..1.0 => (1.0 - x) * (2.0 + 2.0 * x - 3.0 * x * x),
        _ => (1.0 - x) * (2.0 - x).powi(2),
    }),
    (FilterKind::Lanczos { tau: 3.0 }, [4.0, 3.0], |x, _| {
        let x = PI * x.max(1e-9);
        x.sin() * (x / 3.0).sin() / (x * x)
    }),
];

fn filter(kind: FilterKind, radius: [f32; 2]) -> Filter {
    Filter::new(&scene::Filter { kind, radius }).unwrap()
}

fn integral(radius: f32, f: impl Fn(f64, f64) -> f64) -> f64 {
    let (r, n) = (f64::from(radius), 10_000);
    let step = r / f64::from(n);
    2.0 * step * (0..n).map(|i| f((f64::from(i) + 0.5) * step, r)).sum::<f64>()
}

fn p_value(filter: &Filter, radius: [f32; 2], formula: Formula) -> f64 {
    let magnitude = |x: f64, r| formula(x.abs(), r).abs();
    let area = integral(radius[0], magnitude) * integral(radius[1], magnitude);
    let max = Vec2::from(radius);
    let density = |p: Vec2| {
        (magnitude(p.x.into(), max.x.into()) * magnitude(p.y.into(), max.y.into()) / area) as f32
    };
    let sample = |random: &mut Random| Some(filter.view().sample(random.point()).0);
    ChiSquare::default().rectangle(-max, max, sample, density)
}

#[test]
fn offsets_follow_the_magnitude() {
    for (kind, radius, formula) in CASES {
        let p = p_value(&filter(kind, radius), radius, formula);
        assert!(p > bonferroni(CASES.len()), "{kind:?}: p = {p}");
    }
    let (_, radius, gaussian) = CASES[2];
    let wider = filter(FilterKind::Gaussian { sigma: 0.52 }, radius);
    assert!(p_value(&wider, radius, gaussian) < 1e-6);
}

#[test]
fn weights_give_the_signed_moments() {
    let n = 1 << 17;
    for (kind, radius, formula) in CASES {
        let filter = filter(kind, radius);
        let view = filter.view();
        for (axis, radius) in radius.into_iter().enumerate() {
            let (mut signs, mut moment) = (0.0, 0.0);
            for i in 0..n {
                let mut u = [0.5; 2];
                u[axis] = (i as f32 + 0.5) / n as f32;
                let (offset, weight) = view.sample(Vec2::from(u));
                let sign = f64::from(weight);
                signs += sign;
                moment += sign * f64::from(offset.to_array()[axis].abs());
            }
            let net = integral(radius, formula) / integral(radius, |x, r| formula(x, r).abs());
            assert!((signs / f64::from(n) - net).abs() < 2e-3, "{kind:?}: {signs}");
            let exact = integral(radius, |x, r| x * formula(x, r)) / integral(radius, formula);
            assert!((moment / signs - exact).abs() < 2e-3, "{kind:?}: {}", moment / signs - exact);
        }
    }
    for (kind, radius, _) in &CASES[..3] {
        assert_eq!(filter(*kind, *radius).view().sample(Vec2::new(0.0, 0.99)).1, 1.0);
    }
}

#[test]
fn offsets_rise_from_edge_to_edge() {
    for (kind, radius, _) in CASES {
        let filter = filter(kind, radius);
        let offset = |i| filter.view().sample(Vec2::new(i as f32 / 4096.0, 0.5)).0.x;
        let offsets: Vec<f32> = (0..=4096).map(offset).collect();
        assert!(offsets.is_sorted(), "{kind:?}");
        assert_eq!(offsets[2048], 0.0);
        assert!((offsets[0] + radius[0]).abs() < 1e-3 && offsets[4096] == -offsets[0], "{kind:?}");
    }
}

#[test]
fn a_gaussian_may_be_far_narrower_or_wider_than_its_radius() {
    let upper_quartile = |sigma| {
        let filter = filter(FilterKind::Gaussian { sigma }, [2.0; 2]);
        filter.view().sample(Vec2::<f32>::all(0.75)).0.x
    };
    assert!((upper_quartile(1e-6) / 1e-6 - 0.67449).abs() < 1e-4);
    // The limit is a parabola, whose quartile solves a cubic.
    assert!((upper_quartile(1e9) - 4.0 * 10_f32.to_radians().sin()).abs() < 1e-4);
}

#[test]
fn degenerate_filters_are_refused() {
    for (kind, radius, cause) in [
        (FilterKind::Box, [0.5, 0.0], "radius"),
        (FilterKind::Triangle, [f32::INFINITY, 1.0], "radius"),
        (FilterKind::Gaussian { sigma: 0.0 }, [1.0; 2], "sigma"),
        (FilterKind::Lanczos { tau: f32::NAN }, [1.0; 2], "tau"),
        (FilterKind::Mitchell { b: f32::NAN, c: 0.0 }, [2.0; 2], "area"),
        (FilterKind::Mitchell { b: 0.0, c: 1e3 }, [2.0; 2], "area"),
    ] {
        let message = Filter::new(&scene::Filter { kind, radius }).unwrap_err().to_string();
        assert!(message.starts_with("filter: ") && message.contains(cause), "{message}");
    }
}
