//! A random walk under a surface (Chiang, Kutz and Burley 2016).
//!
//! Most steps are not traced: the caller says where the surfaces are in the cell around a walk, and a
//! step that keeps clear of them just collides.
//!
//! Invariant: a step's random numbers follow from its number, so one that is started again, or that
//! is traced although it need not be, ends the same.

use sheaf_kernel::closure::Subsurface;
use sheaf_kernel::closure::fresnel::{self, reflect, refract};
use sheaf_kernel::medium::Phase;
use sheaf_kernel::ray::{Cursor, NONE, Ray};
use sheaf_kernel::shader::SNOW;
use sheaf_kernel::subsurface::{IOR, medium_of};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::transcendental::polynomial;
use sheaf_math::{Frame, Mask, Real, Rgb, Uint, Vec2, Vec3, record, select, warp};

use super::{KIND, Met, channel};
use crate::media::{endurance, exponential, left_after};
use crate::path::Purpose;
use crate::stages::survival_of;
use crate::{Integrator, Path};

/// In [`Flesh::state`]: its ray is a probe back along the way that it was going.
const PROBING: u32 = 1 << 1;
/// In [`Flesh::state`]: it has had its probe.
const PROBED: u32 = 1 << 2;
/// In [`Flesh::state`]: that found it to have left by the rim of an open surface.
const OUTSIDE: u32 = 1 << 3;
/// In [`Flesh::state`]: the ball of its present step is what limits a shell, so that of the next is larger.
const OPEN: u32 = 1 << 4;
/// In [`Flesh::state`]: the axis nearest to the normal where it entered is x; is y; and is reversed.
const UP: [u32; 3] = [1 << 9, 1 << 10, 1 << 11];
/// In [`Flesh::state`]: one for each object that it is in, beyond the first.
const DEPTH: u32 = 1 << 16;

/// The least side of a cell, over the longest mean free path; and over the width of a pixel, since a
/// cell is worth its search only if many walks cross it.
const CELL: [f32; 2] = [2.0, 1.0];
/// The greatest side, over the least.
const WIDEST: f32 = 65_536.0;
/// The radius that is searched around a cell, over its side.
const REACH: f32 = 2.0;
/// The mean free paths that a shell keeps from any surface, and its least radius in those.
const SHELL: [f32; 2] = [0.5, 1.5];

record! {
    /// The medium of a walk, and how far that has come.
    pub struct Flesh<F> {
        extinction: Rgb<F>,
        albedo: Rgb<F>,
        anisotropy: F,
        steps: F::Uint,
        state: F::Uint,
        /// The side of the cell that it looks at next, and the least. Both are powers of two.
        sides: [F; 2],
    }
}

record! {
    /// A path under a surface.
    pub struct Walk<F> {
        /// Its next step.
        pub ray: Ray<F>,
        /// What light that it finds is worth at the pixel.
        pub weight: Rgb<F>,
        /// Its medium.
        pub flesh: Flesh<F>,
        noise: F::Uint,
        /// The caller's number for its path.
        pub number: F::Uint,
    }
}

record! {
    /// Where the surfaces are in a ball.
    pub struct Clearing<F> {
        /// Its centre.
        pub centre: Vec3<F>,
        /// Its radius.
        pub radius: F,
        /// A unit vector.
        pub normal: Vec3<F>,
        /// The surfaces lie between these heights along it, from the centre. Without any they are reversed.
        pub heights: [F; 2],
    }
}

/// What became of walks in a step. They end in lanes that are in neither of the first two masks.
pub struct Strode<F: Real> {
    /// The lanes that are ready for another.
    pub goes_on: F::Mask,
    /// The lanes whose rays have to be traced.
    pub traces: F::Mask,
    /// The lanes that crossed a shell.
    pub jumps: F::Mask,
}

/// A walk's medium at its present step.
struct Rates<F: Real> {
    extinction: Rgb<F>,
    scattering: Rgb<F>,
    anisotropy: F,
    /// The chance that each channel sets the length of the step.
    shares: Rgb<F>,
}

impl<F: Real> Walk<F> {
    /// That of a path which has [dived](super::Dive), or been [suspended](Self::suspend).
    #[inline(always)]
    pub fn new(path: &Path<F>, flesh: Flesh<F>, number: F::Uint) -> Self {
        Self {
            ray: path.ray,
            weight: path.throughput,
            flesh,
            noise: path.sampler.hash(Purpose::Walk.at::<F>(path.depth)),
            number,
        }
    }

