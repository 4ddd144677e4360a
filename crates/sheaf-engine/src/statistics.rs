//! What a render reports about itself.

use serde::{Deserialize, Serialize};

/// The state of a render.
#[derive(Clone, Debug, Serialize)]
pub struct Statistics {
    /// The instruction set.
    pub simd: &'static str,
    /// The card that traces the picture's samples, if any does.
    pub card: Option<String>,
    /// Worker threads.
    pub threads: usize,
    /// Whether rays are gathered into sorted batches.
    pub sorted: bool,
    /// Rays in a sorted batch, or else in a worker's stream.
    pub batch: usize,
    /// The most triangles that the scene has, were all expanded. Those of an instanced shape count once.
    pub declared_triangles: u64,
    /// Those that have been expanded.
    pub triangles: u64,
    /// Those of these that are in tiles.
    pub micro_triangles: u64,
    /// The segments of all curves. Those of an instanced shape count once.
    pub declared_segments: u64,
    /// Those that have been expanded.
    pub segments: u64,
    /// The same for particles.
    pub declared_particles: u64,
    /// Those that have been expanded.
    pub particles: u64,
    /// The units of expansion.
    pub parts: u64,
    /// Those that have been expanded.
    pub expanded_parts: u64,
    /// Their pages, but for those that stay in memory.
    pub geometry_pages: u64,
    /// Those that rays have reached.
    pub geometry_pages_reached: u64,
    /// Surfaces, counting every instance.
    pub objects: u64,
    /// The leaves of the top-level BVH.
    pub entry_points: u64,
    /// Lights, counting each emitting triangle.
    pub lights: u64,
    /// How they were found.
    pub lighting: Lighting,
    /// Volumes, counting every instance.
    pub volumes: u64,
    /// The BVHs, vertices and attributes of what has been expanded, whether in memory or not.
    pub geometry_bytes: u64,
    /// The part of those that is in tiles.
    pub micro_bytes: u64,
    /// The part that is in curves.
    pub segment_bytes: u64,
    /// The part that is in particles.
    pub particle_bytes: u64,
    /// Memory for materials and lights, and for what stays of textures and volumes.
    pub shading_bytes: u64,
    /// Parts of shapes that were in the cache.
    pub kept_shapes: u64,
    /// Textures that were.
    pub kept_images: u64,
    /// The budget, and the traffic of pages.
    pub paging: sheaf_store::Traffic,
    /// The work done.
    pub counts: Counts,
    /// The finished iterations.
    pub iterations: Vec<Iteration>,
}

/// How a render has found its light.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Lighting {
    /// The leaves of the light tree.
    pub leaves: u64,
    /// The camera paths that were traced only to be learned from.
    pub pilot_paths: u64,
    /// The cache points of both half-buffers.
    pub cache_points: u64,
    /// The most memory that they have taken, with the samples that they learn from.
    pub cache_bytes: u64,
    /// The camera paths that were traced only for the guide.
    pub guiding_paths: u64,
    /// What the last of them found it to gain at equal cost, or 0 if it was not tried.
    pub guiding_gain: f64,
    /// Its districts, if the picture is guided.
    pub districts: u64,
    /// How long pilots and learning took.
    pub learning_seconds: f64,
    /// The photons thrown.
    pub photons: u64,
    /// The share of the picture's light that the clamp on indirect light has removed.
    pub clamped_share: f64,
}

/// One finished iteration.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Iteration {
    /// The samples a pixel that it added to the budget.
    pub spp: u32,
    /// The budget after it.
    pub total_spp: u32,
    /// How long it took.
    pub wall_seconds: f64,
    /// The picture's mean relative variance after it, from the two half-buffers.
    pub relative_variance: Option<f64>,
    /// The same, not relative to anything.
    pub variance: Option<f64>,
    /// Where its time went.
    pub stages: Stages,
}

/// The memory of a process, in bytes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Memory {
    /// The film's sums, its layers and its mattes.
    pub film: u64,
    /// The geometry that stays in memory, with the objects and the BVH over them.
    pub geometry: u64,
    /// The pages of geometry, texels and voxels that come and go.
    pub pages: u64,
    /// Materials, lights, and what stays of textures and volumes.
    pub shading: u64,
    /// Cache points and photons.
    pub learning: u64,
    /// The workers' streams and stacks, and what the allocator keeps for each.
    pub workers: u64,
    /// The program and its libraries.
    pub program: u64,
    /// The sum of those.
    pub total: u64,
    /// The resident set, as the system has it.
    pub resident: u64,
    /// The largest that it has been.
    pub peak_resident: u64,
}

