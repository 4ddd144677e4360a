//! Sampling the lights, and the densities that multiple importance sampling needs.
//!
//! Invariant: a density is worked out by one function, whether the point or direction was sampled
//! here or found by a scattered ray. Positions are relative to the anchor.

mod choice;
mod controls;
mod distant;
pub mod distribution;
mod dome;
mod lamp;
mod placed_quadric;
mod triangle;

use bytemuck::Zeroable;
use sheaf_math::hash::{combine, unit_float};
use sheaf_math::{
    Affine, AreaPdf, Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, Vec3, record, select,
};

pub use choice::Choice;
pub use controls::Controls;
pub use distant::Distant;
pub use dome::{Dome, DomeMaps, Texel};
pub use lamp::Lamp;
pub use placed_quadric::PlacedQuadric;
pub use triangle::Triangle;

use crate::motion::Track;
use crate::shader::REGISTERS;
use crate::shader::given::Varying;
use crate::surface::SurfacePoint;

/// The bits of [`Entry::flags`]. Exactly one of the first five is set.
pub mod flag {
    /// A [`Triangle`](super::Triangle).
    pub const TRIANGLE: u32 = 1;
    /// A [`PlacedQuadric`](super::PlacedQuadric).
    pub const QUADRIC: u32 = 1 << 1;
    /// A [`Lamp`](super::Lamp).
    pub const LAMP: u32 = 1 << 2;
    /// A [`Distant`](super::Distant).
    pub const DISTANT: u32 = 1 << 3;
    /// A [`Dome`](super::Dome).
    pub const DOME: u32 = 1 << 4;
    /// Its back emits too.
    pub const TWO_SIDED: u32 = 1 << 5;
    /// Scattered rays cannot find it.
    pub const EXCLUSIVE: u32 = 1 << 6;
    /// It moves along its [`Extra::track`](super::Extra::track).
    pub const MOVES: u32 = 1 << 7;
}

record! {
    /// What every light has.
    pub struct Entry<F> {
        /// See [`flag`].
        pub flags: F::Uint,
        /// Its place in the table of its kind.
        pub slot: F::Uint,
        /// The probability that it is chosen.
        pub probability: F,
        /// One over a triangle's area, or over a quadric's own area times its transform's volume.
        /// If it moves, without what its keys give.
        pub per_area: F,
    }
}

record! {
    /// What few lights have.
    pub struct Extra<F> {
        /// Its part of [`Lights::maps_and_keys`]. A key is a quadric's transform; or a triangle's
        /// two edges, its normal and its corner; or has a lamp's axis and position in those places.
        pub track: Track<F>,
        /// Its place in [`Lights::controls`].
        pub controls: F::Uint,
        /// Its part of [`Lights::maps_and_keys`] that takes [`LightSample::local`] to each of its
        /// material's varyings.
        pub varyings: Track<F>,
    }
}

/// A scene's lights, as flat tables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lights<'a> {
    /// Picks a light.
    pub choice: Choice<'a>,
    /// One for each light.
    pub entries: &'a [Entry],
    /// The lights that an escaping ray can find.
    pub escapes: &'a [u32],
    /// Emitting triangles.
    pub triangles: &'a [Triangle],
    /// Emitting quadrics.
    pub quadrics: &'a [PlacedQuadric],
    /// Point and spot lights.
    pub lamps: &'a [Lamp],
    /// Distant lights, and domes of one colour.
    pub distants: &'a [Distant],
    /// Domes with images.
    pub domes: &'a [Dome],
    /// Their images.
    pub maps: DomeMaps<'a>,
    /// One for each light, or none if no light needs one.
    pub extras: &'a [Extra],
    /// What the extras refer to.
    pub maps_and_keys: &'a [Affine],
    /// Empty if no light has any; otherwise the first changes nothing.
    pub controls: &'a [Controls],
    /// The profiles of the controls.
    pub factors: &'a [f32],
    /// Whether scattered rays cannot find some light.
    pub has_points: bool,
}

