//! Noise on a lattice, against MaterialX's `mx_noise.glsl` worked out in `f64`.

use sheaf_scene::{Input, Noise};

use super::*;

fn noise_at(kind: Noise, planar: bool, points: &[DVec3]) -> Vec<DVec3> {
    let mut scene = Scene::default();
    let at = scene.input(Input::Position);
    let material = paint(&mut scene, Texture::Noise { kind, at, planar });
    let hit = |&position| Hit { position, ..Hit::flat(material, 0.0, 0.0) };
    let hits: Vec<_> = points.iter().map(hit).collect();
    shade(&scene, &hits).iter().map(Shaded::reflectance).collect()
}

#[test]
fn patterns_are_those_of_materialx() {
    let (first, step) = (DVec3::new(-9.097, 5.303, -2.697), DVec3::new(0.37, -0.23, 0.11));
    let points: Vec<_> = (0..64).map(|i| first + step * f64::from(i)).collect();
    let jitter = 0.9.into();
    // The sum over the points, with alternating signs.
    for (kind, planar, want) in [
        (Noise::Perlin, true, [-1.5789, -1.5789, -1.5789]),
        (Noise::Perlin3, true, [-1.5789, 0.2979, -0.2197]),
        (Noise::Cell, true, [0.9560, 0.9560, 0.9560]),
        (Noise::Cell3, true, [0.7528, -0.9809, -0.0281]),
        (Noise::Worley { jitter }, true, [1.7456, -2.1540, 1.2829]),
        (Noise::WorleyPoint { jitter }, true, [-10.5804, 7.2648, 0.0000]),
        (Noise::Perlin, false, [0.2797, 0.2797, 0.2797]),
        (Noise::Perlin3, false, [0.2797, -0.0250, 0.9401]),
        (Noise::Cell, false, [-0.2958, -0.2958, -0.2958]),
        (Noise::Cell3, false, [0.3792, -0.9249, 0.3412]),
        (Noise::Worley { jitter }, false, [-0.3900, 0.1154, -0.1745]),
        (Noise::WorleyPoint { jitter }, false, [-13.7434, 9.5802, -3.2958]),
    ] {
        let got: DVec3 = noise_at(kind, planar, &points).chunks(2).map(|two| two[0] - two[1]).sum();
        assert!(got.abs_diff_eq(want.into(), 2e-4), "{kind:?}, {planar}: {got}");
    }
}

#[test]
fn any_point_gives_a_finite_noise() {
    let points = [f64::NAN, f64::INFINITY, -3e38, 2.2e9, -1e-30].map(DVec3::splat);
    let worley = [1.0, 1e38, f32::NAN]
        .map(Value::from)
        .map(|jitter| [Noise::Worley { jitter }, Noise::WorleyPoint { jitter }]);
    for &kind in [Noise::Perlin3, Noise::Cell3].iter().chain(worley.as_flattened()) {
        for planar in [false, true] {
            assert!(noise_at(kind, planar, &points).iter().all(|noise| noise.is_finite()));
        }
    }
}
