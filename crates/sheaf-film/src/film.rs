//! Pixel sums, in two half-buffers (Burley et al. 2018, section 5.1.6).
//!
//! Invariant: arrival order never changes a sum. Contributions are integers, and a sum that leaves
//! the range of `i64` carries: saturating would depend on the order of its positive and negative
//! terms. Test: `order_never_changes_a_sum`.

mod costs;
mod features;
mod planes;
mod stored;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use sheaf_denoise::relative_squared_error;
use sheaf_scene::{Result, Settings};

use crate::{FixedPoint, Layers, Picture, TILE, TILE_PIXELS};

/// Quanta by pixel (`y * TILE + x`, from the tile's origin), half-buffer and channel (RGBA). They
/// are signed because filters have negative lobes.
pub type TileSums = [[[i64; 4]; 2]; TILE_PIXELS];

/// Samples by pixel and half.
type Counts = [[u32; 2]; TILE_PIXELS];

const NO_SAMPLES: Counts = [[0; 2]; TILE_PIXELS];

/// The samples of a work unit.
#[derive(Clone, Debug)]
pub struct Samples {
    /// How many it gave each pixel, in each half.
    pub each: [[u32; 2]; TILE_PIXELS],
    /// How many of those fell in a negative lobe of the filter.
    pub negative: [[u32; 2]; TILE_PIXELS],
}

impl From<[u32; 2]> for Samples {
    fn from(each: [u32; 2]) -> Self {
        Self { each: [each; TILE_PIXELS], negative: NO_SAMPLES }
    }
}

/// A square of the frame's grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// Its top left pixel in the frame: multiples of [`TILE`].
    pub origin: [u32; 2],
    /// The part of it to render, as `[x0, y0, x1, y1]` in the frame, without `x1` and `y1`.
    pub rect: [u32; 4],
}

impl Tile {
    /// The pixels to render, row by row: the index in [`TileSums`] and the place in the frame.
    pub fn pixels(self) -> impl Iterator<Item = (usize, [u32; 2])> {
        let [x0, y0, x1, y1] = self.rect;
        (y0..y1).flat_map(move |y| {
            (x0..x1).map(move |x| ((y % TILE * TILE + x % TILE) as usize, [x, y]))
        })
    }
}

/// What a tile has gathered.
#[derive(Debug)]
struct Totals {
    /// The sums, modulo 2^64.
    sums: TileSums,
    /// The multiples of 2^64 that they lack, by pixel, half and channel. None is zero.
    carries: BTreeMap<[u8; 3], i64>,
    samples: Counts,
    /// Those of them that have a weight of -1, once there are any.
    negative: Option<Box<Counts>>,
}

impl Totals {
    fn empty() -> Box<Self> {
        let sums = [[[0; 4]; 2]; TILE_PIXELS];
        Box::new(Self { sums, carries: BTreeMap::new(), samples: NO_SAMPLES, negative: None })
    }

    fn negative(&self) -> &Counts {
        self.negative.as_deref().unwrap_or(&NO_SAMPLES)
    }

    fn add(&mut self, pixel: usize, half: usize, quanta: [i64; 4]) {
        for (channel, term) in quanta.into_iter().enumerate() {
            let sum = &mut self.sums[pixel][half][channel];
            let wrapped;
            (*sum, wrapped) = sum.overflowing_add(term);
            if wrapped {
                self.carry([pixel as u8, half as u8, channel as u8], term.signum());
            }
        }
    }

    fn carry(&mut self, key: [u8; 3], more: i64) {
        let carry = self.carries.remove(&key).unwrap_or(0) + more;
        if carry != 0 {
            self.carries.insert(key, carry);
        }
    }

    fn sum(&self, pixel: usize, half: usize, channel: usize) -> f64 {
        let low = self.sums[pixel][half][channel] as f64;
        match self.carries.get(&[pixel as u8, half as u8, channel as u8]) {
            Some(&carry) => low + (i128::from(carry) << 64) as f64,
            None => low,
        }
    }

    /// The sum of the weights of a pixel's samples, in each half; unless there are none, or weights of both signs have cancelled or worse.
    fn weights(&self, pixel: usize) -> Option<[f64; 2]> {
        let (all, negative) = (self.samples[pixel], self.negative()[pixel]);
        let [n0, n1] = [0, 1].map(|half| f64::from(all[half]) - 2.0 * f64::from(negative[half]));
        (all != [0; 2] && (n0 + n1 > 0.0 || all == negative)).then_some([n0, n1])
    }

