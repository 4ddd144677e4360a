//! Measures the emitters whose light is a texture or an expression.
//!
//! A small face gets its own mean. A large one with an uneven pattern also gets a grid over its samples.
//!
//! Invariant: a measurement is of a few points, so no face or cell is left with less than a share of the mean.

use std::collections::HashMap;

use sheaf_kernel::light::{self as kernel, flag};
use sheaf_kernel::shader::{self, CUT_OUT, PATTERNED, REGISTERS, Shaders, VARIES, await_nothing};
use sheaf_math::{Isa, Lanes, Mask, Real, Task, Uint, Vec2};
use sheaf_scene::Result;

use super::{Emitter, Lights, Strength, distribution, mean};
use crate::Materials;

/// The cells of the grids of one material, the most of all, and the greatest side of one.
const CELLS: [f64; 3] = [65_536.0, 1_048_576.0, 256.0];
/// The least that a face or a cell counts as giving, over the mean of those around it.
const FLOOR: f64 = 1.0 / 32.0;
/// The square of the mean over the mean square, above which a pattern is not worth a grid.
const EVEN: f64 = 0.6;
/// The points that are run under one lease, and whose pages are pinned together; and the faces of one task.
const BATCH: usize = 64;

/// A face that is measured.
struct Face {
    light: u32,
    /// The side of its grid.
    side: u32,
}

impl Lights {
    /// Corrects the `strengths` of the `emitters` that have a pattern, and gives grids to those that need one.
    pub(super) fn measure(
        &mut self,
        emitters: &[Emitter],
        strengths: &mut [Strength],
        (materials, isa): (&Materials, Isa),
    ) -> Result<()> {
        let has_pattern = |&light: &usize| {
            strengths[light].output > 0.0
                && materials.view().materials[emitters[light].material as usize].flags
                    & (PATTERNED | CUT_OUT)
                    != 0
        };
        // For each material, its faces' outputs as they were estimated, and as they are measured.
        let (patterned, mut totals): (Vec<_>, HashMap<u32, [f64; 2]>) =
            ((0..emitters.len()).filter(has_pattern).collect(), HashMap::new());
        patterned.iter().for_each(|&light| {
            totals.entry(emitters[light].material).or_default()[0] += strengths[light].output
        });
        let cells = CELLS[0].min(CELLS[1] / totals.len() as f64);
        let face = |&light: &usize| {
            let side = (cells * strengths[light].output / totals[&emitters[light].material][0])
                .sqrt()
                .clamp(1.0, CELLS[2]);
            Face { light: light as u32, side: 1 << (side as u32).ilog2() }
        };
        let (faces, lights): (Vec<_>, _) = (patterned.iter().map(face).collect(), self.view());
        let measure = |task: usize| {
            let faces = faces.iter().skip(task * BATCH).take(BATCH);
            let points: Vec<_> = faces
                .flat_map(|face| (0..4 * face.side * face.side).map(|at| face.point(at)))
                .collect();
            let run =
                |points| materials.resolve(|shaders| isa.run(Batch { lights, shaders, points }));
            let values = points.chunks(BATCH).map(run).collect::<Result<Vec<_>>>()?.concat();
            Ok(values.chunks(4).map(|four| four.iter().sum::<f32>() / 4.0).collect::<Vec<_>>())
        };
        let cells = sheaf_store::each_within(faces.len().div_ceil(BATCH), measure)
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat();

        let (mut rest, mut factors) = (&cells[..], Vec::with_capacity(faces.len()));
        for face in &faces {
            let (own, light) = (
                rest.split_off(..(face.side * face.side) as usize).unwrap_or_default(),
                face.light as usize,
            );
            let factor =
                factors.push_mut(self.add_grid(face, own) / mean(emitters[light].radiance));
            totals.entry(emitters[light].material).or_default()[1] +=
                *factor * strengths[light].output;
        }
        for (light, factor) in patterned.into_iter().zip(factors) {
            let [estimated, measured] = totals[&emitters[light].material];
            strengths[light].output *=
                if measured > 0.0 { factor.max(FLOOR * measured / estimated) } else { FLOOR };
        }
        Ok(())
    }

    /// Gives a face a grid with these radiances, if they are uneven, and returns their mean.
    fn add_grid(&mut self, face: &Face, cells: &[f32]) -> f64 {
        let [mean, square] = [1, 2].map(|power| {
            cells.iter().map(|&cell| f64::from(cell).powi(power)).sum::<f64>() / cells.len() as f64
        });
        if face.side >= 4 && mean * mean < EVEN * square {
            let light = face.light as usize;
            self.extras.resize(self.entries.len(), bytemuck::Zeroable::zeroed());
            self.extras[light].pattern = [self.patterns.len() as u32, face.side];
            self.entries[light].flags |= flag::PATTERNED;
            if self.entries[light].flags & flag::QUADRIC != 0 {
                self.quadrics[self.entries[light].slot as usize].sphere_radius = 0.0;
            }
            // A bright cell's edge may reach into its neighbours, between their points.
            let side = face.side as usize;
            let beside = |at: usize| {
                [at.wrapping_sub(1), at + 1, at.wrapping_sub(side), at + side]
                    .iter()
                    .filter_map(|&at| cells.get(at))
                    .fold(0.0, |most, cell| cell.max(most))
            };
            let weight = |at: usize| {
                (at as u32, f64::from(cells[at].max(beside(at) / 8.0)).max(FLOOR * mean))
            };
            distribution::alias(&mut self.patterns, (0..cells.len()).map(weight));
        }
        mean
    }
}

impl Face {
    /// The light and the numbers of one of its points, of which each cell has four.
    fn point(&self, at: u32) -> (u32, Vec2) {
        const WITHIN: [[f32; 2]; 4] =
            [[0.125, 0.375], [0.375, 0.875], [0.625, 0.125], [0.875, 0.625]];
        let cell = Vec2::new((at / 4 % self.side) as f32, (at / 4 / self.side) as f32);
        (self.light, (cell + Vec2::from(WITHIN[at as usize % 4])) / self.side as f32)
    }
}

/// Runs the programs at some points.
struct Batch<'a> {
    lights: kernel::Lights<'a>,
    shaders: Shaders<'a>,
    points: &'a [(u32, Vec2)],
}

impl Task for Batch<'_> {
    /// The mean of the channels of the radiance at each.
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<f32> {
        let (numbers, places): (Vec<u32>, Vec<Vec2>) = self.points.iter().copied().unzip();
        let (mut registers, mut values) = ([F::zero(); REGISTERS], vec![0.0; numbers.len()]);
        for first in (0..numbers.len()).step_by(F::WIDTH) {
            let (sample, active) = (
                self.lights
                    .point_on::<F>(Lanes::load(&numbers[first..]), Lanes::load(&places[first..])),
                F::Mask::first(numbers.len() - first),
            );
            let material = shader::Material::<F>::gather(self.shaders.materials, sample.material);
            await_nothing(&mut registers);
            self.lights.give_varyings(&sample, active & material.flags.has(VARIES), &mut registers);
            let emission =
                self.shaders.emission(&material, &sample.point, active, &mut registers).mean();
            (emission * self.shaders.opacity(&material, &sample.point, active, &mut registers))
                .clamp(0.0, 1e30)
                .store(&mut values[first..]);
        }
        values
    }
}
