//! Tests round segments a vector at a time, each against its own ray.
//!
//! Invariant: a ray only enters a round curve, so it leaves freely from within one. Links overlap where they meet, so a ray that has
//! gone into a strand passes over those that lie in line with where it did, and over the ends of the segments next to that one.

use sheaf_math::{Lanes, Mask, Real, Vec2, Vec3, record};

use super::strands::Sight;
use super::{Counters, Outside, Room, Walker};
use crate::bundle::{Bundle, Pixel, Window, pack_outward};
use crate::records::Line;

record! {
    /// A segment that has passed its cell's filter, and the ray that it is to be tested against.
    pub struct Candidate<F> {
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

/// Where a ray enters one link of a segment.
pub struct Piercing {
    depth: f32,
    /// Its parameter on the segment, and then its normal.
    uv: Vec2,
    /// The link lies in line with where the ray last met anything.
    is_in_line: bool,
    is_at_end: bool,
}

impl<F: Real> Candidate<F> {
    /// Tests the `active` lanes, and hands `take` each lane that is pierced.
    #[inline(always)]
    pub fn test(
        &self,
        mut active: F::Mask,
        counters: &mut Counters,
        mut take: impl FnMut(usize, Piercing),
    ) {
        let Self { window, origins: [origin, start], pixel, sight, t_min, t_max } = *self;
        let segment = window.segment();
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
                    let (is_in_line, is_at_end) =
                        (in_line >> lane & 1 != 0, at_end >> lane & 1 != 0);
                    take(
                        lane,
                        Piercing {
                            depth: depth.lane(lane),
                            uv: uv.lane(lane),
                            is_in_line,
                            is_at_end,
                        },
                    );
                }
            }
            (number, from) = (number + 1.0, to);
            active &= number.lt(links);
        }
    }
}

impl<S: Room<u32>, O: Room<Outside>> Walker<S, O> {
    /// The segment in this `lane` of its cell.
    #[inline(always)]
    pub fn candidate(&self, bundle: Bundle, lane: usize) -> Candidate {
        Candidate {
            window: bundle.window(lane, bundle.moment(self.time)),
            origins: [bundle.cell.origin, self.space.origin],
            pixel: bundle.heading().pixel,
            sight: self.sight,
            t_min: self.after.t,
            t_max: self.hit.at.t,
        }
    }

    /// Offers it a `piercing` of a `primitive` of the cell that it is still at.
    #[inline(always)]
    pub fn pierce(&mut self, lines: &[Line], primitive: u32, piercing: Piercing) {
        let bundle = Bundle::at(lines, self.link);
        let owner = *self.owner.of(&bundle.heading().owner);
        let is_next = primitive.abs_diff(self.after.primitive) as usize == bundle.basis().stride();
        let is_hidden = piercing.is_in_line | (is_next & piercing.is_at_end);
        if owner.instance != self.after.instance || !is_hidden {
            self.offer(piercing.depth, piercing.uv, primitive, &owner);
        }
    }
}
