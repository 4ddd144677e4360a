//! The subtrees that a ray has yet to visit. Pushing and popping have no branch that depends on the
//! data, since a mispredicted one costs more than a node test.

use sheaf_math::{Lanes, Mask, Real, Uint, select};

use crate::records::{FAN, Link};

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

    /// The bits of the least distance among those above the first `len`, of which there is one.
    #[inline(always)]
    pub fn nearest_above(&self, len: usize) -> u32 {
        self.distances[len..self.len].iter().fold(u32::MAX, |least, &distance| least.min(distance))
    }

    /// Takes the nearest of the top sixteen. If all of them are beyond `t_max`, drops them instead,
    /// and returns `false`.
    #[inline(always)]
    pub fn pop<F: Real>(&mut self, t_max: f32) -> (Link, bool) {
        let start = self.len.saturating_sub(FAN).max(self.floor);
        let count = self.len - start;
        let distances = &mut self.distances[start..start + FAN];
        let links = &mut self.links[start..start + FAN];

        // Each distance gives up its lowest bits to its place, and so rounds down.
        let mut nearest = F::Uint::from(u32::MAX);
        for at in (0..if F::WIDTH == 1 { count } else { FAN }).step_by(F::WIDTH) {
            let place = F::Uint::iota().plus(at as u32);
            let key = F::Uint::load(&distances[at..]) & !15 | place;
            nearest = select(place.below(count as u32), nearest.least(key), nearest);
        }
        let nearest = nearest.reduce_least();
        let found = nearest & !15 < t_max.to_bits() + u32::from(t_max > 0.0);

        let (place, top) = (nearest as usize % FAN, count.wrapping_sub(1) % FAN);
        let link = Link(links[place]);
        // The top fills the gap. Rewriting the whole window keeps the stores' addresses early.
        let (top_distance, top_link) = (distances[top], links[top]);
        if F::WIDTH == 1 {
            (distances[place], links[place]) = (top_distance, top_link);
        }
        for at in (0..if F::WIDTH == 1 { 0 } else { FAN }).step_by(F::WIDTH) {
            let gap = F::Uint::iota().plus(at as u32).equals(place as u32);
            let (distances, links) = (&mut distances[at..], &mut links[at..]);
            select(gap, top_distance.into(), F::Uint::load(distances)).store(distances);
            select(gap, top_link.into(), F::Uint::load(links)).store(links);
        }
        self.len = start + core::hint::select_unpredictable(found, top, 0);
        (link, found)
    }
}
