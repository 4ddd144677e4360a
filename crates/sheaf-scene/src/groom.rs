//! Curves and particles.
//!
//! Invariant: every number is finite, and every strand has whole segments, at least one of them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use sheaf_math::spline::Basis;
use sheaf_math::spline::Cubic;

use crate::Asset;

/// The primvar that runs from 0 at a strand's root to 1 at its tip.
pub const ALONG: &str = "sheaf:along";
/// The one that is a random number from 0 to 1 for each strand or particle.
pub const STRAND_RANDOM: &str = "sheaf:strand_random";

/// Curves, or else particles, each of which counts as a strand of one point and one segment.
#[derive(Clone, Debug)]
pub struct Groom {
    /// What all its strands have.
    pub form: Arc<Form>,
    /// Those, in lots that can be read alone and that each keep to one region.
    pub pieces: Vec<Asset<Strands>>,
    /// Their segments.
    pub segments: u64,
}

/// What the numbers of some strands mean.
///
/// Those of a point are its place in each pose, its radius, its normal if it is a ribbon's, and then its primvars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// How all of those are interpolated.
    pub basis: Basis,
    /// One, or those at even steps from the shutter's opening to its closing.
    pub poses: usize,
    /// They are flat, and not round.
    pub is_ribbon: bool,
    /// The name of each primvar that points have, and its one to three numbers.
    pub at_points: Vec<(Arc<str>, usize)>,
    /// The same for those that strands have.
    pub at_strands: Vec<(Arc<str>, usize)>,
    /// The one that is their texture coordinates. Without one, u runs along a strand and v around it.
    pub uv_name: Option<Arc<str>>,
}

impl Form {
    /// Still, round and bare.
    pub fn new(basis: Basis) -> Self {
        Self {
            basis,
            poses: 1,
            is_ribbon: false,
            at_points: Vec::new(),
            at_strands: Vec::new(),
            uv_name: None,
        }
    }

    /// The place of the radius among a point's numbers.
    pub fn radius(&self) -> usize {
        3 * self.poses
    }

    /// That of the first primvar.
    pub fn first_primvar(&self) -> usize {
        self.radius() + 1 + 3 * usize::from(self.is_ribbon)
    }

    /// The numbers of a point.
    pub fn point_size(&self) -> usize {
        self.first_primvar() + self.at_points.iter().map(|it| it.1).sum::<usize>()
    }

    /// The numbers of a strand.
    pub fn strand_size(&self) -> usize {
        self.at_strands.iter().map(|it| it.1).sum()
    }

    /// Each primvar: its name, whether points have it, and its place among their numbers or a strand's.
    pub fn primvars(&self) -> impl Iterator<Item = (&Arc<str>, bool, Range<usize>)> {
        [(&self.at_points, true, self.first_primvar()), (&self.at_strands, false, 0)]
            .into_iter()
            .flat_map(|(all, at_points, first)| {
                all.iter().scan(first, move |next, (name, size)| {
                    Some((name, at_points, std::mem::replace(next, *next + size)..*next))
                })
            })
    }

    /// One of the numbers over the segment that `points` starts with.
    pub fn cubic(&self, points: &[f32], number: usize) -> Cubic {
        let (size, last) = (self.point_size(), self.basis.window() - 1);
        self.basis.segment([0, 1, 2, 3].map(|at| points[at.min(last) * size + number]))
    }
}

/// Some strands of a [`Form`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strands {
    /// The control points of each.
    pub counts: Vec<u32>,
    /// The numbers of all those.
    pub points: Vec<f32>,
    /// The numbers of each strand.
    pub values: Vec<f32>,
}

impl Strands {
    /// The numbers of each one's points, and its own.
    pub fn each(&self, form: &Form) -> impl Iterator<Item = [&[f32]; 2]> + use<'_> {
        let (point, strand) = (form.point_size(), form.strand_size());
        self.counts.iter().scan(
            [&self.points[..], &self.values],
            move |[points, values], &count| {
                Some([points.split_off(..count as usize * point)?, values.split_off(..strand)?])
            },
        )
    }

    /// Appends one.
    pub fn push(&mut self, form: &Form, [points, values]: [&[f32]; 2]) {
        self.counts.push((points.len() / form.point_size()) as u32);
        self.points.extend(points);
        self.values.extend(values);
    }
}
