//! Pages of a mesh's triangles.

use bytemuck::{Pod, Zeroable, cast_slice};
use glam::Vec3A;
use rayon::prelude::*;
use sheaf_scene::{Mesh, Result};
use sheaf_trace::normals::{Normal, pack_normal};
use sheaf_trace::records::{Kind, Leaf, Line, Link, leaf_lines, lines_of};

use super::attributes::finite;
use super::{Format, Header, Packer, Page, Sink, cut};
use crate::bounds::Bounds;
use crate::bvh::{Item, Tree};

/// The most triangles under one tree while it is built. A larger mesh is halved in space first, so
/// that building it takes little more memory than the mesh itself.
const CLUSTER: usize = 1 << 18;

/// How many clusters are built at once. Each keeps a few threads busy.
fn wave() -> usize {
    rayon::current_num_threads().div_ceil(4)
}

/// About the most memory that building the pages of a mesh takes, beyond the mesh.
pub fn building_bytes(triangles: usize, poses: usize) -> u64 {
    let sorting = if triangles > CLUSTER { triangles * size_of::<Centre>() } else { 0 };
    (sorting + triangles.min(wave() * CLUSTER) * (120 + 40 * poses)) as u64
}

/// The middle of a triangle's box, and its number.
type Centre = ([f32; 3], u32);

/// Builds the pages of a mesh's sound triangles, which are numbered from `first` on.
pub fn cut_mesh(mesh: &Mesh, first: usize, format: &Format, sink: Sink) -> Result<()> {
    let mut packer = Packer::new(mesh);
    let centre = |(index, bounds): (u32, Bounds)| (bounds.centre().into(), index);
    let mut centres: Vec<Centre> = Vec::with_capacity(mesh.triangles.len());
    centres.extend(packer.sound_triangles(&mut 0).map(centre));
    packer.shift = format.shift;
    let mut clusters = Vec::new();
    halve(&mut centres, first, &mut clusters);
    for wave in clusters.chunks(wave()) {
        let build =
            |&(first, centres): &(usize, &[Centre])| cut_cluster(&packer, centres, first, format);
        for pages in wave.par_iter().map(build).collect::<Vec<_>>() {
            pages?.into_iter().try_for_each(&mut *sink)?;
        }
    }
    Ok(())
}

/// Lists the clusters of `centres`, each with the number of its first triangle.
fn halve<'a>(centres: &'a mut [Centre], first: usize, clusters: &mut Vec<(usize, &'a [Centre])>) {
    if centres.len() <= CLUSTER {
        return clusters.extend((!centres.is_empty()).then_some((first, &*centres)));
    }
    let (all, middle) = (Bounds::around(centres.iter().map(|centre| centre.0)), centres.len() / 2);
    let axis = Vec3A::max_position(all.max - all.min);
    centres
        .select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
    let (low, high) = centres.split_at_mut(middle);
    halve(low, first, clusters);
    halve(high, first + middle, clusters);
}

fn cut_cluster(
    packer: &Packer,
    centres: &[Centre],
    first: usize,
    format: &Format,
) -> Result<Vec<Page>> {
    let item = |&(_, index): &Centre| Item { bounds: packer.sweep(index).at(0.5), index };
    let mut items: Vec<_> = centres.par_iter().map(item).collect();
    // Selection leaves them in an order of the library's choosing.
    items.par_sort_unstable_by_key(|item| item.index);
    let tree = Tree::build(&mut items, packer);
    let (mesh, leaves) = (packer.mesh, tree.leaves());
    let moving = if mesh.poses.is_empty() { &[] } else { &items[..] };
    let sweeps: Vec<_> = moving.par_iter().map(|item| packer.sweep(item.index)).collect();

    let (values, stride) = (Values::of(mesh, format), leaf_lines(mesh.poses.len()));
    let number = |item: usize| leaves.partition_point(|leaf| leaf.start < item);
    let shared = (mesh.positions.len() as f32 / mesh.triangles.len() as f32).clamp(0.6, 3.0);
    let weigh = |tree: &Tree| {
        let leaves =
            (number(tree.items.end) - number(tree.items.start)) * (stride * size_of::<Line>() + 16);
        leaves + (tree.items.len() as f32 * shared) as usize * values.bytes_each()
    };
    let build = |tree: &Tree| {
        let own = number(tree.items.start)..number(tree.items.end);
        let (mut lines, mut indices) = (vec![Line::zeroed(); lines_of::<Header>()], Vec::new());
        for range in &leaves[own.clone()] {
            let (leaf, vertices) =
                packer.pack(&items[range.clone()]).expect("leaves were made to fit");
            let (vertices, before) = (&vertices[..leaf.vertices.into()], indices.len());
            if values.bytes_each() > 0 {
                let corners = items[range.clone()]
                    .iter()
                    .flat_map(|item| mesh.triangles[item.index as usize]);
                // With no seam in the leaf, an index for each vertex is enough.
                let is_seamless = corners.clone().all(|corner| vertices.contains(&corner));
                if is_seamless && vertices.len() < 3 * range.len() {
                    indices.extend(vertices)
                } else {
                    indices.extend(corners)
                }
            }
            let leaf = Leaf {
                first_primitive: (first + range.start) as u32,
                line: lines.len() as u16,
                first_index: before as u16,
                indices: (indices.len() - before) as u8,
                ..leaf
            };
            lines.extend_from_slice(cast_slice(&[leaf]));
            for pose in 1..mesh.poses.len() {
                let mut later = [Line::zeroed(); 3];
                bytemuck::cast_slice_mut(&mut later)[0] = packer.coordinates(pose, vertices);
                lines.extend(later);
            }
        }
        let link = |item| {
            Link::new(lines_of::<Header>() + (number(item) - own.start) * stride, Kind::Leaf)
        };
        let mut page = Page::with_nodes(lines, (own.len(), stride), (tree, &sweeps), &link);
        values.append(&indices, &mut page);
        page
    };
    cut((&tree, format.name), &weigh, &build)
}

