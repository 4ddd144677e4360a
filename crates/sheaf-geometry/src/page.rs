//! Pages: a shape, tessellated once, with its BVH, as pointer-free data in its own space.

use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use sheaf_kernel::quadric::Quadric;
use sheaf_scene::{Diagnostics, Error, Mesh, Result, Shape};

use crate::arena::{FAN, Kind, Leaf, Line, Link, lines_of, quadric_line};
use crate::bounds::{Bounds, pivot};
use crate::bvh::{Item, Packing, Tree, write_nodes};
use crate::subdivide::loop_subdivide;

/// The largest coordinate whose cube, which the triangle test forms, stays finite.
pub const REACH: f32 = 1e12;

pub struct Page {
    /// Leaves, then nodes.
    pub lines: Vec<Line>,
    pub root: Link,
    pub bounds: Bounds,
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
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
}

impl Attributes {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.faces)
            + size_of_val(&*self.corners)
            + size_of_val(&*self.normals)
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
                let mesh = loop_subdivide(&*cage.load(diagnostics)?, *levels, warn)
                    .map_err(|cause| Error::at(cage.name(), cause))?;
                Self::of_mesh(Arc::new(mesh), cage.name(), diagnostics)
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
            bounds,
            pivot: DVec3::ZERO,
            attributes: Attributes::default(),
        })
    }

    fn of_mesh(mesh: Arc<Mesh>, name: &str, diagnostics: &Diagnostics) -> Option<Self> {
        let mut items = sound_triangles(&mesh, name, diagnostics);
        let Some(all) = items.iter().map(|item| item.bounds).reduce(Bounds::union) else {
            diagnostics.warn(name, "a mesh with no area is left out");
            return None;
        };
        let pivot = pivot([all.min.as_dvec3(), all.max.as_dvec3()]);
        let shift = pivot.as_vec3a();
        for item in &mut items {
            item.bounds = Bounds { min: item.bounds.min - shift, max: item.bounds.max - shift };
        }

        let packer = Packer { mesh: &mesh, shift: shift.into() };
        let tree = Tree::build(&mut items, &packer);
        let ranges = tree.leaves();
        let mut lines = vec![Line::zeroed(); ranges.len() * lines_of::<Leaf>()];
        let leaves: &mut [Leaf] = bytemuck::cast_slice_mut(&mut lines);
        leaves.par_iter_mut().zip(&ranges).enumerate().for_each(|(number, (leaf, range))| {
            let packed = packer.pack(&items[range.clone()]).expect("leaves were made to fit");
            let first_primitive = (number * FAN) as u32;
            *leaf = Leaf { first_primitive, first_triangle: range.start as u32, ..packed };
        });
        let root = write_nodes(&tree, &mut lines, 0, &|start| {
            let number = ranges.partition_point(|range| range.start < start);
            Link::new(number * lines_of::<Leaf>(), Kind::Leaf)
        });

        let faces: Vec<u32> = items.iter().map(|item| item.index).collect();
        let Mesh { mut normals, mut uvs, triangles, .. } = Arc::unwrap_or_clone(mesh);
        if zero_non_finite(&mut normals) | zero_non_finite(&mut uvs) {
            diagnostics
                .warn(name, "normals or texture coordinates that are not finite count as zero");
        }
        let mut corners = Vec::new();
        if !normals.is_empty() || !uvs.is_empty() {
            corners = faces.iter().map(|&face| triangles[face as usize]).collect();
        }
        let attributes = Attributes { leaves: ranges.len(), faces, corners, normals, uvs };
        Some(Self { lines, root, bounds: tree.bounds, pivot, attributes })
    }
}

/// The triangles that have finite corners and some area.
fn sound_triangles(mesh: &Mesh, name: &str, diagnostics: &Diagnostics) -> Vec<Item> {
    let (mut items, mut broken) = (Vec::with_capacity(mesh.triangles.len()), 0);
    for (index, corners) in (0..).zip(&mesh.triangles) {
        let corners = corners.map(|vertex| Vec3::from(mesh.positions[vertex as usize]));
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        if !corners.iter().all(|corner| corner.abs().cmplt(Vec3::splat(REACH)).all()) {
            broken += 1;
        } else if (b - a).cross(c - a) != DVec3::ZERO {
            let [a, b, c] = corners.map(Bounds::point);
            items.push(Item { bounds: a.union(b).union(c), index });
        }
    }
    if broken > 0 {
        let cause = format!("have a vertex that is not a number, or is beyond {REACH:e}");
        diagnostics.warn(name, format!("{broken} triangles {cause}, and are left out"));
    }
    items
}

/// Returns whether there were any.
fn zero_non_finite<const N: usize>(vectors: &mut [[f32; N]]) -> bool {
    let broken = vectors.iter_mut().filter(|vector| !vector.iter().all(|x| x.is_finite()));
    broken.map(|vector| vector.fill(0.0)).count() > 0
}

struct Packer<'a> {
    mesh: &'a Mesh,
    shift: Vec3,
}

impl Packer<'_> {
    /// The leaf of these triangles, if they fit. Vertices are shared by position, so seams in
    /// normals or texture coordinates cost nothing.
    fn pack(&self, items: &[Item]) -> Option<Leaf> {
        if items.len() > FAN {
            return None;
        }
        let mut leaf = Leaf { occupied: (1 << items.len()) - 1, ..Leaf::zeroed() };
        let (mut known, mut count) = ([Vec3::ZERO; FAN], 0);
        for (slot, item) in items.iter().enumerate() {
            for (corner, &vertex) in self.mesh.triangles[item.index as usize].iter().enumerate() {
                let position = Vec3::from(self.mesh.positions[vertex as usize]) - self.shift;
                let number = known[..count].iter().position(|&p| p == position).unwrap_or(count);
                *known.get_mut(number)? = position;
                count = count.max(number + 1);
                leaf.corners[slot] |= (number as u16) << (4 * corner);
            }
        }
        leaf.coordinates = [0, 1, 2].map(|axis| known.map(|position| position[axis]));
        Some(Leaf { vertices: count as u32, ..leaf })
    }
}

impl Packing for Packer<'_> {
    const USUAL: usize = 14;

    fn fits(&self, items: &[Item]) -> bool {
        self.pack(items).is_some()
    }
}
