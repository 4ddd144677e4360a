//! The light that each kind gives to a surface at the origin that faces +Z.

use std::f64::consts::PI;

use super::*;

/// Emitters have unit radiance. The points are a Fibonacci lattice.
#[track_caller]
fn check(scene: &Scene, emitters: &[Emitter], want: f64) {
    const COUNT: u32 = 1 << 16;
    let lights = build(scene, emitters);
    let estimate = |i: u32| {
        let sample =
            lights.view().sample(&at(ORIGIN), [i << 16 | 1 << 15, i.wrapping_mul(0x9e37_79b9)]);
        let radiance = if sample.emitter { 1.0 } else { sample.radiance.g };
        let value = radiance * sample.direction.z.max(0.0) / sample.pdf.per_steradian;
        if sample.valid { f64::from(value) } else { 0.0 }
    };
    let got = (0..COUNT).map(estimate).sum::<f64>() / f64::from(COUNT);
    assert!((got - want).abs() <= 1e-3 * want, "{got} should be {want}");
}

/// From the form factor of a parallel square with a corner straight above.
fn under_square(side: f64) -> f64 {
    let ratio = side / side.hypot(1.0);
    ratio * ratio.atan()
}

#[test]
fn triangles() {
    let none = Scene::default();
    check(&none, &square(1.5), under_square(1.5));
    let mut away = square(1.5);
    for emitter in &mut away {
        if let EmitterShape::Triangle { normal, .. } = &mut emitter.shape {
            *normal = UP;
        }
    }
    check(&none, &away, 0.0);
    check(&none, &away.map(|emitter| Emitter { two_sided: true, ..emitter }), under_square(1.5));
}

#[test]
fn quadrics() {
    let one = |shape, scale, z, flipped, want| {
        check(&Scene::default(), &[quadric(shape, placed(scale, z), flipped)], want);
    };
    // A cone about the normal gives pi times the squared sine of its half angle.
    for (radius, z) in [(1.0, 2.0), (-1.0, 2.0), (600.0, 600.3), (1e-3, 1e3)] {
        one(ball(), [radius; 3], z, false, PI * (radius / z) * (radius / z));
    }
    one(ball(), [1.0; 3], 2.0, true, 0.0);
    // The tangent to a spheroid of semi-axes a, a and c has tan² = a² / (z² - c²).
    one(ball(), [-2.0, 2.0, 0.5], 3.0, false, PI * 4.0 / (4.0 + 9.0 - 0.25));
    one(ball(), [2.0; 3], 0.5, true, PI);
    one(ball(), [1.0, 2.0, 3.0], 0.5, true, PI);
    one(ball(), [2.0; 3], 0.5, false, 0.0);
    one(Quadric::sphere(1.0, 0.0, 0.5, TAU / 2.0), [1.0; 3], 0.0, true, PI / 8.0);
    one(Quadric::disk(1.0, 0.0, 0.0, TAU), [2.0, 2.0, 5.0], 1.0, true, PI * 0.8);
    one(Quadric::disk(2.0, 1.0, 1.0, TAU / 4.0), [1.0; 3], 0.0, true, PI * (0.8 - 0.5) / 4.0);
    one(Quadric::cylinder(1.0, 0.5, 1.0, TAU), [1.0, 1.0, 2.0], 0.0, true, PI * (0.5 - 0.2));
}

#[test]
fn lamps() {
    check(&scene([light(50.0, point([3.0, 0.0, 4.0]))]), &[], 50.0 / 25.0 * 0.8);
    let spot = |off_axis: f64, inner_angle, outer_angle| {
        let direction = DMat3::from_rotation_x(off_axis.to_radians()) * DVec3::NEG_Z;
        let position = SETTING.anchor + DVec3::Z * 2.0;
        scene([light(4.0, LightKind::Spot { position, direction, inner_angle, outer_angle })])
    };
    let cos = |degrees: f64| degrees.to_radians().cos();
    let t = (cos(35.0) - cos(40.0)) / (cos(20.0) - cos(40.0));
    check(&spot(10.0, 20.0, 40.0), &[], 1.0);
    check(&spot(35.0, 20.0, 40.0), &[], t * t * (3.0 - 2.0 * t));
    check(&spot(41.0, 20.0, 40.0), &[], 0.0);
    check(&spot(0.009, 0.01, 0.01), &[], 1.0);
    check(&spot(0.011, 0.01, 0.01), &[], 0.0);
}

#[test]
fn distant_lights_and_domes() {
    for angle in [0.0, 0.002, 0.53, 90.0, 180.0, 270.0] {
        check(&scene([light(3.0, sun(angle))]), &[], 3.0);
    }
    check(&scene([light(2.0, LightKind::Dome { image: None })]), &[], 2.0 * PI);
    for layout in [DomeLayout::LatLong, DomeLayout::EqualArea] {
        for size in [[1, 1], [1, 5], [7, 1], [64, 64]] {
            let mut scene = Scene::default();
            add_dome(&mut scene, layout, DMat3::IDENTITY, size, |_, _| 2.0);
            check(&scene, &[], 2.0 * PI);
        }
    }
    // Radiance is the cosine from the top, which is turned to +Z.
    let (mut scene, upright) = (Scene::default(), DMat3::from_rotation_x(PI / 2.0));
    let cosine = |_, y| ((y as f32 + 0.5) / 256.0 * TAU).cos().max(0.0);
    add_dome(&mut scene, DomeLayout::LatLong, upright, [3, 128], cosine);
    check(&scene, &[], 2.0 * PI / 3.0);
}

#[test]
fn lights_add() {
    let mut all = scene([light(1.0, point([0.0, 0.0, 1.0])), light(2.0, sun(0.0))]);
    add_dome(&mut all, DomeLayout::LatLong, DMat3::IDENTITY, [4, 2], |_, _| 0.25);
    add_dome(&mut all, DomeLayout::EqualArea, DMat3::IDENTITY, [3, 3], |_, _| 0.5);
    let [a, b] = square(1.0);
    let emitters = [a, quadric(ball(), placed([1.0; 3], 2.0), false), b];
    check(&all, &emitters, 3.0 + 0.75 * PI + PI / 4.0 + under_square(1.0));
}

#[test]
fn a_halo_gives_its_irradiance_whatever_its_width() {
    for angle in [0.05, 2.0, 25.0, 90.0] {
        check(&scene([light(3.0, LightKind::Halo { direction: DVec3::NEG_Z, angle })]), &[], 3.0);
    }
}
