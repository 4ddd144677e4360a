//! One number for each pixel of a block, laid out for vectors.
//!
//! Invariant: a plane has a margin on every side, so a filter reads past its edges without a test. Rows are filled to
//! a whole number of the widest vectors, whatever the instruction set.

use std::ops::Range;

use sheaf_math::{MAX_WIDTH, Real};

/// The farthest that a filter reaches.
pub const MARGIN: usize = 16;

pub type Plane = Vec<f32>;
pub type Colours = [Plane; 3];

/// The layout that the planes of a block share.
#[derive(Clone, Copy)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    pub stride: usize,
}

impl Grid {
    pub fn new([width, height]: [usize; 2]) -> Self {
        Self { width, height, stride: width.next_multiple_of(MAX_WIDTH) + 2 * MARGIN }
    }

    pub fn len(self) -> usize {
        self.stride * (self.height + 2 * MARGIN)
    }

    pub fn zeros(self) -> Plane {
        vec![0.0; self.len()]
    }

    /// The places of each row's pixels.
    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        (MARGIN..MARGIN + self.height)
            .map(move |y| y * self.stride + MARGIN)
            .map(move |start| start..start + self.width)
    }

    /// The place of each pixel.
    pub fn places(self) -> impl Iterator<Item = usize> {
        self.rows().flatten()
    }

    /// The place of each vector of a `row`.
    #[inline(always)]
    pub fn vectors<F: Real>(self, row: Range<usize>) -> impl Iterator<Item = usize> {
        (row.start..row.start + self.width.next_multiple_of(MAX_WIDTH)).step_by(F::WIDTH)
    }

    /// From a place to the one that is so many columns and rows on.
    #[inline(always)]
    pub fn step(self, [x, y]: [i32; 2]) -> isize {
        y as isize * self.stride as isize + x as isize
    }

    /// The plane that has this `value` at each pixel's place.
    pub fn plane(self, value: impl Fn(usize) -> f32) -> Plane {
        let mut plane = self.zeros();
        for row in self.rows() {
            plane[row.clone()].iter_mut().zip(row).for_each(|(own, at)| *own = value(at));
        }
        plane
    }

    /// The plane that has this `value` of each of its `pixels`.
    pub fn gather<T>(self, pixels: &[T], value: impl Fn(&T) -> f32) -> Plane {
        let mut plane = self.zeros();
        for (row, pixels) in self.rows().zip(pixels.chunks(self.width)) {
            plane[row].iter_mut().zip(pixels).for_each(|(own, pixel)| *own = value(pixel));
        }
        plane
    }

    /// [`Self::plane`] for three channels.
    pub fn colours(self, value: impl Fn(usize, usize) -> f32) -> Colours {
        [0, 1, 2].map(|channel| self.plane(|at| value(channel, at)))
    }

    /// The least of the pixel `at` a place and its eight neighbours.
    #[inline(always)]
    pub fn least_around(self, plane: &Plane, at: usize) -> f32 {
        let row = |at: usize| Real::min(Real::min(plane[at - 1], plane[at]), plane[at + 1]);
        Real::min(Real::min(row(at - self.stride), row(at)), row(at + self.stride))
    }

    /// The sum of the pixels around each, under a bell that ends at this `reach`, and whose weights sum to one.
    pub fn blurred(self, plane: &Plane, reach: f32) -> Plane {
        let taps = -(reach.ceil() as i32 - 1)..reach.ceil() as i32;
        let bell = |tap: i32| (1.0 - (tap as f32 / reach).powi(2)).powi(2);
        let total: f32 = taps.clone().map(bell).sum();
        let along = |from: &Plane, [x, y]: [i32; 2]| {
            let mut to = self.zeros();
            for (row, tap) in
                self.rows().flat_map(|row| taps.clone().map(move |tap| (row.clone(), tap)))
            {
                let (weight, terms) = (
                    bell(tap) / total,
                    &from[row.start.wrapping_add_signed(self.step([x * tap, y * tap]))..],
                );
                to[row].iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            }
            to
        };
        along(&along(plane, [1, 0]), [0, 1])
    }

    /// The mean of those of them that are `known`. The plane is zero at the others.
    pub fn averaged(self, plane: &Plane, known: &Plane, reach: f32) -> Plane {
        let [sums, weights] = [plane, known].map(|plane| self.blurred(plane, reach));
        self.plane(|at| sums[at] / weights[at].max(f32::MIN_POSITIVE))
    }
}

#[inline(always)]
pub fn load<F: Real>(plane: &[f32], at: usize) -> F {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&plane[at..at + F::WIDTH]))
}

#[inline(always)]
pub fn store<F: Real>(plane: &mut [f32], at: usize, value: F) {
    bytemuck::cast_slice_mut(&mut plane[at..at + F::WIDTH])
        .copy_from_slice(bytemuck::bytes_of(&value));
}

/// Adds the product of two `factors` to a vector of a plane.
#[inline(always)]
pub fn add<F: Real>(plane: &mut [f32], at: usize, factors: [F; 2]) {
    store(plane, at, factors[0].mul_add(factors[1], load::<F>(plane, at)));
}

/// The places, row by row, of the pixels within `reach` of the one `at` a place in a picture of this size that has no margin.
pub fn around(
    [width, height]: [usize; 2],
    at: usize,
    reach: usize,
) -> impl Iterator<Item = usize> + Clone {
    let span = move |at: usize, end: usize| at.saturating_sub(reach)..end.min(at + reach + 1);
    span(at / width, height).flat_map(move |y| span(at % width, width).map(move |x| y * width + x))
}

/// About `exp(-distance)`, and zero from 8 on. No weight is so small that its products are slow.
#[inline(always)]
pub fn falloff<F: Real>(distance: F) -> F {
    let root = distance.max(0.0).mul_add(-0.125, 1.0);
    sheaf_math::select(root.gt(0.25), root.squared().squared().squared(), F::zero())
}
