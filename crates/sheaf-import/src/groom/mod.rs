//! Gathers the curves or the particles that a reader finds, one at a time, into a groom.
//!
//! Invariant: memory holds one piece at a time, and the spool the rest. What is repaired or left out is counted.

mod regions;
mod resize;

mod tubes;

use std::sync::Arc;

use glam::Vec3;
use sheaf_math::hash::{mix, unit_float};
use sheaf_scene::{Asset, Basis, Form, Groom, STRAND_RANDOM, Shape, Strands};

pub use self::resize::Resizer;
pub use self::tubes::meshes;
use crate::Context;
use crate::assets::Spool;

/// About the control points of a piece.
const PIECE: usize = 1 << 20;
/// The greatest coordinate or radius.
const REACH: f32 = 1e11;
/// One strand in so many says where the groom is.
const SAMPLED: usize = 61;

/// What can be wrong with a strand.
#[derive(Clone, Copy)]
enum Fault {
    Short,
    Spare,
    Broken,
    Thin,
    Negative,
    Collapsed,
    Repeated,
    Unknown,
}

/// What is said of each.
const FAULTS: [&str; 8] = [
    "with too few points for a segment: left out",
    "with points beyond their last whole segment: those are dropped",
    "with a point, a velocity or a width that is not a number, or is too large: left out",
    "with no width: left out",
    "with a negative width: taken as zero",
    "with no length: left out",
    "with repeated points: their segments of no length are dropped",
    "with a normal or a primvar that is not a number: taken as zero",
];

/// How a curve ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ends {
    /// Where its basis leaves it.
    Free,
    /// At its first and last points.
    Pinned,
    /// Where it starts.
    Joined,
}

/// A groom in the making.
pub struct Groomer {
    name: Arc<str>,
    form: Form,
    ends: Ends,
    open: Strands,
    pieces: Vec<Asset<Strands>>,
    /// The middles of some strands.
    samples: Vec<[f32; 3]>,
    /// Those that it has been given, and the segments that it has kept.
    given: u32,
    segments: u64,
    faults: [u64; FAULTS.len()],
}

impl Groomer {
    /// For strands of this `form`, to which it adds [`STRAND_RANDOM`]. Messages call them `name`.
    pub fn new(name: impl Into<Arc<str>>, mut form: Form, ends: Ends) -> Self {
        form.at_strands.push((STRAND_RANDOM.into(), 1));
        let (open, pieces, samples, faults) = Default::default();
        Self { name: name.into(), form, ends, open, pieces, samples, given: 0, segments: 0, faults }
    }

    /// Takes the numbers of a strand's `points`, and its own `values`, and leaves both empty. An `id` keeps its random number
    /// the same when others come and go.
    pub fn push(&mut self, [points, values]: [&mut Vec<f32>; 2], id: Option<u32>, spool: &Spool) {
        values.push(unit_float(mix(id.unwrap_or(self.given).wrapping_add(1))));
        self.given = self.given.wrapping_add(1);
        match self.repair(points, values) {
            Err(fault) => self.faults[fault as usize] += 1,
            Ok(()) => {
                self.samples.extend(
                    self.open
                        .counts
                        .len()
                        .is_multiple_of(SAMPLED)
                        .then(|| regions::middle(&self.form, points)),
                );
                self.segments +=
                    self.form.basis.segments(points.len() / self.form.point_size()) as u64;
                self.open.push(&self.form, [points, values]);
                if self.open.points.len() >= PIECE * self.form.point_size() {
                    self.close(spool);
                }
            }
        }
        points.clear();
        values.clear();
    }

    fn close(&mut self, spool: &Spool) {
        let mut strands = std::mem::take(&mut self.open);
        strands.points.shrink_to_fit();
        self.pieces
            .extend((!strands.counts.is_empty()).then(|| spool.hold(self.name.clone(), strands)));
    }

