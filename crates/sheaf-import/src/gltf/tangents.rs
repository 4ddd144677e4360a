//! MikkTSpace tangents, for the materials that a surface's own frame cannot serve.
//!
//! Invariant: a vertex is split only where its corners get different tangents.

use std::collections::HashMap;

use bevy_mikktspace::{Geometry, TangentSpace};
use glam::Vec3;
use sheaf_scene::{Mesh, Primvar, limits};

use super::mesh::FRAME;

/// Adds the primvars [`FRAME`] to `mesh`, for the texture coordinates `set`; or says why not.
pub fn generate(mesh: &mut Mesh, set: &str) -> Result<(), String> {
    let uvs = match mesh.primvars.iter().find(|primvar| *primvar.name == *set) {
        Some(primvar) => primvar.values.iter().map(|&[u, v, _]| [u, v]).collect(),
        None => mesh.uvs.clone(),
    };
    check(mesh, &uvs)?;
    // The library searches the whole mesh for each collapsed triangle, which needs no tangents.
    let is_open = |&face: &usize| {
        let [a, b, c] = mesh.triangles[face].map(|vertex| mesh.positions[vertex as usize]);
        a != b && b != c && c != a
    };
    let faces = (0..mesh.triangles.len()).filter(is_open).collect();
    let frames = vec![[Vec3::ZERO; 2]; 3 * mesh.triangles.len()];
    let mut corners = Corners { mesh, uvs, faces, frames };
    bevy_mikktspace::generate_tangents(&mut corners).map_err(|cause| cause.to_string())?;
    let frames = corners.frames;

    let (mut known, mut sources, mut values) = (HashMap::new(), Vec::new(), Vec::new());
    for (vertex, frame) in mesh.triangles.as_flattened_mut().iter_mut().zip(frames) {
        let bits = frame.map(|direction| direction.to_array().map(f32::to_bits));
        *vertex = *known.entry((*vertex, bits)).or_insert_with(|| {
            sources.push(*vertex as usize);
            values.push(frame);
            sources.len() as u32 - 1
        });
    }
    gather(&mut mesh.uvs, &sources);
    let poses = mesh.poses.iter_mut().flat_map(|pose| [&mut pose.positions, &mut pose.normals]);
    let primvars = mesh.primvars.iter_mut().map(|primvar| &mut primvar.values);
    for vectors in poses.chain(primvars).chain([&mut mesh.positions, &mut mesh.normals]) {
        gather(vectors, &sources);
    }
    for (at, name) in FRAME.into_iter().enumerate() {
        let values = values.iter().map(|frame| frame[at].into()).collect();
        mesh.primvars.push(Primvar { name: name.into(), values });
    }
    Ok(())
}

/// The algorithm compares numbers, and is quadratic in the triangles around a point.
fn check(mesh: &Mesh, uvs: &[[f32; 2]]) -> Result<(), String> {
    let numbers = [mesh.positions.as_flattened(), mesh.normals.as_flattened(), uvs.as_flattened()];
    if !numbers.into_iter().flatten().all(|number| number.is_finite()) {
        return Err("some vertices are not finite".into());
    }
    let mut around = HashMap::<_, usize>::new();
    for &vertex in mesh.triangles.as_flattened() {
        // Adding zero makes one of the two zeros.
        *around.entry(mesh.positions[vertex as usize].map(|x| (x + 0.0).to_bits())).or_default() +=
            1;
    }
    if around.values().any(|&count| count > limits::TANGENT_FAN) {
        return Err(format!("over {} triangles meet at a point", limits::TANGENT_FAN));
    }
    Ok(())
}

fn gather<T: Copy>(values: &mut Vec<T>, sources: &[usize]) {
    if !values.is_empty() {
        *values = sources.iter().map(|&source| values[source]).collect();
    }
}

/// A mesh as the library sees it, and what it answers for each corner.
struct Corners<'a> {
    mesh: &'a Mesh,
    uvs: Vec<[f32; 2]>,
    /// The triangles that it is shown.
    faces: Vec<usize>,
    frames: Vec<[Vec3; 2]>,
}

impl Corners<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.mesh.triangles[self.faces[face]][corner] as usize
    }
}

impl Geometry for Corners<'_> {
    fn num_faces(&self) -> usize {
        self.faces.len()
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[self.vertex(face, corner)]
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        let flat = || {
            let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(self.position(face, corner)));
            (b - a).cross(c - a).normalize_or_zero().into()
        };
        self.mesh.normals.get(self.vertex(face, corner)).copied().unwrap_or_else(flat)
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        self.uvs[self.vertex(face, corner)]
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        let [x, y, z, sign] = space.unwrap_or_default().tangent_encoded();
        let (tangent, normal) = (Vec3::new(x, y, z), Vec3::from(self.normal(face, corner)));
        self.frames[3 * self.faces[face] + corner] = [tangent, normal.cross(tangent) * sign];
    }
}
