use sheaf_scene::{CloudId, CloudPoint, Input};

use super::*;

/// Points within two units of the origin, whose values change smoothly.
fn points(count: u32) -> Vec<CloudPoint> {
    let point = |seed| {
        let position = [0, 1, 2].map(|axis| 4.0 * random(seed + 1000, axis) as f32 - 2.0);
        CloudPoint { position, value: position.map(f32::sin) }
    };
    (0..count).map(point).collect()
}

fn brute_force(points: &[CloudPoint], at: DVec3, radius: f32) -> (DVec3, f64) {
    let (mut sum, mut total) = (DVec3::ZERO, 0.0);
    for point in points {
        let distance = Vec3::from(point.position).as_dvec3().distance(at) / f64::from(radius);
        let weight = (1.0 - distance * distance).max(0.0).powi(2);
        sum += Vec3::from(point.value).as_dvec3() * weight;
        total += weight;
    }
    (if total > 0.0 { sum / total } else { sum }, total)
}

fn look_up(scene: &mut Scene, cloud: CloudId, radius: f32, weight: bool) -> MaterialId {
    let at = scene.input(Input::Position);
    paint(scene, Texture::PointCloud { cloud, at, radius, weight })
}

#[test]
fn look_ups_agree_with_brute_force() {
    // One scene, so that the grids share their tables. Few points make cells share buckets.
    let (mut scene, mut cases) = (Scene::default(), Vec::new());
    for (count, radius) in [(0, 1.0), (3, 1.5), (40, 0.7), (3000, 0.2), (3000, 0.45)] {
        let cloud = scene.add_cloud(Asset::ready("cloud", points(count)));
        let materials = [false, true].map(|weight| look_up(&mut scene, cloud, radius, weight));
        cases.push((points(count), radius, materials));
    }
    for (points, radius, [mean, weight]) in cases {
        let expected = |hit: &Hit| brute_force(&points, hit.position, radius);
        assert!(points.is_empty() || scatter(mean).iter().any(|hit| expected(hit).1 > 0.5));
        check(&scene, &scatter(mean), 1e-4, |hit| expected(hit).0);
        check(&scene, &scatter(weight), 1e-4, |hit| DVec3::splat(expected(hit).1));
    }
}

#[test]
fn a_crowd_is_merged_and_reported() {
    let (mut scene, points, diagnostics) = (Scene::default(), points(8000), Diagnostics::default());
    let cloud = scene.add_cloud(Asset::ready("spray.ply", points.clone()));
    let [mean, weight] = [false, true].map(|weight| look_up(&mut scene, cloud, 1.0, weight));
    let materials = compile_at(&scene, &diagnostics, DVec3::ZERO).unwrap();
    assert!(diagnostics.take()[0].message.starts_with("spray.ply is dense"));
    assert!(materials.view().clouds.points.len() <= 8 * 512);
    check(&scene, &scatter(mean), 0.01, |hit| brute_force(&points, hit.position, 1.0).0);
    for (hit, shaded) in scatter(weight).iter().zip(shade_with(&materials, &scatter(weight))) {
        let ratio = shaded.reflectance().x / brute_force(&points, hit.position, 1.0).1;
        assert!((ratio - 1.0).abs() < 0.02, "{ratio}");
    }
}

#[test]
fn places_that_are_not_finite_find_nothing() {
    let mut scene = Scene::default();
    let cloud = scene.add_cloud(Asset::ready("cloud", points(50)));
    let material = look_up(&mut scene, cloud, 1.0, true);
    let hits = [f64::NAN, f64::INFINITY, -1e30].map(|x| Hit::flat(material, x, 0.0));
    check(&scene, &hits, 0.0, |_| DVec3::ZERO);
}
