//! Tables over the unit square.
//!
//! Invariant: the first and last entries lie on its edges, and hold beyond them.

use std::ops::{Add, Mul};

/// Values at even steps, bilinear between them.
pub struct Grid<T> {
    columns: usize,
    rows: usize,
    pub values: Vec<T>,
}

impl<T: Copy + Add<Output = T> + Mul<f32, Output = T>> Grid<T> {
    /// `row` of a y gives the function of x along it, so that a row can share work. A grid has at
    /// least two columns and rows.
    pub fn new<F: Fn(f32) -> T>([columns, rows]: [usize; 2], row: impl Fn(f32) -> F) -> Self {
        let steps = |count: usize| (0..count).map(move |at| at as f32 / (count - 1) as f32);
        Self {
            columns,
            rows,
            values: steps(rows).flat_map(|y| steps(columns).map(row(y))).collect(),
        }
    }

    /// Adds `more` of each index to the value there.
    pub fn accumulate(&mut self, more: impl Fn(usize) -> T) {
        for (at, value) in self.values.iter_mut().enumerate() {
            *value = *value + more(at);
        }
    }

    #[inline(always)]
    pub fn at(&self, x: f32, y: f32) -> T {
        let ((column, across), (row, down)) = (cell(x, self.columns), cell(y, self.rows));
        let along = |row: usize, weight: f32| {
            let first = row * self.columns + column;
            self.values[first] * ((1.0 - across) * weight)
                + self.values[first + 1] * (across * weight)
        };
        along(row, 1.0 - down) + along(row + 1, down)
    }
}

/// The entry before `place`, and how far `place` is towards the next.
fn cell(place: f32, count: usize) -> (usize, f32) {
    let place = place.clamp(0.0, 1.0) * (count - 1) as f32;
    let before = (place as u32 as usize).min(count - 2);
    (before, place - before as f32)
}