/// A direction towards a light. Lanes that are not `valid` hold garbage.
#[derive(Clone, Copy)]
pub struct LightSample<F: Real = f32> {
    /// The unit direction to the light.
    pub direction: Vec3<F>,
    /// Its density, choice included. For a light of no size, just the choice's probability.
    pub pdf: SolidAnglePdf<F>,
    /// What arrives from a light that is not a surface; from one of no size, as irradiance.
    pub radiance: Rgb<F>,
    /// The point on an emitter, or where a point or spot light is.
    pub point: SurfacePoint<F>,
    /// The point's weights on a triangle, or its place in a quadric's own space.
    pub local: Vec3<F>,
    /// An emitter's material, which gives its radiance.
    pub material: F::Uint,
    /// Which light it is.
    pub light: F::Uint,
    /// Light may arrive this way, and the density is positive and finite.
    pub valid: F::Mask,
    /// The light is a surface.
    pub emitter: F::Mask,
    /// The light is infinitely far away.
    pub infinite: F::Mask,
    /// Scattered rays cannot find the light, so this sample has all the weight.
    pub exclusive: F::Mask,
}

impl<F: Real> LightSample<F> {
    /// `self` under the mask, else `other`. The two are of one light.
    #[inline(always)]
    pub fn or(self, mask: F::Mask, other: Self) -> Self {
        Self {
            direction: select(mask, self.direction, other.direction),
            pdf: select(mask, self.pdf, other.pdf),
            radiance: select(mask, self.radiance, other.radiance),
            point: select(mask, self.point, other.point),
            local: select(mask, self.local, other.local),
            material: select(mask, self.material, other.material),
            valid: (mask & self.valid) | (!mask & other.valid),
            ..self
        }
    }
}

record! {
    /// A sample of a light that has been chosen. Its density leaves the choice out.
    struct Draw<F> {
        direction: Vec3<F>,
        density: F,
        radiance: Rgb<F>,
        point: SurfacePoint<F>,
        local: Vec3<F>,
        material: F::Uint,
    }
}

impl<F: Real> Draw<F> {
    /// From a light at infinity.
    #[inline(always)]
    fn infinite(direction: Vec3<F>, radiance: Rgb<F>, density: F) -> Self {
        Self { direction, density, radiance, ..Self::zeroed() }
    }
}

/// The straight line from a shading point to a point on a light.
#[derive(Clone, Copy)]
struct Sight<F: Real> {
    direction: Vec3<F>,
    distance_squared: F,
}

impl<F: Real> Sight<F> {
    #[inline(always)]
    fn new(from: Vec3<F>, to: Vec3<F>) -> Self {
        let offset = to - from;
        Self { direction: offset.normalized(), distance_squared: offset.dot(offset) }
    }

    /// A density on an emitter, per steradian. It is zero on a side that does not emit.
    #[inline(always)]
    fn density(&self, per_area: F, normal: Vec3<F>, flags: F::Uint) -> F {
        let cosine = self.direction.dot(normal);
        let pdf = AreaPdf { per_area }.to_solid_angle(self.distance_squared, cosine);
        select(cosine.lt(0.0) | flags.has(flag::TWO_SIDED), pdf.per_steradian, F::zero())
    }
}

/// `1 - cos` of the angle between unit vectors, precise for tiny angles.
#[inline(always)]
fn versine<F: Real>(a: Vec3<F>, b: Vec3<F>) -> F {
    ((a - b).dot(a - b) * 0.5).min(2.0)
}

/// 1 up to `inner`, 0 from `outer` on, and a smoothstep between.
#[inline(always)]
fn fall<F: Real>(at: F, inner: F, outer: F) -> F {
    let ramp = ((outer - at) / (outer - inner)).clamp(0.0, 1.0);
    select(at.le(inner), F::one(), ramp.squared() * ramp.mul_add(-2.0, 3.0))
}

