//! Perlin, cell and Worley noise, with the patterns of MaterialX 1.39's standard library
//! (`mx_noise.glsl`), whose Perlin and cell noise are Open Shading Language's.
//!
//! Invariant: any coordinates, NaN included, give a finite result.

use sheaf_math::{Real, Uint, hash, select};

use crate::noise::{fade, signed_sum};

/// Coordinates from here on, which have no fraction and soon no cell, count as zero.
const REACH: f32 = (1 << 30) as f32;

/// A noise, and the lattice that it is drawn on.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lattice {
    /// What is drawn.
    pub pattern: Pattern,
    /// Squares in x and y, and not cubes.
    pub planar: bool,
}

/// What is drawn on a lattice.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Gradient noise from -1 to 1, in the first channel.
    Perlin,
    /// Three such noises.
    Perlin3,
    /// A number from 0 to 1 for each cell, in the first channel.
    Cell,
    /// Three such numbers.
    Cell3,
    /// The distances to the nearest three of the points that are scattered one to a cell.
    Worley,
    /// The nearest of those points.
    WorleyPoint,
}

impl Lattice {
    /// The noise `at` a point. Worley's points stray from their cells' centres by up to half of
    /// `jitter` along each axis.
    #[inline(always)]
    pub fn noise<F: Real>(self, at: [F; 3], jitter: F) -> [F; 3] {
        let mut site = Site { cell: [0.into(); 3], within: [F::zero(); 3], planar: self.planar };
        for (axis, at) in at.into_iter().enumerate().take(site.axes()) {
            let at = select(at.abs().lt(REACH), at, F::zero());
            (site.cell[axis], site.within[axis]) = (at.floor().to_int(), at - at.floor());
        }
        match self.pattern {
            Pattern::Perlin => site.perlin::<1>(),
            Pattern::Perlin3 => site.perlin::<3>(),
            Pattern::Cell => [hash::unit_float(site.hash(site.cell)); 3],
            Pattern::Cell3 => site.draws(site.cell),
            Pattern::Worley | Pattern::WorleyPoint => {
                let (distances, point) = site.worley(jitter);
                if self.pattern == Pattern::Worley { distances } else { point }
            }
        }
    }
}

/// A point of a lattice. In the plane, its third coordinate is zero.
struct Site<F: Real> {
    cell: [F::Uint; 3],
    within: [F; 3],
    planar: bool,
}

impl<F: Real> Site<F> {
    #[inline(always)]
    fn axes(&self) -> usize {
        if self.planar { 2 } else { 3 }
    }

    #[inline(always)]
    fn hash(&self, cell: [F::Uint; 3]) -> F::Uint {
        finish(start(cell, self.axes() as u32))
    }

    /// Three numbers from 0 to 1: the hashes of `cell` followed by 0, 1 and 2.
    #[inline(always)]
    fn draws(&self, cell: [F::Uint; 3]) -> [F; 3] {
        let (state, word) =
            if self.planar { (start(cell, 3), 2) } else { (stir(start(cell, 4)), 0) };
        let mut draws = [F::zero(); 3];
        for (index, draw) in draws.iter_mut().enumerate() {
            let mut state = state;
            state[word] = state[word].plus(index as u32);
            *draw = hash::unit_float(finish(state));
        }
        draws
    }

    /// `N` channels, each of which takes its gradients from one byte of the corners' hashes.
    #[inline(always)]
    fn perlin<const N: usize>(&self) -> [F; 3] {
        let fades = [fade(self.within[0]), fade(self.within[1]), fade(self.within[2])];
        let mut sums = [F::zero(); 3];
        for corner in 0..1u32 << self.axes() {
            let (mut cell, mut offset) = (self.cell, self.within);
            let mut weight = F::from(if self.planar { 0.6616 } else { 0.982 });
            for axis in 0..3 {
                let step = corner >> axis & 1;
                (cell[axis], offset[axis]) = (cell[axis].plus(step), offset[axis] - step as f32);
                weight *= if step == 1 { fades[axis] } else { fades[axis].complement() };
            }
            let hash = self.hash(cell);
            for (channel, sum) in sums.iter_mut().enumerate().take(N) {
                *sum = self.gradient(hash >> (8 * channel as u32), offset).mul_add(weight, *sum);
            }
        }
        sums
    }

    /// The offset's dot product with a knight's move, or in space with an edge of a cube.
    #[inline(always)]
    fn gradient(&self, hash: F::Uint, [x, y, z]: [F; 3]) -> F {
        if self.planar {
            let swapped = hash.has(4);
            return signed_sum(hash, select(swapped, y, x), select(swapped, x, y) * 2.0);
        }
        let second = select(hash.has(12), select((hash & 13).equals(12), x, z), y);
        signed_sum(hash, select(hash.has(8), y, x), second)
    }

    /// The distances to the nearest three points of this cell and its neighbours, and the nearest.
    #[inline(always)]
    fn worley(&self, jitter: F) -> ([F; 3], [F; 3]) {
        let (mut squares, mut nearest) = ([F::from(1e6); 3], [F::zero(); 3]);
        for neighbour in 0..3i32.pow(self.axes() as u32) {
            let layer = if self.planar { 0 } else { neighbour / 9 - 1 };
            let steps = [neighbour % 3 - 1, neighbour / 3 % 3 - 1, layer];
            let mut cell = self.cell;
            for axis in 0..3 {
                cell[axis] = cell[axis].plus(steps[axis] as u32);
            }
            let (draws, mut point, mut square) = (self.draws(cell), [F::zero(); 3], F::zero());
            for axis in 0..self.axes() {
                point[axis] = (draws[axis] - 0.5).mul_add(jitter, steps[axis] as f32 + 0.5);
                square += (point[axis] - self.within[axis]).squared();
            }
            let is_nearest = square.lt(squares[0]);
            for axis in 0..3 {
                nearest[axis] = select(is_nearest, point[axis], nearest[axis]);
            }
            square = square.min(1e6);
            for kept in &mut squares {
                (*kept, square) = (square.min(*kept), square.max(*kept));
            }
        }
        for axis in 0..3 {
            nearest[axis] += F::from_int(self.cell[axis]);
            squares[axis] = squares[axis].sqrt();
        }
        (squares, nearest)
    }
}

/// The state of Jenkins's `lookup3` hash (2006), for a key of `length` words that starts so.
#[inline(always)]
fn start<U: Uint>([a, b, c]: [U; 3], length: u32) -> [U; 3] {
    let seed = 0xdead_beef + 4 * length + 13;
    [a.plus(seed), b.plus(seed), c.plus(seed)]
}

/// What it does between every three words.
#[inline(always)]
fn stir<U: Uint>([mut a, mut b, mut c]: [U; 3]) -> [U; 3] {
    for turn in [4, 6, 8, 16, 19, 4] {
        (a, b, c) = (b, c.plus(b), a.minus(c) ^ rotated(c, turn));
    }
    [a, b, c]
}

/// What it does after the last.
#[inline(always)]
fn finish<U: Uint>([mut a, mut b, mut c]: [U; 3]) -> U {
    for turn in [14, 11, 25, 16, 4, 14, 24] {
        (a, b, c) = (b, (c ^ b).minus(rotated(b, turn)), a);
    }
    b
}

#[inline(always)]
fn rotated<U: Uint>(word: U, bits: u32) -> U {
    word << bits | word >> (32 - bits)
}
