//! Domes with images.
//!
//! Invariant: the density per steradian is constant over each texel, so it is finite at the poles.
//! A sample's radiance and density are looked up from its direction, just as an escaping ray's are.

use core::f32::consts::FRAC_1_PI;

use sheaf_math::hash::mix;
use sheaf_math::transcendental::{atan2, sin_cos_turns};
use sheaf_math::warp::{sphere_to_square, square_to_sphere};
use sheaf_math::{Affine, Lanes, Real, Rgb, Uint, Vec2, Vec3, record, select};

use super::distribution::{TOTAL, fraction, pick, whole};

/// The most parts of a dome from top to bottom. Each is a leaf of the light tree.
pub const PARTS: u32 = 16;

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
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct DomeMaps<'a> {
    /// Each image, row by row.
    pub texels: &'a [Texel],
    /// For each texel, where its interval starts within its row's distribution.
    pub columns: &'a [u32],
    /// For each strip of parts and each row, where the row's interval starts within its part's distribution.
    pub rows: &'a [u32],
}

crate::view!(DomeMaps { texels, columns, rows });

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
    /// Its parts across and down, which are powers of two.
    pub parts: [u32; 2],
    /// Whether it is an equal-area square, read at the nearest texel, and not a map of latitude and
    /// longitude, read bilinearly.
    pub equal_area: bool,
}

impl Dome {
    /// The first column, or row, of the parts at this `place` among so many `parts` of a `size`.
    #[inline(always)]
    pub fn edge<F: Real>(place: F::Uint, parts: u32, size: u32) -> F::Uint {
        place.times(size).plus(parts - 1) >> parts.ilog2()
    }

    /// The direction at a point of the unit square that is its image.
    pub fn towards(&self, at: Vec2) -> Vec3 {
        let ((sin, cos), (across, up)) = (sin_cos_turns(at.x - 0.5), sin_cos_turns(at.y * 0.5));
        self.orientation.vector(if self.equal_area {
            square_to_sphere(at)
        } else {
            Vec3::new(across * sin, up, -across * cos)
        })
    }

    /// Samples a direction in a `part`: a row by `down`, from 0 up to 1, and a column by the fraction `across`.
    #[inline(always)]
    pub(super) fn direction<F: Real>(
        &self,
        maps: &DomeMaps,
        part: F::Uint,
        down: F,
        across: F::Uint,
        noise: F::Uint,
    ) -> Vec3<F> {
        let (noise, [strips, bands]) = (mix(noise), self.parts);
        let (strip, band) = (part & (strips - 1), part >> strips.ilog2() & (bands - 1));
        let [top, bottom] = [
            Self::edge::<F>(band, bands, self.height),
            Self::edge::<F>(band.plus(1), bands, self.height),
        ];
        let [left, right] = [
            Self::edge::<F>(strip, strips, self.width),
            Self::edge::<F>(strip.plus(1), strips, self.width),
        ];
        let rows = (strip.times(self.height).plus(top).plus(self.first_row), bottom.minus(top));
        let (row, v) = pick::<F>(maps.rows, rows, whole::<F>(), fraction(down, noise), noise);
        let row = row.plus(top);
        let first = row.times(self.width).plus(self.first_texel);
        let end = select(
            right.equals(self.width),
            TOTAL.into(),
            F::Uint::gather(maps.columns, first.plus(right)),
        );
        let span = [F::Uint::gather(maps.columns, first.plus(left)), end];
        let (column, u) = pick::<F>(
            maps.columns,
            (first.plus(left), right.minus(left)),
            span,
            across,
            mix(noise),
        );
        let column = column.plus(left);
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

    /// The radiance and density along a unit direction, and the part that holds that.
    #[inline(always)]
    pub(super) fn look<F: Real>(
        &self,
        maps: &DomeMaps,
        direction: Vec3<F>,
    ) -> (Rgb<F>, F, F::Uint) {
        F::outlined(
            #[inline(always)]
            || {
                let local = Affine::<F>::splat(self.orientation).transposed_vector(direction);
                let size = Vec2::new((self.width as f32).into(), (self.height as f32).into());
                let at = if self.equal_area {
                    sphere_to_square(local)
                } else {
                    sphere_to_lat_long(local)
                } * size;
                let texel = if self.equal_area {
                    self.texel(maps, at.x, at.y)
                } else {
                    self.bilinear(maps, at)
                };
                let [strips, bands] = self.parts;
                let strip =
                    (at.x.floor().clamp(0.0, size.x - 1.0) * strips as f32 / size.x).to_int();
                let band = (at.y.floor().clamp(0.0, size.y - 1.0) * bands as f32 / size.y).to_int();
                (texel.radiance, texel.density, band.times(strips).plus(strip))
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
