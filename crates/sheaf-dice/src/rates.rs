//! Splitting faces into leaves, and choosing how finely each is diced.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use glam::Vec3;
use rayon::prelude::*;
use sheaf_scene::{Diagnostics, Error, Limits, Result, Scheme, limits};

use crate::border::{Borders, Forest, kind_of};
use crate::gather::Channel;
use crate::gauge::Gauge;
use crate::leaf::{Kind, LEVELS, Leaf, ONE, Root};
use crate::measure::Extent;
use crate::patch::{Form, Patch, Window};
use crate::sample::Sampler;
use crate::span::Span;
use crate::topology::Topology;
use crate::{Request, Surface};

/// The most quads in a leaf, as a power of two.
const LEAF: u8 = 12;
/// A leaf of no more is not split. The quarters of a larger one still fill tiles.
const SMALL_LEAF: u8 = 8;
/// How far a surface that is not displaced may be from its triangles, in longest edges.
const FLATNESS: f64 = 0.1;
/// How many times longer its edges may be, if it is smooth. Its other values may not be flat.
const SLACK: f64 = 32.0;
/// The level at which a leaf's displacement is tried, to learn where it lies.
const PROBE: u8 = 2;

/// Where a leaf's vertices lie.
#[derive(Clone, Copy)]
pub struct Room {
    /// At rest.
    pub hull: Span,
    /// What displacement and rounding add to that.
    pub reach: Span,
}

/// What the rates of one member's faces go by.
struct Rule {
    gauge: Gauge,
    limits: Option<Limits>,
    is_displaced: bool,
}

struct Rater<'a> {
    surface: &'a Surface,
    request: &'a Request,
    /// One for each of the request's.
    rules: Vec<Rule>,
    /// Leaves may have this many more levels of quads, until they have been counted.
    spare: u8,
    triangles: AtomicU64,
    is_capped: AtomicBool,
}

/// The leaves of `surface`, and the room that each takes.
pub fn grow(
    surface: &Surface,
    request: &Request,
    diagnostics: &Diagnostics,
) -> Result<(Forest, Vec<Room>)> {
    let (topology, name) = (&surface.topology, &surface.name);
    let cage = &*topology.cage;
    let hull = surface.hull();
    let rule = |request: &Request| {
        let limits = request.displace.as_ref().map_or(Some(Limits::Length(0.0)), |it| it.limits());
        let whole = hull.plus(reach(limits, || Span::around(Vec3::ZERO, Vec3::ONE)));
        Some(Rule {
            gauge: Gauge::new(request, whole)?,
            limits,
            is_displaced: request.displace.is_some(),
        })
    };
    let rules = request
        .all()
        .iter()
        .map(rule)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::at(name, "the dicing rate or camera gives edges no length"))?;
    let (triangles, is_capped) = Default::default();
    // A first pass with far larger leaves finds out soon whether there are too many triangles.
    let mut rater = Rater { surface, request, rules, spare: LEAF, triangles, is_capped };
    let whole_triangles = match cage.rules.scheme {
        Scheme::Loop => true,
        Scheme::Bilinear => !Sampler::new(topology, request).needs_sectors(),
        Scheme::CatmullClark => false,
    };
    let chunks = topology.shown.par_chunks(1024).enumerate().map(|(chunk, shown)| {
        let mut grown = Vec::with_capacity(shown.len());
        let mut patches = Vec::new();
        for (face, _) in (1024 * chunk as u32..).zip(shown).filter(|(_, is_shown)| **is_shown) {
            let kind = kind_of(topology, face, whole_triangles);
            let roots = if kind == Kind::Sector { usize::MAX } else { 1 };
            for root in topology.corners(face).take(roots).map(|corner| Root { corner, kind }) {
                rater.start(Leaf::whole(root), &mut patches, &mut grown)?;
            }
        }
        Ok(grown)
    });
    let chunks: Vec<Vec<(Leaf, Room)>> = chunks.collect::<Result<_>>()?;
    (rater.spare, rater.triangles) = Default::default();
    let chunks = chunks.into_par_iter().map(|chunk| {
        let (mut grown, mut patches) = (Vec::with_capacity(chunk.len()), Vec::new());
        for (leaf, room) in chunk {
            if leaf.levels[0] + leaf.levels[1] > SMALL_LEAF {
                rater.start(leaf, &mut patches, &mut grown)?;
            } else {
                grown.push((leaf, room));
            }
        }
        Ok(grown)
    });
    let chunks: Vec<Vec<(Leaf, Room)>> = chunks.collect::<Result<_>>()?;
    let count = chunks.iter().map(Vec::len).sum();
    let mut grown = (Vec::with_capacity(count), Vec::with_capacity(count));
    chunks.into_iter().for_each(|chunk| grown.extend(chunk));
    let (leaves, rooms): (Vec<Leaf>, _) = grown;
    if rater.is_capped.into_inner() {
        diagnostics.warn(name, "some edges are longer than asked, at the limit of precision");
    }
    let mut forest = Forest::new(topology, request, leaves, whole_triangles);
    meet_corners(topology, &mut forest);
    Ok((forest, rooms))
}

