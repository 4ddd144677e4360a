//! Expansion (Burley et al. 2018, section 3.3): a part's pages are built into the cache, unless they
//! are there already, and are then either fixed in memory or left to be read on demand.
//!
//! Invariant: a part is expanded at most once, and whether it is fixed changes no hit.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_collect_to_vec};
use glam::Vec3;
use sheaf_kernel::ray::NONE;
use sheaf_scene::{Diagnostics, Result};
use sheaf_store::{Cost, Extent, FIXED, Key, POOLED, Source, Store, Volume};
use sheaf_trace::records::{Kind, Line, Link};

use crate::bounds::Bounds;
use crate::bvh::{Tree, Wide, sweep_of, write_nodes};
use crate::page::{Cover, Format, Layout, Sink, Stamp};
use crate::shape::{Recipe, Sketch};
use crate::sweep::Sweep;

/// A part with no more triangles than this is built sooner than it could be read, and takes little
/// more memory than what would stand in for it.
const SMALL: u32 = 256;
/// Parts with no more than this would make poor pages.
const MODEST: u32 = 2048;

/// All that a part's pages are built from.
#[derive(Clone)]
pub struct Makings {
    pub recipe: Arc<Recipe>,
    /// Its place in the recipe's outline.
    pub number: usize,
    pub sketch: Sketch,
    /// What is subtracted from its coordinates.
    pub shift: Vec3,
    /// Its shape's.
    pub primvars: Arc<[Arc<str>]>,
    /// About the most memory that building takes, and what it takes while the recipe is planned.
    pub weights: [u64; 2],
}

impl Makings {
    fn key(&self) -> Key {
        let (shift, names) =
            (self.shift.to_array(), self.primvars.iter().map(|name| name.as_bytes()));
        Key::new(
            "part 2",
            &[&self.sketch.digest[..], bytes_of(&shift)]
                .into_iter()
                .chain(names)
                .collect::<Vec<_>>(),
        )
    }

    pub fn build(&self, sink: Sink) -> Result<()> {
        let format =
            Format { name: self.recipe.name(), shift: self.shift, primvars: &self.primvars };
        self.recipe.build((self.number, &self.sketch), &format, sink)
    }

    /// Its pages in the cache, where they are first built if need be.
    pub fn volume(&self, store: &Store) -> Result<(Vec<Cover>, Volume)> {
        let makings = self.clone();
        let (covers, volume) = store.cache().volume(
            (self.key(), Cost { bytes: self.weights[0], reads_pages: true }),
            &Diagnostics::default(),
            move |writer, _| {
                let mut covers = Vec::<u8>::new();
                makings.build(&mut |page| {
                    writer.push(page.bytes()).map(|_| covers.extend(bytes_of(&page.cover)))
                })?;
                Ok(covers)
            },
        )?;
        Ok((pod_collect_to_vec(&covers), volume))
    }

    /// The memory that expanding it would take now.
    pub fn need(&self, store: &Store) -> u64 {
        if self.sketch.triangles > SMALL && store.cache().holds(&self.key()) {
            0
        } else {
            self.weights[usize::from(self.recipe.is_planned())]
        }
    }
}

/// Some of a shape, which is expanded as a whole.
pub struct Part {
    pub makings: Makings,
    /// A box around it, in its shape's space.
    pub bounds: Bounds,
    pub stamp: Stamp,
    /// Lights read it, so it has to be fixed.
    pub emits: bool,
    pub is_instanced: bool,
    pub expanded: OnceLock<Expanded>,
}

impl Part {
    pub fn is_small(&self) -> bool {
        self.makings.sketch.triangles <= SMALL
    }

    /// About the bytes that its pages will take.
    pub fn estimate(&self) -> u64 {
        u64::from(self.makings.sketch.triangles)
            * match self.makings.recipe.form() {
                Some(form) => 10 + 7 * form.poses as u64,
                None if self.makings.recipe.is_diced() => 12,
                None => 30,
            }
    }
}

