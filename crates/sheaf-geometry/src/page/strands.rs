//! Pages of curves and particles.
//!
//! Invariant: boxes and girths are measured on what has been stored, and hold every chain of links that may stand for it.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};
use glam::Vec3A;
use rayon::prelude::*;
use sheaf_kernel::ray::NONE;
use sheaf_kernel::strand::Segment;
use sheaf_scene::{Basis, Form, Result, Strands};
use sheaf_trace::bundle::{
    Bundle, CUT, Cell, Heading, Moment, Plane, RIBBON, Scale, Slot, TAPERS, TOP,
};
use sheaf_trace::records::{FAN, Kind, Line, Link};

use super::runs::{Run, Source};
use super::{Format, Layout, Page, Sink, cut};
use crate::bounds::{Bounds, PADDING};
use crate::bvh::Tree;
use crate::sweep::Sweep;

/// The bytes of a segment up to which its cell may have more boxes, and about what each of those takes in nodes.
const BYTES: [usize; 2] = [23, 24];
/// The boxes into which a cell may be split, and the share of their area that each step has to leave.
const SPLITS: ([usize; 5], f32) = ([2, 3, 4, 6, 8], 0.85);

/// About the most memory that building the pages of so many control points takes, beyond those.
pub fn strand_building_bytes(points: usize, poses: usize) -> u64 {
    (points * (size_of::<Run>() + 24 + 8 * poses)) as u64
}

/// Builds the pages of some strands.
pub fn cut_strands(form: &Form, strands: &Strands, format: &Format, sink: Sink) -> Result<()> {
    let source = Source { form, strands };
    let (runs, sizes) = source.gather();
    let bundles: Vec<_> = sizes
        .iter()
        .scan(0, |next, &size| Some(std::mem::replace(next, *next + usize::from(size))..*next))
        .collect();
    let hull = |own: &std::ops::Range<usize>| {
        runs[own.clone()].iter().map(|run| source.hull(run)).fold(Bounds::EMPTY, Bounds::union)
    };
    let hulls: Vec<_> = bundles.par_iter().map(hull).collect();
    let (tree, order) = Tree::over(hulls.iter().copied());
    let writer = Writer::new(source, format);
    let members = |tree: &Tree| {
        order[tree.items.clone()]
            .iter()
            .map(|&at| (bundles[at].start, &runs[bundles[at].clone()], hulls[at]))
            .collect::<Vec<_>>()
    };
    let weigh = |tree: &Tree| {
        order[tree.items.clone()]
            .iter()
            .map(|&at| writer.bytes(runs[bundles[at].start].segments.into()))
            .sum()
    };
    cut((&tree, format.name), &weigh, &|tree| writer.page(&members(tree)))?
        .into_iter()
        .try_for_each(sink)
}

/// A number of a point, or else of a strand, that is kept for shaders.
#[derive(Clone, Copy)]
struct Channel {
    slot: usize,
    /// Which of the primvar's it is, and its place among the point's or the strand's.
    part: usize,
    number: usize,
}

/// The runs of a bundle, with the number of the first and the box around their control points.
type Member<'a> = (usize, &'a [Run], Bounds);

struct Writer<'a> {
    source: Source<'a>,
    format: &'a Format<'a>,
    /// Those of strands, and those of points.
    channels: [Vec<Channel>; 2],
}

/// One number of each run. Spare lanes repeat the last.
fn plane(runs: &[Run], number: impl Fn(&Run) -> u16) -> Plane {
    std::array::from_fn(|lane| number(&runs[lane.min(runs.len() - 1)]))
}

impl<'a> Writer<'a> {
    fn new(source: Source<'a>, format: &'a Format) -> Self {
        let mut channels = [Vec::new(), Vec::new()];
        for (name, at_points, numbers) in source.form.primvars() {
            if let Some(slot) = format.primvars.iter().position(|wanted| wanted == name) {
                channels[usize::from(at_points)].extend(
                    numbers.enumerate().map(|(part, number)| Channel { slot, part, number }),
                );
            }
        }
        Self { source, format, channels }
    }

    /// About the bytes of a bundle whose runs have so many segments.
    fn bytes(&self, segments: usize) -> usize {
        let Source { form, .. } = self.source;
        let planes = form.basis.points(segments) * (form.first_primvar() + self.channels[1].len())
            + self.channels[0].len()
            + 2;
        planes * size_of::<Plane>() + segments * (size_of::<Cell>() + BYTES[1])
    }

