//! From polygons, with values at any rate, to triangles with values at their vertices.
//!
//! Invariant: a point is split only between corners that differ in some value, in some pose.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use glam::Vec3;
use serde::{Deserialize, Serialize};
use sheaf_scene::Mesh;

use super::cage::Tags;
use super::{Pose, Topology};
use crate::polygon;
use crate::usd::primvar::{Primvar, Rate};

/// A mesh as USD holds it, checked.
#[derive(Serialize, Deserialize)]
pub struct Polygons {
    pub topology: Topology,
    /// At the frame, then through the shutter.
    pub poses: Vec<Pose>,
    pub is_smooth: bool,
    /// If it is smooth, the normals of each pose, which all its parts share.
    #[serde(skip)]
    pub smooth: OnceLock<Vec<Vec<Vec3>>>,
    pub primvars: Vec<Primvar>,
    /// The primvar that holds its texture coordinates.
    pub uv_set: Option<Arc<str>>,
    pub tags: Tags,
    /// The faces of each of its parts.
    pub parts: Vec<Vec<u32>>,
}

/// A vertex, as the first face and corner that have it.
type Vertex = (usize, usize);

impl Polygons {
    /// The mesh of one `part`.
    pub fn triangles(&self, part: usize) -> Mesh {
        let (vertices, triangles, polygons) = self.weld(&self.parts[part]);
        let at_points = |values: &[Vec3]| -> Vec<[f32; 3]> {
            let points = vertices.iter().map(|&(_, corner)| self.topology.points[corner]);
            points.map(|point| values[point as usize].into()).collect()
        };
        let at_vertices = |primvar| {
            vertices.iter().map(move |&(face, corner)| self.topology.value(primvar, face, corner))
        };
        let smooth = self.smooth.get_or_init(|| {
            let poses = self.poses.iter().filter(|_| self.is_smooth);
            poses.map(|pose| self.topology.smooth_normals(&pose.points)).collect()
        });
        let mut poses = self.poses.iter().enumerate().map(|(index, pose)| {
            let normals = match (smooth.get(index), &pose.normals) {
                (Some(normals), _) => at_points(normals),
                (None, Some(normals)) => at_vertices(normals).map(Vec3::into).collect(),
                (None, None) => Vec::new(),
            };
            sheaf_scene::Pose { positions: at_points(&pose.points), normals }
        });
        let sheaf_scene::Pose { positions, normals } = poses.next().unwrap_or_default();
        let mut mesh = Mesh {
            positions,
            normals,
            triangles,
            polygons,
            poses: poses.collect(),
            ..Mesh::default()
        };
        if mesh.poses.iter().all(|pose| pose.normals == mesh.normals)
            || mesh.poses.iter().any(|pose| pose.normals.len() != mesh.normals.len())
        {
            mesh.poses.iter_mut().for_each(|pose| pose.normals = Vec::new());
        }
        for primvar in &self.primvars {
            let name = primvar.name.clone();
            if self.uv_set.as_ref() == Some(&name) {
                mesh.uvs = at_vertices(primvar).map(|value| [value.x, value.y]).collect();
                mesh.uv_name = Some(name);
            } else {
                let values = at_vertices(primvar).map(Vec3::into).collect();
                mesh.primvars.push(sheaf_scene::Primvar { name, values });
            }
        }
        mesh
    }

    /// The vertices that `faces` need, with their triangles and polygons, counter-clockwise from the front.
    fn weld(&self, faces: &[u32]) -> (Vec<Vertex>, Vec<[u32; 3]>, sheaf_scene::Polygons) {
        let topology = &self.topology;
        let normals = self.poses.iter().flat_map(|pose| &pose.normals);
        let can_split = |primvar: &&Primvar| matches!(primvar.rate, Rate::Face | Rate::Corner);
        let splitting: Vec<_> = self.primvars.iter().chain(normals).filter(can_split).collect();
        let bits = |(face, corner): Vertex| {
            let values = splitting.iter().map(move |primvar| topology.value(primvar, face, corner));
            values.map(|value| value.to_array().map(f32::to_bits))
        };
        let (mut vertices, mut triangles, mut polygon) = (Vec::new(), Vec::new(), Vec::new());
        let mut known = HashMap::with_capacity(faces.len());
        let has_polygons = faces.iter().any(|&face| topology.corners(face as usize).len() > 3);
        let mut polygons = sheaf_scene::Polygons::default();
        for &face in faces {
            polygon.clear();
            for corner in topology.corners(face as usize) {
                let (vertex, fresh) = ((face as usize, corner), vertices.len() as u32);
                let mut hasher = DefaultHasher::new();
                bits(vertex).for_each(|value| value.hash(&mut hasher));
                let like =
                    *known.entry((topology.points[corner], hasher.finish())).or_insert(fresh);
                if like != fresh && bits(vertex).eq(bits(vertices[like as usize])) {
                    polygon.push(like);
                } else {
                    polygon.push(fresh);
                    vertices.push(vertex);
                }
            }
            if topology.is_left_handed {
                polygon[1..].reverse();
            }
            let point = |vertex: u32| topology.points[vertices[vertex as usize].1] as usize;
            let position = |vertex| self.poses[0].points[point(vertex)].into();
            polygon::triangulate(&polygon, position, &mut triangles);
            if has_polygons {
                polygon::push(&mut polygons, &polygon);
            }
        }
        (vertices, triangles, polygons)
    }
}