    /// Its `path`, with all but [`Self::flesh`] that it takes to go on.
    #[inline(always)]
    pub fn suspend(&self, path: &Path<F>) -> Path<F> {
        Path { ray: self.ray, throughput: self.weight, ..*path }
    }

    /// The centre and the radius of the ball whose [`Clearing`] its next step needs.
    #[inline(always)]
    pub fn ball(&self) -> (Vec3<F>, F) {
        let side = self.flesh.sides[0];
        let Vec3 { x, y, z } = self.ray.origin * side.recip();
        ((Vec3::new(x.floor(), y.floor(), z.floor()) + F::from(0.5)) * side, side * REACH)
    }

    /// A number of 14 bits for that ball, which differs between balls that are near in place and size.
    #[inline(always)]
    pub fn ball_number(&self) -> F::Uint {
        let (side, mut number) = (self.flesh.sides[0], self.flesh.sides[0].to_bits() >> 23 & 3);
        for place in (self.ray.origin * side.recip()).to_array() {
            // The sum leaves a whole number in the lowest bits.
            number = number << 4 | (place.floor() + 12_582_912.0).to_bits() & 15;
        }
        number
    }

    /// The random number with this place among those of its present step.
    #[inline(always)]
    fn luck(&self, place: u32) -> F {
        unit_float(mix(combine(self.noise, self.flesh.steps).plus(place)))
    }

    /// Starts the next step of the `active` lanes on a new `ray`, and returns those that survive roulette.
    #[inline(always)]
    fn turn(&mut self, ray: Ray<F>, weight: Rgb<F>, active: F::Mask) -> F::Mask {
        let survival = survival_of(weight.abs().max_component()) * endurance::<F>(self.flesh.steps);
        let survives = active & self.luck(4).lt(survival) & weight.sum().is_finite();
        self.ray = select(active, Ray { time: self.ray.time, ..ray }, self.ray);
        self.weight = select(active, weight * survival.recip(), self.weight);
        let Flesh { steps, state, sides: [side, least], .. } = self.flesh;
        let side =
            select(state.has(OPEN), (side * 2.0).min(least * WIDEST), (side * 0.5).max(least));
        self.flesh = select(
            active,
            Flesh {
                steps: steps.plus(1),
                state: state & !OPEN,
                sides: [side, least],
                ..self.flesh
            },
            self.flesh,
        );
        survives
    }
}