    /// Makes a strand sound, or says why it has to be left out.
    fn repair(&mut self, points: &mut Vec<f32>, values: &mut [f32]) -> Result<(), Fault> {
        let (basis, size, radius) = (self.form.basis, self.form.point_size(), self.form.radius());
        if !points
            .chunks(size)
            .flat_map(|point| &point[..=radius])
            .all(|number| number.abs() < REACH)
        {
            return Err(Fault::Broken);
        }
        let mut note = |fault: Fault, is_so: bool| self.faults[fault as usize] += u64::from(is_so);
        let unknown = points.iter_mut().chain(values).filter(|number| !number.is_finite());
        note(Fault::Unknown, unknown.map(|number| *number = 0.0).count() > 0);
        if !points.is_empty() && points.chunks(size).all(|point| point[radius] <= 0.0) {
            return Err(Fault::Thin);
        }
        // The outer points of a spline are not on it, and may carry on a taper.
        let (count, outer) =
            (points.len() / size, usize::from(self.ends == Ends::Free && knot(basis, 0) < 0.0));
        let negative = points
            .chunks_mut(size)
            .take(count.saturating_sub(outer))
            .skip(outer)
            .filter(|point| point[radius] < 0.0);
        note(Fault::Negative, negative.map(|point| point[radius] = 0.0).count() > 0);
        extend(points, size, basis, self.ends);
        let segments = basis.segments(points.len() / size);
        if segments == 0 {
            return Err(Fault::Short);
        }
        note(Fault::Spare, points.len() > basis.points(segments) * size);
        points.truncate(basis.points(segments) * size);
        if basis == Basis::Point {
            return Ok(());
        }

        // The control points of a segment with no length are all alike, so those that it adds can go.
        let (step, window, mut kept) = (basis.stride() * size, basis.window() * size, 0);
        for segment in 0..segments {
            points.copy_within(
                segment * step + window - step..segment * step + window,
                kept * step + window - step,
            );
            let own = &points[kept * step..][..window];
            kept += usize::from(own.chunks(size).any(|point| point[..radius] != own[..radius]));
        }
        if kept == 0 {
            return Err(Fault::Collapsed);
        }
        note(Fault::Repeated, kept < segments);
        points.truncate(basis.points(kept) * size);
        Ok(())
    }

    /// The groom, unless nothing is left of it.
    pub fn finish(mut self, context: &Context) -> sheaf_scene::Result<Option<Shape>> {
        self.close(&context.spool);
        let Self { name, form, pieces, samples, given, segments, faults, .. } = self;
        let kind = if form.basis == Basis::Point { "points" } else { "curves" };
        for (count, fault) in faults.into_iter().zip(FAULTS).filter(|(count, _)| *count > 0) {
            context.diagnostics.warn(&name, format!("{count} of {given} {kind} {fault}"));
        }
        let pieces = regions::regroup(&form, pieces, samples, context)?;
        Ok((segments > 0)
            .then(|| Shape::Groom(Arc::new(Groom { form: form.into(), pieces, segments }))))
    }
}

/// Adds the control points, of `size` numbers each, with which a curve has these `ends`, as `UsdGeomBasisCurves` defines them.
fn extend(points: &mut Vec<f32>, size: usize, basis: Basis, ends: Ends) {
    let count = points.len() / size;
    match (ends, basis) {
        (Ends::Joined, _) if count >= 3 => {
            points.extend_from_within(..(basis.window() - basis.stride()) * size)
        }
        (Ends::Pinned, Basis::BSpline | Basis::CatmullRom) if count >= 2 => {
            for [end, next] in [[count - 1, count - 2], [0, 1]] {
                (0..size).for_each(|number| {
                    points.push(2.0 * points[end * size + number] - points[next * size + number])
                });
            }
            points.rotate_right(size);
        }
        _ => {}
    }
}

/// Where a control point of a curve with free ends counts most, in segments from its start.
pub fn knot(basis: Basis, index: usize) -> f32 {
    match basis {
        Basis::BSpline | Basis::CatmullRom => index as f32 - 1.0,
        _ => index as f32 / basis.stride() as f32,
    }
}

/// The control value for such a `knot`, of what is given at the ends of so many `segments` and is straight between them.
pub fn between_knots(knot: f32, segments: usize, value: impl Fn(usize) -> Vec3) -> Vec3 {
    let before = (knot as usize).min(segments.saturating_sub(1));
    value(before).lerp(value((before + 1).min(segments)), knot - before as f32)
}
