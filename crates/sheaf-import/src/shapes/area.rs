//! The areas of meshes, for lights that are given a power.
//!
//! Invariant: a face with no area, or with a corner that is not finite, does not count.

use glam::{DMat3, Vec3};
use sheaf_scene::{Diagnostics, Result, Shape};

use crate::polygon;

/// The area of each triangle of `shape`, or of its cage, once `matrix` has moved it.
pub fn areas(shape: &Shape, matrix: DMat3, diagnostics: &Diagnostics) -> Result<Vec<f64>> {
    let mut areas = Vec::new();
    let mut add = |positions: &[[f32; 3]], triangles: &[[u32; 3]]| {
        areas.extend(triangles.iter().filter_map(|triangle| {
            let [a, b, c] = triangle.map(|at| Vec3::from(positions[at as usize]).as_dvec3());
            let area = 0.5 * (matrix * (b - a)).cross(matrix * (c - a)).length();
            (area > 0.0 && area.is_finite()).then_some(area)
        }));
    };
    let meshes = match shape {
        Shape::Mesh(mesh) | Shape::Loop { cage: mesh, .. } => std::slice::from_ref(mesh),
        Shape::Pieces(pieces) => pieces,
        Shape::Groom(_) => &[],
        Shape::Quadric(quadric) => &[super::quadric::mesh(*quadric)],
        Shape::Subdivision { cage, .. } => {
            let (cage, mut triangles) = (cage.load(diagnostics)?, Vec::new());
            let position = |at: u32| cage.positions[at as usize];
            for (corners, _) in polygon::faces_of(&cage).filter(|(_, is_shown)| *is_shown) {
                polygon::triangulate(&cage.faces.corners[corners], position, &mut triangles);
            }
            add(&cage.positions, &triangles);
            &[]
        }
    };
    for mesh in meshes {
        let mesh = mesh.load(diagnostics)?;
        add(&mesh.positions, &mesh.triangles);
    }
    Ok(areas)
}
