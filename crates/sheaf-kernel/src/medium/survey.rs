//! The media at a point of a ray, the bounds on each, and how far those hold.
//!
//! Invariant: each medium there is visited once, in an order that the scene fixes.

use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, Vec3, record, select};

use super::line::Line;
use super::{CLEAR, Contents, Media, Medium, REGION, Region, Split, Volume, fetch, flag};
use crate::interior::Nest;
use crate::motion::unmapped;
use crate::ray::{CAMERA, INDIRECT, NONE, SHADOW};
use crate::shader::{REGISTERS, Shaders};

record! {
    /// A ray on its way through media.
    pub struct Course<F> {
        /// Where it starts.
        pub origin: Vec3<F>,
        /// Its direction, of any length.
        pub direction: Vec3<F>,
        /// Its moment in the shutter.
        pub time: F,
        /// How far it has come, in lengths of the direction.
        pub t: F,
        /// The media that it has entered through surfaces.
        pub media: Nest<F>,
        /// A guess at the region that it is in, which changes nothing but the work.
        pub region: F::Uint,
        /// The one [kind of ray](crate::ray::Ray::kind) that it counts as, and any other bits.
        pub kind: F::Uint,
        /// The share of forward scattering that similarity has taken away.
        pub fade: F,
    }
}

record! {
    /// One of the media at a point.
    pub struct Part<F> {
        /// Its number.
        pub medium: F::Uint,
        /// The volume that it fills, or [`NONE`].
        pub volume: F::Uint,
        /// That volume's [density](Volume::density).
        pub density: F::Uint,
        /// The [`flag`]s of both.
        pub flags: F::Uint,
        /// [`Medium::scale`].
        pub scale: F,
        /// The least and the greatest of what multiplies `extinction` and `scattering`.
        pub bounds: [F; 2],
        /// [`Medium::tint`], less what similarity takes.
        pub extinction: Rgb<F>,
        /// The part of it that is scattering.
        pub scattering: Rgb<F>,
        /// The share of scattering that similarity takes.
        pub loss: F,
        /// The ray's origin and direction in the volume's space.
        pub ray: [Vec3<F>; 2],
    }
}

/// A stretch of a ray over which no bound changes.
pub struct Stretch<F: Real> {
    /// Where it ends, which is past its start.
    pub end: F,
    /// The next [`Course::region`].
    pub region: F::Uint,
    /// No surface crosses it.
    pub is_clear: F::Mask,
    /// The width of the clear space that it is in.
    pub room: F,
}

/// A leaf of an octree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell<F = f32> {
    /// The least and the greatest value within it.
    pub bounds: [F; 2],
    /// Its side, in cells of the finest level: a power of two, which divides its coordinates.
    pub side: F,
}

impl Cell {
    /// In one word, with its bounds rounded outwards: 20 bits of the greatest, 8 of the least as a
    /// share of that, and 4 of the level.
    pub fn packed(self) -> u32 {
        let [low, high] = self.bounds;
        let high = (high.to_bits() + 0xfff) & !0xfff;
        let share = (f64::from(low) / f64::from(f32::from_bits(high)) * 255.0) as u32;
        high | share.min(255) << 4 | (self.side as u32).ilog2()
    }
}

impl<F: Real> Cell<F> {
    /// The reverse of [`Cell::packed`].
    #[inline(always)]
    pub fn of(word: F::Uint) -> Self {
        let high = F::from_bits(word & !0xfff);
        let low = F::from_int(word >> 4 & 0xff) / 255.0 * high;
        Self { bounds: [low, high], side: F::from_bits((word & 15).plus(127) << 23) }
    }
}

