//! The tests of a ray against curves and particles, in the ray's own frame.
//!
//! A filter compares it with the chords of a whole cell. The round segments that pass are then
//! [tested together](super::tubes) with those of other rays, and particles and ribbons alone.

use bytemuck::Zeroable;
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::Cursor;
use sheaf_kernel::strand::{Segment, passes_near};
use sheaf_math::spline::{Arc3, Basis};
use sheaf_math::{Frame, Lanes, Mask, Real, Uint, Vec2, Vec3, record};

use super::Counters;
use super::space::Space;
use super::triangles::{crossing, straddles};
use super::{Outside, Room, Walker};
use crate::bundle::{Bundle, RIBBON};
use crate::records::{FAN, Owner, PADDING};

record! {
    /// The frame in which a ray is the Z axis.
    pub struct Sight<F> {
        /// The ray's direction, and its length.
        direction: Vec3<F>,
        pub speed: F,
        pub frame: Frame<F>,
    }
}

impl Sight {
    #[inline(always)]
    pub fn along(direction: Vec3) -> Self {
        let unit = direction.rescaled().normalized();
        Self { direction, speed: direction.dot(unit), frame: Frame::about(unit) }
    }
}

impl<S: Room<u32>, O: Room<Outside>> Walker<S, O> {
    /// Filters a cell's lanes, and returns whether any is left to confirm.
    #[inline(always)]
    pub fn visit_cell<F: Real>(&mut self, bundle: Bundle) -> bool {
        if self.sight.direction != self.space.direction {
            self.sight = Sight::along(self.space.direction);
        }
        let (Sight { speed, frame, .. }, cell) = (self.sight, bundle.cell);
        let offset = cell.origin - self.space.origin;
        let (margin, frame, offset) =
            (offset.abs().sum() * PADDING, Frame::<F>::splat(frame), Vec3::<F>::splat(offset));
        let (moment, mut found) = (bundle.moment(self.time), 0);
        for lane in (0..FAN).step_by(F::WIDTH) {
            let ([from, to], step) = (bundle.chords::<F>(lane, moment), F::from(cell.step));
            let ends = [
                frame.to_local(from.mul_add(step, offset)),
                frame.to_local(to.mul_add(step, offset)),
            ];
            let girth =
                F::from_int(F::Uint::widen_u8(&cell.girths[lane..])).mul_add(cell.girth, margin);
            found |= passes_near(ends, girth, [self.after.t * speed, self.hit.at.t * speed]).bits()
                << lane;
        }
        self.candidates = found & ((1 << cell.count) - 1);
        self.candidates != 0
    }

    /// Tests the lanes that have passed, until a round segment comes, which it returns.
    #[inline(always)]
    pub fn confirm_cell<F: Real>(
        &mut self,
        bundle: Bundle,
        counters: &mut Counters,
    ) -> Option<(usize, u32)> {
        let (owner, basis) = (*self.owner.of(&bundle.heading().owner), bundle.basis());
        while self.candidates != 0 && self.hit.at.t > 0.0 && owner.flags & self.kind != 0 {
            let lane = self.candidates.trailing_zeros() as usize % FAN;
            self.candidates &= self.candidates - 1;
            let primitive = bundle.primitive(lane);
            if basis == Basis::Point {
                F::outlined(
                    #[inline(always)]
                    || {
                        self.particle(
                            bundle.particle(lane, bundle.moment(self.time)),
                            primitive,
                            &owner,
                        )
                    },
                );
            } else if bundle.cell.flags & RIBBON != 0 {
                let links = F::outlined(
                    #[inline(always)]
                    || self.ribbon::<F>((bundle, lane), primitive, &owner),
                );
                counters.segments += 1;
                counters.split_segments += u64::from(links > 1.0);
            } else if (owner.instance, primitive) != (self.after.instance, self.after.primitive) {
                return Some((lane, primitive));
            }
        }
        None
    }

    #[inline(always)]
    fn particle(&mut self, (centre, radius): (Vec3, f32), primitive: u32, owner: &Owner) {
        let (origin, direction) =
            ((self.space.origin - centre) / radius, self.space.direction / radius);
        let wanted = |t| {
            Cursor { t, instance: owner.instance, primitive }.is_between(&self.after, &self.hit.at)
        };
        if let Some(found) = Quadric::UNIT_SPHERE.intersect(origin, direction, wanted) {
            self.offer(found.t, found.uv, primitive, owner);
        }
    }

    /// A link is two triangles. A hit has its parameter on the segment, and how far across it is. Returns the links.
    #[inline(always)]
    fn ribbon<F: Real>(
        &mut self,
        (bundle, lane): (Bundle, usize),
        primitive: u32,
        owner: &Owner,
    ) -> f32 {
        let (segment, normals) =
            (bundle.segment(lane, bundle.moment(self.time)), bundle.normals(lane));
        let count = bundle.links(&segment, normals.as_ref());
        let (segment, normals) =
            (Segment::<F>::splat(segment), &Arc3::<F>::splat(normals.unwrap_or_else(Arc3::zeroed)));
        let (space, origin) = (Space::<F>::splat(self.space), Vec3::<F>::splat(bundle.cell.origin));
        for first in (0..count as u32).step_by(F::WIDTH) {
            let number = F::from_int(F::Uint::iota().plus(first));
            let ([a, d], [b, c]) = (
                segment.edges(normals, number / count),
                segment.edges(normals, (number + 1.0) / count),
            );
            for (is_second, side) in [(false, b), (true, d)] {
                let corners = [a + origin, side + origin, c + origin];
                let sheared = [
                    space.sheared(corners[0]),
                    space.sheared(corners[1]),
                    space.sheared(corners[2]),
                ];
                let met = straddles(&sheared, self.hit.at.t.into()) & number.lt(count);
                if !met.any() {
                    continue;
                }
                let found = crossing(&corners, &sheared, &space);
                for lane in (met & found.real).lanes() {
                    let Vec2 { x: to_side, y: to_far } = found.uv.lane(lane);
                    let [along, across] = if is_second {
                        [to_far, to_side + to_far]
                    } else {
                        [to_side + to_far, to_far]
                    };
                    self.offer(
                        found.t.lane(lane),
                        Vec2::new((number.lane(lane) + along) / count, across),
                        primitive,
                        owner,
                    );
                }
            }
        }
        count
    }
}
