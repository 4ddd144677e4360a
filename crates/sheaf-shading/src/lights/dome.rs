//! Domes' images, and the distributions that they are sampled by.
//!
//! Invariant: every texel has a positive density, which is exactly that of the kernel's search.

use std::f64::consts::PI;

use glam::{DAffine3, Vec3};
use rayon::prelude::*;
use sheaf_kernel::light::distribution::TOTAL;
use sheaf_kernel::light::{Dome, DomeMaps, PARTS, Texel};
use sheaf_math::Affine;
use sheaf_math::transcendental::sin_cos_turns;
use sheaf_scene::{Asset, Diagnostics, DomeImage, DomeLayout, Error, Image, Result};

use super::{Strength, distribution, repaired, scaled};

/// The share of samples that ignores the image. It keeps dark texels' intervals wide enough for a
/// float to land in them evenly.
const EVEN_SHARE: f64 = 1.0 / 128.0;

/// What [`DomeMaps`] borrows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Maps {
    texels: Vec<Texel>,
    columns: Vec<u32>,
    rows: Vec<u32>,
    /// For each dome, each part's share of its distribution.
    shares: Vec<Vec<f32>>,
    added: Vec<(Option<Identity>, Dome, Strength)>,
}

/// The key of a dome's image, its layout and its colour.
type Identity = (String, DomeLayout, Vec3);

impl Maps {
    pub(super) fn view(&self) -> DomeMaps<'_> {
        DomeMaps { texels: &self.texels, columns: &self.columns, rows: &self.rows }
    }

    /// Forgets all but the first `count` domes.
    pub(super) fn keep(&mut self, count: usize) {
        if let Some((_, dome, _)) = self.added.get(count) {
            self.texels.truncate(dome.first_texel as usize);
            self.columns.truncate(dome.first_texel as usize);
            self.rows.truncate(dome.first_row as usize);
        }
        self.added.truncate(count);
        self.shares.truncate(count);
    }

    /// The share of each part of the dome with this `number`.
    pub(super) fn shares(&self, number: usize) -> &[f32] {
        &self.shares[number]
    }

    /// The dome with this `number`, which an earlier frame may have added, however it was turned.
    pub(super) fn recall_or_add(
        &mut self,
        number: usize,
        (asset, map): (&Asset<Image>, &DomeImage),
        colour: Vec3,
        diagnostics: &Diagnostics,
    ) -> Result<(Dome, Strength)> {
        let identity = asset.key().map(|key| (key.to_owned(), map.layout, colour));
        if identity.is_none() || self.added.get(number).is_none_or(|(known, ..)| *known != identity)
        {
            self.keep(number);
            let (dome, strength) = self.add(asset, map, colour, diagnostics)?;
            self.added.push((identity, dome, strength));
        }
        let (_, dome, strength) = self.added[number];
        let orientation =
            Affine::from_columns(DAffine3::from_mat3(map.orientation).to_cols_array());
        Ok((Dome { orientation, ..dome }, strength))
    }

    /// Reads an image, and adds it times `colour`.
    fn add(
        &mut self,
        asset: &Asset<Image>,
        map: &DomeImage,
        colour: Vec3,
        diagnostics: &Diagnostics,
    ) -> Result<(Dome, Strength)> {
        let image = asset.load(diagnostics)?;
        let (first, count) = (self.texels.len(), image.width as usize * image.height as usize);
        if u32::try_from(first + count).is_err() {
            return Err(Error::at(
                asset.name(),
                "the domes' images have 2^32 pixels or more in all",
            ));
        }
        let dome = Dome {
            orientation: Affine::IDENTITY,
            width: image.width,
            height: image.height,
            first_texel: first as u32,
            first_row: self.rows.len() as u32,
            parts: [
                image.width.min(if map.layout == DomeLayout::EqualArea {
                    PARTS
                } else {
                    2 * PARTS
                }),
                image.height.min(PARTS),
            ]
            .map(|most| 1 << most.max(1).ilog2()),
            equal_area: map.layout == DomeLayout::EqualArea,
        };
        let pixel = |index| Vec3::from_slice(&image.linear(index));
        if (0..count).into_par_iter().any(|index| repaired(pixel(index)).is_some()) {
            let message =
                "a dome's image has values that are negative or not finite, which are taken as 0";
            diagnostics.warn(asset.name(), message);
        }
        self.texels.par_extend((0..count).into_par_iter().map(pixel).map(|pixel| Texel {
            radiance: scaled(repaired(pixel).unwrap_or(pixel), colour.as_dvec3()),
            density: 0.0,
        }));
        Ok((dome, self.distribute(&dome)))
    }

    /// Adds the distributions of the last image, by luminance and solid angle.
    fn distribute(&mut self, dome: &Dome) -> Strength {
        let (width, height) = (dome.width as usize, dome.height as usize);
        self.columns.resize(self.texels.len(), 0);

        let texels = &mut self.texels[dome.first_texel as usize..];
        let columns = &mut self.columns[dome.first_texel as usize..];
        let rows = &mut vec![0; height];

        let sum = |row| luminances(dome, texels, row).iter().sum::<f64>();
        let sums: Vec<f64> = (0..height).into_par_iter().map(sum).collect();
        let total: f64 = (0..height).map(|row| sums[row] * solid_angle(dome, row)).sum();
        let floor = if total > 0.0 { EVEN_SHARE * total / (4.0 * PI) } else { 1.0 };

        let weight = |row| (sums[row] + floor * width as f64) * solid_angle(dome, row);
        distribution::fill(rows, &(0..height).map(weight).collect::<Vec<_>>());
        columns.par_chunks_mut(width).enumerate().for_each(|(row, starts)| {
            let mut weights = luminances(dome, texels, row);
            weights.iter_mut().for_each(|weight| *weight += floor);
            distribution::fill(starts, &weights);
        });
        texels.par_chunks_mut(width).zip(columns.par_chunks(width)).enumerate().for_each(
            |(row, (texels, starts))| {
                let scale = distribution::probability(rows, row) / solid_angle(dome, row);
                for (column, texel) in texels.iter_mut().enumerate() {
                    texel.density = (scale * distribution::probability(starts, column)) as f32;
                }
            },
        );
        let peak = texels.par_iter().map(|texel| texel.radiance.max_component());
        let strength = Strength { output: total / 4.0, peak: peak.reduce(|| 0.0, f32::max).into() };
        self.add_parts(dome, rows);
        strength
    }

    /// Adds the distribution of the rows of each part of the last image, given that of its whole `rows`.
    fn add_parts(&mut self, dome: &Dome, rows: &[u32]) {
        let ([strips, bands], first) = (dome.parts, self.rows.len());
        self.rows.resize(first + (strips * dome.height) as usize, 0);
        let share = |part: u32| {
            let (strip, band) = (part % strips, part / strips);
            let [left, right] =
                [strip, strip + 1].map(|at| Dome::edge::<f32>(at, strips, dome.width) as usize);
            let [top, bottom] =
                [band, band + 1].map(|at| Dome::edge::<f32>(at, bands, dome.height) as usize);
            let weight = |row: usize| {
                let columns = &self.columns
                    [dome.first_texel as usize + row * dome.width as usize..]
                    [..dome.width as usize];
                distribution::probability(rows, row)
                    * f64::from(columns.get(right).unwrap_or(&TOTAL) - columns[left])
                    / f64::from(TOTAL)
            };
            let weights: Vec<f64> = (top..bottom).map(weight).collect();
            distribution::fill(
                &mut self.rows[first + (strip * dome.height) as usize..][top..bottom],
                &weights,
            );
            weights.iter().sum::<f64>() as f32
        };
        let shares = (0..strips * bands).map(share).collect();
        self.shares.push(shares);
    }
}