impl Memory {
    /// The same, with what an `other` render of the same process holds.
    pub fn with(self, other: Self) -> Self {
        Self {
            film: self.film + other.film,
            geometry: self.geometry + other.geometry,
            pages: self.pages + other.pages,
            shading: self.shading + other.shading,
            learning: self.learning + other.learning,
            workers: self.workers + other.workers,
            total: self.total + other.total - other.program,
            ..self
        }
    }
}

/// Declares a set of sums. One that a checkpoint lacks is zero.
macro_rules! sums {
    ($(#[$about:meta])* $sums:ident: $kind:ty { $($(#[$doc:meta])* $name:ident,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $sums {
            $($(#[$doc])* pub $name: $kind,)+
        }

        impl $sums {
            /// Adds an `other`, so many `times`.
            pub fn add(&mut self, other: &Self, times: $kind) {
                $(self.$name += other.$name * times;)+
            }
        }
    };
}

sums! {
    /// Seconds by the clock. Those of the workers are their mean.
    Stages: f64 {
        /// Tightening the upper levels of the BVH.
        linking,
        /// The passes of camera rays, for mattes and for a consistent alpha.
        mattes,
        /// Pilots, cache points and photons.
        learning,
        /// Estimating errors, and sharing out samples.
        sharing,
        /// Expanding parts, and parking and recalling records.
        paging,
        /// Starting camera rays, and sorting batches.
        starting,
        /// Tracing the segments of paths.
        tracing,
        /// Tracking those through media.
        media,
        /// Shading their hits.
        shading,
        /// Walks under surfaces.
        subsurface,
        /// Connections through glass.
        connections,
        /// Tracing and dimming shadow rays.
        shadows,
        /// Adding units to the film.
        accumulating,
        /// Having nothing to do.
        waiting,
        /// Denoising.
        denoising,
        /// Writing images.
        writing,
        /// Writing checkpoints. Within an iteration, the workers wait for that in `accumulating` too.
        checkpoints,
    }
}

sums! {
    /// Tallies of the work for the picture's own samples, and of all waiting. Most of them depend on scheduling.
    Counts: u64 {
        /// Steps of streams.
        steps,
        /// The paths that those had room for.
        step_room,
        /// The paths that they had.
        step_paths,
        /// Paths started.
        camera_samples,
        /// Segments of paths traced, camera rays included.
        path_rays,
        /// Shadow rays traced.
        shadow_rays,
        /// Rays that crossed the top level in a cone packet.
        cone_rays,
        /// Rays that went through a sorted batch.
        sorted_rays,
        /// Hits that did.
        sorted_hits,
        /// Rays that had to wait for a page of geometry.
        parked_rays,
        /// Hits that had to wait for a page of texels.
        parked_hits,
        /// The time that workers had nothing to do, all together.
        stalled_microseconds,
        /// BVH nodes tested.
        node_visits,
        /// BVH leaves tested.
        leaf_visits,
        /// Segments of curves that passed the filter of their leaf, and were tested in full.
        segment_tests,
        /// Those of them that were too bent to be one straight link.
        split_segments,
        /// Rays mapped into an object's space.
        object_entries,
        /// Hits shaded.
        shaded_hits,
        /// The lanes, busy or not, of the vectors that shaded them.
        shading_lanes,
        /// Scattering events in media.
        collisions,
        /// Steps of paths and shadow rays through media.
        tracking_steps,
        /// The lanes, busy or not, of the vectors that took them.
        tracking_lanes,
        /// Look-ups of a volume by paths.
        flight_lookups,
        /// Those by shadow rays.
        shadow_lookups,
        /// Walks that had to wait for a page of voxels or texels.
        parked_walks,
        /// Steps of walks under surfaces, counting those that were started again.
        subsurface_steps,
        /// Those of them that crossed a shell.
        shell_jumps,
        /// Searches for the surfaces around such walks.
        clearings,
        /// Connections that the claimed strategies set out on.
        claimed_attempts,
        /// Those that Newton's method set out on.
        solver_attempts,
        /// Those of them that found light.
        solver_roots,
        /// Rays of all those walks and connections.
        errand_rays,
        /// The times that one had to wait for a page.
        parked_errands,
        /// Steps of the card.
        card_steps,
        /// Pages that were copied to it.
        card_pages,
        /// Records that it handed to the workers.
        handed_records,
        /// Contributions that were not numbers, and count as black.
        nan_samples,
        /// Contributions that were too bright for the film.
        saturated_samples,
    }
}
