//! The subtrees that a ray has yet to visit. Pushing and popping have no branch that depends on the
//! data, since a mispredicted one costs more than a node test.

use bytemuck::Zeroable;
use sheaf_math::{Lanes, Mask, Real, Uint, select};

use crate::records::{FAN, Link};

/// Where a walker keeps a list, which fills the start of it.
pub trait Room<T>: AsRef<[T]> + AsMut<[T]> {
    /// A new one.
    fn new() -> Self;
    /// Makes it at least so long, and returns whether it could.
    fn grow(&mut self, len: usize) -> bool;
}

impl<T: Zeroable, const N: usize> Room<T> for [T; N] {
    #[inline(always)]
    fn new() -> Self {
        Self::zeroed()
    }

    #[inline(always)]
    fn grow(&mut self, _: usize) -> bool {
        false
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<T: Zeroable> Room<T> for alloc::vec::Vec<T> {
    fn new() -> Self {
        Self::new()
    }

    #[cold]
    fn grow(&mut self, len: usize) -> bool {
        self.resize_with(2 * len, T::zeroed);
        true
    }
}

pub struct Stack<R> {
    /// The bits of the distance, never negative, at which the ray reaches each.
    distances: R,
    links: R,
    pub len: usize,
    /// What lies below this belongs to an outer space.
    pub floor: usize,
    /// It has run out of room, and dropped something.
    pub has_overflowed: bool,
}

impl<R: Room<u32>> Stack<R> {
    #[inline(always)]
    pub fn new() -> Self {
        let mut stack =
            Self { distances: R::new(), links: R::new(), len: 0, floor: 0, has_overflowed: false };
        stack.reserve();
        stack
    }

    /// Makes room for a node's children.
    #[inline(always)]
    pub fn reserve(&mut self) {
        let needed = self.len + 2 * FAN;
        if needed > self.links.as_ref().len()
            && !(self.distances.grow(needed) && self.links.grow(needed))
        {
            (self.len, self.floor, self.has_overflowed) = (0, 0, true);
        }
    }

    /// Pushes the lanes under the mask.
    #[inline(always)]
    pub fn push<F: Real>(&mut self, distances: F::Uint, links: F::Uint, mask: F::Mask) {
        // A GPU pays for each store, and not for a branch.
        if cfg!(target_arch = "nvptx64") && !mask.any() {
            return;
        }
        let room = self.len..self.len + F::WIDTH;
        distances.compress(mask).store(&mut self.distances.as_mut()[room.clone()]);
        links.compress(mask).store(&mut self.links.as_mut()[room]);
        self.len += mask.count();
    }

    /// The bits of the least distance among those above the first `len`, of which there is one.
    #[inline(always)]
    pub fn nearest_above(&self, len: usize) -> u32 {
        self.distances.as_ref()[len..self.len]
            .iter()
            .fold(u32::MAX, |least, &distance| least.min(distance))
    }

    /// Takes the nearest of the top sixteen. If all of them are beyond `t_max`, drops them instead,
    /// and returns `false`.
    #[inline(always)]
    pub fn pop<F: Real>(&mut self, t_max: f32) -> (Link, bool) {
        let start = self.len.saturating_sub(FAN).max(self.floor);
        let count = self.len - start;
        let distances = &mut self.distances.as_mut()[start..start + FAN];
        let links = &mut self.links.as_mut()[start..start + FAN];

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
