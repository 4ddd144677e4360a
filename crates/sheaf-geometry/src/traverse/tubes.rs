//! Tests round segments a vector at a time, each against its own ray.
//!
//! Invariant: a ray only enters a round curve, so it leaves freely from within one.

use bytemuck::Zeroable;
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Vec2, Vec3, record};

use super::Counters;
use super::queue::WALKERS;
use super::strands::Sight;
use super::walker::Walker;
use crate::bundle::{Bundle, Pixel, Window, pack_outward};
use crate::records::Line;

record! {
/// A segment that has passed its cell's filter, and the ray that it is to be tested against.
struct Candidate<F> {
window: Window<F>,
/// Its cell's origin, and the ray's.
origins: [Vec3<F>; 2],
pixel: Pixel<F>,
sight: Sight<F>,
t_max: F,
}
}

/// The candidates that wait for a vector to fill. Their walkers stay at their cells meanwhile.
#[derive(Zeroable)]
pub struct Tubes {
    candidates: [Candidate; MAX_WIDTH],
    /// The walker and the primitive of each.
    numbers: [(usize, u32); MAX_WIDTH],
    pub len: usize,
}

impl Tubes {
    /// Adds the segment of a `primitive`, which is in this `lane` of the cell of the walker with this `number`.
    #[inline(always)]
    pub fn push(
        &mut self,
        (number, walker): (usize, &Walker),
        bundle: Bundle,
        (lane, primitive): (usize, u32),
    ) {
        self.candidates[self.len % MAX_WIDTH] = Candidate {
            window: bundle.window(lane, bundle.moment(walker.time)),
            origins: [bundle.cell.origin, walker.space.origin],
            pixel: bundle.heading().pixel,
            sight: walker.sight,
            t_max: walker.hit.at.t,
        };
        self.numbers[self.len % MAX_WIDTH] = (number, primitive);
        self.len += 1;
    }

    /// Tests them all. A hit has its parameter on the segment, and then its normal.
    #[inline(always)]
    pub fn test<F: Real>(
        &mut self,
        lines: &[Line],
        walkers: &mut [Walker; WALKERS],
        counters: &mut Counters,
    ) {
        let Candidate { window, origins: [origin, start], pixel, sight, t_max } =
            Candidate::<F>::load(&self.candidates);
        let (segment, mut active) =
            (window.segment(), F::Mask::first(std::mem::take(&mut self.len)));
        let (links, seen) =
            (pixel.links(&segment, origin, F::zero()), segment.seen(&sight.frame, origin - start));
        counters.segments += active.count() as u64;
        counters.split_segments += (active & links.gt(1.0)).count() as u64;

        let (mut number, mut from, pace) = (F::zero(), seen.ball(F::zero()), sight.speed.recip());
        while active.any() {
            let to = seen.ball((number + 1.0) / links);
            let entrance = from.entrance(to);
            let depth = entrance.depth * pace;
            let found = active & entrance.found & depth.gt(0.0) & depth.le(t_max);
            if found.any() {
                let outward = sight.frame.to_world(entrance.outward.rescaled().normalized());
                let uv = Vec2::new((number + entrance.along) / links, pack_outward(outward));
                for lane in found.lanes() {
                    let (walker, primitive) = self.numbers[lane % MAX_WIDTH];
                    let walker = &mut walkers[walker % WALKERS];
                    let owner = *walker.owner.of(&Bundle::at(lines, walker.link).heading().owner);
                    walker.offer(depth.lane(lane), uv.lane(lane), primitive, &owner);
                }
            }
            (number, from) = (number + 1.0, to);
            active &= number.lt(links);
        }
    }
}
