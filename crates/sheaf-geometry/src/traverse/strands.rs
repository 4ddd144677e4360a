//! The tests of a ray against curves and particles, in the ray's own frame.
//!
//! A filter compares it with the chords of a whole cell. Each lane that passes is then tested alone, with its links as the lanes.
//!
//! Invariant: a ray only enters a round curve, so it leaves freely from within one.

use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::Cursor;
use sheaf_kernel::strand::{Segment, passes_near};
use sheaf_math::spline::{Arc3, Basis};
use sheaf_math::{Frame, Lanes, Mask, Real, Uint, Vec2, Vec3};

use super::Counters;
use super::space::Space;
use super::triangles::{crossing, straddles};
use super::walker::Walker;
use crate::bounds::PADDING;
use crate::bundle::{Bundle, pack_outward};
use crate::records::{FAN, Owner};

/// The frame in which a ray is the Z axis.
#[derive(Clone, Copy)]
pub struct Sight {
    /// The ray's direction, and its length.
    direction: Vec3,
    speed: f32,
    frame: Frame<f32>,
}

impl Sight {
    #[inline(always)]
    pub fn along(direction: Vec3) -> Self {
        let unit = direction.rescaled().normalized();
        Self { direction, speed: direction.dot(unit), frame: Frame::about(unit) }
    }
}

impl Walker {
    /// Filters a cell's lanes, and returns whether any is left to confirm.
    #[inline(always)]
    pub fn visit_cell<F: Real>(&mut self, bundle: Bundle) -> bool {
        if bytemuck::cast::<_, [u32; 3]>(self.sight.direction)
            != bytemuck::cast::<_, [u32; 3]>(self.space.direction)
        {
            self.sight = Sight::along(self.space.direction);
        }
        let (Sight { speed, frame, .. }, cell) = (self.sight, bundle.cell);
        let offset = cell.origin - self.space.origin;
        let (start, margin) = (frame.to_local(offset), offset.abs().sum() * PADDING);
        let [x, y, z] =
            <[Vec3<F>; 3]>::splat([frame.x * cell.step, frame.y * cell.step, frame.z * cell.step]);
        let (moment, mut found) = (bundle.moment(self.time), 0);
        for lane in (0..FAN).step_by(F::WIDTH) {
            let mut ends = bundle.chords::<F>(lane, moment);
            for end in &mut ends {
                *end = Vec3::new(end.dot(x) + start.x, end.dot(y) + start.y, end.dot(z) + start.z);
            }
            let girth =
                F::from_int(F::Uint::widen_u8(&cell.girths[lane..])).mul_add(cell.girth, margin);
            found |= passes_near(ends, girth, [self.after.t * speed, self.hit.at.t * speed]).bits()
                << lane;
        }
        self.candidates = found & ((1 << cell.count) - 1);
        self.candidates != 0
    }

    #[inline(always)]
    pub fn confirm_cell<F: Real>(&mut self, bundle: Bundle, counters: &mut Counters) {
        let (owner, basis) = (*self.owner.of(&bundle.heading().owner), bundle.basis());
        if owner.flags & self.kind == 0 {
            return;
        }
        let moment = bundle.moment(self.time);
        while self.candidates != 0 && self.hit.at.t > 0.0 {
            let lane = self.candidates.trailing_zeros() as usize % FAN;
            self.candidates &= self.candidates - 1;
            let primitive = bundle.primitive(lane);
            if basis == Basis::Point {
                self.particle(bundle.particle(lane, moment), primitive, &owner);
                continue;
            }
            // Where segments meet, the end of one lies within the next. A ray that has gone into either must not meet that.
            let normals = bundle.normals(lane);
            if normals.is_none()
                && owner.instance == self.after.instance
                && primitive.abs_diff(self.after.primitive) as usize <= basis.stride()
            {
                continue;
            }
            let segment = bundle.segment(lane, moment);
            let links = bundle.links(&segment, normals.as_ref());
            counters.segments += 1;
            counters.split_segments += u64::from(links > 1);
            match normals {
                Some(normals) => F::outlined(
                    #[inline(always)]
                    || {
                        self.ribbon::<F>(
                            (&segment, &normals, links),
                            bundle.cell.origin,
                            primitive,
                            &owner,
                        )
                    },
                ),
                None => {
                    let seen =
                        segment.seen(&self.sight.frame, bundle.cell.origin - self.space.origin);
                    if links == 1 {
                        self.tube::<f32>((&seen, 1), primitive, &owner)
                    } else {
                        self.tube::<F>((&seen, links), primitive, &owner)
                    }
                }
            }
        }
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

    /// A hit has its parameter on the segment, and then its normal.
    #[inline(always)]
    fn tube<F: Real>(&mut self, (seen, links): (&Segment, u32), primitive: u32, owner: &Owner) {
        for first in (0..links).step_by(F::WIDTH) {
            let (number, count) = (F::from_int(F::Uint::iota().plus(first)), links as f32);
            let entrance = seen.ball(number / count).entrance(seen.ball((number + 1.0) / count));
            let depth = entrance.depth / self.sight.speed;
            for lane in
                (entrance.found & number.lt(count) & depth.gt(0.0) & depth.le(self.hit.at.t))
                    .lanes()
            {
                let s = (number.lane(lane) + entrance.along.lane(lane)) / count;
                let outward =
                    self.sight.frame.to_world(entrance.outward.lane(lane).rescaled().normalized());
                self.offer(depth.lane(lane), Vec2::new(s, pack_outward(outward)), primitive, owner);
            }
        }
    }

    /// A link is two triangles. A hit has its parameter on the segment, and how far across it is.
    #[inline(always)]
    fn ribbon<F: Real>(
        &mut self,
        (segment, normals, links): (&Segment, &Arc3, u32),
        origin: Vec3,
        primitive: u32,
        owner: &Owner,
    ) {
        let (space, origin) = (Space::<F>::splat(self.space), Vec3::<F>::splat(origin));
        for first in (0..links).step_by(F::WIDTH) {
            let (number, count) = (F::from_int(F::Uint::iota().plus(first)), links as f32);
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
    }
}