/// What a mesh has at its vertices, beside their positions.
struct Values<'a> {
    /// None, those of all times, or those of each pose.
    normals: Vec<&'a [[f32; 3]]>,
    uvs: &'a [[f32; 2]],
    /// Those of the shape. Any that this mesh lacks is empty.
    primvars: Vec<&'a [[f32; 3]]>,
}

impl<'a> Values<'a> {
    fn of(mesh: &'a Mesh, format: &Format) -> Self {
        let mut normals: Vec<_> = mesh.poses.iter().map(|pose| &pose.normals[..]).collect();
        if normals.first().is_none_or(|first| first.is_empty()) {
            normals = [&mesh.normals[..]].into_iter().filter(|still| !still.is_empty()).collect();
        }
        let named = |name| {
            mesh.primvars.iter().find(|it| &it.name == name).map_or(&[][..], |it| &it.values)
        };
        Self { normals, uvs: &mesh.uvs, primvars: format.primvars.iter().map(named).collect() }
    }

    fn bytes_each(&self) -> usize {
        let uvs = usize::from(!self.uvs.is_empty()) * size_of::<[f32; 2]>();
        self.normals.len() * size_of::<Normal>() + uvs + self.primvars.len() * size_of::<[f32; 3]>()
    }

    /// Finishes a page whose leaves have these `indices` into the mesh.
    fn append(&self, indices: &[u32], page: &mut Page) {
        let mut used = indices.to_vec();
        used.sort_unstable();
        used.dedup();
        let vertices = || used.iter().map(|&vertex| vertex as usize);
        let normals =
            self.normals.iter().flat_map(|pose| vertices().map(|at| pack_normal(pose[at])));
        let primvars = self.primvars.iter().flat_map(|values| {
            vertices().map(|at| values.get(at).map_or([f32::NAN; 3], |&it| finite(it)))
        });
        let mut tail = Tail { front: page.bytes().len(), bytes: Vec::new() };
        let header = Header {
            primvars: tail.push(primvars),
            uvs: tail.push(vertices().filter_map(|at| self.uvs.get(at).copied().map(finite))),
            normals: tail.push(normals),
            indices: tail
                .push(indices.iter().map(|index| used.partition_point(|it| it < index) as u16)),
            vertices: used.len() as u32,
            normal_poses: self.normals.len() as u32,
            ..Header::zeroed()
        };
        page.lines[0] = bytemuck::cast(header);
        page.finish(&tail.bytes);
    }
}

/// What follows a page's front.
struct Tail {
    front: usize,
    bytes: Vec<u8>,
}

impl Tail {
    /// Appends values, and returns their place in the page, or 0 if there are none.
    fn push(&mut self, values: impl Iterator<Item = impl Pod>) -> u32 {
        let before = self.bytes.len();
        values.for_each(|value| self.bytes.extend_from_slice(bytemuck::bytes_of(&value)));
        if self.bytes.len() > before { (self.front + before) as u32 } else { 0 }
    }
}
