//! The samples that each pixel takes in a pass.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The numbers of those samples.
#[derive(Clone, Serialize, Deserialize)]
pub enum Quotas {
    /// The same for all.
    Even(Range<u32>),
    /// For each pixel of the film's region, in rows from the top.
    Each(Vec<Range<u32>>),
}

impl Quotas {
    /// Those of the pixel in this column and row of a `region`.
    pub fn of(&self, [left, top, right, _]: [u32; 4], [x, y]: [u32; 2]) -> Range<u32> {
        match self {
            Self::Even(samples) => samples.clone(),
            Self::Each(all) => {
                all[(y - top) as usize * (right - left) as usize + (x - left) as usize].clone()
            }
        }
    }

    /// Whether they can be those of so many `pixels`.
    pub fn fit(&self, pixels: u64) -> bool {
        !matches!(self, Self::Each(all) if all.len() as u64 != pixels)
    }

    /// The [`part`] of each.
    pub fn part(&self, shares: Range<u32>, whole: u32) -> Self {
        match self {
            Self::Even(samples) => Self::Even(part(samples, &shares, whole)),
            Self::Each(all) => {
                Self::Each(all.iter().map(|samples| part(samples, &shares, whole)).collect())
            }
        }
    }
}

/// Some `shares` of the `samples`, which are cut into so many as a `whole`.
pub fn part(samples: &Range<u32>, shares: &Range<u32>, whole: u32) -> Range<u32> {
    let cut = |share: u32| {
        samples.start + (samples.len() as u64 * u64::from(share) / u64::from(whole)) as u32
    };
    cut(shares.start)..cut(shares.end)
}
