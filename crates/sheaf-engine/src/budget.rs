//! How the memory budget is shared out. Pages get whatever the rest leave. Nothing here changes a pixel.

use sheaf_denoise::{Features, Job, Motion, Oidn};
use sheaf_film::{Cells, Film, Layers, TILE};
use sheaf_geometry::{Library, OBJECT_BYTES, foreseen_bytes, linking_bytes};
use sheaf_scene::{Asset, Denoiser, Denoising, Error, Result, Scene, Settings};
use sheaf_shading::Lights;
use sheaf_store::Store;

use crate::depot::Waiter;
use crate::learning::Learning;
use crate::profile::TALLY_BYTES;
use crate::sampling::Sampling;
use crate::units::UNIT_BYTES;

/// A worker's stream, its stack and its least share of the rays that wait.
pub const WORKER_BYTES: u64 = 2 << 20;
/// The pages of an emitting triangle, which stay in memory.
const EMITTER_BYTES: u64 = 40;

/// The most records that wait. More would save few reads, and would delay the first tiles.
const MOST_WAITERS: u64 = 1 << 24;
/// What sorted batches take for each ray of one: a bin for each half-axis and for hits, those on the
/// stack, and their keys.
const BATCH_BYTES: u64 = 1600;

/// What is kept of each pixel of a frame for its neighbours, and about the most that its file has beside layers of light.
const KEPT_BYTES: u64 = (size_of::<Features>() + size_of::<Motion>() + 4) as u64;
const FILE_BYTES: u64 = 400;

/// What a frame needs, whatever its scene.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The film and the workers.
    pub lasting: u64,
    /// Taking a picture, which happens while nothing is being built.
    pub picture: u64,
    /// One block that is being denoised, which that counts.
    block: u64,
    /// The sums of the layers, unless they are on disk.
    layers: u64,
    /// The memory of the card, if there is one.
    pub card: Option<u64>,
}

/// What an iteration may have in flight.
#[derive(Clone, Copy)]
pub struct Shares {
    pub waiters: usize,
    pub units: usize,
}

impl Budget {
    pub fn new(settings: &Settings, threads: usize) -> Self {
        let (region @ [x0, y0, x1, y1], cells, [sightings, sighting]) =
            (settings.region(), sheaf_film::cells(settings), crate::sightings::bytes(settings));
        let [across, down] =
            [x1.div_ceil(TILE) - x0 / TILE, y1.div_ceil(TILE) - y0 / TILE].map(u64::from);
        // Layers are written a few rows at a time.
        let layers = 4
            * (cells.count() + settings.outputs.light_layers().len()) as u64
            * across
            * Cells::ONE_BYTES;
        let (pixels, size) =
            (crate::plan::pixels(settings), [x1 - x0, y1 - y0].map(|side| side as usize));
        let [quotas, allotting] = Sampling::pixel_bytes(settings).map(|bytes| bytes * pixels);
        let block = u64::from(settings.denoises()) * Job::block_bytes(size);
        let denoising = match settings.denoising {
            _ if !settings.denoises() => 0,
            Denoising { denoiser: Denoiser::Oidn, .. } => Oidn::bytes(pixels),
            // A frame's file is read back whole, and one set of its layers is there three times.
            Denoising { frames_to_keep: Some(frames), .. } => {
                pixels
                    * (u64::from(frames) * KEPT_BYTES
                        + FILE_BYTES
                        + 36 * settings.outputs.light_layers().len() as u64)
                    + block
            }
            _ => block,
        };
        let noisy = u64::from(settings.denoises()) * pixels * size_of::<[f32; 4]>() as u64;
        Self {
            lasting: Film::bytes(region)
                + sightings
                + quotas
                + u64::from(settings.uses_card()) * crate::device::HOST_BYTES
                + threads as u64 * (WORKER_BYTES + 8 * cells.tile_bytes()),
            picture: (Film::picture_bytes(region) + noisy + layers.max(denoising))
                .max(sighting)
                .max(allotting + block),
            block,
            card: None,
            layers: across * down * cells.tile_bytes(),
        }
    }

