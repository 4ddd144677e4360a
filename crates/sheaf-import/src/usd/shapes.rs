//! The intrinsic shapes of UsdGeom.
//!
//! Invariant: every shape is closed and faces outwards. It is exact, except for cones and for
//! capsules whose ends differ, which are triangles.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use sheaf_scene::{Asset, Mesh, Quadric, Result, Shape};

use super::stage::Prim;
use super::surface::Geometry;
use super::transform::Place;

pub const KINDS: [&str; 8] =
    ["Sphere", "Cube", "Plane", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1"];

/// Steps around a surface of revolution, which then strays by 0.03% of its radius.
const SIDES: u32 = 128;

/// The shape `prim`, whose type is one of [`KINDS`].
pub fn read(prim: &Prim, time: f64) -> Result<Geometry> {
    let size = |name: &str, fallback: f64| match prim.number(name, time).unwrap_or(fallback) {
        size if size.is_finite() => Ok(size.abs() as f32),
        size => Err(prim.error(format!("{name} is {size}"))),
    };
    let radii = |fallback| -> Result<_> {
        Ok(match prim.kind().ends_with("_1") {
            true => [size("radiusBottom", fallback)?, size("radiusTop", fallback)?],
            false => [size("radius", fallback)?; 2],
        })
    };
    let axis = prim.text("axis", time);
    let mesh = |mesh| Shape::Mesh(Asset::ready(prim.place(), mesh));
    let shape = match prim.kind() {
        "Sphere" => Some(size("radius", 1.0)?)
            .filter(|&radius| radius > 0.0)
            .map(|radius| Shape::Quadric(Quadric::sphere(radius))),
        "Cube" => Some(mesh(cube(0.5 * size("size", 2.0)?))),
        "Plane" => {
            let (width, length) = (0.5 * size("width", 2.0)?, 0.5 * size("length", 2.0)?);
            // The width is along X unless the axis is, and the length along Y unless the axis is.
            let [u, v] = match axis.as_deref() {
                Some("X") => [Vec3::NEG_Z * width, Vec3::Y * length],
                Some("Y") => [Vec3::X * width, Vec3::NEG_Z * length],
                _ => [Vec3::X * width, Vec3::Y * length],
            };
            let parts = vec![(None, mesh(rectangles(&[[Vec3::ZERO, u, v]])))];
            return Ok(Geometry { parts, ..Geometry::default() });
        }
        "Cone" => Some(mesh(frustum([size("radius", 1.0)?, 0.0], size("height", 2.0)?))),
        "Cylinder" | "Cylinder_1" => Some(mesh(frustum(radii(1.0)?, size("height", 2.0)?))),
        _ => Some(mesh(capsule(radii(0.5)?, size("height", 1.0)?))),
    };
    let turn = match axis.as_deref() {
        Some("X") => Some(DMat3::from_cols(DVec3::Y, DVec3::Z, DVec3::X)),
        Some("Y") => Some(DMat3::from_cols(DVec3::Z, DVec3::X, DVec3::Y)),
        _ => None,
    };
    let inner = turn.map(|turn| Place::Still(DAffine3::from_mat3(turn)));
    Ok(Geometry {
        parts: shape.map(|shape| (None, shape)).into_iter().collect(),
        inner,
        ..Geometry::default()
    })
}

/// Rectangles, each given as its centre and its half sides along u and v.
pub fn rectangles(all: &[[Vec3; 3]]) -> Mesh {
    let mut mesh = Mesh::default();
    for &[centre, along_u, along_v] in all {
        let first = mesh.positions.len() as u32;
        for [u, v] in [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]] {
            let corner = centre + along_u * (2.0 * u - 1.0) + along_v * (2.0 * v - 1.0);
            mesh.positions.push(corner.into());
            mesh.uvs.push([u, v]);
        }
        mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|at| first + at)));
    }
    mesh
}

fn cube(half: f32) -> Mesh {
    let axis = |at: usize| Vec3::AXES[at % 3] * half;
    let face = |at: usize, side: f32| [axis(at) * side, axis(at + 1) * side, axis(at + 2)];
    rectangles(&[0, 1, 2].map(|at| [face(at, 1.0), face(at, -1.0)]).concat())
}

/// A point of an outline, as its distance from the Z axis and its height, with its normal.
type Knot = (Vec2, Vec2);

fn frustum([bottom, top]: [f32; 2], height: f32) -> Mesh {
    let (low, high) = (Vec2::new(bottom, -0.5 * height), Vec2::new(top, 0.5 * height));
    let side = Vec2::new(height, bottom - top).normalize_or(Vec2::X);
    revolve(&[
        (low.with_x(0.0), Vec2::NEG_Y),
        (low, Vec2::NEG_Y),
        (low, side),
        (high, side),
        (high, Vec2::Y),
        (high.with_x(0.0), Vec2::Y),
    ])
}

/// The hull of two spheres whose centres are `height` apart.
fn capsule([bottom, top]: [f32; 2], height: f32) -> Mesh {
    let slope = if bottom == top { 0.0 } else { ((bottom - top) / height).clamp(-1.0, 1.0).asin() };
    let arc = |centre: f32, radius: f32, from: f32, to: f32| {
        (0..=SIDES / 4).map(move |step| {
            let latitude = from + (to - from) * step as f32 / (SIDES / 4) as f32;
            let normal = Vec2::from_angle(latitude);
            let normal =
                if latitude.abs() >= FRAC_PI_2 - 1e-6 { normal.with_x(0.0) } else { normal };
            (Vec2::Y * centre + normal * radius, normal)
        })
    };
    let lower = arc(-0.5 * height, bottom, -FRAC_PI_2, slope);
    revolve(&lower.chain(arc(0.5 * height, top, slope, FRAC_PI_2)).collect::<Vec<_>>())
}

/// Sweeps an `outline` that runs from the bottom to the top. u follows the sweep, and v the outline.
fn revolve(outline: &[Knot]) -> Mesh {
    let mut mesh = Mesh::default();
    let length: f32 = outline.windows(2).map(|pair| pair[0].0.distance(pair[1].0)).sum();
    let (mut along, mut last) = (0.0, outline[0].0);
    for &(point, normal) in outline {
        let first = mesh.positions.len() as u32;
        along += point.distance(last);
        for step in 0..=SIDES {
            let around = Vec2::from_angle(TAU * (step % SIDES) as f32 / SIDES as f32);
            mesh.positions.push((around * point.x).extend(point.y).into());
            mesh.normals.push((around * normal.x).extend(normal.y).into());
            mesh.uvs.push([step as f32 / SIDES as f32, along / length.max(f32::MIN_POSITIVE)]);
        }
        for above in (first..first + SIDES).filter(|_| point != last) {
            let below = above - SIDES - 1;
            mesh.triangles.extend((last.x > 0.0).then_some([below, below + 1, above + 1]));
            mesh.triangles.extend((point.x > 0.0).then_some([below, above + 1, above]));
        }
        last = point;
    }
    mesh
}
