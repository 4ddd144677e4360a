//! The rate of tentative collisions in each cell of a volume.
//!
//! A grid's bounds are exact. A program's are sampled, and may miss a peak; tracking stays unbiased
//! past a bound (Galtier et al. 2013), provided that the bound is not zero.
//!
//! Invariant: wherever a volume may absorb or emit, its upper bound is more than zero; and wherever
//! it may emit, that is more than its lower one.

use glam::{DAffine3, DVec3, UVec3, Vec3};
use sheaf_kernel::medium::{self as kernel, Site, flag};
use sheaf_kernel::shader::{REGISTERS, Shaders, await_nothing};
use sheaf_math::{Affine, Isa, Lanes, Mask, Real, Task};
use sheaf_scene::{Diagnostics, Result};

use super::lattice::{Lattice, NO_RANGE, cells};
use super::volumes::{Body, Volumes};
use crate::Materials;

/// What a program's greatest sample near a cell is multiplied by.
const MARGIN: f32 = 1.25;
/// The same for the cells around those, where the wisps that samples miss are likeliest.
const FRINGE: f32 = 0.25;
/// The least bound on a program, over its greatest sample anywhere.
const FLOOR: f32 = 1.0 / 64.0;
/// The most tentative collisions across a volume that that may cost.
const FLOOR_COLLISIONS: f32 = 32.0;
/// The tentative collisions across a volume where it emits most, and where it was seen to emit nothing.
const GATHERING: [f32; 2] = [48.0, 1.0];
/// The greatest optical depth of a cell. More would look the same, and a stray voxel could stall a ray.
const OPAQUE: f32 = 4096.0;
/// The points that are run under one lease, and whose pages are pinned together.
const BATCH: usize = 64;

/// One instance of a body, and the means of running its programs.
pub struct Bounder<'a> {
    pub volumes: &'a Volumes,
    pub body: &'a Body,
    pub materials: &'a Materials,
    pub media: kernel::Media<'a>,
    pub isa: Isa,
    /// Its place in [`kernel::Media::volumes`].
    pub number: u32,
    /// From its cells to the anchor's space.
    pub to_world: DAffine3,
    /// About the most points at which to run them.
    pub samples: u32,
}

