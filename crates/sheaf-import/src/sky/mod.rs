//! A clear sky and its sun, computed from the physics of the air.
//!
//! Invariant: the image holds all the light but the sun's direct beam, so the two add up to
//! daylight. It depends on nothing but [`Sky`], and has the sun above or below its centre.

mod air;
mod bands;
mod grid;
mod scatter;
#[cfg(test)]
mod tests;

use std::f32::consts::{FRAC_PI_2, PI};

use sheaf_scene::{Asset, Image, Pixels, Rgb};

use self::air::Air;
use self::bands::Bands;
use self::grid::Grid;
use self::scatter::{Atmosphere, Sun};

/// Degrees.
pub const SUN_DIAMETER: f64 = 0.53;
/// The lux in an irradiance of 1, and the nits in a radiance of 1. White paper under a sun overhead
/// then shows as nearly 1.
const UNIT: f32 = 40_000.0;
/// The lux of sunlight above the air.
const SOLAR_ILLUMINANCE: f32 = 133_000.0;

/// What a sky depends on.
#[derive(Clone, Copy, Debug)]
pub struct Sky {
    /// The sun's degrees above the horizontal, from -90 to 90.
    pub elevation: f32,
    /// The optical depth of gas and haze over that of gas alone; at least 1.
    pub turbidity: f32,
    /// The viewer's metres above the ground, which is at sea level.
    pub altitude: f32,
    /// The ground's reflectance.
    pub ground: Rgb,
}

/// How finely a sky is computed. The size of a table is its columns, then its rows.
struct Detail {
    sunlight: [usize; 2],
    scattered: [usize; 2],
    /// The directions that scattered light is gathered from: rings above and below the horizon,
    /// azimuths in half a turn, and steps along each.
    rings: [usize; 2],
    azimuths: usize,
    steps: usize,
    /// The table of what is seen on each side of the horizon, and steps along each line of sight.
    view: [usize; 2],
    view_steps: usize,
    image: [usize; 2],
}

impl Detail {
    /// The image is tall because only the horizon is sharp.
    const FULL: Self = Self {
        sunlight: [64, 48],
        scattered: [33, 16],
        rings: [10, 4],
        azimuths: 6,
        steps: 10,
        view: [65, 64],
        view_steps: 32,
        image: [256, 1024],
    };
}

impl Sky {
    /// The irradiance of the sun on a surface that faces it; zero once it has set.
    pub fn sun(&self) -> Rgb {
        let (height, rise) = (self.height(), self.rise());
        let sunlight = Air::new(self.turbidity).sunlight(height, rise, 256);
        colour(sunlight * air::risen(rise - air::horizon(height)))
    }

    /// Its radiance, as a latitude-longitude image that is computed when it is loaded.
    pub fn image(self, name: &str) -> Asset<Image> {
        Asset::lazy(name, move |_| Ok(self.paint(&Detail::FULL)))
            .keyed(crate::assets::key(format_args!("{self:?}")))
    }

    fn height(&self) -> f32 {
        self.altitude / 1000.0
    }

    fn rise(&self) -> f32 {
        self.elevation.to_radians().sin()
    }

    fn paint(&self, detail: &Detail) -> Image {
        let air = Air::new(self.turbidity);
        let atmosphere =
            &Atmosphere::new(&air, Bands::reflectance(self.ground), self.elevation, detail);
        let horizon = air::horizon(self.height()).asin();
        // By the azimuth from the sun, and the root of the way from the horizon to the pole.
        let [above, below] = [FRAC_PI_2, -FRAC_PI_2].map(|pole| {
            let view = Grid::new(detail.view, |y| {
                let rise = (horizon + (pole - horizon) * y * y).sin();
                let path = air.path(self.height(), rise, pole < 0.0, detail.view_steps);
                move |x: f32| {
                    colour(atmosphere.radiance(&path, Sun::new(self.rise(), rise, (PI * x).cos())))
                }
            });
            (pole, view)
        });

        let [width, height] = detail.image;
        let mut pixels = Vec::with_capacity(width * height);
        for row in 0..height {
            let elevation = FRAC_PI_2 - PI * (row as f32 + 0.5) / height as f32;
            let (pole, view) = if elevation < horizon { &below } else { &above };
            let y = ((elevation - horizon) / (pole - horizon)).sqrt();
            let x = |column: usize| ((2 * column + 1) as f32 / width as f32 - 1.0).abs();
            pixels.extend((0..width).map(|column| view.at(x(column), y).extend(1.0).to_array()));
        }
        let [width, height] = detail.image.map(|side| side as u32);
        Image { width, height, has_alpha: false, pixels: Pixels::Floats(pixels) }
    }
}

/// A setting sun can be redder than Rec. 709 shows, and no light may have a negative channel.
fn colour(light: Bands) -> Rgb {
    (light.colour() * (SOLAR_ILLUMINANCE / UNIT)).max(Rgb::ZERO)
}
