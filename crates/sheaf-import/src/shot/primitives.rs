//! The shapes that a shot file can make without a model.
//!
//! Invariant: each is centred on the origin, with its axis along Y and its front outwards or up.

use std::f32::consts::TAU;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{Asset, Mesh, Quadric, Shape};

/// A shape, and the transform that stands it up.
pub type Piece = (Shape, DAffine3);

/// Turns the Z axis of a quadric to Y.
const UPRIGHT: DAffine3 = DAffine3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y, DVec3::ZERO);
/// Turns it to -Y.
const UPSIDE_DOWN: DAffine3 = DAffine3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y, DVec3::ZERO);

pub fn sphere(radius: f64) -> Piece {
    (Shape::Quadric(Quadric::sphere(radius as f32)), UPRIGHT)
}

pub fn disk(radius: f64) -> Piece {
    (Shape::Quadric(Quadric::disk(radius as f32)), UPRIGHT)
}

/// A tube and its two caps.
pub fn cylinder(radius: f64, height: f64) -> [Piece; 3] {
    let (radius, half) = (radius as f32, height as f32 / 2.0);
    let tube = Quadric::Cylinder { radius, z_min: -half, z_max: half, sweep: TAU };
    let cap = Quadric::Disk { radius, inner_radius: 0.0, height: half, sweep: TAU };
    [(tube, UPRIGHT), (cap, UPRIGHT), (cap, UPSIDE_DOWN)].map(|(q, turn)| (Shape::Quadric(q), turn))
}

/// A rectangle in the XZ plane, with u along +X and v along -Z.
pub fn rect(name: &str, [width, depth]: [f64; 2]) -> Piece {
    let half = DVec3::new(width, 0.0, depth).as_vec3() / 2.0;
    quads(name, half, &[(Vec3::X, Vec3::NEG_Z)])
}

/// A box with the whole unit square of texture on each face.
pub fn cuboid(name: &str, size: [f64; 3]) -> Piece {
    let (x, y, z) = (Vec3::X, Vec3::Y, Vec3::Z);
    let faces = [(x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z)];
    quads(name, DVec3::from(size).as_vec3() / 2.0, &faces)
}

/// The faces of the box from `-half` to `half` that have these directions of u and v.
fn quads(name: &str, half: Vec3, faces: &[(Vec3, Vec3)]) -> Piece {
    let mut mesh = Mesh::default();
    for &(along_u, along_v) in faces {
        let first = mesh.positions.len() as u32;
        for [u, v] in [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]] {
            let corner =
                along_u.cross(along_v) + along_u * (2.0 * u - 1.0) + along_v * (2.0 * v - 1.0);
            mesh.positions.push((corner * half).to_array());
            mesh.uvs.push([u, v]);
        }
        mesh.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
        crate::polygon::push(&mut mesh.polygons, &[0, 1, 2, 3].map(|at| first + at));
    }
    (Shape::Mesh(Asset::ready(name, mesh)), DAffine3::IDENTITY)
}
