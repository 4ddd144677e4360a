//! Pages: some of a shape with its BVH, as pointer-free data in the shape's own space.
//!
//! A page starts with what traversal reads, its front, and ends with what only shading does.
//!
//! Invariant: how a shape is cut into pages follows from the shape alone.

mod attributes;
mod mesh;

mod packer;
mod runs;
mod strands;
mod tiles;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use glam::Vec3;
use sheaf_scene::{Basis, Error, Result};
use sheaf_store::LARGEST_PAGE;
use sheaf_trace::attributes::{Attribute, Header};

pub use self::mesh::{building_bytes, cut_mesh};
pub use self::packer::Packer;
pub use self::strands::{cut_strands, strand_building_bytes};
pub use self::tiles::cut_tiles;
use crate::bounds::Bounds;
use crate::bvh::{Tree, Wide, sweep_of, write_nodes};
use crate::sweep::Sweep;
use sheaf_trace::bundle::{Heading, Pixel};
use sheaf_trace::records::{Kind, Leaf, Line, Link, Owner, lines_of, read};
use sheaf_trace::tile::{TILE_LINES, Tile};

/// Subtrees are halved until they take no more bytes than this. Smaller pages would waste less on a
/// ray that is alone, but take more reads, and leave more that must stay in memory.
const PAGE: usize = 64 << 10;

/// What all the pages of a shape have in common.
pub struct Format<'a> {
    /// What messages call the shape.
    pub name: &'a str,
    /// What is subtracted from its coordinates.
    pub shift: Vec3,
    /// Its primvars, in the order that they are stored.
    pub primvars: &'a [std::sync::Arc<str>],
}

/// Takes each page as it is built.
pub type Sink<'a> = &'a mut (dyn FnMut(Page) -> Result<()> + Send);

pub struct Page {
    pub lines: Vec<Line>,
    pub cover: Cover,
}

/// What is known of a page without reading it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Cover {
    /// A copy of its first level of boxes. With that in memory, most rays that pass near the page
    /// have no need of it.
    pub gate: Wide,
    sweep: [[[f32; 3]; 2]; 2],
    /// Within the page.
    pub root: Link,
    pub layout: Layout,
    /// Or its segments, or its particles.
    pub triangles: u32,
}

impl Cover {
    pub fn sweep(&self) -> Sweep {
        let [start, end] = self.sweep.map(Bounds::of_corners);
        Sweep { start, end }
    }
}

const CURVES: u16 = u16::MAX;
const PARTICLES: u16 = u16::MAX - 1;

/// Where a page's leaves are.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Layout {
    /// The bytes that traversal reads.
    pub front: u32,
    /// Its leaves, which follow a [`Header`]; or its tiles, which come first.
    pub records: u16,
    /// The lines that a leaf takes; 0 for tiles, and [`CURVES`] or [`PARTICLES`] for bundles.
    stride: u16,
}

/// What a page does not know until it is part of a scene.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// The triangles in the shape's earlier parts.
    pub first_primitive: u32,
    pub owner: Owner,
    /// What curves are split by.
    pub pixel: Pixel,
}

impl Layout {
    pub fn has_tiles(self) -> bool {
        self.stride == 0
    }

    fn of_strands(basis: Basis) -> usize {
        usize::from(if basis == Basis::Point { PARTICLES } else { CURVES })
    }

    pub fn has_curves(self) -> bool {
        self.stride == CURVES
    }

    pub fn has_particles(self) -> bool {
        self.stride == PARTICLES
    }

    /// Completes the `lines` of the page with this number.
    pub fn stamp(
        self,
        lines: &mut [Line],
        Stamp { first_primitive, owner, pixel }: Stamp,
        page: u32,
    ) {
        if self.has_curves() || self.has_particles() {
            lines[0] = bytemuck::cast(Heading {
                owner,
                first_primitive,
                page,
                pixel,
                ..bytemuck::cast(lines[0])
            });
            return;
        }
        let records = usize::from(self.records);
        if self.has_tiles() {
            for tile in cast_slice_mut::<_, Tile>(&mut lines[..records * TILE_LINES]) {
                (tile.first_primitive, tile.owner, tile.page) =
                    (tile.first_primitive + first_primitive, owner, page);
            }
            return;
        }
        for lines in lines[lines_of::<Header>()..].chunks_mut(self.stride.into()).take(records) {
            let leaf: &mut Leaf = &mut cast_slice_mut(&mut lines[..lines_of::<Leaf>()])[0];
            (leaf.first_primitive, leaf.owner, leaf.page) =
                (leaf.first_primitive + first_primitive, owner, page);
        }
    }
}

impl Page {
    /// Completes a page's front: adds the nodes of `tree` to `lines`, which hold its `records`.
    fn with_nodes(
        mut lines: Vec<Line>,
        (records, stride): (usize, usize),
        (tree, sweeps): (&Tree, &[Sweep]),
        leaf: &impl Fn(usize) -> Link,
    ) -> Self {
        let (mut last, sweep) = (None, sweep_of(tree, sweeps));
        let root = write_nodes((tree, sweeps), leaf, &mut |wide| {
            let line = lines.len();
            lines.extend_from_slice(last.insert(wide).at(line).lines());
            Ok(line)
        });
        let root = root.expect("a vector takes every node");
        let cover = Cover {
            gate: last.unwrap_or_else(|| Wide::over(&[(root, sweep)])),
            sweep: [sweep.start.corners(), sweep.end.corners()],
            root,
            layout: Layout {
                front: size_of_val(&*lines) as u32,
                records: records as u16,
                stride: stride as u16,
            },
            triangles: tree.items.len() as u32,
        };
        Self { lines, cover }
    }

    /// Appends what only shading reads.
    fn finish(&mut self, attributes: &[u8]) {
        let front = self.lines.len();
        self.lines.resize(front + attributes.len().div_ceil(size_of::<Line>()), Line::zeroed());
        cast_slice_mut(&mut self.lines[front..])[..attributes.len()].copy_from_slice(attributes);
    }

    /// Its tiles, if it has those.
    pub fn tiles(&self) -> &[Tile] {
        let Layout { records, .. } = self.cover.layout;
        cast_slice(
            &self.lines
                [..usize::from(self.cover.layout.has_tiles()) * usize::from(records) * TILE_LINES],
        )
    }

    /// Or else its leaves. It has no strands.
    pub fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        let Layout { records, stride, .. } = self.cover.layout;
        let line = move |leaf: usize| lines_of::<Header>() + leaf * usize::from(stride);
        (0..if stride == 0 { 0 } else { records.into() })
            .map(move |leaf| read(&self.lines, Link::new(line(leaf), Kind::Leaf)))
    }

    pub fn bytes(&self) -> &[u8] {
        cast_slice(&self.lines)
    }
}

/// The pages of `tree`, in its order. `weigh` says about how many bytes a subtree would take.
fn cut(
    (tree, name): (&Tree, &str),
    weigh: &(impl Fn(&Tree) -> usize + Sync),
    build: &(impl Fn(&Tree) -> Page + Sync),
) -> Result<Vec<Page>> {
    if weigh(tree) <= PAGE || tree.halves().is_none() {
        let page = build(tree);
        if page.bytes().len() <= LARGEST_PAGE {
            return Ok(vec![page]);
        }
    }
    let Some([first, second]) = tree.halves() else {
        return Err(Error::at(
            name,
            "it has too many primvars and poses for a few faces to fit in a page",
        ));
    };
    let (first, second) =
        rayon::join(|| cut((first, name), weigh, build), || cut((second, name), weigh, build));
    Ok(first?.into_iter().chain(second?).collect())
}
