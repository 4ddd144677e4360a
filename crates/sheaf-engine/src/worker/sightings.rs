//! A worker's part in the pass of camera rays that mattes and utility outputs come from.
//!
//! Invariant: its rays are the picture's own first ones, and slip through the same cut-outs.

use bytemuck::Zeroable;
use sheaf_kernel::interior::Nest;
use sheaf_kernel::ray::{EMERGES, Hit, NONE};
use sheaf_kernel::shader::{Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::Facet;
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Rgb, Uint, Vec3, select};
use sheaf_scene::Output;
use sheaf_transport::{Event, Path};

use super::staging::Staging;
use super::{Shared, Worker, unlit};
use crate::crew::Pass;
use crate::units::Units;

/// A sighting whose thing has yet to be named.
pub struct Sighted {
    pub pixel: [u32; 2],
    /// Its number in its pixel.
    pub sample: u32,
    pub weight: f32,
    pub depth: f32,
    /// For a medium, a miss whose instance is the medium's number.
    pub hit: Hit,
}

/// What a worker has seen, until that is collected.
#[derive(Default)]
pub struct Seen {
    pub sighted: Vec<Sighted>,
    /// The [values](crate::sightings::values) of each in turn. For motion they are its three places, from the anchor.
    pub values: Vec<[f32; 3]>,
}

impl Seen {
    fn add(
        &mut self,
        shared: &Shared,
        path: &Path,
        (hit, place): (Hit, Vec3),
        values: impl Iterator<Item = [f32; 3]>,
    ) {
        let origin =
            if shared.pass == Pass::Motion { glam::DVec3::ZERO } else { shared.prepared.anchor };
        self.values.push((sheaf_shading::widen(place) + origin).as_vec3().to_array());
        self.values.extend(values);
        self.sighted.push(Sighted {
            pixel: shared.units.pixel_of(path.slot),
            sample: path.sampler.index << 1 | path.slot & 1,
            weight: path.throughput.r.signum(),
            depth: shared.integrator.camera.depth(place),
            hit,
        });
    }
}

/// If there is deep colour, gives the `active` paths that are still camera rays the stratum at the distance `t`.
#[inline(always)]
pub fn stratify<F: Real>(shared: &Shared, path: &mut Path<F>, t: F, active: F::Mask) {
    let Some(sightings) =
        shared.prepared.sightings.as_ref().filter(|_| shared.units.cells().of_stratum(0).is_some())
    else {
        return;
    };
    F::outlined(
        #[inline(always)]
        || {
            let (mut slots, place) =
                ([0; MAX_WIDTH], path.ray.direction.mul_add(t, path.ray.origin));
            path.slot.store(&mut slots);
            for lane in (active & path.depth.equals(0) & !path.ray.kind.has(EMERGES)).lanes() {
                let depth = shared.integrator.camera.depth(place.lane(lane));
                let stratum = if depth.is_finite() {
                    sightings.stratum(shared.units.pixel_of(slots[lane]), depth)
                } else {
                    0
                };
                slots[lane] = Units::in_stratum(slots[lane], stratum);
            }
            path.slot = Lanes::load(&slots);
        },
    );
}