/// A box around the offsets within `limits`, given one around the unit `normals`.
fn reach(limits: Option<Limits>, normals: impl FnOnce() -> Span) -> Span {
    match limits {
        Some(Limits::Height([low, high])) => {
            let normals = normals();
            normals.times(low).union(normals.times(high))
        }
        Some(Limits::Length(length)) => Span::around(Vec3::ZERO, Vec3::splat(length)),
        None => Span::of([Vec3::ZERO]),
    }
}

impl Rater<'_> {
    fn rule(&self, leaf: &Leaf) -> &Rule {
        &self.rules[self.request.number(&self.surface.topology, leaf.root().corner)]
    }

    fn refusal(&self) -> Error {
        let most = limits::DICED_TRIANGLES;
        let cause =
            format!("it would be diced into more than {most} triangles; allow longer edges");
        Error::at(&self.surface.name, cause)
    }

    /// Appends the leaves of the square of `leaf`. `patches` is scratch.
    fn start(
        &self,
        leaf: Leaf,
        patches: &mut Vec<Patch>,
        grown: &mut Vec<(Leaf, Room)>,
    ) -> Result<()> {
        let (topology, cage) = (&self.surface.topology, &self.surface.topology.cage);
        patches.clear();
        for pose in std::iter::once(&cage.positions).chain(&cage.poses) {
            let whole = topology.patch(leaf.root(), Channel::points(pose));
            if leaf.depth == 0 {
                patches.push(whole);
            } else {
                leaf.narrow(&whole, 0, cage.rules, &mut |patch| patches.push(patch.clone()));
            }
        }
        self.grow(leaf, patches, grown)
    }

    /// Appends the leaves of a square, which `patches` cover in every pose.
    fn grow(&self, mut leaf: Leaf, patches: &[Patch], grown: &mut Vec<(Leaf, Room)>) -> Result<()> {
        let hull = patches.iter().map(Patch::hull).fold(Span::EMPTY, Span::union);
        let Rule { gauge, limits, is_displaced } = self.rule(&leaf);
        let reach = reach(*limits, || self.normals(&leaf, patches));
        let extent = Extent::of(patches, &gauge.metric);
        // The offsets that it probably has, and those that it may have.
        let mut offsets = [reach; 2];
        let length = |hull: Span, [likely, possible]: [Span; 2]| {
            gauge.length(hull.plus(likely), hull.plus(possible))
        };
        let mut levels = self.levels(&leaf, &extent, length(hull, offsets));
        if *is_displaced
            && levels[0].max(levels[1]) > PROBE
            && gauge.hinges_on(hull, limits.map(|_| reach))
        {
            let likely = self.probe(leaf)?;
            offsets = [likely, limits.map_or(likely, |_| reach)];
            levels = self.levels(&leaf, &extent, length(hull, offsets));
        }
        // Leaves are smaller where most of one needs less than its worst part: next to a crease or
        // an irregular point, or where the rate falls off quickly.
        let is_uneven = || {
            !is_displaced && patches.iter().any(|patch| matches!(patch.form, Form::Rings(_)))
                || length(Span::of([hull.middle()]), offsets) > 1.25 * length(hull, offsets)
        };
        let quads = (levels[0] + levels[1]).saturating_sub(self.spare);
        // Vertices cannot be closer than their coordinates' precision.
        let is_tiny = hull.half().max_element() < hull.magnitude().max_element() / (1 << 18) as f32;
        let may_split = leaf.depth < LEVELS - LEAF / 2 && !is_tiny;
        if may_split && (quads > LEAF || quads > SMALL_LEAF && is_uneven()) {
            return self.split(leaf, patches, grown);
        }
        let finest = if may_split { LEVELS - leaf.depth } else { LEAF / 2 };
        leaf.levels = levels.map(|level| level.min(finest));
        if leaf.levels != levels {
            self.is_capped.store(true, Relaxed);
        }
        // Small leaves are bounded by the size of the cage, and need not contend for the count.
        let triangles = 2 << (leaf.levels[0] + leaf.levels[1]);
        if triangles > 8 && self.triangles.fetch_add(triangles, Relaxed) > limits::DICED_TRIANGLES {
            return Err(self.refusal());
        }
        let rounding = 2e-6 * (hull.magnitude() + reach.magnitude()) + 2e-5 * hull.half();
        grown.push((leaf, Room { hull, reach: reach.plus(Span::around(Vec3::ZERO, rounding)) }));
        Ok(())
    }

    fn split(&self, leaf: Leaf, patches: &[Patch], grown: &mut Vec<(Leaf, Room)>) -> Result<()> {
        let mut quarters: [Vec<Patch>; 4] = Default::default();
        for patch in patches {
            let keep =
                |[x, y]: [u32; 2], part: &Patch| quarters[(x + 2 * y) as usize].push(part.clone());
            patch.split(self.surface.topology.cage.rules, |_| true, keep);
        }
        let quarters = quarters.par_iter().enumerate().filter(|(_, patches)| !patches.is_empty());
        let quarters = quarters.map(|(k, patches)| {
            let mut grown = Vec::new();
            self.grow(leaf.quarter([k as u32 % 2, k as u32 / 2]), patches, &mut grown)?;
            Ok(grown)
        });
        grown.extend(quarters.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(())
    }

    /// The levels that a square of `extent` needs, where edges may have `length`.
    fn levels(&self, leaf: &Leaf, extent: &Extent, length: f64) -> [u8; 2] {
        let is_smooth = self.surface.topology.cage.rules.scheme != Scheme::Bilinear;
        let levels = [0, 1].map(|axis| {
            let mut segments = extent.lengths[axis] / length;
            if !self.rule(leaf).is_displaced {
                // A triangle is within (f_ss + 2 f_st + f_tt) / 8 of its patch (Filip et al. 1986).
                let bend = extent.bends[axis] + extent.twist;
                let flat =
                    (bend / (4.0 * FLATNESS * length.max(1e-6 * extent.lengths[axis]))).sqrt();
                segments = flat.max(if is_smooth { segments / SLACK } else { 0.0 }).min(segments);
            }
            // A whole number of edges is not rounded up for being a hair over.
            ((0.9999 * segments).ceil() as u32).min(ONE).next_power_of_two().ilog2() as u8
        });
        if leaf.root().kind == Kind::Triangle { [levels[0].max(levels[1]); 2] } else { levels }
    }

    /// A box around the unit normals of a square.
    fn normals(&self, leaf: &Leaf, patches: &[Patch]) -> Span {
        let topology = &self.surface.topology;
        let Some(authored) = topology.authored_normals() else {
            let normals = patches.iter().map(Patch::normals).fold(Span::EMPTY, Span::union);
            return normals.times(topology.handedness());
        };
        let mut hull = Span::EMPTY;
        let whole = topology.patch(leaf.root(), authored);
        leaf.narrow(&whole, 0, topology.cage.rules, &mut |patch| hull = hull.union(patch.hull()));
        hull.directions(1e-2 * hull.magnitude().max_element())
    }

    /// A box around the offsets of a few points of a square.
    fn probe(&self, mut leaf: Leaf) -> Result<Span> {
        leaf.levels = [PROBE; 2];
        let mut sampler = Sampler::new(&self.surface.topology, self.request);
        sampler.add(leaf, Window::whole(leaf.levels));
        let covered = sampler.covered();
        let positions = &self.surface.topology.cage.positions;
        let shape = sampler.shape(positions, &sampler.values(), &covered)?;
        let offsets = shape.positions().iter().zip(&shape.rest).zip(covered);
        let offsets = offsets.filter(|(_, is_covered)| *is_covered);
        Ok(Span::of(offsets.map(|((&moved, &rest), _)| Vec3::from(moved) - Vec3::from(rest))))
    }
}

