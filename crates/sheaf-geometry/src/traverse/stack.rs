//! The subtrees that a ray has yet to visit. Pushing and popping have no branch that depends on the
//! data, since a mispredicted one costs more than a node test.

use sheaf_math::{Lanes, Mask, Real, Uint, select};

use crate::arena::{FAN, Link};

#[derive(Default)]
pub struct Stack {
    /// The bits of the distance, never negative, at which the ray reaches each.
    distances: Vec<u32>,
    links: Vec<u32>,
    pub len: usize,
    /// What lies below this belongs to an outer space.
    pub floor: usize,
}

impl Stack {
    /// Makes room for a node's children.
    #[inline(always)]
    pub fn reserve(&mut self) {
        if self.len + 2 * FAN > self.links.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let size = 2 * self.len + 4 * FAN;
        self.distances.resize(size, 0);
        self.links.resize(size, 0);
    }

    /// Pushes the lanes under the mask.
    #[inline(always)]
    pub fn push<F: Real>(&mut self, distances: F::Uint, links: F::Uint, mask: F::Mask) {
        let room = self.len..self.len + F::WIDTH;
        distances.compress(mask).store(&mut self.distances[room.clone()]);
        links.compress(mask).store(&mut self.links[room]);
        self.len += mask.count();
    }

    /// Looks at the top sixteen, drops those beyond `t_max`, and takes the nearest, if one is left.
    #[inline(always)]
    pub fn pop<F: Real>(&mut self, t_max: f32) -> (Link, bool) {
        let start = self.len.saturating_sub(FAN).max(self.floor);
        let count = self.len - start;
        let chunks = if F::WIDTH == FAN { FAN } else { count };
        let limit = t_max.to_bits() + 1;

        let mut nearest = F::Uint::from(u32::MAX);
        for at in (0..chunks).step_by(F::WIDTH) {
            let (distances, place, live) = self.chunk::<F>(start, at, count, limit);
            nearest = select(live, nearest.least(distances & !15 | place), nearest);
        }
        let nearest = nearest.reduce_least();
        let link = Link(self.links[start + nearest as usize % FAN]);

        self.len = start;
        for at in (0..chunks).step_by(F::WIDTH) {
            let (distances, place, live) = self.chunk::<F>(start, at, count, limit);
            let links = F::Uint::load(&self.links[start + at..start + at + F::WIDTH]);
            self.push::<F>(distances, links, live & !place.equals(nearest & 15));
        }
        (link, nearest != u32::MAX)
    }

    /// A vector of distances from the window at `start`, their places in it, and which still count.
    #[inline(always)]
    fn chunk<F: Real>(
        &self,
        start: usize,
        at: usize,
        count: usize,
        limit: u32,
    ) -> (F::Uint, F::Uint, F::Mask) {
        let distances = F::Uint::load(&self.distances[start + at..start + at + F::WIDTH]);
        let place = F::Uint::iota().plus(at as u32);
        (distances, place, place.below(count as u32) & distances.below(limit))
    }
}