    /// `units` is what a quantum of each channel is worth.
    fn estimate(&self, pixel: usize, units: [f64; 4]) -> Estimate {
        // Dividing by the sum of the weights, not by its expectation, keeps a flat picture flat.
        let Some(weights) = self.weights(pixel) else {
            return Estimate {
                mean: [if self.samples[pixel] == [0; 2] { 0.0 } else { f64::NAN }; 4],
                variance: None,
            };
        };
        let [r, g, b, a] = [0, 1, 2, 3].map(|channel| {
            estimate([0, 1].map(|half| self.sum(pixel, half, channel) * units[channel]), weights)
        });
        Estimate {
            mean: [r.0, g.0, b.0, a.0],
            variance: r.1.map(|_| [r, g, b, a].map(|(_, variance)| variance.unwrap_or_default())),
        }
    }
}

/// The mean of samples that have these sums and these weights in each half, and its variance if both have any.
fn estimate([a, b]: [f64; 2], [n0, n1]: [f64; 2]) -> (f64, Option<f64>) {
    let per_sample = (n0 + n1).recip();
    // The means of the halves differ with variance s²(1/n0 + 1/n1), and the mean of both has
    // variance s²/(n0 + n1), where s² is that of one sample.
    let weight = per_sample * per_sample / (n0 * n1);
    ((a + b) * per_sample, (n0 > 0.0 && n1 > 0.0).then(|| (a * n1 - b * n0).powi(2) * weight))
}

struct Estimate {
    /// NaN if the samples give none.
    mean: [f64; 4],
    /// Of the mean; unknown until each half has a sample.
    variance: Option<[f64; 4]>,
}

/// The sums of a frame. Any thread may add to it, and the current thread pool reads it.
#[derive(Debug)]
pub struct Film {
    resolution: [u32; 2],
    region: [u32; 4],
    scale: FixedPoint,
    gain: f32,
    tiles: Vec<Tile>,
    /// For each row of tiles, their indices from left to right.
    bands: Vec<Vec<usize>>,
    /// One for each tile, allocated when it is first added to.
    totals: Vec<Mutex<Option<Box<Totals>>>>,
    /// The same light in parts, if any output needs it so.
    pub layers: Option<Layers>,
    /// The length that a depth among those is counted in.
    pub distance: f32,
}

impl Film {
    /// An empty film for the pixels `[x0, y0, x1, y1]` of a frame. `gain` multiplies its colours.
    pub fn new(
        resolution: [u32; 2],
        region: [u32; 4],
        scale: FixedPoint,
        gain: f32,
    ) -> Result<Self> {
        Settings { resolution, crop: Some(region), gain, ..Settings::default() }.validate()?;
        let [x0, y0, x1, y1] = region;
        let starts = |from: u32, to: u32| (from / TILE * TILE..to).step_by(TILE as usize);
        let mut tiles: Vec<_> = starts(y0, y1)
            .flat_map(|y| starts(x0, x1).map(move |x| [x, y]))
            .map(|[x, y]| Tile {
                origin: [x, y],
                rect: [x.max(x0), y.max(y0), (x + TILE).min(x1), (y + TILE).min(y1)],
            })
            .collect();
        tiles.sort_by_cached_key(|tile| z_order(tile.origin));
        let mut bands = vec![Vec::new(); starts(y0, y1).len()];
        for (index, tile) in tiles.iter().enumerate() {
            bands[(tile.origin[1] / TILE - y0 / TILE) as usize].push(index);
        }
        let totals = tiles.iter().map(|_| Mutex::default()).collect();
        Ok(Self {
            resolution,
            region,
            scale,
            gain,
            tiles,
            bands,
            totals,
            layers: None,
            distance: 1.0,
        })
    }

    /// The most memory that a film of `region` holds, in bytes. It leaves out carries, each of
    /// which takes over 2,000 saturated contributions to one pixel.
    pub fn bytes([x0, y0, x1, y1]: [u32; 4]) -> u64 {
        /// A tile's entries in the film's lists and the digest's, and the allocator's headers.
        const BOOKKEEPING: usize = 256;
        let span = |from: u32, to: u32| u64::from(to.div_ceil(TILE).saturating_sub(from / TILE));
        let tile = size_of::<Totals>() + size_of::<Counts>() + BOOKKEEPING;
        span(x0, x1) * span(y0, y1) * tile as u64
    }

    /// The memory that it holds now, with its layers.
    pub fn held(&self) -> u64 {
        let bytes = |totals: &Totals| {
            size_of_val(totals) + totals.negative.as_deref().map_or(0, size_of_val)
        };
        let own: usize =
            (0..self.tiles.len()).map(|index| self.lock(index).as_deref().map_or(0, bytes)).sum();
        own as u64 + self.layers.as_ref().map_or(0, Layers::held)
    }