/// Gives leaves vertices at the corners of their smaller neighbours, unless that takes too many.
/// Those corners then stay where they are, with the right texture coordinates.
fn meet_corners(topology: &Topology, forest: &mut Forest) {
    let wants = forest.leaves.par_chunks(4096).flat_map_iter(|leaves| {
        let (mut borders, mut wants) = (Borders::new(topology, forest), Vec::new());
        for leaf in leaves.iter().filter(|leaf| leaf.depth > 0 || leaf.root().kind == Kind::Sector)
        {
            for corner in leaf.cover().corners() {
                let place = [0, 1].map(|axis| leaf.origin[axis] + corner[axis] * leaf.size());
                let touching = borders.touching(leaf.root(), place).iter();
                wants.extend(
                    touching.filter(|(at, place)| !forest.leaves[*at as usize].has_vertex(*place)),
                );
            }
        }
        wants
    });
    for (index, place) in wants.collect::<Vec<(u32, [u32; 2])>>() {
        let leaf = &mut forest.leaves[index as usize];
        let needed = place.map(|at| leaf.size().ilog2().saturating_sub(at.trailing_zeros()) as u8);
        let mut levels = [0, 1].map(|axis| leaf.levels[axis].max(needed[axis]));
        if leaf.root().kind == Kind::Triangle {
            levels = [levels[0].max(levels[1]); 2];
        }
        if levels[0] + levels[1] <= LEAF + 2 {
            leaf.levels = levels;
        }
    }
}
