//! A film in a checkpoint.
//!
//! Invariant: loading adds, so the parts of a frame load into one film in any order.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::{Film, NO_SAMPLES, Samples, TILE_PIXELS, Totals};
use crate::records::{put, require, take};
use crate::{FixedPoint, Layers};

/// The sums of a tile that has any.
#[derive(Serialize, Deserialize)]
struct Record {
    sums: Vec<[[i64; 4]; 2]>,
    carries: Vec<([u8; 3], i64)>,
    samples: Vec<[u32; 2]>,
    /// Empty if there are none.
    negative: Vec<[u32; 2]>,
    layers: Vec<[i64; 3]>,
}

impl Film {
    /// Writes its scales, and then a record for each tile. Nothing may be added to it meanwhile.
    pub fn save(&self, to: &mut dyn Write) -> io::Result<()> {
        put(to, &(self.scale.quantum(), self.distance, self.tiles.len() as u64))?;
        for index in 0..self.tiles.len() {
            let record =
                self.lock(index).as_deref().map(|Totals { sums, carries, samples, negative }| {
                    Ok::<_, io::Error>(Record {
                        sums: sums.to_vec(),
                        carries: carries.clone().into_iter().collect(),
                        samples: samples.to_vec(),
                        negative: negative.as_ref().map_or(Vec::new(), |counts| counts.to_vec()),
                        layers: self
                            .layers
                            .as_ref()
                            .map_or(Ok(Vec::new()), |layers| layers.read(index))?,
                    })
                });
            put(to, &record.transpose()?)?;
        }
        Ok(())
    }

    /// Adds what [`Self::save`] has written. An empty film takes on its scales.
    pub fn load(&mut self, from: &mut dyn Read) -> io::Result<()> {
        let (quantum, distance, tiles): (f64, f32, u64) = take(from)?;
        if (0..self.tiles.len()).all(|index| self.lock(index).is_none()) {
            (self.scale, self.distance) = (FixedPoint::with_quantum(quantum), distance);
        }
        require(
            (quantum, distance, tiles)
                == (self.scale.quantum(), self.distance, self.tiles.len() as u64),
        )?;
        let cells = self.layers.as_ref().map_or(0, |layers| layers.cells.count());
        for index in 0..self.tiles.len() {
            let Some(Record { sums, carries, samples, negative, layers }) = take(from)? else {
                continue;
            };
            require(
                [sums.len(), samples.len()] == [TILE_PIXELS; 2]
                    && layers.len() == cells * TILE_PIXELS,
            )?;
            let [each, negative] =
                [samples, negative].map(|counts| counts.try_into().unwrap_or(NO_SAMPLES));
            self.add(index, &std::array::from_fn(|pixel| sums[pixel]), Samples { each, negative });
            self.lock(index).iter_mut().for_each(|totals| {
                carries.iter().for_each(|&(key, carry)| totals.carry(key, carry))
            });
            self.layers
                .iter()
                .for_each(|own| own.add(index, layers.as_flattened().iter().copied()));
        }
        self.layers.as_ref().map_or(Ok(()), Layers::check)
    }
}
