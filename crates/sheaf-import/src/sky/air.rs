//! What the atmosphere is made of, and what it does along a straight line.
//!
//! Invariant: lengths are kilometres, and a direction is the sine of its elevation where it starts.
//! The radius and the density profiles are those of Bruneton 2017.

use std::f32::consts::PI;

use super::bands::{Bands, OZONE};

const RADIUS: f64 = 6360.0;
/// High enough for the air that is still lit late in twilight.
const TOP: f64 = 100.0;
/// The heights over which gas and haze thin by a factor of e.
const GAS_HEIGHT: f32 = 8.0;
const HAZE_HEIGHT: f32 = 1.2;
/// The ozone layer is a tent with this middle and half width.
const OZONE_HEIGHT: f32 = 25.0;
const OZONE_REACH: f32 = 15.0;
/// 300 Dobson units, in 1e25 molecules a square metre.
const OZONE_COLUMN: f32 = 300.0 * 2.687e-5;
/// Continental haze: Ångström's exponent, the share that it scatters, and its mean cosine.
const HAZE_EXPONENT: f32 = 1.3;
const HAZE_ALBEDO: f32 = 0.92;
pub const HAZE_COSINE: f32 = 0.7;
/// In radians.
const SUN_RADIUS: f32 = super::SUN_DIAMETER.to_radians() as f32 / 2.0;

/// The extinction of each part of the air, where it is densest.
pub struct Air {
    gas: Bands,
    haze: Bands,
    ozone: Bands,
    /// Light scatters so often in it that its orders take longer to settle into a series.
    pub is_thick: bool,
}

/// A line of sight, up to the ground or to space.
pub struct Path {
    pub steps: Vec<Step>,
    /// Where it meets the ground, if it does.
    pub ground: Option<Point>,
    /// Of all of it.
    pub transmittance: Bands,
}

/// A stretch of a path.
pub struct Step {
    pub middle: Point,
    /// The share of the light here that gas, and haze, scatter and that then reaches the start.
    pub gas: Bands,
    pub haze: Bands,
}

/// A point on a path.
#[derive(Clone, Copy)]
pub struct Point {
    /// The [`level`] of its height.
    pub level: f32,
    /// The [`horizon`] from here.
    pub horizon: f32,
    /// The path's direction here.
    pub rise: f32,
    /// Its up vector is these multiples of the up vector at the start, and of the path's direction.
    pub up: [f32; 2],
}

impl Air {
    /// `turbidity` is the optical depth of gas and haze over that of gas alone, at 550 nm.
    pub fn new(turbidity: f32) -> Self {
        let haze_depth = (turbidity - 1.0) * rayleigh_depth(550.0);
        let haze = Bands::of_wavelength(|nm| haze_depth * (550.0 / nm).powf(HAZE_EXPONENT));
        Self {
            gas: Bands::of_wavelength(rayleigh_depth) * GAS_HEIGHT.recip(),
            haze: haze * HAZE_HEIGHT.recip(),
            ozone: Bands::new(OZONE) * (OZONE_COLUMN / OZONE_REACH),
            is_thick: turbidity > 4.0,
        }
    }

    /// The extinction by gas, by haze and by ozone.
    fn extinction(&self, height: f32) -> [Bands; 3] {
        [
            self.gas * (-height / GAS_HEIGHT).exp(),
            // Thinner haze would only make slow, subnormal numbers.
            self.haze * (-height / HAZE_HEIGHT).max(-30.0).exp(),
            self.ozone * (1.0 - (height - OZONE_HEIGHT).abs() / OZONE_REACH).max(0.0),
        ]
    }

    /// The share of sunlight that comes straight to `height`, with the sun in the direction `rise`.
    /// A sun that has set is taken to be on the horizon: see [`risen`].
    pub fn sunlight(&self, height: f32, rise: f32, steps: usize) -> Bands {
        let line = Line::new(height, rise.max(horizon(height)));
        let depth = line.stretches(line.to_space(), steps).map(|(distance, length)| {
            let [gas, haze, ozone] = self.extinction(line.height(distance));
            (gas + haze + ozone) * length
        });
        depth.fold(Bands::default(), |sum, depth| sum + depth).map(|depth| (-depth.min(30.0)).exp())
    }

