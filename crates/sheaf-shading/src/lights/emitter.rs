//! Surfaces that give light.
//!
//! Invariant: a face whose area is zero, or out of a float's range, has no strength.

use glam::{DAffine3, DMat3};
use sheaf_kernel::light::{PlacedQuadric, Triangle, flag};
use sheaf_kernel::quadric::Quadric;
use sheaf_math::{Affine, Vec2, Vec3};
use sheaf_scene::Diagnostics;

use super::{Lights, Strength, mean, repaired, widen};

/// A face with an emitting material.
#[derive(Clone, Debug, PartialEq)]
pub struct Emitter {
    /// Its geometry.
    pub shape: EmitterShape,
    /// Its material, which gives its radiance.
    pub material: u32,
    /// An estimate of its mean radiance, used only to choose between lights.
    pub radiance: glam::Vec3,
    /// Whether its back emits too.
    pub two_sided: bool,
    /// What goes into its points' `error`.
    pub error: f32,
    /// Whether scattered rays can hit it.
    pub reachable: bool,
    /// If it moves, its [keys](sheaf_kernel::light::Extra::track). `shape` is then at its largest.
    pub keys: Box<[Affine]>,
    /// If its emission or opacity reads varyings, the [map](sheaf_kernel::light::Extra::varyings) to each.
    pub varyings: Box<[Affine]>,
}

/// An emitter's geometry, relative to the anchor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmitterShape {
    /// A triangle.
    Triangle {
        /// Its corners.
        positions: [Vec3; 3],
        /// The unit normal of its front.
        normal: Vec3,
        /// Its corners' texture coordinates.
        uvs: [Vec2; 3],
    },
    /// A sphere, cylinder or disk.
    Quadric {
        /// Its shape, in its own space.
        quadric: Quadric,
        /// Any invertible map from that space.
        transform: DAffine3,
        /// Swaps front and back.
        flipped: bool,
    },
}

impl Lights {
    pub(super) fn add_emitter(&mut self, emitter: &Emitter, diagnostics: &Diagnostics) -> Strength {
        let Emitter { material, error, .. } = *emitter;
        let (kind, slot, area, per_area) = match emitter.shape {
            EmitterShape::Triangle { positions, normal, uvs } => {
                self.triangles.push(Triangle::new(positions, normal, uvs, material, error));
                let [a, b, c] = positions.map(widen);
                let area = 0.5 * (b - a).cross(c - a).length();
                (flag::TRIANGLE, self.triangles.len() - 1, area, area.recip() as f32)
            }
            EmitterShape::Quadric { quadric, transform, flipped } => {
                let (matrix, volume) = (transform.matrix3, transform.matrix3.determinant());
                let linear = |key: &Affine| [key.x, key.y, key.z];
                let slides = emitter.keys.iter().all(|key| linear(key) == linear(&emitter.keys[0]));
                let radius = quadric.whole_sphere().zip(uniform_scale(matrix)).filter(|_| slides);
                self.quadrics.push(PlacedQuadric {
                    quadric,
                    transform: Affine::from_columns(transform.to_cols_array()),
                    handedness: volume.signum() as f32,
                    facing: if flipped { -1.0 } else { 1.0 },
                    sphere_radius: radius.map_or(0.0, |(radius, scale)| radius * scale as f32),
                    material,
                    error,
                });
                let per_area = (quadric.area() * volume.abs()).recip() as f32;
                (flag::QUADRIC, self.quadrics.len() - 1, mapped_area(&quadric, matrix), per_area)
            }
        };
        let sides = if emitter.two_sided { flag::TWO_SIDED } else { 0 };
        let reach = if emitter.reachable { 0 } else { flag::EXCLUSIVE };
        self.add_entry(kind | sides | reach, slot, per_area);
        if !emitter.keys.is_empty() {
            let own_area = match emitter.shape {
                EmitterShape::Triangle { .. } => 0.5,
                EmitterShape::Quadric { quadric, .. } => quadric.area(),
            };
            self.set_track(&emitter.keys, own_area.recip() as f32);
        }
        if !emitter.varyings.is_empty() {
            self.set_varyings(&emitter.varyings);
        }

        let repair = repaired(emitter.radiance).inspect(|_| {
            let message = "a channel of its emission is negative or not finite, and does not count when lights are chosen";
            diagnostics.warn("an emitting surface", message);
        });
        if !(per_area.is_normal() && area.is_normal()) {
            return Strength { output: 0.0, peak: 0.0 };
        }
        let radiance = repair.unwrap_or(emitter.radiance);
        // Averaged over all directions, one side shows a quarter of its area (Cauchy).
        let shown = area * if emitter.two_sided { 0.5 } else { 0.25 };
        Strength { output: mean(radiance) * shown, peak: radiance.max_element().into() }
    }
}

/// The scale of a matrix that keeps spheres round, to within the rounding of a file's numbers.
fn uniform_scale(matrix: DMat3) -> Option<f64> {
    let products = matrix.transpose() * matrix;
    let squared = (products.x_axis.x + products.y_axis.y + products.z_axis.z) / 3.0;
    products.abs_diff_eq(DMat3::IDENTITY * squared, squared * 1e-6).then(|| squared.sqrt())
}

/// An estimate of a quadric's area under a matrix, from the stretch at a grid of points.
fn mapped_area(quadric: &Quadric, matrix: DMat3) -> f64 {
    const SIDE: u8 = 4;
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let stretch = |cell: u8| {
        let u = [cell % SIDE, cell / SIDE].map(|step| (f32::from(step) + 0.5) / f32::from(SIDE));
        (cofactors * widen(quadric.patch(quadric.uniform_uv(u.into())).normal)).length()
    };
    quadric.area() * (0..SIDE * SIDE).map(stretch).sum::<f64>() / f64::from(SIDE * SIDE)
}
