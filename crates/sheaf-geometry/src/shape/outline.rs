//! What is known of a shape before it is expanded. It is small, and is kept in the cache, so that a
//! later run need not read the shape at all.

use std::sync::Arc;

use bytemuck::cast_slice;
use serde::{Deserialize, Serialize};
use sheaf_dice::{Plan, Request};
use sheaf_scene::{Cage, Diagnostics, Mesh, PTEX, REST_NORMAL, REST_POSITION};

use crate::bounds::{Bounds, REACH};
use crate::page::Packer;

#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    pub parts: Vec<Sketch>,
    pub primvars: Vec<Arc<str>>,
    /// The primvar that its texture coordinates stand for.
    pub uv_name: Option<Arc<str>>,
    /// How many it has, if it deforms.
    pub poses: usize,
    /// The memory that it takes once it has been read.
    pub bytes: u64,
}

/// What is known of a part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sketch {
    /// The corners of a box around it at all times, if one is known.
    pub bounds: Option<[[f32; 3]; 2]>,
    /// Its triangles or, if it is diced, the most that it may have.
    pub triangles: u32,
    /// A digest of what it is built from.
    pub digest: [u8; 32],
}

impl Outline {
    /// That of a mesh, whose faults are reported under `name`.
    pub fn of_mesh(mesh: &Mesh, name: &str, diagnostics: &Diagnostics) -> Self {
        let (packer, mut broken) = (Packer::new(mesh), 0);
        let add = |(count, all): (u32, Bounds), (_, own)| (count + 1, all.union(own));
        let (triangles, bounds) = packer.sound_triangles(&mut broken).fold((0, Bounds::EMPTY), add);
        if broken > 0 {
            let cause = format!("have a vertex that is not a number, or is beyond {REACH:e}");
            diagnostics.warn(name, format!("{broken} triangles {cause}, and are left out"));
        }
        let normals = mesh.poses.iter().map(|pose| &pose.normals).chain([&mesh.normals]);
        let vectors = normals.chain(mesh.primvars.iter().map(|primvar| &primvar.values));
        let mut numbers =
            vectors.flat_map(|values| values.as_flattened()).chain(mesh.uvs.as_flattened());
        if triangles > 0 && !numbers.all(|number| number.is_finite()) {
            diagnostics
                .warn(name, "normals or texture coordinates that are not finite count as zero");
        }
        let sketch = Sketch { bounds: Some(bounds.corners()), triangles, digest: digest(mesh) };
        Self {
            parts: (triangles > 0).then_some(sketch).into_iter().collect(),
            primvars: mesh.primvars.iter().map(|primvar| primvar.name.clone()).collect(),
            uv_name: mesh.uv_name.clone(),
            poses: mesh.poses.len(),
            bytes: contents(mesh).map(|bytes| bytes.len() as u64).sum(),
        }
    }

    /// That of a cage which is diced by `plan`, and then takes so many `bytes`.
    pub fn of_cage(cage: &Cage, (request, plan): (&Request, &Plan), bytes: u64) -> Self {
        let mut primvars: Vec<_> = cage.primvars.iter().map(|primvar| primvar.0.clone()).collect();
        for (name, is_wanted) in
            [(REST_POSITION, request.rest), (REST_NORMAL, request.rest), (PTEX, request.ptex)]
        {
            if is_wanted && !primvars.iter().any(|own| **own == *name) {
                primvars.push(name.into());
            }
        }
        let sketch = |part: &sheaf_dice::Part| Sketch {
            bounds: part.bounds,
            triangles: part.triangles,
            digest: part.key,
        };
        let parts = plan.parts.iter().map(sketch).collect();
        Self { parts, primvars, uv_name: cage.uv_name.clone(), poses: cage.poses.len(), bytes }
    }

    /// That of a cage's control points, which serves only to frame it.
    pub fn of_hull(cage: &Cage) -> Self {
        let points = cage.poses.iter().chain([&cage.positions]).flatten().copied();
        let bounds = Bounds::around(points.filter(|point| point.iter().all(|it| it.abs() < REACH)));
        let sketch = Sketch { bounds: Some(bounds.corners()), triangles: 0, digest: [0; 32] };
        Self {
            parts: (!bounds.is_empty()).then_some(sketch).into_iter().collect(),
            ..Self::default()
        }
    }
}

/// All that a mesh's pages are built from.
fn contents(mesh: &Mesh) -> impl Iterator<Item = &[u8]> {
    let own = [
        cast_slice(&mesh.positions),
        cast_slice(&mesh.normals),
        cast_slice(&mesh.uvs),
        cast_slice(&mesh.triangles),
    ];
    let primvars = mesh.primvars.iter().flat_map(|it| [it.name.as_bytes(), cast_slice(&it.values)]);
    let poses =
        mesh.poses.iter().flat_map(|it| [cast_slice(&it.positions), cast_slice(&it.normals)]);
    own.into_iter().chain(primvars).chain(poses)
}

pub fn digest(mesh: &Mesh) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&(mesh.poses.len() as u64).to_le_bytes());
    for bytes in contents(mesh) {
        hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
    }
    hasher.finalize().into()
}
