use sheaf_math::Vec3;
use sheaf_testkit::{ChiSquare, Random, bonferroni, integrate_sphere};

use super::{Cell, Phase};

const PHASES: [([f32; 2], f32); 4] =
    [([0.0; 2], 0.0), ([0.85; 2], 0.0), ([-0.6; 2], 1.0), ([0.8, -0.4], 0.3)];

fn phases() -> impl Iterator<Item = Phase> {
    PHASES.into_iter().map(|(anisotropy, second_share)| Phase {
        anisotropy,
        second_share,
        fades: 0.0,
    })
}

#[test]
fn a_phase_function_sums_to_one_and_has_its_mean_cosine() {
    let from = Vec3::new(0.6, 0.0, 0.8);
    for phase in phases() {
        let [first, second] = phase.anisotropy;
        let mean = f64::from(first + (second - first) * phase.second_share);
        assert!((integrate_sphere(|to| phase.value(from, to)) - 1.0).abs() < 1e-3, "{phase:?}");
        assert!(
            (integrate_sphere(|to| phase.value(from, to) * from.dot(to)) - mean).abs() < 1e-3,
            "{phase:?}"
        );
    }
}

#[test]
fn its_samples_follow_it() {
    let from = Vec3::new(0.0, -0.6, 0.8);
    for phase in phases() {
        let sample = |random: &mut Random| {
            let (to, density) = phase.sample(from, random.uniform(), random.point());
            assert!((density / phase.value(from, to) - 1.0).abs() < 1e-3);
            Some(to)
        };
        let p = ChiSquare::default().sphere(sample, |to| phase.value(from, to));
        assert!(p > bonferroni(PHASES.len()), "{p} for {phase:?}");
    }
}

#[test]
fn a_packed_cell_holds_its_bounds_closely() {
    let mut random = Random::new(1);
    for level in (0..15).cycle().take(10_000) {
        let high = (60.0 * random.uniform() - 30.0).exp2();
        let low = high * [0.0, 1.0, random.uniform()][level % 3];
        let cell = Cell { bounds: [low, high], side: (1 << level) as f32 };
        let Cell { bounds: [below, above], side } = Cell::<f32>::of(cell.packed());
        assert!((high..high * 1.001).contains(&above) && side == cell.side, "{cell:?}");
        assert!((low - 0.005 * high..=low * (1.0 + 1e-6)).contains(&below), "{cell:?}");
    }
}
