//! Bump and normal maps.

use super::*;

fn relieve(scene: &mut Scene, relief: Relief) -> MaterialId {
    add(scene, Surface::Relief(relief, Arc::new(Surface::diffuse(0.5))))
}

/// The height `slope . (s, t)`.
fn ramp(scene: &mut Scene, mapping: Mapping, slope: Vec2) -> MaterialId {
    let corners = [0.0, slope.x, slope.y, slope.x + slope.y].map(Value::from);
    let height = scene.add_texture(Texture::Bilinear { mapping, corners });
    relieve(scene, Relief::Bump(height.into()))
}

#[test]
fn a_bump_gives_the_normal_of_the_displaced_surface() {
    let (mut scene, slope) = (Scene::default(), Vec2::new(0.3, -0.2));
    let by_uv = ramp(&mut scene, Mapping::UV, slope);
    let by_position = ramp(&mut scene, Mapping::Planar(Space(DAffine3::IDENTITY)), slope);
    let slope = slope.as_dvec2();
    // The narrowest footprint has steps of 128 roundings, which leave two digits.
    for (footprint, tolerance) in [(0.1, 1e-4), (0.0, 2e-3), (1e-12, 3e-2)] {
        let hits = [by_uv, by_position].map(scatter).concat();
        let hits: Vec<_> = hits.iter().map(|hit| hit.wide(footprint)).collect();
        for (hit, shaded) in hits.iter().zip(shade(&scene, &hits)) {
            let along = |tangent: DVec3| slope.dot(tangent.truncate());
            let rise = if hit.material == by_uv {
                slope
            } else {
                DVec2::new(along(hit.dpdu), along(hit.dpdv))
            };
            let want = (hit.dpdu + hit.normal * rise.x).cross(hit.dpdv + hit.normal * rise.y);
            let (got, want) = (shaded.normal(), want.normalize());
            assert!(got.abs_diff_eq(want, tolerance), "{got} is not {want} at {hit:?}");
        }
    }
}

#[test]
fn a_normal_map_runs_along_u_and_towards_v() {
    let mut scene = Scene::default();
    let material = relieve(&mut scene, Relief::NormalMap(Vec3::new(0.6, 0.3, 0.9).into()));
    let hits = scatter(material);
    for (hit, shaded) in hits.iter().zip(shade(&scene, &hits)) {
        let (x, y) = (hit.dpdu.normalize(), hit.dpdv.reject_from(hit.dpdu).normalize());
        let want = (0.2 * x - 0.4 * y + 0.8 * hit.normal).normalize();
        assert!(shaded.normal().abs_diff_eq(want, 1e-5));
    }
}

#[test]
fn a_mirrored_surface_has_the_mirrored_normal_at_any_scale() {
    let mut scene = Scene::default();
    let map = relieve(&mut scene, Relief::NormalMap(Vec3::new(0.6, 0.3, 0.9).into()));
    let mirror = DVec3::new(-1.0, 1.0, 1.0);
    for scale in [1.0, 1e-25, 1e25] {
        let [bump, scaled] = [1.0, scale as f32]
            .map(|scale| ramp(&mut scene, Mapping::UV, Vec2::new(0.3, -0.2) * scale));
        for (original, copy) in [(map, map), (bump, scaled)] {
            let hits: Vec<_> = scatter(original).iter().map(|hit| hit.wide(0.1)).collect();
            let mirrored = |hit: &Hit| {
                let [position, dpdu, dpdv] =
                    [hit.position, hit.dpdu, hit.dpdv].map(|vector| vector * mirror * scale);
                let (normal, footprint) = (hit.normal * mirror, hit.footprint * scale);
                Hit { material: copy, position, dpdu, dpdv, normal, footprint, ..*hit }
            };
            let copies = shade(&scene, &hits.iter().map(mirrored).collect::<Vec<_>>());
            for (original, copy) in shade(&scene, &hits).iter().zip(copies) {
                assert!(copy.normal().abs_diff_eq(original.normal() * mirror, 1e-4));
            }
        }
    }
}

#[test]
fn normals_stay_unit_and_in_front() {
    let mut scene = Scene::default();
    for stored in [Vec3::splat(0.5), Vec3::ZERO, Vec3::new(0.5, 0.5, 0.0), Vec3::NAN, Vec3::MAX] {
        relieve(&mut scene, Relief::NormalMap(stored.into()));
    }
    for slope in [1e6, 1e38, f32::NAN] {
        ramp(&mut scene, Mapping::UV, Vec2::splat(slope));
    }
    let mut hits: Vec<_> = (0..8).flat_map(|id| scatter(MaterialId(id))).collect();
    hits.iter_mut().step_by(3).for_each(|hit| hit.dpdv = hit.dpdu);
    hits.iter_mut().step_by(7).for_each(|hit| hit.dpdu = hit.normal);
    for (hit, shaded) in hits.iter().zip(shade(&scene, &hits)) {
        let normal = shaded.normal();
        assert!((normal.length() - 1.0).abs() < 1e-6 && normal.dot(hit.normal) > 0.0, "{hit:?}");
    }
}