impl Worker {
    /// Notes the hits with these numbers, unless their rays go on.
    #[inline(always)]
    pub(super) fn sight<F: Real>(
        &mut self,
        shared: &Shared,
        numbers: &[u32],
        registers: &mut [F; REGISTERS],
    ) {
        let (Shared { prepared, integrator, .. }, mut staging) = (shared, Staging::zeroed());
        let outputs = &prepared.outputs;
        let mut values = vec![
            Rgb::<F>::all(0.0);
            if shared.pass == Pass::Sightings { outputs.values.len() } else { 0 }
        ];
        for numbers in numbers.chunks(F::WIDTH) {
            let at = staging
                .fetch::<F>(&prepared.world, &self.hits, numbers, |at| self.paths[at].ray.time);
            let (facet, path) = (
                Facet::<F>::load(&staging.facets),
                Path::<F>::gather(&self.paths, Lanes::load(numbers)),
            );
            let (point, active, mut expressions) =
                (facet.point(), F::Mask::first(numbers.len()), staging);

            await_nothing(registers);
            for (value, (_, id)) in values.iter_mut().zip(&outputs.values) {
                expressions.facets.iter_mut().for_each(|facet| facet.material = id.0);
                expressions.give_varyings(prepared, &self.hits, numbers, registers);
                *value = integrator.shaders.pattern(
                    &Material::splat(integrator.shaders.materials[id.0 as usize]),
                    &point,
                    active,
                    registers,
                );
            }
            let awaits = select(active, awaited(registers), NONE.into());
            let ready = active & awaits.equals(NONE);
            staging.give_varyings(prepared, &self.hits, numbers, registers);
            let glimpsed = integrator.glimpse(&path, (at, &facet, &point), ready, registers);
            let awaits = select(ready, glimpsed.awaits, awaits);

            self.survivors.append(&glimpsed.next, glimpsed.passes);
            for lane in (active & !glimpsed.passes).lanes() {
                let number = numbers[lane] as usize;
                match awaits.lane(lane) {
                    NONE => self.ledger.count(self.paths[number].slot, -1),
                    page => self.branch(shared, number, page, Nest::zeroed()),
                }
            }
            if let Some(shader) = prepared.unlit.filter(|_| shared.pass.is_picture()) {
                for lane in glimpsed.shows.lanes() {
                    let path = &self.paths[numbers[lane] as usize];
                    let colour = unlit::colour(
                        shader,
                        integrator,
                        path.ray.direction,
                        (&staging.facets[lane], &point.lane(lane)),
                    );
                    self.ledger.add_light(
                        shared,
                        [path.slot, 0, 0],
                        colour * path.throughput.r.signum(),
                        Zeroable::zeroed,
                    );
                }
            }
            if shared.pass == Pass::Alpha || shared.pass.is_picture() {
                glimpsed.covers.lanes().for_each(|lane| {
                    self.ledger.add_alpha(
                        shared.units,
                        path.slot.lane(lane),
                        glimpsed.alpha.lane(lane),
                    )
                });
                continue;
            }
            for lane in glimpsed.shows.lanes() {
                let number = numbers[lane] as usize;
                if shared.pass == Pass::Motion {
                    self.follow(shared, number, point.position.lane(lane));
                    continue;
                }
                let own = [
                    (Output::Normal, point.normal.lane(lane).to_array()),
                    (Output::Uv, [point.uv.x.lane(lane), point.uv.y.lane(lane), 0.0]),
                ];
                let own = own
                    .into_iter()
                    .filter(|&(output, _)| outputs.has(output))
                    .map(|(_, value)| value);
                let all = own.chain(values.iter().map(|value| value.lane(lane).to_array()));
                self.seen.add(
                    shared,
                    &self.paths[number],
                    (self.hits[number], point.position.lane(lane)),
                    all,
                );
            }
        }
    }

    /// Notes where the hit with this `number` is, which is at `place`, as the shutter opens and as it closes.
    #[inline(never)]
    fn follow(&mut self, shared: &Shared, number: usize, place: Vec3) {
        let (hit, mut facet) = (self.hits[number], Facet::zeroed());
        let places = [0.0, 1.0].map(|time| {
            shared.prepared.world.view().fetch(&hit, Some(time), &mut facet);
            facet.point().position.to_array()
        });
        self.seen.add(shared, &self.paths[number], (hit, place), places.into_iter());
    }

    /// Notes where a `path` has collided.
    #[cold]
    pub(super) fn sight_medium(&mut self, shared: &Shared, path: &Path, event: &Event) {
        let (mut hit, place) = (Hit::MISS, path.ray.direction.mul_add(event.t, path.ray.origin));
        hit.at.instance = event.medium;
        let values = match shared.pass {
            Pass::Motion => std::iter::repeat_n(place.to_array(), 2),
            _ => std::iter::repeat_n(
                [0.0; 3],
                crate::sightings::values(&shared.prepared.outputs) - 1,
            ),
        };
        self.seen.add(shared, path, (hit, place), values);
    }
}