impl Lights<'_> {
    /// Whether nothing gives light.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.choice.is_empty()
    }

    /// Chooses a light, and a direction to it, from two 32-bit fractions. What the choice leaves of
    /// the first is used again, so stratification spans all the lights.
    #[inline(always)]
    pub fn sample<F: Real>(&self, from: Vec3<F>, time: F, bits: [F::Uint; 2]) -> LightSample<F> {
        let noise = combine(bits[0], bits[1]);
        let (light, rest) = self.choice.choose::<F>(bits[0], noise);
        let u = Vec2::new(rest, unit_float(bits[1]));
        let entry = Entry::<F>::gather(self.entries, light);

        let triangle = entry.flags.has(flag::TRIANGLE);
        let mut draw = Draw::zeroed();
        if triangle.any() {
            draw = Triangle::<F>::gather(self.triangles, entry.slot).draw(&entry, from, u);
        }
        if !(triangle & !entry.flags.has(flag::MOVES)).all() {
            let other = F::outlined(
                #[inline(always)]
                || self.draw_other((light, entry), (from, time), u, [bits[1], noise]),
            );
            draw = select(triangle & !entry.flags.has(flag::MOVES), draw, other);
        }

        let density = draw.density * entry.probability;
        LightSample {
            direction: draw.direction,
            pdf: SolidAnglePdf::new(density),
            radiance: draw.radiance,
            point: draw.point,
            local: draw.local,
            material: draw.material,
            light,
            valid: density.gt(0.0) & density.lt(f32::INFINITY),
            emitter: entry.flags.has(flag::TRIANGLE | flag::QUADRIC),
            infinite: entry.flags.has(flag::DISTANT | flag::DOME),
            exclusive: entry.flags.has(flag::EXCLUSIVE),
        }
    }

    /// Samples the lights that are not still triangles. `across` is `u.y` with all its bits.
    #[inline(always)]
    fn draw_other<F: Real>(
        &self,
        (light, mut entry): (F::Uint, Entry<F>),
        (from, time): (Vec3<F>, F),
        u: Vec2<F>,
        [across, noise]: [F::Uint; 2],
    ) -> Draw<F> {
        let (mut draw, moves) = (Draw::zeroed(), entry.flags.has(flag::MOVES));
        let key = self.key(light, &mut entry, time);
        let entry = &entry;
        if (moves & entry.flags.has(flag::TRIANGLE)).any() {
            draw = Triangle::<F>::gather(self.triangles, entry.slot).at(&key).draw(entry, from, u);
        }
        let quadric = entry.flags.has(flag::QUADRIC);
        if quadric.any() {
            let placed = PlacedQuadric::<F>::gather(self.quadrics, entry.slot).at(&key, moves);
            draw = select(quadric, placed.draw(entry, from, u), draw);
        }
        let lamp = entry.flags.has(flag::LAMP);
        if lamp.any() {
            let placed = Lamp::<F>::gather(self.lamps, entry.slot).at(&key, moves);
            draw = select(lamp, placed.draw(from), draw);
        }
        let distant = entry.flags.has(flag::DISTANT);
        if distant.any() {
            draw = select(distant, Distant::<F>::gather(self.distants, entry.slot).draw(u), draw);
        }
        for (slot, dome) in self.domes.iter().enumerate() {
            let chosen = entry.flags.has(flag::DOME) & entry.slot.equals(slot as u32);
            if chosen.any() {
                let direction = dome.direction(&self.maps, u.x, across, noise);
                let (radiance, density) = dome.look(&self.maps, direction);
                draw = select(chosen, Draw::infinite(direction, radiance, density), draw);
            }
        }
        draw
    }

    /// Where the lights that move are at `time`. Their entries become those of that time.
    #[inline(always)]
    fn key<F: Real>(&self, light: F::Uint, entry: &mut Entry<F>, time: F) -> Affine<F> {
        let moves = entry.flags.has(flag::MOVES);
        if !moves.any() {
            return Affine::zeroed();
        }
        let key = Extra::<F>::gather(self.extras, light).track.at(self.maps_and_keys, time);
        let across = key.x.cross(key.y);
        let stretch = select(
            entry.flags.has(flag::TRIANGLE),
            across.dot(across.rescaled().normalized()),
            across.dot(key.z).abs(),
        );
        entry.per_area = select(moves, entry.per_area / stretch, entry.per_area);
        key
    }

    /// The part of a ray, from `start` to `end`, that a `light` may reach. Only a spot light that stands
    /// still has any of it cut off.
    #[inline(always)]
    pub fn lit_span<F: Real>(
        &self,
        light: F::Uint,
        [origin, direction]: [Vec3<F>; 2],
        [start, end]: [F; 2],
    ) -> [F; 2] {
        let entry = Entry::<F>::gather(self.entries, light);
        let is_lamp = entry.flags.has(flag::LAMP) & !entry.flags.has(flag::MOVES);
        if !is_lamp.any() {
            return [start, end];
        }
        let [first, last] = Lamp::<F>::gather(self.lamps, entry.slot).span(origin, direction);
        select(is_lamp, [start.max(first), end.min(last)], [start, end])
    }

    /// Whether any light has [`Controls`].
    #[inline(always)]
    pub fn has_controls(&self) -> bool {
        !self.controls.is_empty()
    }

    /// What multiplies the light that arrives from a unit direction: for the camera, for diffuse
    /// lobes and for specular ones.
    #[inline(always)]
    pub fn control<F: Real>(&self, light: F::Uint, direction: Vec3<F>) -> [Rgb<F>; 3] {
        F::outlined(
            #[inline(always)]
            || {
                let index = Extra::<F>::gather(self.extras, light).controls;
                if index.equals(0).all() {
                    return [Rgb::all(1.0); 3];
                }
                let controls = Controls::<F>::gather(self.controls, index);
                let (shaping, [camera, diffuse, specular]) =
                    (controls.shaping(self.factors, -direction), controls.shares);
                [shaping * camera, shaping * diffuse, shaping * specular]
            },
        )
    }

    /// Gives programs the varyings at the sampled points of the `active` emitters.
    #[inline(always)]
    pub fn give_varyings<F: Real>(
        &self,
        sample: &LightSample<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) {
        let run = Extra::<F>::gather(self.extras, sample.light).varyings;
        for slot in 0.. {
            if !(active & F::Uint::from(slot).below(run.count)).any() {
                break;
            }
            let value =
                Affine::<F>::gather(self.maps_and_keys, run.first.plus(slot)).point(sample.local);
            Varying { value, ..Varying::zeroed() }.give(slot as usize, registers);
        }
    }

    /// The density with which [`Self::sample`] at `from` gives this point of this emitter. It is
    /// zero in lanes that are not active, and infinite where the emitter is seen edge-on.
    #[inline(always)]
    pub fn emitter_pdf<F: Real>(
        &self,
        light: F::Uint,
        (from, time): (Vec3<F>, F),
        point: &SurfacePoint<F>,
        active: F::Mask,
    ) -> SolidAnglePdf<F> {
        let entry = Entry::<F>::gather(self.entries, light);
        let (sight, normal) = (Sight::new(from, point.position), point.geometric_normal);
        let mut density = sight.density(entry.per_area, normal, entry.flags);
        let quadric = active & entry.flags.has(flag::QUADRIC);
        let moves = active & entry.flags.has(flag::MOVES);
        if (quadric | moves).any() {
            let other = F::outlined(
                #[inline(always)]
                || {
                    let mut entry = entry;
                    let key = self.key(light, &mut entry, time);
                    let placed =
                        PlacedQuadric::<F>::gather(self.quadrics, entry.slot).at(&key, moves);
                    let flat = sight.density(entry.per_area, normal, entry.flags);
                    select(quadric, placed.density(&entry, from, &sight, normal), flat)
                },
            );
            density = select(quadric | moves, other, density);
        }
        // A light that is never chosen may have no area, which makes this NaN.
        let density = (density * entry.probability).max(0.0);
        SolidAnglePdf::new(select(active, density, F::zero()))
    }

    /// How many lights an escaping ray can find: the domes, and the distant lights that have a size.
    #[inline(always)]
    pub fn infinite_count(&self) -> u32 {
        self.escapes.len() as u32
    }

    /// The radiance of one of those along a unit direction, and the density with which
    /// [`Self::sample`] gives that light and direction.
    #[inline(always)]
    pub fn infinite<F: Real>(&self, which: u32, direction: Vec3<F>) -> (Rgb<F>, SolidAnglePdf<F>) {
        let entry = Entry::<f32>::gather(self.entries, u32::gather(self.escapes, which));
        let (radiance, density) = match self.domes.get(entry.slot as usize) {
            Some(dome) if entry.flags.has(flag::DOME) => dome.look(&self.maps, direction),
            _ => Distant::<F>::splat(Distant::<f32>::gather(self.distants, entry.slot))
                .look(direction),
        };
        (radiance, SolidAnglePdf::new(density * entry.probability))
    }
}
