//! From a mesh, whose vertices are split wherever a value jumps, back to joined polygons.
//!
//! Invariant: only vertices on open edges are joined, so solids that touch stay apart.

use std::collections::HashMap;

use glam::Vec3;
use sheaf_scene::{Asset, Cage, Field, Mesh, Polygons, Rules, Scheme, Spread};

use crate::{assets, polygon};

/// The polygons of `mesh`, as a bilinear cage.
pub fn welded(mesh: &Asset<Mesh>) -> Asset<Cage> {
    assets::derived(mesh, "welded", 4, |mesh, _| Ok(weld(&mesh)))
}

pub(super) fn weld(mesh: &Mesh) -> Cage {
    let split = &*polygon::of_mesh(mesh);
    let is_open = open_points(split, mesh.positions.len());
    // The first vertex of each point, and the point of each vertex that a face has.
    let (mut firsts, mut points) = (Vec::new(), vec![None; is_open.len()]);
    let mut known = HashMap::new();
    let mut point_of = |vertex: usize| {
        *points[vertex].get_or_insert_with(|| {
            let (fresh, place) = (firsts.len() as u32, bits(mesh.positions[vertex]));
            let point = if is_open[vertex] { *known.entry(place).or_insert(fresh) } else { fresh };
            firsts.extend((point == fresh).then_some(vertex));
            point
        })
    };
    let corners: Vec<_> = split.corners.iter().map(|&vertex| point_of(vertex as usize)).collect();
    let at_points = |values: &[[f32; 3]]| firsts.iter().map(|&vertex| values[vertex]).collect();
    let field = |value: &dyn Fn(usize) -> [f32; 3]| {
        face_varying(&corners, split.corners.iter().map(|&vertex| value(vertex as usize)))
    };
    let primvars = mesh.primvars.iter();
    Cage {
        rules: Rules { scheme: Scheme::Bilinear, ..Rules::default() },
        positions: at_points(&mesh.positions),
        poses: mesh.poses.iter().map(|pose| at_points(&pose.positions)).collect(),
        is_left_handed: runs_against_normals(mesh),
        normals: (!mesh.normals.is_empty()).then(|| field(&|at| mesh.normals[at])),
        uvs: (!mesh.uvs.is_empty()).then(|| field(&|at| [mesh.uvs[at][0], mesh.uvs[at][1], 0.0])),
        uv_name: mesh.uv_name.clone(),
        primvars: primvars.map(|it| (it.name.clone(), field(&|at| it.values[at]))).collect(),
        faces: Polygons { sizes: split.sizes.clone(), corners },
        ..Cage::default()
    }
}

/// The field with these `values` at corners that are at these `points`. It has seams only where
/// the values at a point differ.
pub fn face_varying(points: &[u32], values: impl Iterator<Item = [f32; 3]>) -> Field {
    let (mut distinct, mut known) = (Vec::new(), HashMap::new());
    let indices = points.iter().zip(values).map(|(&point, value)| {
        *known.entry((point, bits(value))).or_insert_with(|| {
            distinct.push(value);
            distinct.len() as u32 - 1
        })
    });
    Field { spread: Spread::FaceVarying(indices.collect()), values: distinct }
}

/// For each of so many points, whether it ends an edge that has only one of `faces`.
fn open_points(faces: &Polygons, count: usize) -> Vec<bool> {
    let mut edges = Vec::with_capacity(faces.corners.len());
    for corners in polygon::ranges(faces).map(|range| &faces.corners[range]) {
        let next = corners.iter().cycle().skip(1);
        edges.extend(corners.iter().zip(next).map(|(&a, &b)| [a.min(b), a.max(b)]));
    }
    edges.sort_unstable();
    let mut is_open = vec![false; count];
    for alone in edges.chunk_by(PartialEq::eq).filter(|alike| alike.len() == 1) {
        alone[0].iter().for_each(|&point| is_open[point as usize] = true);
    }
    is_open
}

/// Equal for equal values: the sum drops the sign of a zero.
fn bits(value: [f32; 3]) -> [u32; 3] {
    value.map(|part| (part + 0.0).to_bits())
}

/// Whether most of `mesh` runs clockwise, seen from the side that its normals are on.
fn runs_against_normals(mesh: &Mesh) -> bool {
    let agreements = mesh.triangles.iter().filter_map(|triangle| {
        let normal = Vec3::from(*mesh.normals.get(triangle[0] as usize)?);
        let [a, b, c] = triangle.map(|at| Vec3::from(mesh.positions[at as usize]));
        Some(f64::from((b - a).cross(c - a).dot(normal))).filter(|it| it.is_finite())
    });
    agreements.sum::<f64>() < 0.0
}
