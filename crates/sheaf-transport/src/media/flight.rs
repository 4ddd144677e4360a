//! Free flights, by spectral and decomposition tracking (Kutz et al. 2017).
//!
//! Invariant: in a grey medium a null collision leaves the weight as it is, and a real one
//! multiplies it by the albedo. In a coloured one, the sum of the weight's channels never grows.

use sheaf_kernel::light::{ALL_SIDES, Vantage};
use sheaf_kernel::medium::{Course, flag};
use sheaf_kernel::ray::{CAMERA, GLANCE, INDIRECT, NONE, UNTRACED};
use sheaf_kernel::shader::{REGISTERS, await_nothing, awaited};
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Mask, Real, Rgb, Uint, record, select};

use super::equiangular::Aim;
use super::vertex::{AIMED, Event, WALKS};
use super::{Lottery, exponential, left_after};
use crate::path::Purpose;
use crate::{Integrator, Path};

/// The collisions after which a path takes no more light samples between them.
const AIMED_ORDERS: u32 = 8;
/// The leaves of the light tree that are few.
const FEW: u32 = 16;
/// The optical width of a clear space in which a walk goes on without being traced.
const DENSE: f32 = 4.0;

record! {
    /// A path's ray, among media.
    pub struct Flight<F> {
        course: Course<F>,
        /// Where it ends, unless it collides.
        end: F,
        /// [`Path::optical_depth`].
        optical_depth: F,
        /// [`Path::throughput`].
        weight: Rgb<F>,
        aim: Aim<F>,
        noise: F::Uint,
        /// The caller's number for its path.
        pub number: F::Uint,
    }
}

impl Flight {
    /// Leaves in its `path` all that it takes to go on from here.
    pub fn land(&self, path: &mut Path) {
        (path.throughput, path.flown, path.optical_depth) =
            (self.weight, self.course.t, self.optical_depth);
    }
}

/// What became of flights in a step. Each active lane is in one of the last five masks.
pub struct Flown<F: Real> {
    /// A place to scatter light at, in the lanes of `collides` and of `stops`.
    pub event: Event<F>,
    /// The lanes that have come to the place that they aimed at.
    pub stops: F::Mask,
    /// What the lanes of `glows` have found emitted by uniform media, for an event's weight.
    pub glow: Rgb<F>,
    /// The last of those media.
    pub glowing: F::Uint,
    /// The lanes that have found emission.
    pub glows: F::Mask,
    /// The same for volumes.
    pub flame: Rgb<F>,
    /// The light that that is, or [`NONE`].
    pub ember: F::Uint,
    /// The lanes that have found any.
    pub flames: F::Mask,
    /// The lanes that made a look-up.
    pub looks: F::Mask,
    /// The page that the lanes of `waits` need.
    pub awaits: F::Uint,
    /// The lanes whose flights go on.
    pub flies: F::Mask,
    /// Those that have reached their end or, if they are [`UNTRACED`], need to be traced.
    pub arrives: F::Mask,
    /// Those that scatter.
    pub collides: F::Mask,
    /// Those whose paths end.
    pub dies: F::Mask,
    /// Those that have to wait.
    pub waits: F::Mask,
}