    /// The most memory that taking a picture of `region` and writing it adds at any moment, in
    /// bytes, whatever the format and the number of threads.
    pub fn picture_bytes([x0, y0, x1, y1]: [u32; 4]) -> u64 {
        Picture::bytes([x1.saturating_sub(x0), y1.saturating_sub(y0)])
    }

    /// Its pixels, as `[x0, y0, x1, y1]`.
    pub fn region(&self) -> [u32; 4] {
        self.region
    }

    /// The scale that sums must be counted in.
    pub fn fixed_point(&self) -> FixedPoint {
        self.scale
    }

    /// The tiles that touch the region, in Z-order.
    pub fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    /// Adds a completed work unit. `tile_index` counts in [`Film::tiles`].
    pub fn add(&self, tile_index: usize, sums: &TileSums, samples: impl Into<Samples>) {
        let Samples { each, negative } = samples.into();
        let mut totals = self.lock(tile_index);
        let totals = totals.get_or_insert_with(Totals::empty);

        for (pixel, _) in self.tiles[tile_index].pixels() {
            for half in 0..2 {
                totals.samples[pixel][half] =
                    totals.samples[pixel][half].saturating_add(each[pixel][half]);
                totals.add(pixel, half, sums[pixel][half]);
                if negative[pixel][half] > 0 {
                    let counts = totals.negative.get_or_insert_with(|| Box::new(NO_SAMPLES));
                    counts[pixel][half] += negative[pixel][half];
                }
            }
        }
    }

    /// The sum of the weights of the samples of the pixel in this column and row.
    pub fn weight(&self, [x, y]: [u32; 2]) -> f64 {
        self.lock(self.tile_at([x, y]))
            .as_ref()
            .and_then(|totals| totals.weights((y % TILE * TILE + x % TILE) as usize))
            .map_or(0.0, |[first, second]| first + second)
    }

    /// A hash of the sums, the sample counts and their scale, as 32 hexadecimal digits.
    pub fn digest(&self) -> String {
        let hash_tile = |(index, tile): (usize, &Tile)| {
            let guard = self.lock(index);
            let (totals, mut hasher) = (guard.as_ref()?, blake3::Hasher::new());

            hasher.update(bytemuck::bytes_of(&totals.sums));
            hasher.update(bytemuck::bytes_of(&totals.samples));
            hasher.update(bytemuck::bytes_of(totals.negative()));
            hasher.update(bytemuck::bytes_of(&tile.rect));
            for (key, carry) in &totals.carries {
                hasher.update(key).update(&carry.to_le_bytes());
            }
            Some(*hasher.finalize().as_bytes())
        };
        let tiles: Vec<_> = self.tiles.par_iter().enumerate().filter_map(hash_tile).collect();
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.scale.quantum().to_le_bytes()).update(tiles.as_flattened());
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// The mean of each pixel's samples so far, or zero if it has none.
    /// Where negative lobes of the filter outweigh the rest, a pixel is the mean of its neighbours.
    pub fn picture(&self) -> Picture {
        let mut picture = Picture::black(self.resolution, self.region);
        self.develop(&mut picture.pixels, |estimate| estimate.mean);
        picture.fill_gaps();
        picture
    }

    /// The colour of each cell of each pixel in some `rows` of a `picture` of it. A pixel that takes after its neighbours has all its
    /// light in the first cell of each kind.
    pub(crate) fn cells(&self, picture: &Picture, rows: Range<u32>) -> io::Result<Vec<[f32; 3]>> {
        let Some(layers) = &self.layers else { return Ok(Vec::new()) };
        let ([left, top, ..], count, unit) =
            (self.region, layers.cells.count(), self.scale.quantum() * f64::from(self.gain));
        let mut colours = vec![[0.0; 3]; rows.len() * self.width() * count];
        for &index in self.bands[(rows.start / TILE - top / TILE) as usize
            ..=((rows.end - 1) / TILE - top / TILE) as usize]
            .iter()
            .flatten()
        {
            let (sums, Some(totals)) = (layers.read(index)?, &*self.lock(index)) else { continue };
            for (pixel, [x, y]) in self.tiles[index].pixels().filter(|(_, [_, y])| rows.contains(y))
            {
                let place = |first: u32| (y - first) as usize * self.width() + (x - left) as usize;
                let own = &mut colours[place(rows.start) * count..][..count];
                match totals.weights(pixel) {
                    Some([first, second]) => {
                        let scale = unit / (first + second);
                        own.iter_mut().zip(&sums[pixel * count..]).for_each(|(colour, sum)| {
                            *colour = sum.map(|sum| (sum as f64 * scale) as f32)
                        });
                    }
                    None => {
                        let [r, g, b, _] = picture.pixels[place(top)];
                        layers
                            .cells
                            .of_light(0, 0)
                            .into_iter()
                            .chain(layers.cells.of_stratum(0))
                            .for_each(|cell| own[cell] = [r, g, b]);
                    }
                }
            }
        }
        Ok(colours)
    }