    /// The line from `height` in the direction `rise`, which ends on the ground if `is_down`.
    pub fn path(&self, height: f32, rise: f32, is_down: bool, steps: usize) -> Path {
        let line = Line::new(height, rise);
        let end = if is_down { line.to_ground() } else { line.to_space() };
        let mut transmittance = Bands::ONE;
        let steps = line.stretches(end, steps).map(|(distance, length)| {
            let [gas, haze, ozone] = self.extinction(line.height(distance));
            let extinction = gas + haze + ozone;
            let stopped = (extinction * length).map(|depth| -(-depth).exp_m1());
            let reach = transmittance * stopped / extinction;
            transmittance = (transmittance * stopped.map(|share| 1.0 - share)).at_least(1e-12);
            Step {
                middle: line.point(distance),
                gas: gas * reach,
                haze: haze * reach * HAZE_ALBEDO,
            }
        });
        Path { steps: steps.collect(), ground: is_down.then(|| line.point(end)), transmittance }
    }
}

/// The optical depth of the gas above sea level (Hansen and Travis 1974, "Light Scattering in
/// Planetary Atmospheres").
fn rayleigh_depth(nm: f32) -> f32 {
    let inverse_square = (1000.0 / nm).powi(2);
    0.008569 * inverse_square.powi(2) * (1.0 + inverse_square * (0.0113 + 0.00013 * inverse_square))
}

/// The phase functions of gas (Rayleigh's) and of haze (Henyey and Greenstein's).
pub fn phases(cosine: f32) -> [f32; 2] {
    let g = HAZE_COSINE;
    let haze = (1.0 - g * g) / (1.0 + g * g - 2.0 * g * cosine).powf(1.5);
    [0.75 * (1.0 + cosine * cosine), haze].map(|phase| phase / (4.0 * PI))
}

/// Where tables keep `height`, from 0 to 1, with more room for the dense air.
pub fn level(height: f32) -> f32 {
    (height / TOP as f32).sqrt()
}

/// The inverse of [`level`].
pub fn height(level: f32) -> f32 {
    level * level * TOP as f32
}

/// The direction of the horizon from `height`.
pub fn horizon(height: f32) -> f32 {
    -(1.0 - (RADIUS / (RADIUS + f64::from(height))).powi(2)).sqrt() as f32
}

/// About how much of the sun's disc is up, when its direction is `above` that of the horizon.
pub fn risen(above: f32) -> f32 {
    (0.5 + 0.5 * above / SUN_RADIUS).clamp(0.0, 1.0)
}

struct Line {
    /// From the planet's centre to its start.
    radius: f64,
    /// The distance along it, perhaps negative, at which it is nearest the centre.
    nearest: f64,
}

impl Line {
    fn new(height: f32, rise: f32) -> Self {
        let radius = RADIUS + f64::from(height);
        Self { radius, nearest: -radius * f64::from(rise) }
    }

    fn half_chord(&self, radius: f64) -> f64 {
        (radius.powi(2) - self.radius.powi(2) + self.nearest.powi(2)).max(0.0).sqrt()
    }

    fn to_ground(&self) -> f64 {
        (self.nearest - self.half_chord(RADIUS)).max(0.0)
    }

    fn to_space(&self) -> f64 {
        (self.nearest + self.half_chord(RADIUS + TOP)).max(0.0)
    }

    fn radius_at(&self, distance: f64) -> f64 {
        (self.radius.powi(2) + distance * (distance - 2.0 * self.nearest)).sqrt()
    }

    fn height(&self, distance: f64) -> f32 {
        (self.radius_at(distance) - RADIUS).max(0.0) as f32
    }

    fn point(&self, distance: f64) -> Point {
        let (radius, height) = (self.radius_at(distance), self.height(distance));
        Point {
            level: level(height),
            horizon: horizon(height),
            rise: ((distance - self.nearest) / radius) as f32,
            up: [self.radius, distance].map(|length| (length / radius) as f32),
        }
    }

    /// The middle and length of each stretch up to `end`, in order. There are `count` on either
    /// side of the lowest point, and they are shortest there, where the air is densest.
    fn stretches(&self, end: f64, count: usize) -> impl Iterator<Item = (f64, f32)> {
        let lowest = self.nearest.clamp(0.0, end);
        let stretch = move |reach: f64, index: usize| {
            let share = (index as f64 + 0.5) / count as f64;
            (lowest + reach * share * share, (2.0 * share * reach.abs() / count as f64) as f32)
        };
        let falling = (0..count).rev().map(move |index| stretch(-lowest, index));
        let rising = (0..count).map(move |index| stretch(end - lowest, index));
        falling.chain(rising).filter(|&(_, length)| length > 0.0)
    }
}