impl Integrator<'_> {
    /// The first ray of a walk from a point whose true normal on the outside is `up`, and its medium.
    #[inline(always)]
    pub(super) fn set_out<F: Real>(
        &self,
        path: &Path<F>,
        (at, point, up): (Cursor<F>, &SurfacePoint<F>, Vec3<F>),
        below: &Subsurface<F>,
        state: F::Uint,
    ) -> (Ray<F>, Flesh<F>) {
        // It enters as even light would, so that the colour does not depend on the view.
        let (frame, is_snow) = (Frame::about(below.normal), state.has(SNOW));
        let outer = warp::cosine_hemisphere(path.sampler.point(Purpose::Entry.at::<F>(path.depth)));
        let eta: F = select(is_snow, F::one(), IOR.into());
        let direction =
            refract(frame.to_world(outer), frame.z, eta, fresnel::dielectric(outer.z, eta));
        let direction = up.mul_add(direction.dot(up).max(0.0) * -2.0, direction).normalized();
        let ray = Ray {
            time: path.ray.time,
            after: Cursor { t: F::zero(), ..at },
            ..Ray::new(point.beside(-up), direction, KIND)
        };

        let (size, mut state) = (up.abs(), state);
        let [along_x, along_y] =
            [size.x.equals(size.max_component()), size.y.equals(size.max_component())];
        for (bit, is_set) in UP.into_iter().zip([
            along_x,
            along_y,
            select(along_x, up.x, select(along_y, up.y, up.z)).lt(0.0),
        ]) {
            state = select(is_set, state | bit, state);
        }

        let direct = [Rgb::all(1.0) / below.distance, below.colour];
        let [extinction, albedo]: [Rgb<F>; 2] =
            select(is_snow, direct, medium_of(below.colour, below.distance, below.anisotropy));
        let side: F =
            (longest(extinction) * CELL[0]).max(self.camera.footprint(point.position) * CELL[1]);
        let side = F::from_bits(side.to_bits().plus(0x7f_ffff) & 0x7f80_0000);
        (
            ray,
            Flesh {
                extinction,
                albedo,
                anisotropy: below.anisotropy,
                steps: 0.into(),
                state,
                sides: [side; 2],
            },
        )
    }

    /// Channels are chosen in proportion to what they would scatter, and weighed by the balance heuristic.
    /// Since their weights hold the earlier steps' too, that is the heuristic for the whole walk.
    #[inline(always)]
    fn rates<F: Real>(&self, walk: &Walk<F>) -> Rates<F> {
        let Flesh { extinction, albedo, anisotropy, steps, .. } = walk.flesh;
        let (wanted, scattering) =
            (walk.weight.abs() * albedo.max(Rgb::<F>::all(1e-3)), extinction * albedo);
        let faded = anisotropy.max(0.0) * self.fade::<F>(steps);
        let loss = faded / (anisotropy.complement() + faded);
        Rates {
            extinction: scattering.mul_add(-loss, extinction),
            scattering: scattering.mul_add(-loss, scattering),
            anisotropy: anisotropy - faded,
            shares: wanted * wanted.sum().recip(),
        }
    }

    /// Takes the `active` walks a step on, unless a surface may be in the way.
    #[inline(always)]
    pub fn stride<F: Real>(
        &self,
        walk: &mut Walk<F>,
        clearing: &Clearing<F>,
        active: F::Mask,
    ) -> Strode<F> {
        let (rates, [low, high]) = (self.rates(walk), clearing.heights);
        let length =
            exponential(walk.luck(0)) / channel(rates.extinction, rates.shares, walk.luck(1));
        let is_probing = walk.flesh.state.has(PROBING);
        walk.ray.t_max = select(is_probing, f32::INFINITY.into(), length);

        let from = walk.ray.origin - clearing.centre;
        let to = walk.ray.direction.mul_add(length, from);
        let (first, last) = (from.dot(clearing.normal), to.dot(clearing.normal));
        let is_within = to.dot(to).max(from.dot(from)).lt(clearing.radius.squared() * 0.99);
        // A ray that has passed a surface is part of the way through its step.
        let is_fresh = active & !is_probing & walk.ray.after.t.equals(0.0);
        let is_clear = is_fresh & is_within & (first.max(last).lt(low) | first.min(last).gt(high));

        let (mut jumps, mut weight) = (F::Mask::splat(false), collided(walk, &rates));
        if self.rules.shells {
            let (path, room) = (longest(rates.extinction), clearing.radius - from.length());
            let gap = (low - first).max(first - high);
            let radius = path.mul_add(-SHELL[0], gap.min(room));
            jumps = is_fresh & rates.anisotropy.equals(0.0) & radius.gt(path * SHELL[1]);
            // The cell of a step is fixed by the step before, in case this one is started again.
            walk.flesh.state =
                select(is_fresh & gap.gt(room), walk.flesh.state | OPEN, walk.flesh.state);
            if jumps.any() {
                (walk.ray.t_max, weight) = (
                    select(jumps, radius, walk.ray.t_max),
                    select(jumps, walk.weight * through_shell(&rates, radius), weight),
                );
            }
        }
        let goes_on = scatter(walk, (weight, rates.anisotropy), is_clear | jumps);
        Strode { goes_on, traces: active & !is_clear & !jumps, jumps }
    }

    /// Ends the steps of the `active` walks, whose rays have hit nothing, and returns those that go on.
    #[inline(always)]
    pub fn walk_on<F: Real>(&self, walk: &mut Walk<F>, active: F::Mask) -> F::Mask {
        let (rates, is_probing) = (self.rates(walk), active & walk.flesh.state.has(PROBING));
        // Downwards, an open surface has nothing to hit either.
        let (Vec3 { x, y, z }, state) = (walk.ray.direction, walk.flesh.state);
        let climb = select(state.has(UP[0]), x, select(state.has(UP[1]), y, z));
        end_probe(
            walk,
            select(climb.gt(0.0) ^ state.has(UP[2]), OUTSIDE.into(), 0.into()),
            is_probing,
        );
        is_probing | scatter(walk, (collided(walk, &rates), rates.anisotropy), active & !is_probing)
    }

    /// Takes the `active` walks to the facets that their rays have hit. They count the objects that they
    /// enter, so that those which overlap act as one (Burley et al. 2018, section 4.4.1).
    #[inline(always)]
    pub fn meet<F: Real>(
        &self,
        walk: &mut Walk<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
    ) -> Met<F> {
        let (point, rates, state, direction) =
            (facet.point(), self.rates(walk), walk.flesh.state, walk.ray.direction);
        let (is_own, outward, encloses) = self.bound(facet, &point, state);
        let (is_own, cosine, is_outside) =
            (active & is_own, outward.dot(direction), state.has(OUTSIDE));
        let (is_probing, enters) = (is_own & state.has(PROBING), cosine.lt(0.0));

        // A front is that of another object, or else this one's is open and the walk has left it.
        // A ray that starts on the surface is surely inside.
        let is_sure = walk.ray.after.t.equals(0.0) & !walk.ray.after.instance.equals(NONE);
        let doubts = is_own & enters & !is_sure & !state.has(PROBING | PROBED);
        let arrives = is_own & !is_probing & (is_outside | (!enters & state.below(DEPTH)));
        let passes = active & !is_probing & !doubts & !arrives;
        let counted = select(enters, state.plus(DEPTH) | PROBED, state.minus(DEPTH));
        walk.flesh.state = select(doubts, state | PROBING, select(passes & is_own, counted, state));
        walk.ray.after = select(passes, at, walk.ray.after);
        reverse(walk, doubts);
        end_probe(walk, 0.into(), is_probing);

        let left = left_after(rates.extinction * at.t);
        let weight = walk.weight * left * rates.shares.dot(left).recip();
        let reflected = fresnel::dielectric(cosine, F::from(IOR.recip())).reflected;
        let reflects = arrives & !is_outside & !state.has(SNOW) & walk.luck(2).lt(reflected);
        let ray = Ray {
            after: Cursor { t: F::zero(), ..at },
            ..Ray::new(point.beside(-outward), reflect(-direction, outward), KIND)
        };
        let goes_on = walk.turn(ray, weight, reflects) | doubts | is_probing;
        Met {
            passes,
            crosses: passes & encloses & !is_own & !state.has(PROBING),
            goes_on,
            emerges: arrives & !reflects & weight.sum().is_finite(),
            weight,
            outward,
        }
    }
}

