//! Starts the samples of a worker's open unit: the picture's, a pilot's, or photons.

use sheaf_kernel::shader::{REGISTERS, Shaders, await_nothing};
use sheaf_math::hash::{combine, mix};
use sheaf_math::{Lanes, Mask, Real, Uint};
use sheaf_scene::Result;
use sheaf_transport::{Integrator, Seed};

use super::{Shared, Worker};
use crate::crew::Pass;
use crate::depot::Depot;
use crate::learning::SIDE;
use crate::units::Units;

impl Worker {
    /// Tops up the stream. The caller must hold no lease.
    #[inline(always)]
    pub(super) fn start_paths<F: Real>(
        &mut self,
        shared: &Shared,
        registers: &mut [F; REGISTERS],
    ) -> Result<()> {
        if self.parking.is_burdened() || shared.depot.is_some_and(Depot::is_full) {
            return Ok(());
        }
        while self.paths.len() + self.walkers.len() + self.landings.len() + self.parking.paths.len()
            < shared.plan.stream
        {
            if self.started == self.seeds.len() && !self.open(shared) {
                break;
            }
            let seeds = &self.seeds[self.started..];
            let (seed, count) = (Seed::<F>::load(seeds), seeds.len().min(F::WIDTH));
            self.started += count;
            if shared.pass == Pass::Photons {
                F::outlined(
                    #[inline(always)]
                    || self.throw(shared, &seed, F::Mask::first(count), registers),
                )?;
                continue;
            }
            let paths = shared.integrator.start(&seed);
            self.paths.append(&paths, F::Mask::first(count));
            for lane in (paths.throughput.r.lt(0.0) & F::Mask::first(count)).lanes() {
                shared.units.sums(seeds[lane].slot).count_negative();
            }
            if shared.integrator.rules.media_cover {
                for (lane, seed) in seeds[..count].iter().enumerate() {
                    self.ledger.add_alpha(shared.units, seed.slot, paths.throughput.r.lane(lane));
                }
            }
            self.counts.camera_samples += count as u64;
        }
        Ok(())
    }

    /// Opens the next unit, if it can. Each pixel of a pilot's film stands for a part of the frame.
    fn open(&mut self, shared: &Shared) -> bool {
        self.is_starved = shared.is_on_card || !shared.units.open(&mut self.seeds);
        if self.is_starved {
            return false;
        }
        self.started = 0;
        for Seed { pixel, sample, .. } in &mut self.seeds {
            match shared.pass {
                Pass::Pilot { size, .. } | Pass::Lessons { size } => {
                    *sample = number(*pixel, *sample);
                    let noise = combine(mix(shared.integrator.rules.seed), *sample);
                    let fine =
                        [pixel[0] << 16 | noise >> 16, (pixel[1] % SIDE) << 16 | noise & 0xffff];
                    *pixel = [0, 1].map(|axis| {
                        (u64::from(fine[axis]) * u64::from(size[axis]) / u64::from(SIDE << 16))
                            as u32
                    });
                }
                Pass::Preview { step, size } => {
                    *pixel = [0, 1].map(|axis| (pixel[axis] * step + step / 2).min(size[axis] - 1))
                }
                Pass::Replay { pixel: own } => (*pixel, *sample) = (own, number(*pixel, *sample)),
                _ => break,
            }
        }
        true
    }

    /// Starts the `active` seeds as photons. An emitter's texture is read at once, if it has to be.
    #[inline(always)]
    fn throw<F: Real>(
        &mut self,
        shared: &Shared,
        seed: &Seed<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Result<()> {
        let throw = |shaders: Shaders| {
            F::outlined(
                #[inline(always)]
                || {
                    await_nothing(registers);
                    Integrator { shaders, ..shared.integrator }.throw(
                        number(seed.pixel, seed.sample),
                        seed.slot,
                        registers,
                    )
                },
            )
        };
        let (paths, lit) = shared.prepared.materials.resolve(throw)?;
        self.paths.append(&paths, active & lit);
        (active & !lit).lanes().for_each(|lane| self.ledger.count(seed.slot.lane(lane), -1));
        Ok(())
    }
}

/// A number for a sample of a film that only stands in, which keeps the sample's half-buffer as its lowest bit.
#[inline(always)]
pub fn number<U: Uint>([x, y]: [U; 2], sample: U) -> U {
    (sample >> 1).times(SIDE).plus(y).times(SIDE).plus(x) << 1 | sample & 1
}

/// That of the path of a `slot`, on such a film with two samples a pixel.
pub fn path_of(units: &Units, slot: u32) -> u32 {
    number(units.pixel_of(slot), slot & 1)
}
