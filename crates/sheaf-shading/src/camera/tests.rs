//! Rays, taken back into the camera's own space and checked against the geometry there.

use std::f32::consts::PI;

use glam::{DQuat, DVec2};
use sheaf_kernel::camera::CameraRay;
use sheaf_math::{Isa, Lanes, Real, Task};
use sheaf_scene::FilterKind;
use sheaf_testkit::{ChiSquare, Random, bonferroni};

use super::*;

/// So far out that an `f32` there could not hold the camera's position.
const ANCHOR: DVec3 = DVec3::new(1e9, -2e9, 3e9);
const CENTRE: Vec2 = Vec2::new(0.5, 0.5);
const PERSPECTIVE: Projection = Projection::Perspective { fov: 90.0 };
const ORTHOGRAPHIC: Projection = Projection::Orthographic { scale: 3.0 };

fn described(projection: Projection, lens_radius: f64) -> scene::Camera {
    let (scale, turn) = (DVec3::new(2.0, 2.0, -2.0), DQuat::from_scaled_axis(DVec3::ONE));
    let transform = DAffine3::from_scale_rotation_translation(scale, turn, ANCHOR + 1.25);
    let window = Window::ShorterSide;
    scene::Camera {
        window,
        lens_radius,
        focus_distance: 5.0,
        ..scene::Camera::new(transform, projection)
    }
}

fn settings(kind: FilterKind) -> Settings {
    let filter = scene::Filter { kind, radius: [0.5; 2] };
    Settings { resolution: [200, 100], filter, ..Settings::default() }
}

fn built(camera: &scene::Camera) -> Camera {
    Camera::new(camera, &settings(FilterKind::Box), ANCHOR).unwrap()
}

fn widen(v: Vec3) -> DVec3 {
    glam::Vec3::from(v.to_array()).as_dvec3()
}

/// Where `ray` crosses this depth, in the camera's space.
fn at_depth(camera: &scene::Camera, ray: CameraRay, depth: f64) -> DVec2 {
    let inverse = camera.transform.matrix3.inverse();
    let origin = inverse * (widen(ray.origin) - (camera.transform.translation - ANCHOR));
    let direction = inverse * widen(ray.direction);
    assert!(origin.z.abs() < 1e-5 && direction.z > 0.0);
    assert!((ray.direction.length() - 1.0).abs() < 1e-6);
    (origin + direction * (depth / direction.z)).truncate()
}

#[test]
fn pixels_project_onto_the_window() {
    let windows = [
        (Window::ShorterSide, [-2.0, 1.0], [2.0, -1.0]),
        (Window::Fixed([3.0, 1.0, -0.5, 0.25]), [3.0, 0.25], [1.0, -0.5]),
    ];
    for (window, top_left, bottom_right) in windows {
        let (top_left, bottom_right) = (DVec2::from(top_left), DVec2::from(bottom_right));
        for (projection, scale) in [(PERSPECTIVE, 7.0), (ORTHOGRAPHIC, 3.0)] {
            let described = scene::Camera { window, ..described(projection, 0.0) };
            let camera = built(&described);
            assert!(!camera.view().has_lens());
            for (pixel, u, fraction) in [
                ([0.0, 0.0], [0.0, 0.0], [0.0, 0.0]),
                ([199.0, 99.0], [1.0, 1.0], [1.0, 1.0]),
                ([150.0, 10.0], [0.5, 0.25], [0.7525, 0.1025]),
            ] {
                let ray = camera.view().generate(pixel.into(), u.into(), Vec2::all(f32::NAN));
                let on_window = top_left + (bottom_right - top_left) * DVec2::from(fraction);
                let error = at_depth(&described, ray, 7.0).distance(on_window * scale);
                assert!(error < 2e-5, "{projection:?}, {window:?}, {pixel:?}: {error}");
            }
        }
    }
}

#[test]
fn only_the_plane_of_focus_is_sharp() {
    let mut random = Random::new(1);
    for projection in [PERSPECTIVE, ORTHOGRAPHIC] {
        let described = described(projection, 0.25);
        let [lens, pinhole] = [0.25, 0.0].map(|radius| built(&self::described(projection, radius)));
        let pixel = Vec2::new(20.0, 70.0);
        let chief = pinhole.view().generate(pixel, CENTRE, CENTRE);
        let blur = |random: &mut Random, depth| {
            let ray = lens.view().generate(pixel, CENTRE, random.point());
            at_depth(&described, ray, depth) - at_depth(&described, chief, depth)
        };
        assert!((0..100).all(|_| blur(&mut random, 5.0).length() < 1e-5));

        // At three times the distance, the blur is a uniform disk of twice the lens's radius.
        let polar = |random: &mut Random| {
            let blur = blur(random, 15.0).as_vec2() / 0.5;
            Some(Vec2::new(blur.length_squared() * 0.9999, blur.to_angle().abs() / PI))
        };
        let p = ChiSquare::default().rectangle(Vec2::all(0.0), Vec2::all(1.0), polar, |_| 1.0);
        assert!(p > bonferroni(2), "{projection:?}: p = {p}");
    }
}

#[test]
fn a_footprint_is_the_gap_between_neighbouring_rays() {
    for projection in [PERSPECTIVE, ORTHOGRAPHIC] {
        let camera = built(&described(projection, 0.0));
        let view = camera.view();
        let [a, b] = [99.0, 100.0].map(|column| {
            let ray = view.generate(Vec2::new(column, 50.0), CENTRE, CENTRE);
            ray.origin + ray.direction * 40.0
        });
        let gap = (a - b).length();
        assert!((view.footprint(a) / gap - 1.0).abs() < 1e-3);
        assert!(((view.width + 40.0 * view.spread) / gap - 1.0).abs() < 1e-3);
    }
}

