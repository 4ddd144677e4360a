//! The cage of a mesh.

use std::collections::HashMap;
use std::hash::Hash;

use glam::{DVec3, Vec3};
use sheaf_scene::{Cage, Field, Mesh, Polygons, Rules, Scheme, Spread};

use crate::check::are_convex;

/// A mesh as a bilinear cage: its polygons if it has them and none is concave, and otherwise its
/// triangles. Vertices that coincide in every pose are one point. Their other values are
/// face-varying, with seams only where they differ.
pub fn cage_of(mesh: &Mesh) -> Cage {
    let by_polygons =
        !mesh.polygons.sizes.is_empty() && are_convex(&mesh.polygons, &mesh.positions);
    let Polygons { sizes, corners } = if by_polygons {
        mesh.polygons.clone()
    } else {
        Polygons { sizes: vec![3; mesh.triangles.len()], corners: mesh.triangles.concat() }
    };
    let mut points = Classes::of(mesh.positions.iter().map(bits));
    for pose in &mesh.poses {
        points = Classes::of(points.classes.iter().zip(pose.positions.iter().map(bits)));
    }
    let field = |values: &[[f32; 3]]| {
        let alike = Classes::of(values.iter().map(bits));
        Field { spread: Spread::FaceVarying(alike.at(&corners)), values: alike.pick(values) }
    };
    let uvs: Vec<_> = mesh.uvs.iter().map(|&[u, v]| [u, v, 0.0]).collect();
    Cage {
        rules: Rules { scheme: Scheme::Bilinear, ..Rules::default() },
        positions: points.pick(&mesh.positions),
        poses: mesh.poses.iter().map(|pose| points.pick(&pose.positions)).collect(),
        is_left_handed: faces_back(mesh),
        normals: (!mesh.normals.is_empty()).then(|| field(&mesh.normals)),
        uvs: (!uvs.is_empty()).then(|| field(&uvs)),
        uv_name: mesh.uv_name.clone(),
        primvars: mesh.primvars.iter().map(|it| (it.name.clone(), field(&it.values))).collect(),
        faces: Polygons { sizes, corners: points.at(&corners) },
        ..Cage::default()
    }
}

/// The bits of `value`, with one zero for both.
fn bits(value: &[f32; 3]) -> [u32; 3] {
    value.map(|x| (x + 0.0).to_bits())
}

/// Whether most of `mesh` runs clockwise from the side that its normals are on.
fn faces_back(mesh: &Mesh) -> bool {
    let facing = |triangle: &[u32; 3]| {
        let read =
            |values: &[[f32; 3]]| triangle.map(|at| Vec3::from(values[at as usize]).as_dvec3());
        let [a, b, c] = read(&mesh.positions);
        (b - a).cross(c - a).dot(read(&mesh.normals).iter().sum::<DVec3>())
    };
    !mesh.normals.is_empty() && mesh.triangles.iter().map(facing).sum::<f64>() < 0.0
}

/// Vertices, sorted into those that are alike.
struct Classes {
    /// Each vertex's class.
    classes: Vec<u32>,
    /// Each class's first vertex.
    firsts: Vec<usize>,
}

impl Classes {
    fn of<Key: Eq + Hash>(keys: impl ExactSizeIterator<Item = Key>) -> Self {
        let (mut known, mut firsts) = (HashMap::with_capacity(keys.len()), Vec::new());
        let class = |(vertex, key)| {
            *known.entry(key).or_insert_with(|| {
                firsts.push(vertex);
                firsts.len() as u32 - 1
            })
        };
        Self { classes: keys.enumerate().map(class).collect(), firsts }
    }

    fn at(&self, vertices: &[u32]) -> Vec<u32> {
        vertices.iter().map(|&vertex| self.classes[vertex as usize]).collect()
    }

    fn pick(&self, values: &[[f32; 3]]) -> Vec<[f32; 3]> {
        self.firsts.iter().map(|&vertex| values[vertex]).collect()
    }
}
