//! Makes lights of the volumes that emit.
//!
//! Invariant: a cell in which no emission was seen is no light, so what it has is left to chance, and none is lost.

use glam::{DAffine3, DVec3, UVec3};
use sheaf_kernel::light::{Ember, Hearth, flag};
use sheaf_kernel::medium::{self, Media, Volume};
use sheaf_kernel::ray::INDIRECT;
use sheaf_kernel::shader::{REGISTERS, Shaders, await_nothing};
use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Affine, Isa, Lanes, Mask, Real, Task, Uint, Vec3};
use sheaf_scene::Result;

use super::{Lights, Strength, narrow, widen};
use crate::Materials;

/// The most cells along a volume's side, and about the most of all volumes.
const CELLS: [u32; 2] = [16, 1 << 15];
/// The points at which a cell is measured: four along each side.
const POINTS: u32 = 64;

impl Lights {
    /// Adds the cells of the volumes that stand still, that scattered rays see and that no surface encloses.
    pub(super) fn add_embers(
        &mut self,
        media: Media,
        (materials, isa): (&Materials, Isa),
        strengths: &mut Vec<Strength>,
    ) -> Result<()> {
        let is_light = |volume: &Volume| {
            let flags = volume.flags | media.media[volume.media as usize & 0xffff].flags;
            flags & (medium::flag::EMITS | medium::flag::MOVES | INDIRECT)
                == medium::flag::EMITS | INDIRECT
                && volume.media >> 16 == 0
        };
        let count = media.volumes.iter().filter(|volume| is_light(volume)).count() as u32;
        let side = (1..=CELLS[0])
            .rev()
            .find(|side| count.saturating_mul(side.pow(3)) <= CELLS[1])
            .unwrap_or(1);
        for (number, volume) in (0..).zip(media.volumes).filter(|(_, volume)| is_light(volume)) {
            let Affine { x, y, z, translation } = volume.to_cells;
            let ([low, high], first) = (volume.corners.map(widen), self.hearth_lights.len() as u32);
            let (from_cells, size) = (
                DAffine3::from_cols(widen(x), widen(y), widen(z), widen(translation)).inverse(),
                (high - low) / f64::from(side),
            );
            let place = |cell: u32| {
                let corner = UVec3::new(cell / side / side, cell / side % side, cell % side)
                    .as_dvec3()
                    * size
                    + low;
                from_cells * DAffine3::from_translation(corner) * DAffine3::from_scale(size)
            };
            let measure = |cell: usize| {
                let place = Affine::from_columns(place(cell as u32).to_cols_array());
                materials.resolve(|shaders| isa.run(Cell { media, shaders, volume: number, place }))
            };
            let (extent, length) = (
                place(0).matrix3.determinant().abs(),
                place(0).matrix3.mul_vec3(DVec3::ONE).length() / 4.0,
            );
            for (cell, emission) in
                (0..).zip(sheaf_store::each_within(side.pow(3) as usize, measure))
            {
                let (output, per_area) = (emission? * extent, (length / extent) as f32);
                let is_lit = output.is_normal() && per_area.is_normal();
                self.hearth_lights.push(if is_lit {
                    self.entries.len() as u32
                } else {
                    sheaf_kernel::ray::NONE
                });
                if is_lit {
                    self.add_entry(flag::EMBER, self.embers.len(), per_area);
                    self.embers.push(Ember {
                        place: Affine::from_columns(place(cell).to_cols_array()),
                        volume: number,
                        length: length as f32,
                    });
                    strengths.push(Strength { output, peak: 0.0 });
                }
            }
            self.hearths.resize(media.volumes.len(), bytemuck::Zeroable::zeroed());
            self.hearths[number as usize] = Hearth {
                corner: volume.corners[0],
                scale: narrow(size.recip()),
                side: side as f32,
                first,
            };
        }
        Ok(())
    }
}

/// Measures a cell.
struct Cell<'a> {
    media: Media<'a>,
    shaders: Shaders<'a>,
    volume: u32,
    place: Affine,
}

impl Task for Cell<'_> {
    /// Its mean emission.
    type Output = f64;

    #[inline(always)]
    fn run<F: Real>(self) -> f64 {
        let (mut registers, mut values) = ([F::zero(); REGISTERS], [0.0; POINTS as usize]);
        for first in (0..POINTS).step_by(F::WIDTH) {
            let number = F::Uint::iota().plus(first);
            let (noise, mut u) =
                (mix(number.plus(self.place.translation.sum().to_bits())), [F::zero(); 3]);
            for (axis, u) in (0..).zip(&mut u) {
                *u = (F::from_int(number >> (2 * axis) & 3)
                    + unit_float::<F>(mix(noise.plus(axis))))
                    * 0.25;
            }
            await_nothing(&mut registers);
            let at = (
                self.volume.into(),
                Affine::<F>::splat(self.place).point(Vec3::from(u)),
                0.5.into(),
            );
            self.media
                .emission(&self.shaders, at, noise, F::Mask::splat(true), &mut registers)
                .mean()
                .store(&mut values[first as usize..]);
        }
        values.into_iter().map(f64::from).sum::<f64>() / f64::from(POINTS)
    }
}
