//! A film's layers of light as whole pictures, for showing them while it fills.

use std::io;

use rayon::prelude::*;
use sheaf_scene::LightLayer;

use super::{Film, TILE};
use crate::Picture;

impl Film {
    /// The samples of the pixel in this column and row, and their mean; if it has any.
    pub fn pixel(&self, place @ [x, y]: [u32; 2]) -> Option<(u32, [f64; 3])> {
        let [x0, y0, x1, y1] = self.region;
        let guard = self
            .lock(((x0..x1).contains(&x) && (y0..y1).contains(&y)).then(|| self.tile_at(place))?);
        let (totals, pixel) = (guard.as_ref()?, (y % TILE * TILE + x % TILE) as usize);
        let [r, g, b, _] =
            totals.estimate(pixel, [self.scale.quantum() * f64::from(self.gain); 4]).mean;
        Some((totals.samples[pixel].iter().sum(), [r, g, b])).filter(|&(samples, _)| samples > 0)
    }

    /// The colour of each of some `layers`, for one pixel after another, given a `picture` of it.
    pub fn light(&self, picture: &Picture, layers: &[LightLayer]) -> io::Result<Vec<[f32; 3]>> {
        let (Some(cells), [_, top, _, bottom]) =
            (self.layers.as_ref().map(|layers| layers.cells), self.region)
        else {
            return Ok(Vec::new());
        };
        let members =
            Vec::from_iter(layers.iter().map(|layer| crate::layers::of_layer(cells, layer)));
        let band = |first: u32| {
            let all =
                self.cells(picture, (first * TILE).max(top)..bottom.min((first + 1) * TILE))?;
            let sum = |pixel: &[[f32; 3]], own: &Vec<usize>| {
                [0, 1, 2].map(|channel| own.iter().map(|&cell| pixel[cell][channel]).sum())
            };
            Ok(Vec::from_iter(
                all.chunks(cells.count())
                    .flat_map(|pixel| members.iter().map(move |own| sum(pixel, own))),
            ))
        };
        (top / TILE..bottom.div_ceil(TILE))
            .into_par_iter()
            .map(band)
            .collect::<io::Result<Vec<_>>>()
            .map(|bands| bands.concat())
    }
}
