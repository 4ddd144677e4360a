//! How the memory budget is shared out. Pages get whatever the rest leave. Nothing here changes a pixel.

use sheaf_film::Film;
use sheaf_geometry::Library;
use sheaf_scene::{Asset, Result, Scene, Settings, Shape};
use sheaf_store::Store;

use crate::depot::Waiter;
use crate::units::UNIT_BYTES;

/// A worker's stream, its stack and its least share of the rays that wait.
const WORKER_BYTES: u64 = 2 << 20;
/// About the most that building one part takes, beyond reading it.
const BUILDING_BYTES: u64 = 40 << 20;
/// The most records that wait. More would save few reads, and would delay the first tiles.
const MOST_WAITERS: u64 = 1 << 24;
/// What sorted batches take for each ray of one: a bin for each half-axis and for hits, those on the
/// stack, and their keys.
const BATCH_BYTES: u64 = 1600;

/// What a frame needs, whatever its scene.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The film and the workers.
    lasting: u64,
    /// Taking a picture, which happens while nothing is being built.
    pub picture: u64,
}

/// What an iteration may have in flight.
#[derive(Clone, Copy)]
pub struct Shares {
    pub waiters: usize,
    pub units: usize,
}

impl Budget {
    pub fn new(settings: &Settings, threads: usize) -> Self {
        let region = settings.region();
        Self {
            lasting: Film::bytes(region) + threads as u64 * WORKER_BYTES,
            picture: Film::picture_bytes(region),
        }
    }

    /// Tells the store about what the scene will need, so that a budget which is refused while that
    /// loads is answered with one that would do to the end.
    pub fn foresee(&self, store: &Store, scene: &Scene) {
        let shape = |shape: &Shape| match shape {
            Shape::Mesh(mesh) => mesh.weight() + BUILDING_BYTES.min(3 * mesh.weight()),
            Shape::Pieces(pieces) => {
                pieces.iter().map(Asset::weight).max().unwrap_or(0) + BUILDING_BYTES
            }
            Shape::Loop { cage, .. } => cage.weight() + BUILDING_BYTES,
            Shape::Subdivision { cage, .. } => 4 * cage.weight() + BUILDING_BYTES,
            Shape::Quadric(_) => 0,
        };
        let displacing = scene.materials.iter().any(|material| material.displacement.is_some());
        let building = scene.shapes.iter().map(shape).max().unwrap_or(0)
            + u64::from(displacing) * BUILDING_BYTES;
        let converting = scene.images.iter().map(Asset::weight).max().unwrap_or(0) / 8 * 9;
        store.foresee((self.lasting + building.max(self.picture)).max(converting));
    }

    /// Refuses a budget in which the frame cannot be finished, and returns what geometry, textures
    /// and rays can share.
    pub fn room(&self, store: &Store, library: &Library) -> Result<u64> {
        let left = |store: &Store| (store.available() - self.lasting as i64).max(0) as u64;
        let (building, name) = library.heaviest(left(store));
        store.foresee(0);
        match building > self.picture {
            true => {
                store.require(self.lasting + building, &format!("the film and a part of {name}"))
            }
            false => store.require(self.lasting + self.picture, "the film and a page"),
        }?;
        Ok(left(store))
    }

    /// The most rays in a sorted batch.
    pub fn batch(room: u64) -> usize {
        (room / 5 / BATCH_BYTES).max(1024) as usize
    }

    /// The shares of an iteration that is about to start. The first has yet to fill the film.
    pub fn shares(&self, store: &Store, is_first: bool) -> Shares {
        let room =
            (store.available() - if is_first { self.lasting as i64 } else { 0 }).max(0) as u64;
        let waiters = (room / 100 * 32 / Waiter::BYTES as u64).clamp(2048, MOST_WAITERS);
        Shares { waiters: waiters as usize, units: (room / 100 * 23 / UNIT_BYTES) as usize }
    }
}