    /// The layers of a `film` with these `settings`. They are kept in the cache's folder if they would take over a quarter of the budget.
    pub fn layers(
        &mut self,
        store: &Store,
        film: &Film,
        settings: &Settings,
    ) -> Result<Option<Layers>> {
        let (cells, is_large) = (
            sheaf_film::cells(settings),
            self.layers > store.budget() / 4 || self.layers as i64 > store.available() / 3,
        );
        self.lasting += if is_large { 0 } else { self.layers };
        let build = || {
            let file =
                is_large.then(|| tempfile::tempfile_in(store.cache().folder())).transpose()?;
            Layers::new(cells, film.tiles().len(), file)
        };
        (cells.count() > 0)
            .then(build)
            .transpose()
            .map_err(|cause| no_room_for_layers(store, &cause))
    }

    /// Tells the store about what the scene will need, so that a budget which is refused while that
    /// loads is answered with one that would do to the end.
    pub fn foresee(&self, store: &Store, scene: &Scene) {
        let members = scene.groups.iter().map(|group| group.objects.len()).sum::<usize>() as u64;
        let [lasting, passing] = self.needs(scene, 0);
        let converting = scene.images.iter().map(Asset::weight).max().unwrap_or(0) / 8 * 9;
        store.foresee(
            (lasting + members * OBJECT_BYTES + passing.max(foreseen_bytes(scene))).max(converting),
        );
    }

    /// What a frame has yet to take for good once its shapes are outlined, and the most that it takes
    /// for a while beside that, apart from building parts.
    fn needs(&self, scene: &Scene, emitters: u64) -> [u64; 2] {
        let [lights, lighting] = Lights::needs(scene, emitters);
        let geometry =
            scene.objects.len() as u64 * OBJECT_BYTES + emitters * (EMITTER_BYTES + TALLY_BYTES);
        let learning = Learning::bytes(scene, emitters);
        [
            self.lasting + lights + geometry + learning,
            self.picture
                .max(lighting)
                .max(linking_bytes(scene))
                .max(Learning::passing_bytes(&scene.settings)),
        ]
    }

    /// Refuses a budget in which the frame cannot be finished, and returns what geometry, textures
    /// and rays can share. An earlier frame has left so many bytes of the lights' tables `kept`.
    pub fn room(
        &self,
        store: &Store,
        (scene, library): (&Scene, &Library),
        kept: u64,
    ) -> Result<u64> {
        let emitters = scene.objects.iter().map(|object| library.emitters(scene, object)).sum();
        let [lasting, passing] = self.needs(scene, emitters);
        let lasting = lasting.saturating_sub(kept).max(self.lasting);
        let left = || (store.available() - lasting as i64).max(0) as u64;
        let (building, name) = library.heaviest(left());
        store.foresee(0);
        let what = match () {
            _ if building > passing => &format!("the film and a part of {name}"),
            _ if passing > self.picture => "the film, the lights and the objects",
            _ => "the film and a page",
        };
        store.require(lasting + building.max(passing), what)?;
        Ok(left())
    }

    /// The blocks that there is room to denoise at once, on so many `threads`; and the memory of taking a picture then.
    pub fn blocks(&self, store: &Store, threads: usize) -> (usize, u64) {
        let more =
            ((store.available() - self.picture as i64).max(0) as u64 / 2 / self.block.max(1))
                .min(threads as u64 - 1);
        (1 + more as usize, self.picture + more * self.block)
    }

    /// The most rays in a sorted batch.
    pub fn batch(room: u64) -> usize {
        (room / 5 / BATCH_BYTES).max(1024) as usize
    }

    /// The shares of an iteration that is about to start. The first has yet to fill the film. A unit's `layers` take so many bytes.
    pub fn shares(&self, store: &Store, is_first: bool, layers: u64) -> Shares {
        let room =
            (store.available() - if is_first { self.lasting as i64 } else { 0 }).max(0) as u64;
        let waiters = (room / 100 * 32 / Waiter::BYTES as u64).clamp(2048, MOST_WAITERS);
        Shares {
            waiters: waiters as usize,
            units: (room / 100 * 23 / (UNIT_BYTES + layers)) as usize,
        }
    }
}

/// The error for layers that cannot be kept on disk.
pub fn no_room_for_layers(store: &Store, cause: &std::io::Error) -> Error {
    let hint = "make room, name another `cache.folder`, or allow more memory";
    Error::at(
        store.cache().folder().display(),
        format!("the layers that do not fit in memory cannot be kept here: {cause}; {hint}"),
    )
}