pub struct Expanded {
    /// The root of its BVH, and what bounds that; `None` if nothing of it can be hit.
    pub root: Option<(Link, Sweep)>,
    /// The numbers of its pages in the store, unless they are fixed.
    pub pages: Range<u32>,
    /// Whether its pages were in the cache.
    pub was_kept: bool,
    pub size: Size,
    /// How long it took.
    pub seconds: f64,
}

/// How much geometry there is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// Triangles. Those of an instanced shape count once.
    pub triangles: u64,
    /// Their pages, in memory or not, and the nodes over those.
    pub bytes: u64,
    /// Those of the triangles that are in tiles.
    pub micro_triangles: u64,
    /// Their part of the bytes.
    pub micro_bytes: u64,
    /// The segments of curves.
    pub segments: u64,
    /// Their part of the bytes.
    pub segment_bytes: u64,
    /// Particles.
    pub particles: u64,
    /// Their part of the bytes.
    pub particle_bytes: u64,
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |all, one| Self {
            triangles: all.triangles + one.triangles,
            bytes: all.bytes + one.bytes,
            micro_triangles: all.micro_triangles + one.micro_triangles,
            micro_bytes: all.micro_bytes + one.micro_bytes,
            segments: all.segments + one.segments,
            segment_bytes: all.segment_bytes + one.segment_bytes,
            particles: all.particles + one.particles,
            particle_bytes: all.particle_bytes + one.particle_bytes,
        })
    }
}

/// Chooses the parts that are fixed. Rays go straight into those, and never wait for them.
#[derive(Default)]
pub struct Allowance {
    left: AtomicI64,
    /// Whether the whole scene seems to fit. Otherwise, only what most rays will need may stay.
    is_ample: bool,
    /// The pool cannot use all the room, so any part may stay.
    has_surplus: bool,
}

impl Allowance {
    /// For these parts, which share so many bytes of `room` with textures and rays.
    pub fn new(parts: &[Part], room: u64) -> Self {
        let is_ample = parts.iter().map(Part::estimate).sum::<u64>() <= room / 2;
        let (share, surplus) =
            (room / 10 * if is_ample { 6 } else { 2 }, room.saturating_sub(POOLED + POOLED / 2));
        Self {
            left: AtomicI64::new(share.max(surplus).min(FIXED) as i64),
            is_ample,
            has_surplus: surplus > share,
        }
    }

    pub fn is_ample(&self) -> bool {
        self.is_ample
    }

    /// Whether a part that takes so many bytes is to be fixed.
    fn admits(&self, part: &Part, bytes: u64) -> bool {
        let is_favoured = self.is_ample
            || self.has_surplus
            || part.is_instanced
            || part.makings.sketch.triangles <= MODEST;
        let take = |left: i64| {
            (part.emits || (is_favoured && left >= bytes as i64)).then_some(left - bytes as i64)
        };
        self.left.try_update(Relaxed, Relaxed, take).is_ok()
    }
}