    /// The variance of the RGB of each of the picture's pixels, or zero if that is unknown.
    pub fn variances(&self) -> Vec<[f32; 3]> {
        let mut variances = vec![[0.0; 3]; self.width() * self.rows().len()];
        self.develop(&mut variances, |estimate| {
            estimate.variance.map_or([0.0; 3], |[r, g, b, _]| [r, g, b])
        });
        variances
    }

    /// Sets each of `pixels` that has sums to a `part` of its estimate.
    fn develop<const N: usize>(
        &self,
        pixels: &mut [[f32; N]],
        part: impl Fn(Estimate) -> [f64; N] + Sync,
    ) {
        let narrow = |value: f64| (value as f32).clamp(f32::MIN, f32::MAX);
        pixels.par_chunks_mut(self.width()).zip(self.rows()).for_each(|(row, y)| {
            self.for_each_estimate(y, |column, estimate| row[column] = part(estimate).map(narrow));
        });
    }

    /// What [`Comparison::relative_mse`](crate::Comparison::relative_mse) is expected to be against
    /// the converged picture. `None` until some pixel has a sample in each half.
    pub fn mean_relative_variance(&self) -> Option<f64> {
        self.mean_error(relative_squared_error)
    }

    /// The same for the mean squared error.
    pub fn mean_variance(&self) -> Option<f64> {
        self.mean_error(|variance, _| variance)
    }

    /// The mean over pixels and channels of the `error` that follows from a variance and a mean.
    fn mean_error(&self, error: impl Fn(f64, f64) -> f64 + Sync) -> Option<f64> {
        let sum_row = |y| {
            let (mut total, mut count) = (0.0, 0u64);
            self.for_each_estimate(y, |_, Estimate { mean, variance }| {
                for (variance, mean) in variance.into_iter().flatten().zip(mean).take(3) {
                    total += error(variance, mean);
                    count += 1;
                }
            });
            (total, count)
        };
        // Rows are added in order, so that threads do not change the rounding.
        let (totals, counts): (Vec<f64>, Vec<u64>) = self.rows().map(sum_row).unzip();
        let count: u64 = counts.iter().sum();
        (count > 0).then(|| totals.iter().sum::<f64>() / count as f64)
    }

    /// The index of the tile that has the pixel in this column and row.
    fn tile_at(&self, [x, y]: [u32; 2]) -> usize {
        self.bands[(y / TILE - self.region[1] / TILE) as usize]
            [(x / TILE - self.region[0] / TILE) as usize]
    }

    /// The place among the region's pixels of the one in this column and row.
    fn index(&self, [x, y]: [u32; 2]) -> usize {
        (y - self.region[1]) as usize * self.width() + (x - self.region[0]) as usize
    }

    fn width(&self) -> usize {
        (self.region[2] - self.region[0]) as usize
    }

    fn rows(&self) -> impl IndexedParallelIterator<Item = u32> {
        (self.region[1]..self.region[3]).into_par_iter()
    }

    /// Visits the pixels of the frame's row `y` that have sums, each with its column in the region.
    fn for_each_estimate(&self, y: u32, mut visit: impl FnMut(usize, Estimate)) {
        let colour = self.scale.quantum() * f64::from(self.gain);
        let units = [colour, colour, colour, FixedPoint::ALPHA.quantum()];
        for &index in &self.bands[(y / TILE - self.region[1] / TILE) as usize] {
            let Some(totals) = &*self.lock(index) else { continue };
            let tile @ Tile { rect: [x0, _, x1, _], .. } = self.tiles[index];
            for (pixel, [x, _]) in (Tile { rect: [x0, y, x1, y + 1], ..tile }).pixels() {
                visit((x - self.region[0]) as usize, totals.estimate(pixel, units));
            }
        }
    }

    fn lock(&self, tile_index: usize) -> MutexGuard<'_, Option<Box<Totals>>> {
        self.totals[tile_index].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The bits of `x` and `y`, interleaved.
fn z_order([x, y]: [u32; 2]) -> u64 {
    let spread = |v: u32| (0..32).map(|bit| u64::from(v >> bit & 1) << (2 * bit)).sum::<u64>();
    spread(x) | spread(y) << 1
}

#[cfg(test)]
mod tests;
