//! The sums of the layers of light (Burley et al. 2018, sections 5.3.5 and 5.3.6), of deep colour, and of features.
//!
//! Light is kept in **cells**, the finest parts that any layer needs. Each contribution goes to one cell of each kind.
//!
//! Invariant: the cells of a kind add up to the picture's own sums exactly, since they hold the same integers.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use bytemuck::{cast_slice, cast_slice_mut};
use sheaf_kernel::cells::Cells;
use sheaf_scene::{LightLayer, Output, PathClass, Settings};

use crate::TILE_PIXELS;

/// The cells that these `settings` need.
pub fn cells(settings: &Settings) -> Cells {
    let outputs = &settings.outputs;
    let [classes, categories] = [Output::Classes, Output::Categories]
        .map(|it| outputs.has(it) || outputs.has(Output::CategoryClasses));
    Cells {
        categories: if categories { outputs.categories.len() } else { classes.into() },
        classes: if classes { PathClass::NAMES.len() } else { 1 },
        is_deep: outputs.has(Output::Deep),
        has_features: settings.has_features(),
        has_costs: outputs.need_costs(),
    }
}

/// What some `cells` hold, in words.
pub fn describe(cells: Cells) -> String {
    let kinds = [
        (cells.classes > 1, "classes"),
        (cells.categories > 1 || (cells.categories, cells.classes) == (1, 1), "categories"),
        (cells.is_deep, "deep colour"),
        (cells.has_features, "features"),
        (cells.has_costs, "costs"),
    ];
    let words =
        Vec::from_iter(kinds.into_iter().filter_map(|(is_held, word)| is_held.then_some(word)));
    if words.is_empty() { "none".into() } else { words.join(" and ") }
}

/// Those of some `cells` that add up to a `layer`.
pub(crate) fn of_layer(cells: Cells, layer: &LightLayer) -> Vec<usize> {
    let is_in = |cell: &usize| {
        layer.category.is_none_or(|it| it == cell / cells.classes)
            && layer.class.is_none_or(|it| it == cell % cells.classes)
    };
    (0..cells.light()).filter(is_in).collect()
}

/// Each tile's quanta, by pixel and then by cell.
#[derive(Debug)]
pub struct Layers {
    pub(crate) cells: Cells,
    place: Place,
}

#[derive(Debug)]
enum Place {
    /// A tile is empty until it is first added to.
    Memory(Vec<Mutex<Vec<[i64; 3]>>>),
    /// With why it could not be added to, if that has happened.
    Disk(Mutex<(File, Option<io::Error>)>),
}

impl Layers {
    /// For so many `tiles`, in memory or else in an empty `file`.
    pub fn new(cells: Cells, tiles: usize, file: Option<File>) -> io::Result<Self> {
        let place = match file {
            None => Place::Memory((0..tiles).map(|_| Mutex::default()).collect()),
            Some(file) => file
                .set_len(tiles as u64 * cells.tile_bytes())
                .map(|()| Place::Disk(Mutex::new((file, None))))?,
        };
        Ok(Self { cells, place })
    }

    /// Its cells.
    pub fn cells(&self) -> Cells {
        self.cells
    }

    /// Adds the quanta of a work unit to a `tile`.
    pub fn add(&self, tile: usize, quanta: impl Iterator<Item = i64>) {
        let add = |sums: &mut [[i64; 3]]| {
            sums.as_flattened_mut()
                .iter_mut()
                .zip(quanta)
                .for_each(|(sum, more)| *sum = sum.wrapping_add(more))
        };
        match &self.place {
            Place::Memory(tiles) => {
                let mut sums = tiles[tile].lock().unwrap_or_else(PoisonError::into_inner);
                sums.resize(self.cells.count() * TILE_PIXELS, [0; 3]);
                add(&mut sums);
            }
            Place::Disk(disk) => {
                let (file, failure) = &mut *disk.lock().unwrap_or_else(PoisonError::into_inner);
                let outcome = self.fetch(file, tile).and_then(|mut sums| {
                    add(&mut sums);
                    file.seek(SeekFrom::Start(tile as u64 * self.cells.tile_bytes()))?;
                    file.write_all(cast_slice(&sums))
                });
                *failure = failure.take().or(outcome.err());
            }
        }
    }

    fn fetch(&self, mut file: &File, tile: usize) -> io::Result<Vec<[i64; 3]>> {
        let mut sums = vec![[0; 3]; self.cells.count() * TILE_PIXELS];
        file.seek(SeekFrom::Start(tile as u64 * self.cells.tile_bytes()))?;
        file.read_exact(cast_slice_mut(&mut sums)).map(|()| sums)
    }

    /// The memory that they take.
    pub(crate) fn held(&self) -> u64 {
        let Place::Memory(tiles) = &self.place else { return 0 };
        tiles
            .iter()
            .map(|tile| size_of_val(&**tile.lock().unwrap_or_else(PoisonError::into_inner)) as u64)
            .sum()
    }

    /// Fails if some light could not be added.
    pub fn check(&self) -> io::Result<()> {
        let Place::Disk(disk) = &self.place else { return Ok(()) };
        disk.lock().unwrap_or_else(PoisonError::into_inner).1.take().map_or(Ok(()), Err)
    }

    /// A tile's sums; empty if it has none.
    pub(crate) fn read(&self, tile: usize) -> io::Result<Vec<[i64; 3]>> {
        match &self.place {
            Place::Memory(tiles) => {
                Ok(tiles[tile].lock().unwrap_or_else(PoisonError::into_inner).clone())
            }
            Place::Disk(disk) => {
                self.fetch(&disk.lock().unwrap_or_else(PoisonError::into_inner).0, tile)
            }
        }
    }
}
