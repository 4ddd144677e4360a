//! What an interactive render needs: stopping at once, starting again from another camera, and coarse pictures (Burley et al. 2018,
//! section 6.2).
//!
//! Invariant: an interrupted iteration loses only its units in flight, and goes on as one from a checkpoint does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Zeroable;
use glam::DVec3;
use sheaf_film::{Film, Layers};
use sheaf_kernel::surface::Facet;
use sheaf_scene::{Camera, Result, Scene};
use sheaf_shading::widen;
use sheaf_store::lock;

use crate::budget::Budget;
use crate::crew::Pass;
use crate::learning::Learning;
use crate::quotas::Quotas;
use crate::sampling::Sampling;
use crate::{Engine, plan};

/// The most emitters among which [lamps](Engine::lamps) are looked for.
const EMITTERS: u64 = 1 << 16;
/// A preview with so long a step is a sketch: its paths are cut short at this depth, and none walks under skin.
const SKETCH: u32 = 8;
const SKETCH_DEPTH: u32 = 6;

impl Engine {
    /// Has iterations and previews end early for as long as a `flag` is set.
    pub fn interrupt_on(&mut self, flag: Arc<AtomicBool>) {
        self.crew.stop = flag;
    }

    /// The result of some `work`, unless that is interrupted. The workers then drop what they have in hand.
    pub(crate) fn unless_interrupted<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let outcome = work(self);
        if !self.crew.was_stopped.swap(false, Relaxed) {
            return outcome.map(Some);
        }
        let stages = self.stages();
        (self.earlier, *lock(&self.journal.stages)) = (self.work(), stages);
        self.crew.workers.iter().for_each(|worker| *lock(worker) = Default::default());
        Ok(None)
    }

    /// Does some `work` that is too short to be worth interrupting.
    pub fn firmly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let flag = std::mem::take(&mut self.crew.stop);
        let result = work(self);
        self.crew.stop = flag;
        result
    }

    /// Starts the picture of its `scene` again, from a `camera` and within a `crop`. All that has been built stays, as it was diced.
    pub fn restart(
        &mut self,
        scene: &Scene,
        camera: &Camera,
        crop: Option<[u32; 4]>,
    ) -> Result<()> {
        self.settings.crop = crop;
        self.settings.validate()?;
        self.prepared.look_from(camera, scene, self.crew.plan.isa)?;
        self.crew.budget = Budget::new(&self.settings, self.crew.workers.len());
        self.journal = crate::start_journal(&self.settings, &self.prepared, &mut self.crew.budget)?;
        self.learning = Learning::new(&self.settings, &self.prepared, self.is_large);
        self.sampling = Sampling::default();
        self.crew.workers.iter().for_each(|worker| *lock(worker) = Default::default());
        (self.pixels, self.crew.is_fresh, self.earlier) =
            (plan::pixels(&self.settings), true, Default::default());
        Ok(())
    }

    /// A film of the whole frame, with one sample for each square whose side is a `step`; unless it is interrupted.
    pub fn preview(&mut self, step: u32) -> Result<Option<Film>> {
        let size = self.settings.resolution;
        let [width, height] = size.map(|side| side.div_ceil(step));
        let mut film = Film::new(
            [width, height],
            [0, 0, width, height],
            self.film().fixed_point(),
            self.settings.gain,
        )?;
        let layers = Layers::new(sheaf_film::cells(&self.settings), film.tiles().len(), None)
            .map_err(|cause| self.unreadable(&cause))?;
        (film.layers, film.distance) = (Some(layers), self.film().distance);
        let trace = |engine: &mut Self| {
            let mut integrator = engine.integrator();
            if step >= SKETCH {
                let rules = &mut integrator.rules;
                (rules.max_depth, rules.max_collisions) =
                    (rules.max_depth.min(SKETCH_DEPTH), rules.max_collisions.min(4 * SKETCH_DEPTH));
                rules.diffuses = true;
            }
            engine.crew.run(
                (&engine.prepared, integrator),
                (&film, &Quotas::Even(0..1)),
                Pass::Preview { step, size },
            )
        };
        Ok(self.unless_interrupted(trace)?.map(|()| film))
    }

    /// The surfaces that give light and are in no instance, by name: the middle of each, and the way it faces if it is flat.
    pub fn lamps(&self) -> BTreeMap<&str, (DVec3, Option<DVec3>)> {
        let (world, mut sums) = (&self.prepared.world, BTreeMap::<_, (DVec3, DVec3, f64)>::new());
        if world.emitter_count() <= EMITTERS {
            world.emitters(|emitting| {
                let mut facet = Facet::zeroed();
                world.view().fetch(&emitting.hit, Some(0.5), &mut facet);
                let point = facet.point();
                let middle = if emitting.quadric.is_some() {
                    facet.transform.translation
                } else {
                    point.position
                };
                // A disc's points lie in the plane of its middle, and those of a sphere or a tube do not.
                let is_flat = (point.position - middle).dot(point.geometric_normal).abs()
                    <= 0.01 * (point.position - middle).length();
                if emitting.hit.root == emitting.hit.object {
                    let sum = sums.entry(world.name(emitting.hit.object)).or_default();
                    *sum = (
                        sum.0 + widen(middle),
                        sum.1 + widen(point.geometric_normal) * f64::from(is_flat),
                        sum.2 + 1.0,
                    );
                }
            });
        }
        let lamp = |(middles, normals, count): (DVec3, DVec3, f64)| {
            (
                self.prepared.anchor + middles / count,
                (normals.length() > 0.9 * count).then(|| normals.normalize()),
            )
        };
        sums.into_iter().map(|(name, sums)| (name, lamp(sums))).collect()
    }
}
