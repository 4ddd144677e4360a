//! What camera rays have seen, folded for each pixel (Burley et al. 2018, section 5.3.7).
//!
//! Invariant: a pixel's samples are folded in their own order, whatever order they were traced in.

use std::ops::Range;

use sheaf_denoise::FAR;

use crate::STRATA;

/// The gap between two depths, over the nearer, below which they are in one stratum.
const GAP: f32 = 0.01;

/// Where one camera ray has stopped.
#[derive(Clone, Copy, Debug)]
pub struct Sighting<'a> {
    /// Its pixel's column and row.
    pub pixel: [u32; 2],
    /// Its place in [`Sightings::things`].
    pub thing: u32,
    /// Its filter's weight.
    pub weight: f32,
    /// How far along the camera's axis.
    pub depth: f32,
    /// Its position, and then its value in each of the layers that are filtered.
    pub values: &'a [[f32; 3]],
}

/// An instance of a surface, or a medium.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thing {
    /// Its whole path.
    pub object: String,
    /// The last part of that.
    pub mesh: String,
    /// The model that it is a part of.
    pub asset: String,
    /// The name of its material or its medium.
    pub material: String,
    /// Whether it is in each flat matte.
    pub mattes: Vec<bool>,
}

/// A share of a pixel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    /// What has it; for a stratum, nothing.
    pub thing: u32,
    pub coverage: f32,
    /// Its least depth, and its greatest.
    pub depths: [f32; 2],
}

/// A list of shares for each pixel.
#[derive(Debug, Default)]
struct Lists {
    ends: Vec<usize>,
    shares: Vec<Share>,
}

impl Lists {
    fn of(&self, pixel: usize) -> &[Share] {
        &self.shares[pixel.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[pixel]]
    }

    /// Adds a pixel, which has a share for each of these `lots` of sightings.
    fn push<'a>(&mut self, lots: impl Iterator<Item = &'a [Sighting<'a>]>, total: f32) {
        self.shares.extend(lots.map(|lot| Share {
            thing: lot[0].thing,
            coverage: lot.iter().map(|it| it.weight).sum::<f32>() / total,
            depths: [lot[0].depth, lot[lot.len() - 1].depth],
        }));
        self.ends.push(self.shares.len());
    }
}

/// All that the pixels of a region show, in rows from the top.
#[derive(Debug)]
pub struct Sightings {
    region: [u32; 4],
    /// How many values a sighting has.
    values: usize,
    /// What has been seen.
    pub things: Vec<Thing>,
    by_thing: Lists,
    /// From near to far; empty unless it is to be deep.
    strata: Option<Lists>,
    /// For each pixel: its depth three times, and then its values.
    means: Vec<[f32; 3]>,
}

impl Sightings {
    /// For a `region`, and sightings with so many `values`.
    pub fn new(region: [u32; 4], values: usize, is_deep: bool) -> Self {
        Self {
            region,
            values,
            things: Vec::new(),
            by_thing: Lists::default(),
            strata: is_deep.then(Lists::default),
            means: Vec::new(),
        }
    }

    /// About the memory that it takes for each pixel.
    pub fn pixel_bytes(values: usize) -> u64 {
        (4 * size_of::<Share>() + (values + 1) * size_of::<[f32; 3]>()) as u64
    }

    /// Adds the next `rows`. Their sightings are in order of row, column and sample, and `total` gives the weight of all a pixel's samples.
    pub fn add(
        &mut self,
        rows: Range<u32>,
        mut sightings: &mut [Sighting],
        total: impl Fn([u32; 2]) -> f32,
    ) {
        for pixel in rows
            .flat_map(|y| (self.region[0]..self.region[2]).map(move |x| [x, y]))
            .collect::<Vec<_>>()
        {
            let count = sightings.iter().take_while(|it| it.pixel == pixel).count();
            let own = sightings.split_off_mut(..count).unwrap_or_default();
            self.fold(own, total(pixel).max(1.0));
        }
    }

    fn fold(&mut self, own: &mut [Sighting], total: f32) {
        own.sort_by(|a, b| a.depth.total_cmp(&b.depth));
        if let Some(strata) = &mut self.strata {
            let gap = |a: &Sighting, b: &Sighting| {
                (b.depth - a.depth) / a.depth.abs().max(f32::MIN_POSITIVE)
            };
            let mut gaps: Vec<_> = own
                .windows(2)
                .map(|pair| gap(&pair[0], &pair[1]))
                .filter(|&gap| gap > GAP)
                .collect();
            gaps.sort_by(|a, b| b.total_cmp(a));
            let widest = gaps.get(STRATA - 1).copied().unwrap_or(GAP);
            strata.push(own.chunk_by(|a, b| gap(a, b) <= widest), total);
        }

        own.sort_by_key(|it| it.thing);
        let lots = || own.chunk_by(|a, b| a.thing == b.thing);
        self.by_thing.push(lots(), total);
        // A blend of two objects' places would lie on neither, so these are of a sample of the one that covers most.
        let middle = lots().max_by_key(|lot| lot.len()).map(|lot| &lot[lot.len() / 2]);
        self.means.extend(middle.map_or([[FAR; 3], [0.0; 3]], |it| [[it.depth; 3], it.values[0]]));
        let mean = |value: usize, axis: usize| {
            own.iter().map(|it| it.weight * it.values[value][axis]).sum::<f32>() / total
        };
        self.means.extend((1..self.values).map(|value| [0, 1, 2].map(|axis| mean(value, axis))));
    }

    /// The things that a `pixel` shows, which is counted from the first of the region.
    pub(crate) fn shares(&self, pixel: usize) -> &[Share] {
        self.by_thing.of(pixel)
    }

    /// Its strata. The picture's later samples may meet what none of these did, so a pixel that has none takes a neighbour's.
    pub(crate) fn strata(&self, pixel: usize) -> &[Share] {
        let Some(strata) = &self.strata else { return &[] };
        let width = (self.region[2] - self.region[0]) as usize;
        let around = |at: usize, end: usize| [at, at.saturating_sub(1), (at + 1).min(end - 1)];
        let rows = around(pixel / width, strata.ends.len() / width);
        let mut near = rows
            .into_iter()
            .flat_map(|y| around(pixel % width, width).map(|x| strata.of(y * width + x)));
        near.find(|shares| !shares.is_empty()).unwrap_or_default()
    }

    /// Its depth, its position, and then each value that is filtered.
    pub(crate) fn means(&self, pixel: usize) -> &[[f32; 3]] {
        &self.means[pixel * (self.values + 1)..][..self.values + 1]
    }

    /// The stratum, counted from 1, that is nearest to a `depth` in the pixel in this column and row; 0 if that has none.
    pub fn stratum(&self, [x, y]: [u32; 2], depth: f32) -> usize {
        let [left, top, right, _] = self.region;
        let strata =
            self.strata((y - top) as usize * (right - left) as usize + (x - left) as usize);
        strata.len().min(1)
            + strata
                .windows(2)
                .take_while(|pair| depth > pair[0].depths[1].midpoint(pair[1].depths[0]))
                .count()
    }
}
