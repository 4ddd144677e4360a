//! Quadrics as meshes, which can be subdivided and displaced.
//!
//! Invariant: vertices have the quadric's own normals and coordinates, and those at a seam or a
//! pole coincide to the bit.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};
use sheaf_scene::{Asset, Mesh, Quadric};

use crate::{assets, polygon};

/// Faces along the sweep. A full turn then strays by less than a ten-thousandth of the radius.
const COLUMNS: u32 = 256;
/// Bytes for a face, its vertex and its triangles.
const FACE_BYTES: u64 = 80;

pub fn mesh(quadric: Quadric) -> Asset<Mesh> {
    let (name, rows) = match quadric {
        Quadric::Sphere { .. } => ("sphere", COLUMNS / 2),
        Quadric::Cylinder { .. } => ("cylinder", COLUMNS / 8),
        Quadric::Disk { .. } => ("disk", COLUMNS / 8),
    };
    let asset = Asset::lazy(name, move |_| Ok(grid(quadric, rows)));
    asset
        .keyed(assets::key(format_args!("{quadric:?}")))
        .weighing(u64::from(COLUMNS * rows) * FACE_BYTES)
}

/// The point at `v` and its normal, each as a distance from the axis and a height.
fn outline(quadric: Quadric, v: f32) -> [Vec2; 2] {
    let between = |from: f32, to: f32| from * (1.0 - v) + to * v;
    match quadric {
        Quadric::Sphere { radius, z_min, z_max, .. } => {
            let [low, high] = [z_min, z_max].map(|z| (z / radius).clamp(-1.0, 1.0).asin());
            // At a pole, the cosine rounds to just below zero.
            let normal = Vec2::from_angle(between(low, high));
            let normal = normal.with_x(if normal.x < 1e-6 { 0.0 } else { normal.x });
            [normal * radius, normal]
        }
        Quadric::Cylinder { radius, z_min, z_max, .. } => {
            [Vec2::new(radius, between(z_min, z_max)), Vec2::X]
        }
        Quadric::Disk { radius, inner_radius, height, .. } => {
            [Vec2::new(between(radius, inner_radius), height), Vec2::Y]
        }
    }
}

fn grid(quadric: Quadric, rows: u32) -> Mesh {
    let (Quadric::Sphere { sweep, .. }
    | Quadric::Cylinder { sweep, .. }
    | Quadric::Disk { sweep, .. }) = quadric;
    let mut mesh = Mesh::default();
    for (row, column) in (0..=rows).flat_map(|row| (0..=COLUMNS).map(move |column| (row, column))) {
        let [u, v] = [column as f32 / COLUMNS as f32, row as f32 / rows as f32];
        let around = Vec2::from_angle(u * sweep % TAU);
        let [point, normal] =
            outline(quadric, v).map(|it| (around * it.x).extend(it.y) + Vec3::ZERO);
        mesh.positions.push(point.into());
        mesh.normals.push(normal.into());
        mesh.uvs.push([u, v]);
    }
    for low in (0..rows * (COLUMNS + 1)).filter(|vertex| vertex % (COLUMNS + 1) < COLUMNS) {
        let position = |vertex: u32| mesh.positions[vertex as usize];
        let mut corners = vec![low, low + 1, low + COLUMNS + 2, low + COLUMNS + 1];
        corners.dedup_by_key(|vertex| position(*vertex));
        polygon::triangulate(&corners, position, &mut mesh.triangles);
        polygon::push(&mut mesh.polygons, &corners);
    }
    mesh
}
