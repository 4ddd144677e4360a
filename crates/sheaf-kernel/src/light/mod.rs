//! Sampling the lights, and the densities that multiple importance sampling needs.
//!
//! Invariant: a density is worked out by one function, whether the point or direction was sampled
//! here or found by a scattered ray. Positions are relative to the anchor.

mod cache;
mod choice;
mod cluster;
mod controls;
mod density;
mod distant;
pub mod distribution;
mod dome;
mod glow;
mod lamp;
mod placed_quadric;
mod sampling;
mod triangle;
mod vantage;

use bytemuck::Zeroable;

use sheaf_math::{
    Affine, AreaPdf, Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec3, record, select,
};

pub use cache::{ARRIVED, Cache, NEAR, Near, Point, RECEIVERS, TALLY_LEAF, receiver, tally};
pub use choice::{Choice, Fork, Leaf};
pub use cluster::{Arrival, Cluster};
pub use controls::Controls;
pub use density::Sky;
pub use distant::Distant;
use distribution::Alias;
pub use dome::{Dome, DomeMaps, PARTS, Texel};
pub use glow::{Ember, Hearth};
pub use lamp::Lamp;
pub use placed_quadric::PlacedQuadric;
pub use triangle::Triangle;
pub use vantage::{ALL_SIDES, Vantage, facing, folded, unfolded, way};

use crate::motion::Track;
use crate::shader::REGISTERS;
use crate::shader::given::Varying;
use crate::surface::SurfacePoint;

/// The bits of [`Entry::flags`]. Exactly one of the first five, or [`EMBER`](flag::EMBER), is set.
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
    /// An [`Ember`](super::Ember).
    pub const EMBER: u32 = 1 << 8;
    /// It is sampled by its [`Extra::pattern`](super::Extra::pattern).
    pub const PATTERNED: u32 = 1 << 9;
    /// It is a dome that is cut into parts.
    pub const PARTED: u32 = 1 << 10;
}

record! {
    /// What every light has.
    pub struct Entry<F> {
        /// See [`flag`].
        pub flags: F::Uint,
        /// Its place in the table of its kind.
        pub slot: F::Uint,
        /// Its leaf or, if it is cut into parts, where theirs start in [`Choice::parts`].
        pub leaf: F::Uint,
        /// The probability that it is chosen, once its leaf has been.
        pub probability: F,
        /// One over a triangle's area, or over a quadric's own area times its transform's volume.
        /// If it moves, without what its keys give. For an ember, its length over its volume.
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
        /// Where the square grid over its samples starts in [`Lights::patterns`], and the grid's side.
        pub pattern: [F::Uint; 2],
    }
}

/// A scene's lights, as flat tables.
#[repr(C)]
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
    /// Cells of volumes.
    pub embers: &'a [Ember],
    /// One for each volume, or none if no volume is a light.
    pub hearths: &'a [Hearth],
    /// The light of each of their cells, or [`NONE`](crate::ray::NONE).
    pub hearth_lights: &'a [u32],
    /// The alias tables of textured emitters.
    pub patterns: &'a [Alias],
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

crate::view!(Lights {
    choice, entries, escapes, triangles, quadrics, lamps, distants, domes, maps, embers,
    hearths, hearth_lights, patterns, extras, maps_and_keys, controls, factors; has_points
});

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
    /// An emitter's material, or an ember's volume, which gives its radiance.
    pub material: F::Uint,
    /// Which light it is.
    pub light: F::Uint,
    /// Its leaf, and the probability of the light or, for a dome, of its part over that part's share of it.
    pub leaf: F::Uint,
    /// See `leaf`.
    pub chance: F,
    /// The density of the point on an emitter, by area. It leaves the choice out.
    pub per_area: F,
    /// The light is in a volume.
    pub ember: F::Mask,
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
        per_area: F,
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
pub(crate) fn fall<F: Real>(at: F, inner: F, outer: F) -> F {
    let ramp = ((outer - at) / (outer - inner)).clamp(0.0, 1.0);
    select(at.le(inner), F::one(), ramp.squared() * ramp.mul_add(-2.0, 3.0))
}

impl Lights<'_> {
    /// Whether nothing gives light.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.choice.leaves.is_empty()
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
}
