//! Pages: a shape, tessellated once, with its BVH, as pointer-free data in its own space.

use std::sync::Arc;

use bytemuck::Zeroable;
use glam::DVec3;
use rayon::prelude::*;
use sheaf_kernel::quadric::Quadric;
use sheaf_scene::{Diagnostics, Error, Mesh, Primvar, Result, Shape};

use crate::arena::{FAN, Kind, Leaf, Line, Link, leaf_lines, quadric_line};
use crate::bounds::{Bounds, pivot};
use crate::bvh::{Tree, sweep_of, write_nodes};
use crate::packer::Packer;
use crate::subdivide::loop_subdivide;
use crate::sweep::Sweep;

/// The largest coordinate whose cube, which the triangle test forms, stays finite.
pub const REACH: f32 = 1e12;

pub struct Page {
    /// Leaves, then nodes.
    pub lines: Vec<Line>,
    pub root: Link,
    pub sweep: Sweep,
    /// What was subtracted from its coordinates.
    pub pivot: DVec3,
    pub attributes: Attributes,
}

/// What only shading reads. Triangles are in leaf order.
#[derive(Default)]
pub struct Attributes {
    pub leaves: usize,
    /// Each triangle's number in the tessellated mesh.
    pub faces: Vec<u32>,
    /// Each triangle's vertices, if they have normals or coordinates.
    pub corners: Vec<[u32; 3]>,
    /// If the mesh deforms, how many poses its leaves have.
    pub poses: usize,
    /// None, those of all times, or those of each pose.
    pub normals: Vec<Vec<[f32; 3]>>,
    pub uvs: Vec<[f32; 2]>,
    pub uv_name: Option<Arc<str>>,
    pub primvars: Vec<Primvar>,
}

impl Attributes {
    /// The leaf with this number, in the page that starts at `first_line`.
    #[inline(always)]
    pub fn leaf(&self, first_line: usize, number: usize) -> Link {
        Link::new(first_line + number * leaf_lines(self.poses), Kind::Leaf)
    }

    fn new(mesh: Mesh, faces: Vec<u32>, name: &str, diagnostics: &Diagnostics) -> Self {
        let Mesh { normals: still, mut uvs, triangles, uv_name, mut primvars, poses, .. } = mesh;
        let count = poses.len();
        let mut normals: Vec<_> = poses.into_iter().map(|pose| pose.normals).collect();
        if normals.first().is_none_or(Vec::is_empty) {
            normals = [still].into_iter().filter(|still| !still.is_empty()).collect();
        }
        let values =
            normals.iter_mut().chain(primvars.iter_mut().map(|primvar| &mut primvar.values));
        if values.fold(zero_non_finite(&mut uvs), |any, values| any | zero_non_finite(values)) {
            diagnostics
                .warn(name, "normals or texture coordinates that are not finite count as zero");
        }
        let mut corners = Vec::new();
        if !(normals.is_empty() && uvs.is_empty() && primvars.is_empty()) {
            corners = faces.iter().map(|&face| triangles[face as usize]).collect();
        }
        Self { leaves: 0, faces, corners, poses: count, normals, uvs, uv_name, primvars }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.faces)
            + size_of_val(&*self.corners)
            + self.normals.iter().map(|pose| size_of_val(&**pose)).sum::<usize>()
            + self.primvars.iter().map(|primvar| size_of_val(&*primvar.values)).sum::<usize>()
            + size_of_val(&*self.uvs)
    }
}

impl Page {
    /// Builds the page of the shape that `user` places; `None` if nothing of it can be hit.
    pub fn build(shape: &Shape, user: &str, diagnostics: &Diagnostics) -> Result<Option<Self>> {
        Ok(match shape {
            Shape::Mesh(asset) => {
                Self::of_mesh(asset.load(diagnostics)?, asset.name(), diagnostics)
            }
            Shape::Loop { cage, levels } => {
                let warn = &mut |message: &str| diagnostics.warn(cage.name(), message);
                let control = cage.load(diagnostics)?;
                if !(control.poses.is_empty() && control.primvars.is_empty()) {
                    warn("Loop subdivision drops a mesh's deformation and primvars");
                }
                let mesh = loop_subdivide(&control, *levels, warn)
                    .map_err(|cause| Error::at(cage.name(), cause))?;
                Self::of_mesh(Arc::new(mesh), cage.name(), diagnostics)
            }
            Shape::Pieces(_) | Shape::Subdivision { .. } => {
                return Err(Error::at(user, "this shape is not supported"));
            }
            Shape::Quadric(quadric) => {
                let page = Self::of_quadric(*quadric);
                if page.is_none() {
                    diagnostics.warn(user, "a shape with no area, or no finite size, is left out");
                }
                page
            }
        })
    }

