//! Domes with images.
//!
//! Invariant: the density per steradian is constant over each texel, so it is finite at the poles.
//! A sample's radiance and density are looked up from its direction, just as an escaping ray's are.

use core::f32::consts::FRAC_1_PI;

use sheaf_math::hash::mix;
use sheaf_math::transcendental::{atan2, sin_cos_turns};
use sheaf_math::warp::{sphere_to_square, square_to_sphere};
use sheaf_math::{Affine, Lanes, Real, Rgb, Uint, Vec2, Vec3, record, select};

use super::distribution::pick;

record! {
    /// One pixel of a dome.
    pub struct Texel<F> {
        /// Its radiance.
        pub radiance: Rgb<F>,
        /// The density of directions in it, per steradian.
        pub density: F,
    }
}

/// The images of all domes.
#[derive(Clone, Copy, Debug, Default)]
pub struct DomeMaps<'a> {
    /// Each image, row by row.
    pub texels: &'a [Texel],
    /// For each texel, where its interval starts within its row's distribution.
    pub columns: &'a [u32],
    /// For each row, where its interval starts within its image's distribution.
    pub rows: &'a [u32],
}

/// An image on the sphere at infinity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Dome {
    /// From the map's space to the world: a rotation, perhaps with a mirror.
    pub orientation: Affine,
    /// Texels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Where it starts in [`DomeMaps::texels`] and [`DomeMaps::columns`].
    pub first_texel: u32,
    /// Where it starts in [`DomeMaps::rows`].
    pub first_row: u32,
    /// Whether it is an equal-area square, read at the nearest texel, and not a map of latitude and
    /// longitude, read bilinearly.
    pub equal_area: bool,
}

impl Dome {
    /// Samples a direction: a row by `down`, from 0 up to 1, and a column by the fraction `across`.
    #[inline(always)]
    pub(super) fn direction<F: Real>(
        &self,
        maps: &DomeMaps,
        down: F,
        across: F::Uint,
        noise: F::Uint,
    ) -> Vec3<F> {
        let noise = mix(noise);
        let down = (down * (1 << 24) as f32).to_int() << 8 | noise & 0xff;
        let (row, v) = pick::<F>(maps.rows, self.first_row.into(), self.height, down, noise);
        let first = row.times(self.width).plus(self.first_texel);
        let (column, u) = pick::<F>(maps.columns, first, self.width, across, mix(noise));
        let (x, row) = ((F::from_int(column) + u) / self.width as f32, F::from_int(row));
        let height = self.height as f32;
        let local = if self.equal_area {
            square_to_sphere(Vec2::new(x, (row + v) / height))
        } else {
            // Uniform in cos θ between the row's edges. Half angles keep both poles precise.
            let (top_sin, top_cos) = sin_cos_turns(row / (4.0 * height));
            let (bottom_sin, bottom_cos) = sin_cos_turns((row + 1.0) / (4.0 * height));
            let sin_squared = top_sin.squared().lerp(bottom_sin.squared(), v);
            let cos_squared = top_cos.squared().lerp(bottom_cos.squared(), v);
            let from_axis = (sin_squared * cos_squared).sqrt() * 2.0;
            let (sin, cos) = sin_cos_turns(x - 0.5);
            Vec3::new(from_axis * sin, cos_squared - sin_squared, -(from_axis * cos))
        };
        Affine::<F>::splat(self.orientation).vector(local).normalized()
    }

    /// The radiance and density along a unit direction.
    #[inline(always)]
    pub(super) fn look<F: Real>(&self, maps: &DomeMaps, direction: Vec3<F>) -> (Rgb<F>, F) {
        F::outlined(
            #[inline(always)]
            || {
                let local = Affine::<F>::splat(self.orientation).transposed_vector(direction);
                let size = Vec2::new((self.width as f32).into(), (self.height as f32).into());
                let texel = if self.equal_area {
                    let at = sphere_to_square(local) * size;
                    self.texel(maps, at.x, at.y)
                } else {
                    self.bilinear(maps, sphere_to_lat_long(local) * size)
                };
                (texel.radiance, texel.density)
            },
        )
    }

    /// The texel that holds a point, or else the nearest.
    #[inline(always)]
    fn texel<F: Real>(&self, maps: &DomeMaps, x: F, y: F) -> Texel<F> {
        let column = x.clamp(0.0, self.width as f32 - 1.0).to_int();
        let row = y.clamp(0.0, self.height as f32 - 1.0).to_int();
        Texel::gather(maps.texels, row.times(self.width).plus(column).plus(self.first_texel))
    }

    /// Radiance blended between texel centres, wrapping in x, with the nearest texel's density.
    #[inline(always)]
    fn bilinear<F: Real>(&self, maps: &DomeMaps, at: Vec2<F>) -> Texel<F> {
        let (at, width) = (at - F::from(0.5), self.width as f32);
        let (x, y) = (at.x.floor(), at.y.floor());
        let (across, down) = (at.x - x, at.y - y);
        let left = select(x.lt(0.0), x + width, x);
        let right = select(x.lt(width - 1.0), x + 1.0, F::zero());
        let top = blend(self.texel(maps, left, y), self.texel(maps, right, y), across);
        let y = y + 1.0;
        let bottom = blend(self.texel(maps, left, y), self.texel(maps, right, y), across);
        blend(top, bottom, down)
    }
}

#[inline(always)]
fn blend<F: Real>(a: Texel<F>, b: Texel<F>, amount: F) -> Texel<F> {
    let density = select(amount.lt(0.5), a.density, b.density);
    Texel { radiance: a.radiance.lerp(b.radiance, amount), density }
}

/// The top is +Y, the centre is -Z, and +X lies to its right.
#[inline(always)]
fn sphere_to_lat_long<F: Real>(d: Vec3<F>) -> Vec2<F> {
    let from_axis = d.x.mul_add(d.x, d.z.squared()).sqrt();
    Vec2::new(atan2(d.x, -d.z).mul_add(0.5 * FRAC_1_PI, 0.5), atan2(from_axis, d.y) * FRAC_1_PI)
}