impl Integrator<'_> {
    /// The lanes in which a path's flight aims at a light.
    #[inline(always)]
    pub(super) fn aims<F: Real>(&self, path: &Path<F>) -> F::Mask {
        path.collisions().below(AIMED_ORDERS) & F::Mask::splat(self.rules.equiangular)
    }

    /// Whether there are lamps, but so few that such a flight does best to sample the one that it aims at, wherever it scatters.
    #[inline(always)]
    pub(super) fn has_few_lamps(&self) -> bool {
        (1..=FEW).contains(&self.lights.choice.finite)
    }

    /// The flights of the `active` paths up to the distance `hit`, which is infinite for a miss; and
    /// the lanes that have any medium on the way.
    #[inline(always)]
    pub fn take_off<F: Real>(
        &self,
        path: &Path<F>,
        (number, hit): (F::Uint, F),
        active: F::Mask,
    ) -> (Flight<F>, F::Mask) {
        let (ray, end) = (&path.ray, hit.min(path.ray.t_max));
        let is_traced = !ray.kind.has(UNTRACED);
        let (media, is_immersed) = self.around(path.media, is_traced & !end.is_finite());
        let [near, far] = self.media.span(ray.origin, ray.direction);
        let span = select(is_immersed, [ray.after.t, end], [near.max(ray.after.t), far.min(end)]);
        let flies = active & (!is_traced | span[0].max(path.flown).lt(span[1]));
        let u = path.sampler.point(Purpose::Flight.at::<F>(path.depth));

        let mut aim = Aim::none();
        let aims = flies & is_traced & self.aims(path) & self.may_collide(path);
        if !self.lights.is_empty() && aims.any() {
            let aimed = F::outlined(
                #[inline(always)]
                || {
                    // Whatever the ray is in, it aims at the lights of the air.
                    let audience = self
                        .audience::<F>(self.role_in::<F>(self.art.of_media, self.media.air.into()));
                    let mut vantage = Vantage::fixed_for(
                        ray.direction.mul_add(span[0], ray.origin),
                        ray.time,
                        audience,
                    );
                    if self.rules.is_local && self.lights.choice.finite > 0 && !self.has_few_lamps()
                    {
                        let (length, luck) = (
                            span[1] - span[0],
                            path.sampler.point(Purpose::Placing.at::<F>(path.depth)).x,
                        );
                        let from = ray.direction.mul_add(
                            select(length.is_finite(), length * luck, F::zero()),
                            vantage.from,
                        );
                        vantage = Vantage::new(
                            from,
                            ray.time,
                            self.lights.choice.way(from, path.slot, audience),
                            ALL_SIDES.into(),
                        );
                    }
                    let bits = path.sampler.bits(Purpose::Light.at::<F>(path.depth));
                    let (line, light) =
                        ([ray.origin, ray.direction], self.lights.sample(&vantage, bits));
                    Aim::new(line, self.lights.lit_span(light.light, line, span), &light, u.y)
                },
            );
            aim = select(aims, aimed, aim);
            aim.place = select(aim.place.gt(path.flown), aim.place, f32::INFINITY.into());
        }
        let course = Course {
            origin: ray.origin,
            direction: ray.direction,
            time: ray.time,
            t: path.flown,
            media,
            region: 0.into(),
            kind: ray.kind & (CAMERA | INDIRECT | GLANCE | UNTRACED),
            fade: self.fade(path.collisions()),
        };
        let optical_depth =
            select(path.optical_depth.gt(0.0), path.optical_depth, exponential(u.x));
        let noise = path.sampler.hash(Purpose::Tracking.at::<F>(path.depth));
        let end = select(is_traced, span[1], end);
        (Flight { course, end, optical_depth, weight: path.throughput, aim, noise, number }, flies)
    }

    /// Takes the `active` flights one step on.
    #[inline(always)]
    pub fn fly<F: Real>(
        &self,
        flight: &mut Flight<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Flown<F> {
        let Flight { ref course, optical_depth, weight, aim, number, .. } = *flight;
        let noise = combine(flight.noise ^ optical_depth.to_bits(), course.t.to_bits());
        let (mut lottery, mut closed_form) = (Lottery::new(noise), None::<[Rgb<F>; 2]>);
        let mut glowing = F::Uint::from(0);
        let stretch = self.media.survey(
            course,
            active,
            #[inline(always)]
            |part, inside| {
                let mut part = *part;
                if self.rules.stops_in_media {
                    part.extinction += self
                        .media
                        .closed_form(&part, inside)
                        .map_or(Rgb::all(0.0), |[absorption, _]| absorption);
                    (part.scattering, part.flags) = (part.extinction, part.flags & !flag::ABSORBS);
                }
                let part = &part;
                let mut peak = part.extinction.max_component();
                let is_uniform = inside & part.flags.has(flag::UNIFORM);
                if is_uniform.any() {
                    peak = select(is_uniform, peak_that_matters(part.extinction, weight), peak);
                    if let Some([absorption, emission]) = self.media.closed_form(part, inside) {
                        let [a, e] = closed_form.unwrap_or([Rgb::all(0.0); 2]);
                        closed_form = Some([a + absorption, e + emission]);
                        glowing = select(emission.sum().gt(0.0), part.medium, glowing);
                    }
                }
                lottery.add(part, part.bounds[1] * peak, inside);
            },
        );
        let halts = active & course.kind.has(UNTRACED) & !stretch.is_clear;
        let moves = active & !halts;

        // The way to the next tentative collision, the next change of bounds or the place aimed at.
        let end = stretch.end.min(flight.end).min(aim.place);
        let room = ((end - course.t) * lottery.total).max(0.0);
        let tries = moves & optical_depth.lt(room);
        let t = select(tries, (course.t + optical_depth / lottery.total).min(end), end);
        let is_at_place = moves & !tries & t.equals(aim.place);
        let (mut weight, mut glow) = (weight, Rgb::all(0.0));
        if let Some([absorption, emission]) = closed_form {
            let (left, gathered) = absorb(absorption, (t - course.t).min(1e30));
            (weight, glow) = (weight * left, weight * emission * gathered);
        }

        // Every channel has at least the control's extinction, so a collision with it is real.
        let Lottery { ref part, rate, total, .. } = lottery;
        let Rgb { r, g, b } = part.extinction;
        let decomposes = cfg!(feature = "decomposition") && self.rules.decomposition;
        let control = if decomposes { part.bounds[0] * r.min(g).min(b) } else { F::zero() };
        let (chance, residual) = (unit_float::<F>(noise).mul_add(rate, -control), rate - control);
        let is_certain = tries & chance.lt(0.0);
        let stops = is_at_place & total.gt(0.0) & t.lt(flight.end);
        let looks = ((tries & !is_certain) | stops) & !part.flags.has(flag::UNIFORM);
        let (mut extinction, mut scattering, mut awaits) =
            (part.extinction, part.scattering, NONE.into());
        let (mut flame, mut ember) = (Rgb::all(0.0), F::Uint::from(NONE));
        if looks.any() {
            await_nothing(registers);
            let place = (part, course.direction.mul_add(t, course.origin), t, course.time);
            let found = self.media.coefficients(
                &self.shaders,
                place,
                (mix(noise.plus(1)), true),
                looks,
                registers,
            );
            (extinction, scattering) = (
                select(looks, found[0], extinction),
                select(looks, found[usize::from(!self.rules.stops_in_media)], scattering),
            );
            awaits = select(looks, awaited(registers), awaits);
            if (looks & part.flags.has(flag::EMITS)).any() {
                flame = select(looks & tries, weight * found[2] * residual.recip(), flame);
                ember = self.lights.ember_at(part.volume, part.ray[1].mul_add(t, part.ray[0]));
            }
        }
        let waits = !F::Uint::equals(awaits, NONE);

        // Real and null collisions are chosen in proportion to what each leaves of the weight.
        let albedo =
            (part.scattering / part.extinction.max(Rgb::all(f32::MIN_POSITIVE))).min(Rgb::all(1.0));
        let (real, null) = (extinction - control, Rgb::all(rate) - extinction);
        let (for_real, for_null) = (weight.abs().dot(real.abs()), weight.abs().dot(null.abs()));
        let is_real = (chance * (for_real + for_null)).lt(for_real * residual);
        let factor = select(is_real, albedo.mul_add(-control, scattering), null)
            * ((for_real + for_null) / (select(is_real, for_real, for_null) * residual));
        let after = select(tries, weight * select(is_certain, albedo, factor), weight);
        let (moves, scatters) = (moves & !waits, tries & (is_certain | is_real));

        let share = aim.share(t, total);
        let aimed = weight * scattering * (total / rate * aim.spacing(t));
        let walks = stretch.is_clear & (total * stretch.room).gt(DENSE);
        let event = Event {
            number,
            t,
            weight: select(stops, aimed, after),
            medium: part.medium,
            rate: total,
            share: select(stops, share, share.complement()),
            flags: select(
                stops,
                F::Uint::from(AIMED),
                select(walks, F::Uint::from(WALKS), 0.into()),
            ),
        };
        // A glance is a shadow ray in all but name: it finds only the light that is sampled, and does not scatter.
        let is_glance = course.kind.has(GLANCE);
        let dies = moves & (!after.abs().sum().gt(0.0) | (scatters & is_glance));
        let (collides, goes_on) = (moves & scatters & !dies, moves & !scatters & !dies);
        let arrives = goes_on & t.ge(flight.end);

        let next_depth = exponential(unit_float(mix(noise.plus(2))));
        let next_depth = select(tries, next_depth, (optical_depth - room).max(f32::MIN_POSITIVE));
        flight.optical_depth = select(moves, next_depth, optical_depth);
        flight.weight = select(moves, after, flight.weight);
        flight.aim.place = select(t.ge(aim.place), f32::INFINITY.into(), aim.place);
        (flight.course.t, flight.course.region) =
            (select(moves, t, flight.course.t), stretch.region);
        Flown {
            event,
            stops: moves & stops & aimed.abs().sum().gt(0.0),
            glow,
            glowing,
            glows: moves & !is_glance & glow.abs().sum().gt(0.0),
            flame,
            ember,
            flames: moves & !(is_glance & ember.equals(NONE)) & flame.abs().sum().gt(0.0),
            looks: looks & !waits,
            awaits,
            flies: goes_on & !arrives,
            arrives: arrives | halts,
            collides,
            dies,
            waits,
        }
    }
}

/// The greatest channel of `extinction` in which `weight` has anything left.
#[inline(always)]
fn peak_that_matters<F: Real>(extinction: Rgb<F>, weight: Rgb<F>) -> F {
    let mut peak = F::zero();
    for (rate, left) in extinction.to_array().into_iter().zip(weight.to_array()) {
        peak = select(left.equals(0.0), peak, peak.max(rate));
    }
    peak
}

/// What this `absorption` leaves of light after `length`, and the integral of that along the way.
#[inline(always)]
fn absorb<F: Real>(absorption: Rgb<F>, length: F) -> (Rgb<F>, Rgb<F>) {
    let depth = absorption * length;
    let (left, mut gathered) = (left_after(depth), depth.to_array());
    for (x, left) in gathered.iter_mut().zip(left.to_array()) {
        let series = x.mul_add(1.0 / 6.0, -0.5).mul_add(*x, 1.0);
        *x = select(x.lt(0.02), series, left.complement() / *x);
    }
    (left, Rgb::from(gathered) * length)
}
