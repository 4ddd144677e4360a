//! The light tree and cache points choose as often as they say, and leave out nothing.

use sheaf_kernel::light::{ALL_SIDES, ARRIVED, facing, tally, way};
use sheaf_math::Isa;

use super::*;
use crate::{CachePoints, Trial};

/// Small faces that point every way, in pairs that may be one leaf, under a dome.
fn swarm(count: u32, random: &mut Random) -> Lights {
    let pair = |number| {
        let (corner, frame) = (
            random.direction() * (6.0 * random.point().x),
            sheaf_math::Frame::about(random.direction()),
        );
        [1.0, -1.0].map(|side| {
            let positions = [corner, corner + frame.x * 0.1, corner + frame.y * (0.1 * side)];
            Emitter {
                radiance: glam::Vec3::splat(2.0 + side + (number % 5) as f32),
                ..emitter(EmitterShape::Triangle {
                    positions,
                    normal: frame.z,
                    uvs: [Vec2::all(0.0); 3],
                })
            }
        })
    };
    build(
        &scene([light(0.002, LightKind::Dome { image: None })]),
        &(0..count / 2).flat_map(pair).collect::<Vec<_>>(),
    )
}

/// Learns on a floor, from which only the lights of positive x are seen.
fn learned(lights: &Lights, random: &mut Random) -> CachePoints {
    let (mut cache, mut trials) = (CachePoints::default(), Vec::new());
    for _ in 0..20_000 {
        let Vec2 { x, y } = random.point() * 4.0 - 2.0;
        let vantage = Vantage::new(Vec3::new(x, y, 0.0), 0.0, way::TREE, facing(UP));
        let sample = lights.view().sample(&vantage, [bits(random), bits(random)]);
        let trial = Trial { from: vantage.from, tally: tally(&vantage, sample.leaf) };
        trials.push(trial);
        trials.extend(
            (sample.emitter && sample.point.position.x > 0.0)
                .then_some(Trial { tally: trial.tally | ARRIVED, ..trial }),
        );
    }
    cache.learn((lights, Isa::best()), trials, |_| 0.1);
    cache
}

#[test]
fn each_way_chooses_each_face_as_often_as_rays_are_told() {
    const SAMPLES: u32 = 1 << 17;
    let random = &mut Random::new(8);
    let lights = swarm(600, random);
    let (cache, mut view, from) =
        (learned(&lights, random), lights.view(), Vec3::new(0.4, -0.3, 0.0));
    view.choice.cache = cache.view();
    let [first, second] = [0, 1].map(|half| view.choice.way(from, half, 0));
    assert!(
        way::CACHED <= first && first < second && view.choice.way(from * 100.0, 0, 0) == way::TREE
    );
    let tilted = facing(Vec3::new(0.48, -0.6, 0.64));
    for (way, facing) in
        [(way::FIXED, 0), (way::TREE, tilted), (first, tilted), (second, ALL_SIDES)]
    {
        let (vantage, mut counts) = (Vantage::new(from, 0.0, way, facing), vec![0.0; 601]);
        for _ in 0..SAMPLES {
            let sample = view.sample(&vantage, [bits(random), bits(random)]);
            counts[sample.light as usize] += 1.0;
            if sample.valid && sample.emitter {
                let told =
                    view.emitter_pdf(sample.light, &vantage, &sample.point, true).per_steradian;
                assert!((told / sample.pdf.per_steradian - 1.0).abs() < 1e-5, "{way}");
            }
        }
        for (light, count) in (0..600).zip(counts) {
            // A face that looks at the vantage from a unit away has its density by area.
            let point = sheaf_kernel::surface::SurfacePoint {
                position: from + UP,
                geometric_normal: -UP,
                ..bytemuck::Zeroable::zeroed()
            };
            let expected = view.emitter_pdf(light, &vantage, &point, true).per_steradian
                / view.entries[light as usize].per_area
                * SAMPLES as f32;
            assert!(
                expected > 0.0 && f32::abs(count - expected) < 5.0 * expected.sqrt() + 4.0,
                "{way}, {light}: {count} for {expected}"
            );
        }
    }
}

#[test]
fn what_is_never_seen_is_seldom_chosen() {
    let random = &mut Random::new(9);
    let lights = swarm(4000, random);
    let (cache, mut view) = (learned(&lights, random), lights.view());
    view.choice.cache = cache.view();
    assert!(cache.view().points.iter().all(|point| (4..=256).contains(&point.entries)));
    let [by_tree, by_cache] = [way::TREE, view.choice.way(ORIGIN, 0, 0)].map(|way| {
        let samples = (0..4000).map(|_| {
            view.sample(&Vantage::new(ORIGIN, 0.0, way, facing(UP)), [bits(random), bits(random)])
        });
        samples.filter(|sample| sample.infinite || sample.point.position.x < 0.0).count()
    });
    assert!(by_tree > 1600 && 2 * by_cache < by_tree, "{by_cache} and {by_tree}");
}