impl Media<'_> {
    /// Hands each medium at the `active` courses' points to `visit`, with the lanes that are in it.
    /// `visit` must be `#[inline(always)]`.
    #[inline(always)]
    pub fn survey<F: Real>(
        &self,
        course: &Course<F>,
        active: F::Mask,
        mut visit: impl FnMut(&Part<F>, F::Mask),
    ) -> Stretch<F> {
        let ray = [course.origin, course.direction];
        for number in course.media.numbers() {
            let inside = active & !number.equals(0);
            if !inside.any() {
                break;
            }
            let medium: Medium<F> = fetch(self.media, number, inside);
            let inside = inside & medium.flags.has(flag::UNIFORM);
            if inside.any() {
                visit(&Part::new(number, &medium, course, ray), inside);
            }
        }
        let (mut stretch, first, count) = self.locate(course, active);
        for member in 0u32.. {
            let listed = F::Uint::from(member).below(count);
            if !listed.any() {
                break;
            }
            let number = match self.volumes.len() {
                1 => 0.into(),
                _ => F::Uint::gather(self.members, first.plus(member)),
            };
            let (part, inside) = self.enter(course, number, listed, &mut stretch.end);
            if inside.any() {
                visit(&part, inside);
            }
        }
        stretch.end = stretch.end.max(F::from_bits(course.t.to_bits().plus(1)));
        stretch
    }

    /// The emission of a `volume` at a point, in the `active` lanes. A lane that meets an absent page awaits it.
    #[inline(always)]
    pub fn emission<F: Real>(
        &self,
        shaders: &Shaders,
        (volume, position, time): (F::Uint, Vec3<F>, F),
        noise: F::Uint,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        F::outlined(
            #[inline(always)]
            || {
                let course = Course {
                    origin: position,
                    direction: Vec3::all(1.0),
                    time,
                    kind: INDIRECT.into(),
                    ..bytemuck::Zeroable::zeroed()
                };
                let (part, inside) = self.enter(&course, volume, active, &mut F::zero());
                if !inside.any() {
                    return Rgb::all(0.0);
                }
                select(
                    inside,
                    self.coefficients(
                        shaders,
                        (&part, position, F::zero(), time),
                        (noise, true),
                        inside,
                        registers,
                    )[2],
                    Rgb::all(0.0),
                )
            },
        )
    }

    /// The mean extinction of all volumes at the point of each `active` course. A lane that meets an absent page awaits it.
    #[inline(always)]
    pub fn thickness<F: Real>(
        &self,
        shaders: &Shaders,
        course: &Course<F>,
        noise: F::Uint,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> F {
        let (mut sum, position) = (F::zero(), course.direction.mul_add(course.t, course.origin));
        self.survey(
            course,
            active,
            #[inline(always)]
            |part, inside| {
                let varies = inside & !part.flags.has(flag::UNIFORM);
                if varies.any() {
                    let place = (part, position, course.t, course.time);
                    let [extinction, ..] = F::outlined(
                        #[inline(always)]
                        || self.coefficients(shaders, place, (noise, false), varies, registers),
                    );
                    sum += select(varies, extinction.mean(), F::zero());
                }
            },
        );
        sum
    }

    /// The distances between which a ray is in the box around the volumes. The first is not the
    /// lesser if it never is.
    #[inline(always)]
    pub fn span<F: Real>(&self, origin: Vec3<F>, direction: Vec3<F>) -> [F; 2] {
        match self.regions {
            [] => [F::zero(); 2],
            _ => Line::new([origin, direction], F::zero()).span(self.outline()),
        }
    }

    #[inline(always)]
    fn outline<F: Real>(&self) -> [Vec3<F>; 2] {
        [Vec3::splat(self.corners[0].into()), Vec3::splat(self.corners[1].into())]
    }

    /// The way across the region that each course is in, and where that has its members.
    #[inline(always)]
    fn locate<F: Real>(
        &self,
        course: &Course<F>,
        active: F::Mask,
    ) -> (Stretch<F>, F::Uint, F::Uint) {
        let (mut number, is_clear) = (course.region, F::Mask::splat(false));
        if self.regions.is_empty() {
            let stretch =
                Stretch { end: f32::INFINITY.into(), region: number, is_clear, room: F::zero() };
            return (stretch, 0.into(), 0.into());
        }
        let line = Line::new([course.origin, course.direction], course.t);
        let inside = active & line.is_in(self.outline());
        let mut region: Region<F> = fetch(self.regions, number, active);
        let lost = inside & !line.is_in(region.corners);
        if lost.any() {
            number = select(lost, self.descend(line.at, lost), number);
            region = Region::gather(self.regions, number);
        }
        let mut end = line.span(region.corners)[1];
        if (active & !inside).any() {
            end = select(inside, end, line.entry(self.outline()));
        }
        let size = region.corners[1] - region.corners[0];
        let (is_clear, room) = (inside & region.count.has(CLEAR), size.x.min(size.y).min(size.z));
        let count = select(inside, region.count & !CLEAR, 0.into());
        (Stretch { end, region: number, is_clear, room }, region.first, count)
    }

    /// The region that holds a point.
    #[inline(always)]
    fn descend<F: Real>(&self, at: Vec3<F>, mut waiting: F::Mask) -> F::Uint {
        let mut node = F::Uint::from(0);
        while waiting.any() {
            let Split { axis, place, children: [below, above] } =
                Split::<F>::gather(self.splits, node);
            let along = select(axis.equals(0), at.x, select(axis.equals(1), at.y, at.z));
            node = select(waiting, select(along.lt(place), below, above), node);
            waiting &= !node.has(REGION);
        }
        node & !REGION
    }

    /// What the volume with this `number` holds at each course's point, and the lanes in which that
    /// is anything. `end` is brought in to where that changes.
    #[inline(always)]
    fn enter<F: Real>(
        &self,
        course: &Course<F>,
        number: F::Uint,
        listed: F::Mask,
        end: &mut F,
    ) -> (Part<F>, F::Mask) {
        let volume: Volume<F> = fetch(self.volumes, number, listed);
        let gate = volume.media >> 16;
        let mut seen = listed
            & volume.flags.has(course.kind & (CAMERA | INDIRECT | SHADOW))
            & (gate.equals(0) | course.media.has(gate));
        let mut ray =
            [volume.to_cells.point(course.origin), volume.to_cells.vector(course.direction)];
        let moves = seen & volume.flags.has(flag::MOVES);
        if moves.any() {
            let (moved, is_there) = F::outlined(
                #[inline(always)]
                || {
                    let track = Contents::<F>::gather(self.contents, number).track;
                    unmapped(&track.at(self.maps, course.time), course.origin, course.direction)
                },
            );
            (ray, seen) = (select(moves, moved, ray), seen & (is_there | !moves));
        }
        let line = Line::new(ray, course.t);
        let (inside, Vec3 { x, y, z }) = (seen & line.is_in(volume.corners), line.at);
        let index = x.to_int().times(volume.strides[0]).plus(y.to_int().times(volume.strides[1]));
        let index = select(inside, index.plus(z.to_int()).plus(volume.first_cell), 0.into());
        let Cell { bounds, side } = Cell::<F>::of(F::Uint::gather(self.cells, index));
        let per_side = F::from_bits(F::Uint::from(254 << 23).minus(side.to_bits()));
        let low = Vec3::new((x * per_side).floor(), (y * per_side).floor(), (z * per_side).floor())
            * side;
        let mut change =
            line.span([low.max(volume.corners[0]), (low + side).min(volume.corners[1])])[1];
        if (seen & !inside).any() {
            change = select(inside, change, line.entry(volume.corners));
        }
        *end = select(seen, change.min(*end), *end);

        let medium = volume.media & 0xffff;
        let part = Part::new(medium, &fetch(self.media, medium, listed), course, ray);
        let (flags, density) = (part.flags | volume.flags, volume.density);
        (Part { volume: number, density, flags, bounds, ..part }, inside & bounds[1].gt(0.0))
    }
}

impl<F: Real> Part<F> {
    /// A medium that fills no volume. Similarity keeps its absorption, and its scattering times one
    /// less its mean cosine (van de Hulst 1974; Burley et al. 2018, section 4.5.2).
    #[inline(always)]
    fn new(number: F::Uint, medium: &Medium<F>, course: &Course<F>, ray: [Vec3<F>; 2]) -> Self {
        let faded = medium.forwardness * course.fade;
        let loss = faded / (medium.forwardness.complement() + faded);
        let scattering = medium.tint * medium.albedo;
        Self {
            medium: number,
            volume: NONE.into(),
            density: NONE.into(),
            flags: medium.flags,
            scale: medium.scale,
            bounds: [F::one(); 2],
            extinction: scattering.mul_add(-loss, medium.tint),
            scattering: scattering.mul_add(-loss, scattering),
            loss,
            ray,
        }
    }
}