/// The mean luminance that lookups give over each texel of a row.
fn luminances(dome: &Dome, texels: &[Texel], row: usize) -> Vec<f64> {
    let (width, height) = (dome.width as usize, dome.height as usize);
    let at = |row: usize, column: usize| {
        f64::from(texels[row * width + column].radiance.luminance().min(f32::MAX))
    };
    if dome.equal_area {
        return (0..width).map(|column| at(row, column)).collect();
    }
    // Along each axis, bilinear lookups take an eighth from each neighbour.
    let blur = |before: f64, own: f64, after: f64| 0.75 * own + 0.125 * (before + after);
    let (above, below) = (row.saturating_sub(1), (row + 1).min(height - 1));
    let line: Vec<f64> = (0..width).map(|x| blur(at(above, x), at(row, x), at(below, x))).collect();
    (0..width)
        .map(|x| blur(line[(x + width - 1) % width], line[x], line[(x + 1) % width]))
        .collect()
}

/// The solid angle of each texel in a row.
fn solid_angle(dome: &Dome, row: usize) -> f64 {
    let (row, height) = (row as f32, dome.height as f32);
    let share = if dome.equal_area {
        f64::from(height).recip()
    } else {
        // Half the difference of the edges' cosines, as a product of sines.
        let sine = |rows: f32| f64::from(sin_cos_turns(rows / (2.0 * height)).0);
        sine((row + 0.5).min(height - row - 0.5)) * sine(0.5)
    };
    4.0 * PI * share / f64::from(dome.width)
}