    fn of_quadric(quadric: sheaf_scene::Quadric) -> Option<Self> {
        use sheaf_scene::Quadric::{Cylinder, Disk, Sphere};
        let (quadric, sizes) = match quadric {
            Sphere { radius, z_min, z_max, sweep } => {
                (Quadric::sphere(radius, z_min, z_max, sweep), [radius, z_max - z_min, sweep])
            }
            Cylinder { radius, z_min, z_max, sweep } => {
                (Quadric::cylinder(radius, z_min, z_max, sweep), [radius, z_max - z_min, sweep])
            }
            Disk { radius, inner_radius, height, sweep } => {
                let disk = Quadric::disk(radius, inner_radius, height, sweep);
                (disk, [radius, radius - inner_radius, sweep])
            }
        };
        let [min, max] = quadric.bounds().map(|corner| corner.to_array().into());
        let bounds = Bounds { min, max };
        (sizes.iter().all(|&size| size > 0.0) && bounds.reach() < REACH).then(|| Self {
            lines: vec![quadric_line(&quadric)],
            root: Link::new(0, Kind::Quadric),
            sweep: Sweep::still(bounds),
            pivot: DVec3::ZERO,
            attributes: Attributes::default(),
        })
    }

    fn of_mesh(mesh: Arc<Mesh>, name: &str, diagnostics: &Diagnostics) -> Option<Self> {
        let mut packer = Packer::new(&mesh);
        let mut items = packer.sound_triangles(name, diagnostics);
        let Some(all) = items.iter().map(|item| item.bounds).reduce(Bounds::union) else {
            diagnostics.warn(name, "a mesh with no area is left out");
            return None;
        };
        let pivot = pivot([all.min.as_dvec3(), all.max.as_dvec3()]);
        packer.shift = pivot.as_vec3();
        items.par_iter_mut().for_each(|item| item.bounds = packer.sweep(item.index).at(0.5));
        let tree = Tree::build(&mut items, &packer);
        let moving = if mesh.poses.is_empty() { &[] } else { &items[..] };
        let sweeps: Vec<_> = moving.par_iter().map(|item| packer.sweep(item.index)).collect();

        let (ranges, stride) = (tree.leaves(), leaf_lines(mesh.poses.len()));
        let mut lines = vec![Line::zeroed(); ranges.len() * stride];
        lines.par_chunks_mut(stride).zip(&ranges).enumerate().for_each(
            |(number, (lines, range))| {
                let (packed, vertices) =
                    packer.pack(&items[range.clone()]).expect("leaves were made to fit");
                let first_primitive = (number * FAN) as u32;
                let leaf = Leaf { first_primitive, first_triangle: range.start as u32, ..packed };
                let (first, later) = lines.split_at_mut(leaf_lines(1));
                first.copy_from_slice(bytemuck::cast_slice(&[leaf]));
                for (pose, coordinates) in (1..).zip(bytemuck::cast_slice_mut(later)) {
                    *coordinates = packer.coordinates(pose, &vertices[..leaf.vertices.into()]);
                }
            },
        );
        let root = write_nodes((&tree, &sweeps), &mut lines, 0, &|start| {
            Link::new(ranges.partition_point(|range| range.start < start) * stride, Kind::Leaf)
        });

        let faces = items.iter().map(|item| item.index).collect();
        let attributes = Attributes::new(Arc::unwrap_or_clone(mesh), faces, name, diagnostics);
        let attributes = Attributes { leaves: ranges.len(), ..attributes };
        Some(Self { lines, root, sweep: sweep_of(&tree, &sweeps), pivot, attributes })
    }
}

/// Returns whether there were any.
fn zero_non_finite<const N: usize>(vectors: &mut [[f32; N]]) -> bool {
    let broken = vectors.iter_mut().filter(|vector| !vector.iter().all(|x| x.is_finite()));
    broken.map(|vector| vector.fill(0.0)).count() > 0
}
