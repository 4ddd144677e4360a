//! The intrinsic shapes of UsdGeom.
//!
//! Invariant: every solid is closed and faces outwards. It is exact, except for cones, and for
//! cylinders and capsules whose ends differ, which are triangles.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use sheaf_scene::{Asset, Mesh, Quadric, Result, Shape};

use super::stage::Prim;
use super::surface::{Geometry, Part};

pub const KINDS: [&str; 8] =
    ["Sphere", "Cube", "Plane", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1"];

/// Steps around a surface of revolution, which then strays by 0.03% of its radius.
const SIDES: u32 = 128;

/// A shape, and the transform from its space to one with Z for its axis.
type Piece = (Shape, DAffine3);

/// The shape `prim`, whose type is one of [`KINDS`].
pub fn read(prim: &Prim, time: f64) -> Result<Geometry> {
    let size = |name: &str, fallback: f64| match prim.number(name, time).unwrap_or(fallback) {
        size if (size as f32).is_finite() => Ok(size.abs() as f32),
        size => Err(prim.error(format!("{name} is {size}"))),
    };
    let radii = |fallback| -> Result<_> {
        Ok(match prim.kind().ends_with("_1") {
            true => [size("radiusBottom", fallback)?, size("radiusTop", fallback)?],
            false => [size("radius", fallback)?; 2],
        })
    };
    let axis = prim.text("axis", time);
    let turn = DAffine3::from_mat3(match axis.as_deref() {
        Some("X") => DMat3::from_cols(DVec3::NEG_Z, DVec3::Y, DVec3::X),
        Some("Y") => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        _ => DMat3::IDENTITY,
    });
    let mesh = |mesh| vec![(Shape::Mesh(Asset::ready(prim.place(), mesh)), DAffine3::IDENTITY)];
    let pieces = match prim.kind() {
        "Sphere" => {
            let radius = size("radius", 1.0)?;
            let sphere = (Shape::Quadric(Quadric::sphere(radius)), DAffine3::IDENTITY);
            Vec::from_iter((radius > 0.0).then_some(sphere))
        }
        "Cube" => mesh(cube(0.5 * size("size", 2.0)?)),
        "Plane" => {
            let (width, length) = (0.5 * size("width", 2.0)?, 0.5 * size("length", 2.0)?);
            mesh(rectangles(&[[Vec3::ZERO, Vec3::X * width, Vec3::Y * length]]))
        }
        "Cone" => mesh(frustum([size("radius", 1.0)?, 0.0], size("height", 2.0)?)),
        "Cylinder" | "Cylinder_1" => match (radii(1.0)?, size("height", 2.0)?) {
            ([bottom, top], height) if bottom == top => tube(top, height, Quadric::disk(top)),
            (radii, height) => mesh(frustum(radii, height)),
        },
        _ => match (radii(0.5)?, size("height", 1.0)?) {
            ([bottom, radius], height) if bottom == radius => {
                let dome = Quadric::Sphere { radius, z_min: 0.0, z_max: radius, sweep: TAU };
                tube(radius, height, dome)
            }
            (radii, height) => mesh(capsule(radii, height)),
        },
    };
    let part = |(shape, inner): Piece| Part {
        shape,
        origin: Default::default(),
        cage: None,
        transform: turn * inner,
        subset: None,
    };
    Ok(Geometry { parts: pieces.into_iter().map(part).collect(), ..Geometry::default() })
}

/// A tube with a `cap`, which faces +Z, on each end.
fn tube(radius: f32, height: f32, cap: Quadric) -> Vec<Piece> {
    let side = Quadric::Cylinder { radius, z_min: -0.5 * height, z_max: 0.5 * height, sweep: TAU };
    let top = DAffine3::from_translation(DVec3::Z * f64::from(0.5 * height));
    let bottom = DAffine3::from_scale(DVec3::new(1.0, -1.0, -1.0)) * top;
    let side = (height > 0.0).then_some((side, DAffine3::IDENTITY));
    let pieces = side.into_iter().chain([(cap, top), (cap, bottom)]).filter(|_| radius > 0.0);
    pieces.map(|(quadric, transform)| (Shape::Quadric(quadric), transform)).collect()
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
        crate::polygon::push(&mut mesh.polygons, &[0, 1, 2, 3].map(|at| first + at));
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
    let slope = ((bottom - top) / height).clamp(-1.0, 1.0).asin();
    let arc = |centre: f32, radius: f32, from: f32, to: f32| {
        let steps = ((to - from) / TAU * SIDES as f32).ceil().max(1.0);
        (0..=steps as u32).map(move |step| {
            let latitude = from + (to - from) * step as f32 / steps;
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