/// The longest mean free path.
#[inline(always)]
fn longest<F: Real>(extinction: Rgb<F>) -> F {
    extinction.r.min(extinction.g).min(extinction.b).recip()
}

/// Turns the rays of the `active` walks round, at their origins.
#[inline(always)]
fn reverse<F: Real>(walk: &mut Walk<F>, active: F::Mask) {
    walk.ray = select(
        active,
        Ray { time: walk.ray.time, ..Ray::new(walk.ray.origin, -walk.ray.direction, KIND) },
        walk.ray,
    );
}

/// Has the `active` walks take again the step that a probe has interrupted, knowing its `verdict`.
#[inline(always)]
fn end_probe<F: Real>(walk: &mut Walk<F>, verdict: F::Uint, active: F::Mask) {
    reverse(walk, active);
    walk.flesh.state =
        select(active, walk.flesh.state & !PROBING | PROBED | verdict, walk.flesh.state);
}

/// The weights of walks after collisions at the ends of their rays.
#[inline(always)]
fn collided<F: Real>(walk: &Walk<F>, rates: &Rates<F>) -> Rgb<F> {
    let left = left_after(rates.extinction * walk.ray.t_max);
    walk.weight * rates.scattering * left * rates.shares.dot(rates.extinction * left).recip()
}

/// Turns the `active` walks at the ends of their rays, where they have this `weight`, and returns those that go on.
#[inline(always)]
fn scatter<F: Real>(
    walk: &mut Walk<F>,
    (weight, anisotropy): (Rgb<F>, F),
    active: F::Mask,
) -> F::Mask {
    let Ray { origin, direction, t_max, .. } = walk.ray;
    let u = Vec2::new(walk.luck(2), walk.luck(3));
    let (mut turned, is_even) = (warp::cap(u, 2.0.into()), anisotropy.equals(0.0));
    if (active & !is_even).any() {
        let phase =
            Phase { anisotropy: [anisotropy; 2], second_share: F::zero(), fades: F::zero() };
        turned = select(is_even, turned, phase.sample(direction, F::zero(), u).0);
    }
    walk.turn(Ray::new(direction.mul_add(t_max, origin), turned, KIND), weight, active)
}

/// Shell transport (after Müller et al. 2016): what is left of a walk that moves from one collision to
/// another anywhere on an empty sphere of this `radius`.
///
/// Far from any surface, what a collision is worth satisfies `∇²φ = κ² φ`, so it is its mean over the
/// sphere times `κ r / sinh κ r`. In mean free paths, `κ²` is nearly one less the cube of the albedo.
#[inline(always)]
fn through_shell<F: Real>(rates: &Rates<F>, radius: F) -> Rgb<F> {
    let (albedo, depth) = (rates.scattering / rates.extinction, rates.extinction * radius);
    let mut left = ((Rgb::all(1.0) - albedo * albedo * albedo) * depth * depth).to_array();
    for square in &mut left {
        *square = polynomial(
            square.clamp(0.0, 1e6),
            [1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0],
        )
        .recip();
    }
    left.into()
}