    fn page(&self, members: &[Member]) -> Page {
        let (Source { form, .. }, mut lines) = (self.source, vec![Line::zeroed()]);
        let slots = self.slots(members);
        let mut tail: Vec<Plane> = cast_slice(&slots).to_vec();
        let (mut links, mut sweeps, mut segments) = (Vec::new(), Vec::new(), 0);
        for &member in members {
            let (first, before) = (lines.len(), tail.len());
            let count = self.add_bundle(member, &slots, (&mut lines, &mut tail));
            let bytes = size_of_val(&lines[first..]) + size_of_val(&tail[before..]);
            // What has no hope of the usual size is not stinted either.
            let most = (BYTES[0] * FAN * count)
                .checked_sub(bytes)
                .map_or(usize::MAX, |room| room / (BYTES[1] * count));
            for line in first..first + count {
                let link = Link::new(line, Kind::Strands);
                let boxes = measure(&mut lines, link, most);
                links.extend(boxes.iter().map(|_| link));
                sweeps.extend(boxes);
            }
            segments += (count * member.1.len()) as u32;
        }
        let (tree, order) = Tree::over(sweeps.iter().map(|sweep| sweep.at(0.5)));
        let sweeps: Vec<_> = order.iter().map(|&at| sweeps[at]).collect();
        let mut page =
            Page::with_nodes(lines, (0, Layout::of_strands(form.basis)), (&tree, &sweeps), &|at| {
                links[order[at]]
            });
        let uv = self.format.primvars.iter().position(|name| Some(name) == form.uv_name.as_ref());
        page.lines[0] = cast(Heading {
            tail: page.lines.len() as u32,
            channels: self.channels.each_ref().map(|all| all.len() as u32),
            uv: uv.map_or(NONE, |slot| slot as u32),
            ..Heading::zeroed()
        });
        page.cover.triangles = segments;
        page.finish(cast_slice(&tail));
        page
    }

    /// Where and how a page with these `members` keeps each primvar.
    fn slots(&self, members: &[Member]) -> Vec<Slot> {
        let mut slots = vec![Slot::zeroed(); self.format.primvars.len()];
        for (at_points, channels) in (0..).zip(&self.channels) {
            for (place, &Channel { slot, part, number }) in channels.iter().enumerate() {
                let runs = members.iter().flat_map(|member| member.1);
                slots[slot].scales[part] = match at_points {
                    0 => Scale::over(runs.map(|run| self.source.values(run)[number])),
                    _ => Scale::over(
                        runs.flat_map(|run| self.source.points(run)).map(|point| point[number]),
                    ),
                };
                slots[slot] = Slot {
                    first: (place - part) as u32,
                    size: part as u16 + 1,
                    at_points,
                    ..slots[slot]
                };
            }
        }
        slots
    }

    /// Appends a bundle's cells, without their girths, and its planes. Returns how many cells it has.
    fn add_bundle(
        &self,
        (first, runs, hull): Member,
        slots: &[Slot],
        (lines, tail): (&mut Vec<Line>, &mut Vec<Plane>),
    ) -> usize {
        let (source @ Source { form, .. }, segments) = (self.source, usize::from(runs[0].segments));
        let (size, rows) = (form.point_size(), form.basis.points(segments));
        let of_row = |row: usize, number: usize, scale: Scale| {
            plane(runs, |run| {
                scale.encode(source.strands.points[(run.first as usize + row) * size + number])
            })
        };
        let step = (hull.max - hull.min).max_element() / TOP;
        let radii = Scale::over(
            runs.iter().flat_map(|run| source.points(run)).map(|point| point[form.radius()]),
        );
        let (tapers, is_cut) = (radii.step > 0.0, runs.iter().any(|run| run.span != [0, u16::MAX]));
        let kept = (0..form.first_primvar()).filter(|&number| tapers || number != form.radius());
        let scale = |number: usize| match number.cmp(&form.radius()) {
            std::cmp::Ordering::Less => Scale { least: hull.min[number % 3], step },
            std::cmp::Ordering::Equal => radii,
            std::cmp::Ordering::Greater => Scale::SIGNED,
        };

        let (start, mut planes) = (2 * (lines.len() + segments), Vec::new());
        if form.basis != Basis::Point {
            planes.extend([0, 16].map(|shift| plane(runs, |run| (run.first >> shift) as u16)));
        }
        let (first_row, pitch) = (start + planes.len(), kept.clone().count());
        for row in 0..rows {
            planes.extend(kept.clone().map(|number| of_row(row, number, scale(number))));
        }
        planes.resize(planes.len().next_multiple_of(2), Plane::zeroed());
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        for segment in 0..segments {
            lines.push(cast(Cell {
                origin: (hull.min - Vec3A::from(self.format.shift)).to_array().into(),
                step,
                radii,
                numbers: if form.basis == Basis::Point { first } else { start } as u32,
                line: lines.len() as u16,
                row: (first_row + segment * form.basis.stride() * pitch) as u16,
                pitch: pitch as u16,
                tail: tail.len() as u16,
                segment: segment as u8,
                segments: segments as u8,
                count: runs.len() as u8,
                basis: form.basis as u8,
                poses: form.poses as u8,
                flags: flag(tapers, TAPERS) | flag(form.is_ribbon, RIBBON) | flag(is_cut, CUT),
                ..Cell::zeroed()
            }));
        }
        lines.extend(planes.as_chunks::<2>().0.iter().map(|&pair| cast::<_, Line>(pair)));

        let scale = |channel: &Channel| slots[channel.slot].scales[channel.part];
        tail.extend(
            [0, 1].into_iter().filter(|_| is_cut).map(|end| plane(runs, |run| run.span[end])),
        );
        tail.extend(
            self.channels[0]
                .iter()
                .map(|it| plane(runs, |run| scale(it).encode(source.values(run)[it.number]))),
        );
        for row in 0..rows {
            tail.extend(self.channels[1].iter().map(|it| of_row(row, it.number, scale(it))));
        }
        segments
    }
}