impl Bounder<'_> {
    /// The sides of a cell in the world.
    pub fn sides(&self) -> Vec3 {
        Vec3::from([0, 1, 2].map(|axis| self.to_world.matrix3.col(axis).length() as f32))
    }

    /// The bounds on each cell. `name` is what messages call the volume.
    pub fn bounds(&self, name: &str, diagnostics: &Diagnostics) -> Result<Lattice> {
        let medium = (self.media.volumes[self.number as usize].media & 0xffff) as usize;
        let (kernel::Medium { flags, scale, .. }, size) =
            (self.media.media[medium], self.body.size());
        let density = self.density();
        if flags & flag::UNIFORM != 0 {
            return Ok(density);
        }
        let [factor, emission] = match flags & (flag::PROGRAMS[0] | flag::PROGRAMS[2]) {
            0 => [1.0, self.media.details[medium].emission.max_component()]
                .map(|value| Lattice::filled(size, [value; 2])),
            _ => self.sampled(medium as u32, flags & !(flag::PROGRAMS[1] | flag::BY_DENSITY))?,
        };
        let glow = |at: usize| {
            emission.ranges[at][1]
                * if flags & flag::BY_DENSITY != 0 { density.ranges[at][1] } else { 1.0 }
        };
        let (densest, brightest) =
            (factor.range()[1], (0..density.ranges.len()).map(glow).fold(0.0, f32::max));
        if densest == 0.0 && brightest == 0.0 {
            diagnostics.warn(name, "a medium's density is zero wherever it was sampled");
        }
        let width =
            (self.sides() * (self.body.corners[1] - self.body.corners[0]).as_vec3()).length();
        let (most, mut is_cut) = (OPAQUE / self.sides().max_element(), false);
        let nearby =
            factor.resampled(size, NO_RANGE, |_, at| i64::from(at) - 1..=i64::from(at) + 1);
        let bound = |(at, &[least, greatest]): (usize, &[f32; 2])| {
            let [mut low, mut high] = match flags & flag::PROGRAMS[0] {
                0 => [least * scale, greatest * scale],
                _ => {
                    let seen = (factor.ranges[at][1] * MARGIN).max(nearby.ranges[at][1] * FRINGE);
                    [
                        0.0,
                        (greatest * seen)
                            .max((greatest * densest * FLOOR).min(FLOOR_COLLISIONS / width)),
                    ]
                }
            };
            is_cut |= high > most;
            // A certain collision takes its albedo from no program, and gathers no emission.
            low =
                if flags & flag::PROGRAMS[1] != 0 || glow(at) > 0.0 { 0.0 } else { low.min(most) };
            if flags & flag::EMITS != 0 && (greatest > 0.0 || flags & flag::BY_DENSITY == 0) {
                let rate = (GATHERING[0] * (glow(at) / brightest).sqrt()).max(GATHERING[1]);
                high = high.max(low + rate / width).max(low * 1.125);
            }
            [low, high.min(most).max(low * if flags & flag::EMITS != 0 { 1.125 } else { 1.0 })]
        };
        let ranges = density.ranges.iter().enumerate().map(bound).collect();
        if is_cut {
            diagnostics
                .warn(name, format!("a density is limited to {most:.3e}, which is already opaque"));
        }
        Ok(Lattice::new(size, ranges))
    }

    /// The range of the density in each cell, at any time.
    fn density(&self) -> Lattice {
        let Body { density, blur, ranges: (first, span), .. } = *self.body;
        let Some((grid, _)) = density else { return Lattice::filled(self.body.size(), [1.0; 2]) };
        let (ranges, reach) =
            (&self.volumes.grids[grid].bricks.ranges, (blur * span as f64).ceil().as_i64vec3());
        ranges.cells.resampled(self.body.size(), [ranges.background; 2], |axis, at| {
            let start = first[axis] + i64::from(at) * span;
            start - reach[axis]..=start + span - 1 + reach[axis]
        })
    }

    /// The ranges of what the programs give for extinction and for emission, in and near each cell.
    fn sampled(&self, medium: u32, flags: u32) -> Result<[Lattice; 2]> {
        let Body { corners: [low, high], blur, .. } = *self.body;
        let per_cell = (f64::from(self.samples) / (high - low).element_product()).cbrt().min(16.0);
        let counts =
            ((high - low) * per_cell).ceil().as_uvec3().clamp(UVec3::splat(4), UVec3::splat(1024));
        let step = (high - low) / counts.as_dvec3();
        let planes = sheaf_store::each_within(counts.x as usize, |x| {
            let point = |at: UVec3| {
                (low + (at.with_x(x as u32).as_dvec3() + 0.5) * step).as_vec3().to_array().into()
            };
            let points: Vec<_> = cells(counts.with_x(1)).map(point).collect();
            let run = |points| {
                self.materials.resolve(|shaders| {
                    self.isa.run(Batch { bounder: self, shaders, medium, flags, points })
                })
            };
            points.chunks(BATCH).map(run).collect::<Result<Vec<_>>>()
        });
        let values = planes.into_iter().collect::<Result<Vec<_>>>()?.concat().concat();
        let sample = |place: DVec3| ((place - low) / step).floor().as_i64vec3();
        Ok([0, 1].map(|which| {
            let samples =
                Lattice::new(counts, values.iter().map(|pair| [pair[which]; 2]).collect());
            samples.resampled(self.body.size(), NO_RANGE, |axis, at| {
                let start = DVec3::splat(at.into());
                sample(start - blur)[axis] - 1..=sample(start + 1.0 + blur)[axis] + 1
            })
        }))
    }
}

/// Runs the programs at some points of the space of cells.
struct Batch<'a> {
    bounder: &'a Bounder<'a>,
    shaders: Shaders<'a>,
    medium: u32,
    flags: u32,
    points: &'a [sheaf_math::Vec3],
}

impl Task for Batch<'_> {
    /// The greatest channel of the extinction and of the emission at each.
    type Output = Vec<[f32; 2]>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<[f32; 2]> {
        let Self { bounder, shaders, medium, flags, points } = self;
        let to_world = Affine::<F>::splat(Affine::from_columns(bounder.to_world.to_cols_array()));
        let (mut registers, mut values) = ([F::zero(); REGISTERS], vec![[0.0; 2]; points.len()]);
        for (points, values) in points.chunks(F::WIDTH).zip(values.chunks_mut(F::WIDTH)) {
            let (cell, volume) = (Lanes::load(points), bounder.number.into());
            let site = Site {
                position: to_world.point(cell),
                cell,
                volume,
                medium: medium.into(),
                flags: flags.into(),
                density: F::one(),
            };
            await_nothing(&mut registers);
            let [extinction, _, emission] = bounder.media.evaluate(
                &shaders,
                &site,
                F::Mask::first(points.len()),
                &mut registers,
            );
            [extinction.max_component(), emission.max_component()].store(values);
        }
        values
    }
}
