//! Gathers what a render reports about itself.

use sheaf_store::{SLACK, lock, program_bytes, resident_bytes, return_free_memory};

use crate::budget::WORKER_BYTES;
use crate::prepared::Prepared;
use crate::{Counts, Engine, Faults, Lighting, Memory, Stages, Statistics, Tables};

impl Engine {
    /// The work so far; and the quanta of light that have been added to the film, and that the clamp has removed.
    pub(crate) fn work(&self) -> (Counts, [f64; 2]) {
        let (mut counts, mut light) = self.earlier;
        for worker in self.crew.workers.iter().map(lock) {
            counts.add(&worker.counts(), 1);
            light.iter_mut().zip(worker.light()).for_each(|(sum, more)| *sum += more as f64);
        }
        (counts, light)
    }

    /// Where this process's time has gone since the scene was built.
    pub fn stages(&self) -> Stages {
        let (mut stages, share) =
            (*lock(&self.journal.stages), (self.crew.workers.len() as f64).recip());
        self.crew.workers.iter().for_each(|worker| stages.add(&lock(worker).stages(), share));
        stages
    }

    /// The faults that shading has met.
    pub fn faults(&self) -> Faults {
        lock(&self.journal.history).faults.clone()
    }

    /// What each thing has cost this process, in about so many `rows` of each kind.
    pub fn tables(&self, rows: usize) -> Tables<'_> {
        let world = &self.prepared.world;
        let _claim = world.store().make_room(world.materials().count() as u64 * Tables::ROW_BYTES);
        Tables::new(&self.prepared, rows)
    }

    /// What the process holds now.
    pub fn memory(&self) -> Memory {
        let Prepared { world, materials, lights, media, profile, sightings, .. } = &self.prepared;
        let [fixed, pages] = world.store().held();
        let [mattes, _] = crate::sightings::bytes(&self.settings);
        let parts @ [film, geometry, pages, shading, learning, workers, program] = [
            self.film().held() + if sightings.is_some() { mattes } else { 0 },
            fixed + world.table_bytes() + world.source_bytes() + profile.bytes(),
            pages,
            materials.bytes() + lights.bytes() + media.bytes(),
            self.learning.held(),
            self.crew.workers.len() as u64 * (WORKER_BYTES + SLACK),
            program_bytes(),
        ];
        return_free_memory();
        let (resident, peak_resident) = (resident_bytes(), world.store().traffic().peak_resident);
        Memory {
            film,
            geometry,
            pages,
            shading,
            learning,
            workers,
            program,
            total: parts.iter().sum(),
            resident,
            peak_resident,
        }
    }

    /// What the scene holds, and the work done so far.
    pub fn statistics(&self) -> Statistics {
        let (counts, [kept, removed]) = self.work();
        let Prepared { world, images, materials, lights, media, .. } = &self.prepared;
        let (size, [parts, expanded_parts, kept_shapes]) =
            (world.size(), world.parts().map(|count| count as u64));
        let [geometry_pages, geometry_pages_reached] = world.pages();
        let [declared_segments, declared_particles] = world.declared_strands();
        Statistics {
            simd: self.crew.plan.isa.name(),
            card: self.crew.device.as_ref().map(|device| lock(device).name().into()),
            threads: self.crew.workers.len(),
            sorted: self.crew.plan.sorted_batch.is_some(),
            batch: self.crew.plan.sorted_batch.unwrap_or(self.crew.plan.stream),
            declared_triangles: world.declared_triangles(),
            triangles: size.triangles,
            micro_triangles: size.micro_triangles,
            declared_segments,
            segments: size.segments,
            declared_particles,
            particles: size.particles,
            parts,
            expanded_parts,
            geometry_pages,
            geometry_pages_reached,
            objects: world.instances(),
            entry_points: world.entry_points() as u64,
            lights: lights.len() as u64,
            geometry_bytes: size.bytes,
            micro_bytes: size.micro_bytes,
            segment_bytes: size.segment_bytes,
            particle_bytes: size.particle_bytes,
            lighting: Lighting {
                leaves: lights.view().choice.leaves.len() as u64,
                clamped_share: if removed > 0.0 { removed / (kept + removed) } else { 0.0 },
                ..self.learning.report()
            },
            shading_bytes: materials.bytes() + lights.bytes() + media.bytes(),
            volumes: media.volumes() as u64,
            kept_shapes,
            kept_images: images.kept() as u64,
            paging: world.store().traffic(),
            counts,
            iterations: lock(&self.journal.history).iterations.clone(),
        }
    }
}
