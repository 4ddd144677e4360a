//! What is known of a shape before it is expanded. It is small, and is kept in the cache, so that a
//! later run need not read the shape at all.

use std::sync::Arc;

use bytemuck::cast_slice;
use serde::{Deserialize, Serialize};
use sheaf_dice::{Plan, Request};
use sheaf_scene::{Cage, Diagnostics, Form, Mesh, PTEX, REST_NORMAL, REST_POSITION, Strands};

use crate::bounds::{Bounds, PADDING, REACH};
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
    /// Its triangles or, if it is diced, the most that it may have. For strands, their control points.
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

    pub fn of_strands(form: &Form, strands: &Strands) -> Self {
        let (size, mut bounds) = (form.point_size(), Bounds::EMPTY);
        for [points, _] in strands.each(form) {
            for segment in 0..form.basis.segments(points.len() / size) {
                let range = |number| {
                    form.cubic(&points[segment * form.basis.stride() * size..], number).range()
                };
                let radius = range(form.radius())[1].max(0.0);
                for pose in 0..form.poses {
                    let [x, y, z] = [0, 1, 2].map(|axis| range(3 * pose + axis));
                    bounds = bounds.union(
                        Bounds::of_corners([0, 1].map(|end| [x[end], y[end], z[end]]))
                            .widened(radius),
                    );
                }
            }
        }
        // Control points are rounded to 16 bits, within a box that may be several times the size of their curves'.
        let bounds = bounds.widened(
            (bounds.max - bounds.min).max_element() / 2048.0 + 8.0 * PADDING * bounds.reach(),
        );
        let sketch = Sketch {
            bounds: Some(bounds.corners()),
            triangles: (strands.points.len() / size) as u32,
            digest: digest_of_strands(form, strands),
        };
        Self {
            parts: vec![sketch],
            primvars: form.primvars().map(|(name, ..)| name.clone()).collect(),
            uv_name: form.uv_name.clone(),
            poses: if form.poses > 1 { form.poses } else { 0 },
            bytes: 4 * (strands.counts.len() + strands.points.len() + strands.values.len()) as u64,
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
    digest_of(&(mesh.poses.len() as u64).to_le_bytes(), contents(mesh))
}

pub fn digest_of_strands(form: &Form, Strands { counts, points, values }: &Strands) -> [u8; 32] {
    digest_of(
        format!("{form:?}").as_bytes(),
        [cast_slice(counts), cast_slice(points), cast_slice(values)].into_iter(),
    )
}

fn digest_of<'a>(start: &[u8], lists: impl Iterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(start);
    for bytes in lists {
        hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
    }
    hasher.finalize().into()
}
