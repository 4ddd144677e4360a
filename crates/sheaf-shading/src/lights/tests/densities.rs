//! Chi-square tests of every sampler against the density that scattered rays are told.

use sheaf_kernel::surface::SurfacePoint;
use sheaf_testkit::{ChiSquare, bonferroni};

use super::*;

/// The number of chi-square tests in this file.
const TESTS: usize = 16;
const FROM: Vec3 = Vec3::new(0.3, -0.2, 0.1);

/// Tests the `uv` of samples. `surface` gives the light, position and two derivatives at a `uv`;
/// the front is that of their cross product.
fn on_surface(emitters: &[Emitter], surface: impl Fn(Vec2) -> (u32, [Vec3; 3])) -> f64 {
    let lights = build(&Scene::default(), emitters);
    let pdf =
        |light, point: &_| lights.view().emitter_pdf(light, &at(FROM), point, true).per_steradian;
    let draw = |random: &mut Random| {
        let sample = sample(&lights, FROM, random)?;
        assert!((sample.pdf.per_steradian / pdf(sample.light, &sample.point) - 1.0).abs() < 3e-7);
        assert!((sample.point.position - surface(sample.point.uv).1[0]).length() < 1e-5);
        assert_eq!((sample.material, sample.point.error), (7, 1e-7));
        assert!(sample.emitter && !sample.infinite && !sample.exclusive);
        Some(sample.point.uv)
    };
    let density = |uv| {
        let (light, [position, dpdu, dpdv]) = surface(uv);
        let (area, offset) = (dpdu.cross(dpdv), position - FROM);
        let normal = area.normalized();
        let point =
            SurfacePoint { position, error: 0.0, geometric_normal: normal, normal, dpdu, dpdv, uv };
        let density = pdf(light, &point) * area.dot(offset.normalized()).abs() / offset.dot(offset);
        if density.is_finite() { density } else { 0.0 }
    };
    ChiSquare { bins: [16, 16], ..ChiSquare::default() }.rectangle(
        Vec2::all(0.0),
        Vec2::all(1.0),
        draw,
        density,
    )
}

#[test]
fn triangles() {
    let [a, b] = square(1.0);
    let emitters = [a, Emitter { radiance: glam::Vec3::splat(3.0), ..b }];
    let (x, y) = (Vec3::new(1.0, 0.0, 0.0), Vec3::new(0.0, 1.0, 0.0));
    let p = on_surface(&emitters, |uv| ((uv.y > uv.x).into(), [Vec3::new(uv.x, uv.y, 1.0), y, x]));
    assert!(p > bonferroni(TESTS), "{p}");
}

#[test]
fn quadrics() {
    let shear =
        DAffine3::from_mat3(DMat3::from_cols_array(&[1., 0.4, 0., 0., 1., 0.7, 0., 0., 1.]));
    let cases = [
        (ball(), placed([1.5; 3], 2.5) * DAffine3::from_rotation_x(1.0), true),
        (ball(), placed([1.5; 3], 0.5), true),
        (ball(), placed([1.0, 2.0, 0.5], 3.0), false),
        (Quadric::sphere(2.0, -0.5, 1.5, 4.0), placed([1.0; 3], 4.0) * shear, true),
        (Quadric::cylinder(1.0, -0.5, 1.5, 5.0), placed([1.0, 2.0, 0.5], 2.0) * shear, true),
        (Quadric::disk(2.0, 0.5, 1.0, 5.0), placed([1.0, 2.0, 0.5], 2.0) * shear, true),
    ];
    for (shape, transform, two_sided) in cases {
        let surface = |uv| {
            let patch = shape.patch(uv);
            let [dpdu, dpdv] = [patch.dpdu, patch.dpdv].map(|v| transform.matrix3 * widen(v));
            (0, [transform.transform_point3(widen(patch.position)), dpdu, dpdv].map(narrow))
        };
        let p = on_surface(&[Emitter { two_sided, ..quadric(shape, transform, false) }], surface);
        assert!(p > bonferroni(TESTS), "{shape:?}: {p}");
    }
}

#[test]
fn lights_at_infinity() {
    let dome = |layout, size| {
        let mut scene = Scene::default();
        let mirror = DMat3::from_rotation_x(0.4) * DMat3::from_diagonal(DVec3::new(-1.0, 1.0, 1.0));
        add_dome(&mut scene, layout, mirror, size, patchy);
        scene
    };
    let mut several = dome(DomeLayout::LatLong, [3, 2]);
    add_dome(&mut several, DomeLayout::EqualArea, DMat3::IDENTITY, [2, 2], patchy);
    several.lights.push(light(9.0, sun(50.0)));
    let scenes = [
        scene([light(1.0, sun(70.0))]),
        scene([light(1.0, LightKind::Halo { direction: DVec3::X, angle: 40.0 })]),
        dome(DomeLayout::LatLong, [70, 37]),
        scene([light(1.0, LightKind::Dome { image: None })]),
        dome(DomeLayout::LatLong, [1, 1]),
        dome(DomeLayout::LatLong, [9, 5]),
        dome(DomeLayout::EqualArea, [5, 5]),
        several,
    ];
    for (case, scene) in scenes.iter().enumerate() {
        let lights = build(scene, &[]);
        let view = lights.view();
        let draw = |random: &mut Random| {
            let sample = sample(&lights, FROM, random)?;
            assert!(sample.infinite && !sample.emitter && !sample.exclusive);
            if matches!(scene.lights[sample.light as usize].kind, LightKind::Dome { .. }) {
                let found = view.infinite(sample.light, (&at(FROM), sample.direction), true);
                assert_eq!(found.radiance, sample.radiance);
                assert!((found.pdf.per_steradian / sample.pdf.per_steradian - 1.0).abs() < 1e-4);
            }
            Some(sample.direction)
        };
        let density = |direction| {
            (0..view.infinite_count())
                .map(|i| view.infinite(i, (&at(FROM), direction), true).pdf.per_steradian)
                .sum()
        };
        let p = ChiSquare::default().sphere(draw, density);
        assert!(p > bonferroni(TESTS), "case {case}: {p}");
    }
}

/// Choosing among 2^18 lights leaves 13 bits, which alone would put samples on 8192 lines.
#[test]
fn points_stay_uniform_among_many_lights() {
    let tube = quadric(Quadric::cylinder(1.0, 0.0, 1.0, TAU), DAffine3::IDENTITY, true);
    let lights = build(&Scene::default(), &vec![tube; 1 << 18]);
    let draw = |random: &mut Random| {
        let uv = sample(&lights, FROM, random)?.point.uv;
        Some(Vec2::new((uv.x * 8192.0).fract(), uv.y))
    };
    let p = ChiSquare::default().rectangle(Vec2::all(0.0), Vec2::all(1.0), draw, |_| 1.0);
    assert!(p > bonferroni(TESTS), "{p}");
}