struct Generate<'a>(kernel::Camera<'a>, &'a [[Vec2; 3]]);

impl Task for Generate<'_> {
    type Output = Vec<[u32; 10]>;

    #[inline(always)]
    fn run<F: Real>(self) -> Self::Output {
        let mut bits = Vec::new();
        for inputs in self.1.chunks_exact(F::WIDTH) {
            let [pixel, filter_u, lens_u] = <[Vec2<F>; 3]>::load(inputs);
            let ray = self.0.generate(pixel, filter_u, lens_u);
            let footprint = self.0.footprint(ray.origin + ray.direction);
            for lane in 0..F::WIDTH {
                let mut words = [footprint.lane(lane).to_bits(); 10];
                words[..9].copy_from_slice(bytemuck::cast_slice(&[ray.lane(lane)]));
                bits.push(words);
            }
        }
        bits
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut random = Random::new(2);
    let mut input = || [(random.point() * 100.0).map(f32::floor), random.point(), random.point()];
    let mut inputs: Vec<_> = (0..1024).map(|_| input()).collect();
    inputs[0] = [Vec2::all(0.0); 3];
    inputs[1] = [Vec2::all(0.0), CENTRE, CENTRE];
    for kind in [FilterKind::Box, FilterKind::Mitchell { b: 0.0, c: 0.5 }] {
        for (projection, lens) in [(PERSPECTIVE, 0.0), (PERSPECTIVE, 0.1), (ORTHOGRAPHIC, 0.1)] {
            let camera =
                Camera::new(&described(projection, lens), &settings(kind), ANCHOR).unwrap();
            let expected = Isa::PORTABLE.run(Generate(camera.view(), &inputs));
            for isa in Isa::all() {
                assert!(isa.run(Generate(camera.view(), &inputs)) == expected, "{isa:?}");
            }
        }
    }
}

#[test]
fn impossible_cameras_are_refused() {
    type Damage = fn(&mut scene::Camera);
    let cases: [(Damage, &str); 11] = [
        (|c| c.transform.translation.x = f64::NAN, "not finite"),
        (|c| c.transform.matrix3.x_axis = DVec3::ZERO, "singular"),
        (|c| c.transform.matrix3.x_axis = c.transform.matrix3.z_axis, "singular"),
        (|c| c.projection = Projection::Perspective { fov: 180.0 }, "field of view"),
        (|c| c.projection = Projection::Perspective { fov: f64::NAN }, "field of view"),
        (|c| c.projection = Projection::Orthographic { scale: 0.0 }, "orthographic"),
        (|c| c.window = Window::Fixed([1.0, 1.0, 0.0, 1.0]), "window"),
        (|c| c.lens_radius = -1.0, "lens"),
        (|c| c.focus_distance = 0.0, "focus"),
        (|c| c.focus_distance = 1e-30, "too large or too small"),
        (|c| c.transform.translation.x = 1e300, "too large or too small"),
    ];
    for (damage, cause) in cases {
        let mut camera = described(PERSPECTIVE, 0.1);
        damage(&mut camera);
        let message = Camera::new(&camera, &Settings::default(), ANCHOR).unwrap_err().to_string();
        assert!(message.starts_with("camera: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_framing_camera_fills_the_frame_with_the_box() {
    let sizes = [[1.0, 1.0, 1.0], [5.0, 0.0, 2.0], [0.0, 3.0, 0.0], [1e-9, 2e-9, 3e-9], [4e9; 3]];
    for half in sizes.map(DVec3::from) {
        for aspect in [0.5, 1.0, 2.4] {
            let centre = half.length() * DVec3::new(3.0, -4.0, 5.0);
            let camera = framing_camera([centre - half, centre + half], aspect, scene::Up::Y);
            let Projection::Perspective { fov } = camera.projection else { panic!("{camera:?}") };
            assert!(camera.transform.matrix3.determinant() < 0.0);
            assert!(camera.transform.y_axis.y > 0.0 && camera.transform.z_axis.y < 0.0);
            let [_, right, _, top] = camera.window.bounds(aspect);
            let edge = DVec2::new(right, top) * (fov / 2.0).to_radians().tan();
            let reach = (0..8).map(|corner| {
                let signs = [1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 });
                let p = centre + half * DVec3::from(signs);
                let p = camera.transform.inverse().transform_point3(p);
                assert!(p.z > 0.0);
                (p.truncate() / p.z / edge).abs().max_element()
            });
            let reach = reach.fold(0.0, f64::max);
            assert!((0.85..1.0).contains(&reach), "{half}, {aspect}: {reach}");
        }
    }
}

#[test]
fn a_framing_camera_survives_having_nothing_to_frame() {
    let infinite = [DVec3::NEG_INFINITY, DVec3::INFINITY];
    let empty = [DVec3::INFINITY, DVec3::NEG_INFINITY];
    for bounds in [[DVec3::ONE; 2], [DVec3::ONE, DVec3::ZERO], empty, infinite, [DVec3::NAN; 2]] {
        let camera = framing_camera(bounds, 1.5, scene::Up::Y);
        assert!(Camera::new(&camera, &Settings::default(), DVec3::ZERO).is_ok(), "{bounds:?}");
    }
}
