//! Tests round segments a vector at a time, each against its own ray.
//!
//! Invariant: a ray only enters a round curve, so it leaves freely from within one. Links overlap where they meet, so a ray that has
//! gone into a strand passes over those that lie in line with where it did, and over the ends of the segments next to that one.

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
        /// The distance at which it last met anything, and the greatest that is wanted.
        t_min: F,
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
            t_min: walker.after.t,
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
        let Candidate { window, origins: [origin, start], pixel, sight, t_min, t_max } =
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
                let in_line = from.is_in_line(to, t_min * sight.speed).bits();
                let at_end = (entrance.along.le(0.0) | entrance.along.ge(1.0)).bits();
                for lane in found.lanes() {
                    let (walker, primitive) = self.numbers[lane % MAX_WIDTH];
                    let walker = &mut walkers[walker % WALKERS];
                    let bundle = Bundle::at(lines, walker.link);
                    let owner = *walker.owner.of(&bundle.heading().owner);
                    let is_next = primitive.abs_diff(walker.after.primitive) as usize
                        == bundle.basis().stride();
                    let hidden = if is_next { in_line | at_end } else { in_line };
                    if owner.instance != walker.after.instance || hidden >> lane & 1 == 0 {
                        walker.offer(depth.lane(lane), uv.lane(lane), primitive, &owner);
                    }
                }
            }
            (number, from) = (number + 1.0, to);
            active &= number.lt(links);
        }
    }
}