impl Part {
    /// Expands it, unless that has been done. The caller has made room, and holds no lease.
    pub fn expand(&self, store: &Store, allowance: &Allowance) -> Result<()> {
        if self.expanded.get().is_some() {
            return Ok(());
        }
        let started = Instant::now();
        let (mut links, mut sizes, mut was_kept) = (Vec::new(), Vec::new(), false);
        let (covers, pages) = if self.is_small() && allowance.admits(self, self.estimate()) {
            let mut covers = Vec::new();
            self.makings.build(&mut |mut page| {
                sizes.push(page.bytes().len() as u64);
                covers.push(page.cover);
                self.fix(store, &mut page.lines, &page.cover).map(|root| links.push(root))
            })?;
            (covers, 0..0)
        } else {
            was_kept = store.cache().holds(&self.makings.key());
            let (covers, volume) = self.makings.volume(store)?;
            sizes.extend((0..volume.pages()).map(|index| u64::from(volume.bytes(index))));
            if allowance.admits(self, sizes.iter().sum()) {
                volume.fetch(0..volume.pages(), |index, bytes| {
                    self.fix(store, cast_slice_mut(bytes), &covers[index as usize])
                        .map(|root| links.push(root))
                })?;
                (covers, 0..0)
            } else {
                let layouts = covers.iter().map(|cover| cover.layout).collect();
                let pages = covers.len() as u32;
                let first = store
                    .register(Arc::new(Paged { volume, layouts, stamp: self.stamp }), pages)?;
                links = open_gates(store, &covers, first)?;
                (covers, first..first + pages)
            }
        };
        let size = |(cover, bytes): (&Cover, u64)| {
            // With its share of the nodes over the pages, and its gate.
            let bytes = bytes
                + size_of_val(cover.gate.lines()) as u64 / if pages.is_empty() { 8 } else { 1 };
            let (count, size) = (u64::from(cover.triangles), Size { bytes, ..Size::default() });
            match cover.layout {
                layout if layout.has_curves() => {
                    Size { segments: count, segment_bytes: bytes, ..size }
                }
                layout if layout.has_particles() => {
                    Size { particles: count, particle_bytes: bytes, ..size }
                }
                layout if layout.has_tiles() => {
                    Size { triangles: count, micro_triangles: count, micro_bytes: bytes, ..size }
                }
                _ => Size { triangles: count, ..size },
            }
        };
        let size = covers.iter().zip(sizes).map(size).sum();
        let _ = self.expanded.set(Expanded {
            root: crown(store, &covers, &links)?,
            pages,
            was_kept,
            size,
            seconds: started.elapsed().as_secs_f64(),
        });
        Ok(())
    }

    /// Copies a page in for good, and returns its root.
    fn fix(&self, store: &Store, lines: &mut [Line], cover: &Cover) -> Result<Link> {
        cover.layout.stamp(lines, self.stamp, NONE);
        Ok(cover.root.moved(store.fix(cast_slice(lines), cover.layout.has_tiles())?))
    }
}

/// Fixes the gates of the pages with these `covers`, which are numbered from `first`.
fn open_gates(store: &Store, covers: &[Cover], first: u32) -> Result<Vec<Link>> {
    let open = |(page, &Cover { mut gate, .. }): (u32, &Cover)| {
        gate.node.page = page;
        Ok(Link::new(store.fix(cast_slice(gate.lines()), false)?, Kind::Gate))
    };
    (first..).zip(covers).map(open).collect()
}

/// Fixes a BVH over the pages with these `covers`, to which these `links` lead.
fn crown(store: &Store, covers: &[Cover], links: &[Link]) -> Result<Option<(Link, Sweep)>> {
    if covers.is_empty() {
        return Ok(None);
    }
    let (tree, order) = Tree::over(covers.iter().map(|cover| cover.sweep().at(0.5)));
    let sweeps: Vec<_> = order.iter().map(|&page| covers[page].sweep()).collect();
    let put = &mut |wide: Wide| store.fix_with(size_of_val(wide.lines()), |line| wide.at(line));
    let root = write_nodes((&tree, &sweeps), &|at| links[order[at]], put)?;
    Ok(Some((root, sweep_of(&tree, &sweeps))))
}

/// The pages of a part that is not fixed.
struct Paged {
    volume: Volume,
    layouts: Box<[Layout]>,
    stamp: Stamp,
}

impl Source for Paged {
    fn extent(&self, index: u32) -> Extent {
        Extent { bytes: self.volume.bytes(index), front: self.layouts[index as usize].front }
    }

    fn read(
        &self,
        indices: Range<u32>,
        page: u32,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.volume.fetch(indices.clone(), |index, bytes| {
            self.layouts[index as usize].stamp(
                cast_slice_mut(bytes),
                self.stamp,
                page + index - indices.start,
            );
            take(bytes)
        })
    }
}
