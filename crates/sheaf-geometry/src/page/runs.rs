//! Cuts strands into runs, and gathers those that go the same way into bundles.
//!
//! Invariant: the runs of a bundle have as many segments as each other, and 16 bits place their points to within their widths.

use sheaf_scene::{Form, Strands};
use sheaf_trace::bundle::TOP;
use sheaf_trace::records::FAN;

use crate::bounds::Bounds;

/// The most segments of a run. Each cut repeats control points; but the longer runs are, the more those of a bundle stray.
const RUN: usize = 5;
/// Runs worth sharing with another thread.
const PARALLEL: usize = 1 << 13;

/// Some segments of a strand.
#[derive(Clone, Copy)]
pub struct Run {
    /// Its first control point, among those of all strands.
    pub first: u32,
    pub strand: u32,
    /// How far along the strand it starts and ends, in 16 bits.
    pub span: [u16; 2],
    pub segments: u8,
    /// Where it starts and ends, and where it starts in the last pose.
    places: [[f32; 3]; 3],
}

/// The strands that runs are of.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub form: &'a Form,
    pub strands: &'a Strands,
}

impl<'a> Source<'a> {
    /// The numbers of each control point of a run.
    pub fn points(&self, run: &Run) -> impl Iterator<Item = &'a [f32]> + Clone + use<'a> {
        let size = self.form.point_size();
        self.strands.points[run.first as usize * size..]
            .chunks_exact(size)
            .take(self.form.basis.points(run.segments.into()))
    }

    /// The numbers of its strand.
    pub fn values(&self, run: &Run) -> &'a [f32] {
        let size = self.form.strand_size();
        &self.strands.values[run.strand as usize * size..][..size]
    }

    /// The box around its control points in every pose.
    pub fn hull(&self, run: &Run) -> Bounds {
        let places = self.points(run).flat_map(|point| point[..self.form.radius()].as_chunks().0);
        Bounds::around(places.copied())
    }

    /// All runs, in an order in which those of a bundle follow each other; and how many each bundle has.
    pub fn gather(&self) -> (Vec<Run>, Vec<u8>) {
        let mut runs = self.runs();
        runs.sort_unstable_by_key(|run| (run.segments, run.first));
        let sizes = runs
            .chunk_by_mut(|a, b| a.segments == b.segments)
            .flat_map(|alike| self.halve(alike))
            .collect();
        (runs, sizes)
    }

    fn runs(&self) -> Vec<Run> {
        let (Form { basis, poses, .. }, size, mut start) = (self.form, self.form.point_size(), 0);
        let cuts = |&count: &u32| basis.segments(count as usize).div_ceil(RUN);
        let mut runs = Vec::with_capacity(self.strands.counts.iter().map(cuts).sum());
        for (strand, count) in (0..).zip(&self.strands.counts) {
            let (total, cuts) = (basis.segments(*count as usize), cuts(count));
            for cut in 0..cuts {
                let [from, to] = [cut, cut + 1].map(|cut| cut * total / cuts);
                let place = |segment: usize, end: usize, pose: usize| {
                    let points = &self.strands.points
                        [(start + segment * basis.stride()) * size + 3 * pose..];
                    basis.ends(|at| [0, 1, 2].map(|axis| points[at * size + axis]).into())[end]
                        .to_array()
                };
                runs.push(Run {
                    first: (start + from * basis.stride()) as u32,
                    strand,
                    span: [from, to].map(|at| (at as f32 / total as f32 * TOP + 0.5) as u16),
                    segments: (to - from) as u8,
                    places: [place(from, 0, 0), place(to - 1, 1, 0), place(from, 0, poses - 1)],
                });
            }
            start += *count as usize;
        }
        runs
    }

    /// Halves `runs` along the coordinate that differs most, into whole bundles, and returns their sizes.
    fn halve(&self, runs: &mut [Run]) -> Vec<u8> {
        if runs.len() == 1 || (runs.len() <= FAN && self.is_precise(runs)) {
            // Selection leaves them in an order of the library's choosing.
            runs.sort_unstable_by_key(|run| run.first);
            return vec![runs.len() as u8];
        }
        let boxes = runs.iter().fold([Bounds::EMPTY; 3], |boxes, run| {
            [0, 1, 2].map(|at| boxes[at].union(Bounds::point(run.places[at])))
        });
        let size = |&(place, axis): &(usize, usize)| (boxes[place].max - boxes[place].min)[axis];
        let (place, axis) = (0..9)
            .map(|at| (at / 3, at % 3))
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .unwrap_or_default();
        let count = runs.len();
        let middle = match count.div_ceil(FAN) {
            1 => runs
                .iter()
                .filter(|run| run.places[place][axis] < boxes[place].centre()[axis])
                .count()
                .clamp(1, count - 1),
            bundles => bundles / 2 * FAN,
        };
        runs.select_nth_unstable_by(middle, |a, b| {
            a.places[place][axis].total_cmp(&b.places[place][axis]).then(a.first.cmp(&b.first))
        });
        let (low, high) = runs.split_at_mut(middle);
        let (mut low, mut high) = (|| self.halve(low), || self.halve(high));
        let (mut sizes, more) =
            if count > PARALLEL { rayon::join(low, high) } else { (low(), high()) };
        sizes.extend(more);
        sizes
    }

    /// Whether rounding within their common box moves each by under half its radius, or little more than its own box would.
    fn is_precise(&self, runs: &[Run]) -> bool {
        let side = |hull: Bounds| (hull.max - hull.min).max_element();
        let (mut all, mut allowed) = (Bounds::EMPTY, f32::INFINITY);
        for run in runs {
            let (hull, radius) = (
                self.hull(run),
                self.points(run).map(|point| point[self.form.radius()]).fold(0.0, f32::max),
            );
            (all, allowed) =
                (all.union(hull), allowed.min((0.5 * TOP * radius).max(4.0 * side(hull))));
        }
        side(all) <= allowed
    }
}
