//! Adaptive quadrature over a grid of cells, on a rectangle or on the sphere.
//!
//! Invariant: no function is asked for its value on a cell's edge, where it may jump. A cell starts
//! with five by five nodes, so a feature that touches none of them is missed.

use std::f64::consts::{PI, TAU};

use sheaf_math::{Vec2, Vec3};

/// The cells along each axis when only the total is wanted.
const CELLS: [usize; 2] = [32, 16];
/// The error aimed at in one cell.
const TOLERANCE: f64 = 1e-7;
/// How often an interval may be halved.
const DEPTH: u32 = 10;
/// How far nodes keep from a cell's edge, in cells.
const INSET: f64 = 1e-4;

/// The integral of `f` over the rectangle from `min` to `max`.
pub fn integrate_rectangle(min: Vec2, max: Vec2, f: impl Fn(Vec2) -> f32) -> f64 {
    cells(CELLS, on_rectangle(min, max, f)).iter().sum()
}

/// The integral of `f` over all directions, by solid angle.
pub fn integrate_sphere(f: impl Fn(Vec3) -> f32) -> f64 {
    cells(CELLS, on_sphere(f)).iter().sum()
}

/// Carries a density on a rectangle to the unit square.
pub(crate) fn on_rectangle(
    min: Vec2,
    max: Vec2,
    f: impl Fn(Vec2) -> f32,
) -> impl Fn(f64, f64) -> f64 {
    let size = max - min;
    move |x, y| f64::from(f(min + size * Vec2::new(x as f32, y as f32)) * size.x * size.y)
}

/// Carries a density on the sphere to the unit square of longitude and angle from +Z.
pub(crate) fn on_sphere(f: impl Fn(Vec3) -> f32) -> impl Fn(f64, f64) -> f64 {
    move |x, y| {
        let ((sin_phi, cos_phi), (sin, cos)) = ((x * TAU).sin_cos(), (y * PI).sin_cos());
        let direction = Vec3::new((sin * cos_phi) as f32, (sin * sin_phi) as f32, cos as f32);
        f64::from(f(direction)) * sin * TAU * PI
    }
}

/// Where [`on_sphere`] puts a direction.
pub(crate) fn sphere_to_square(direction: Vec3) -> [f64; 2] {
    let [x, y, z] = direction.to_array().map(f64::from);
    [(y.atan2(x) / TAU).rem_euclid(1.0), x.hypot(y).atan2(z) / PI]
}

/// The integral of `f` over each cell of the unit square, row by row.
pub(crate) fn cells([columns, rows]: [usize; 2], f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let count = columns * rows;
    let tolerance = TOLERANCE * count as f64;
    let at = |cell: usize, t: f64, cells: usize| {
        (cell as f64 + t.clamp(INSET, 1.0 - INSET)) / cells as f64
    };
    let mean = |column, row| {
        let line = |y| simpson(&|x| f(at(column, x, columns), at(row, y, rows)), tolerance / 4.0);
        simpson(&line, tolerance)
    };
    (0..count).map(|cell| mean(cell % columns, cell / columns) / count as f64).collect()
}

/// The integral of `f` from 0 to 1.
fn simpson(f: &impl Fn(f64) -> f64, tolerance: f64) -> f64 {
    refine(f, 0.0, 1.0, [f(0.0), f(0.5), f(1.0)], tolerance, DEPTH)
}

/// Halves an interval until Simpson's rule agrees with itself. The halves do not share out the
/// tolerance, because at a jump the error only falls as fast as the width.
fn refine(
    f: &impl Fn(f64) -> f64,
    start: f64,
    width: f64,
    [a, c, e]: [f64; 3],
    tolerance: f64,
    depth: u32,
) -> f64 {
    let (b, d) = (f(start + 0.25 * width), f(start + 0.75 * width));
    let coarse = (a + 4.0 * c + e) * width / 6.0;
    let fine = (a + 4.0 * b + 2.0 * c + 4.0 * d + e) * width / 12.0;
    if depth > 0 && (fine - coarse).abs() > tolerance {
        let half = width / 2.0;
        refine(f, start, half, [a, b, c], tolerance, depth - 1)
            + refine(f, start + half, half, [c, d, e], tolerance, depth - 1)
    } else {
        fine
    }
}