/// What bounds one segment in one pose.
#[derive(Clone, Copy)]
struct Extent {
    start: Vec3A,
    chord: Vec3A,
    /// How far it reaches from that.
    girth: f32,
    whole: Bounds,
}

impl Extent {
    fn of(segment: &Segment, moves: bool) -> Self {
        let ([x, y, z], radius) =
            (segment.axis.axes.map(|cubic| cubic.range()), segment.radius.range()[1].max(0.0));
        let whole = Bounds::of_corners([0, 1].map(|end| [x[end], y[end], z[end]])).widened(radius);
        Self {
            start: segment.axis.term(0).to_array().into(),
            chord: segment.axis.chord().to_array().into(),
            girth: segment.sag(moves) + radius,
            whole,
        }
    }

    /// The box around what lies beside one of so many equal pieces of its chord.
    fn piece(&self, piece: usize, pieces: usize, moves: bool) -> Bounds {
        let [from, to] = [piece, piece + 1]
            .map(|at| Bounds::point(self.start + self.chord * (at as f32 / pieces as f32)));
        match from.union(to).widened(self.girth) {
            _ if pieces == 1 => self.whole,
            own if moves => own,
            own => own.intersection(self.whole),
        }
    }
}

/// Gives the cell at `link` its girths, and returns its boxes: up to `most`, where it is long and diagonal.
fn measure(lines: &mut [Line], link: Link, most: usize) -> Vec<Sweep> {
    let bundle = Bundle::at(lines, link);
    let (Cell { origin, step, .. }, count, poses) =
        (*bundle.cell, usize::from(bundle.cell.count), usize::from(bundle.cell.poses));
    let extents: Vec<_> = (0..poses * count)
        .map(|at| Extent::of(&bundle.segment(at % count, Moment::of_pose(at / count)), poses > 1))
        .collect();
    let origin = Vec3A::from(origin.to_array());
    let padding = 4.0
        * PADDING
        * (origin.abs().max_element()
            + step * TOP
            + extents.iter().map(|it| it.girth).fold(0.0, f32::max));
    let split = |pieces: usize| -> Vec<_> {
        let sweep = |piece| {
            let key = |pose: usize| {
                let Bounds { min, max } = extents[pose * count..][..count]
                    .iter()
                    .map(|it| it.piece(piece, pieces, poses > 1))
                    .fold(Bounds::EMPTY, Bounds::union);
                Bounds { min: min + origin, max: max + origin }.widened(padding)
            };
            if poses == 1 { Sweep::still(key(0)) } else { Sweep::around(poses, key) }
        };
        (0..pieces).map(sweep).collect()
    };
    let (area, mut best) =
        (|boxes: &[Sweep]| boxes.iter().map(|sweep| sweep.at(0.5).area()).sum::<f32>(), split(1));
    for pieces in
        SPLITS.0.into_iter().filter(|&pieces| pieces <= most && bundle.basis() != Basis::Point)
    {
        match split(pieces) {
            finer if area(&finer) < SPLITS.1 * area(&best) => best = finer,
            _ => break,
        }
    }

    let girth = |lane: usize| {
        extents.iter().skip(lane).step_by(count).map(|it| it.girth + padding).fold(0.0, f32::max)
    };
    let cell: &mut Cell = &mut cast_slice_mut(lines)[link.line()];
    cell.girth = (0..count).map(girth).fold(f32::MIN_POSITIVE, f32::max) / 254.0;
    (0..count).for_each(|lane| cell.girths[lane] = (girth(lane) / cell.girth).ceil() as u8);
    best
}
