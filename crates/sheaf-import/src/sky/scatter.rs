//! Sunlight that the air and the ground have scattered, any number of times.
//!
//! As in Hillaire 2020, "A Scalable and Production Ready Sky and Atmosphere Rendering Technique",
//! scattered light is kept in a small table over height and the sun's elevation. There it is the
//! same from all sides and stays where it is. Here it keeps its first moment, because haze scatters
//! forwards, and is carried from order to order, because twilight comes from far away.
//!
//! Invariant: sunlight above the air has an irradiance of 1.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};
use std::ops::{Add, Mul};

use super::Detail;
use super::air::{self, Air, HAZE_COSINE, Path, Point};
use super::bands::Bands;
use super::grid::Grid;

/// The degrees below and above the sun's elevation that the table covers. A degree is 111 km.
const REACH: [f32; 2] = [-12.0, 20.0];

/// The scattered light that arrives at a point: means over the sphere of its radiance.
#[derive(Clone, Copy, Default)]
struct Moments {
    mean: Bands,
    /// Weighted by how far up, and how far along the ground towards the sun, it comes from.
    up: Bands,
    sunward: Bands,
    /// As `up`, but only what comes from above: the irradiance on level ground, over 4π.
    falling: Bands,
}

impl Moments {
    fn zip(self, other: Self, join: impl Fn(Bands, Bands) -> Bands) -> Self {
        Self {
            mean: join(self.mean, other.mean),
            up: join(self.up, other.up),
            sunward: join(self.sunward, other.sunward),
            falling: join(self.falling, other.falling),
        }
    }
}

impl Add for Moments {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, Bands::add)
    }
}

impl Mul<f32> for Moments {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self.zip(self, |moment, _| moment * factor)
    }
}

/// Where the sun is, from the start of a path.
#[derive(Clone, Copy)]
pub struct Sun {
    /// The sine of its elevation.
    rise: f32,
    /// The cosine of its angle from the path.
    ahead: f32,
}

impl Sun {
    /// For a path with the sine `path_rise`, whose azimuth from the sun has the cosine `facing`.
    pub fn new(rise: f32, path_rise: f32, facing: f32) -> Self {
        Self { rise, ahead: rise * path_rise + cosine(rise) * cosine(path_rise) * facing }
    }

    fn rise_at(self, point: &Point) -> f32 {
        point.up[0] * self.rise + point.up[1] * self.ahead
    }
}

fn cosine(sine: f32) -> f32 {
    (1.0 - sine * sine).max(0.0).sqrt()
}

/// The atmosphere around one place, with all the light in it.
pub struct Atmosphere<'a> {
    direct: Direct<'a>,
    scattered: Grid<Moments>,
}

impl<'a> Atmosphere<'a> {
    /// With the sun `elevation` degrees up, over ground of this reflectance.
    pub fn new(air: &'a Air, ground: Bands, elevation: f32, detail: &'a Detail) -> Self {
        let sunlight = Grid::new(detail.sunlight, |level| {
            let (height, steps) = (air::height(level), detail.view_steps);
            let horizon = air::horizon(height);
            move |x: f32| air.sunlight(height, horizon + (1.0 - horizon) * x * x, steps)
        });
        let rises = REACH.map(|reach| (elevation.max(-60.0) + reach).min(90.0).to_radians().sin());
        let direct = Direct { air, ground, detail, sunlight, rises };

        let next = |last: &_| direct.gather(|path, sun| direct.again(path, sun, last));
        let mut scattered = direct.gather(|path, sun| direct.once(path, sun));
        let mut last = next(&scattered);
        if air.is_thick {
            let odd = next(&last);
            scattered.accumulate(|at| last.values[at] + odd.values[at]);
            last = next(&odd);
        }
        let odd = next(&last);
        let even = next(&odd);
        // The rest is a geometric series. It goes in pairs, as light passes between air and ground.
        let total = |order: &Grid<Moments>| {
            order.values.iter().fold(Bands::default(), |sum, m| sum + m.mean)
        };
        let ratio = total(&even) / total(&last).at_least(f32::MIN_POSITIVE);
        let series = ratio.map(|ratio| 1.0 / (1.0 - ratio.min(0.9)));
        let rest = |at: usize| odd.values[at].zip(even.values[at], |a, b| (a + b) * series);
        scattered.accumulate(|at| last.values[at] + rest(at));
        Self { direct, scattered }
    }

    /// The radiance that arrives along `path`, apart from the sun's own.
    pub fn radiance(&self, path: &Path, sun: Sun) -> Bands {
        self.direct.once(path, sun) + self.direct.again(path, sun, &self.scattered)
    }
}

/// The atmosphere with only sunlight in it.
struct Direct<'a> {
    air: &'a Air,
    ground: Bands,
    detail: &'a Detail,
    /// By the root of how far the sun is from the horizon to the zenith, and by level.
    sunlight: Grid<Bands>,
    /// The sines of the sun's elevation at the two ends of a table of [`Moments`].
    rises: [f32; 2],
}

impl Direct<'_> {
    fn sunlight(&self, point: &Point, rise: f32) -> Bands {
        let above = rise - point.horizon;
        let x = (above.max(0.0) / (1.0 - point.horizon)).sqrt();
        self.sunlight.at(x, point.level) * air::risen(above)
    }

    /// The sunlight that is scattered once, into `path`.
    fn once(&self, path: &Path, sun: Sun) -> Bands {
        let [gas, haze] = air::phases(sun.ahead);
        let ground = self.off_ground(path, |point| {
            self.sunlight(point, sun.rise_at(point)) * sun.rise_at(point).max(0.0)
        });
        path.steps.iter().fold(ground, |sum, step| {
            let sunlight = self.sunlight(&step.middle, sun.rise_at(&step.middle));
            sum + (step.gas * gas + step.haze * haze) * sunlight
        })
    }

    /// The part of `light` that is scattered once more, into `path`. Both phase functions are cut
    /// to their first two Legendre terms, which is Eddington's approximation.
    fn again(&self, path: &Path, sun: Sun, light: &Grid<Moments>) -> Bands {
        let [least, most] = self.rises;
        let at =
            |point: &Point| light.at((sun.rise_at(point) - least) / (most - least), point.level);
        let ground = self.off_ground(path, |point| at(point).falling * (4.0 * PI));
        path.steps.iter().fold(ground, |sum, step| {
            let (point, light) = (&step.middle, at(&step.middle));
            let rise = sun.rise_at(point);
            let sunward = (sun.ahead - rise * point.rise) / cosine(rise).max(1e-3);
            let ahead = light.up * point.rise + light.sunward * sunward;
            let by_haze = (light.mean + ahead * (3.0 * HAZE_COSINE)).at_least(0.0);
            sum + step.gas * light.mean + step.haze * by_haze
        })
    }

    /// What arrives from the ground at the end of `path`, which has this `irradiance`.
    fn off_ground(&self, path: &Path, irradiance: impl Fn(&Point) -> Bands) -> Bands {
        let reflected = |point| irradiance(point) * self.ground * path.transmittance * FRAC_1_PI;
        path.ground.as_ref().map(reflected).unwrap_or_default()
    }

    /// The moments of `radiance` everywhere. The two sides of the sun mirror each other.
    fn gather(&self, radiance: impl Fn(&Path, Sun) -> Bands) -> Grid<Moments> {
        let ([least, most], count) = (self.rises, self.detail.azimuths);
        let facing = |index: usize| (PI * (index as f32 + 0.5) / count as f32).cos();
        let (facings, radiance) = (&(0..count).map(facing).collect::<Vec<_>>(), &radiance);
        Grid::new(self.detail.scattered, |level| {
            let rings = self.rings(air::height(level));
            move |x: f32| {
                let mut sum = Moments::default();
                for Ring { rise, share, path } in &rings {
                    for &facing in facings {
                        let sun = Sun::new(least + (most - least) * x, *rise, facing);
                        let mean = radiance(path, sun) * (share / count as f32);
                        let (up, sunward) = (mean * *rise, mean * (cosine(*rise) * facing));
                        sum = sum + Moments { mean, up, sunward, falling: up.at_least(0.0) };
                    }
                }
                sum
            }
        })
    }

    /// Rings that cover the sphere about `height`. They are thinnest at the horizon, which changes
    /// fastest.
    fn rings(&self, height: f32) -> Vec<Ring> {
        let horizon = air::horizon(height).asin();
        let side = |(pole, count): (f32, usize)| {
            let rise =
                move |at: f32| (horizon + (pole - horizon) * (at / count as f32).powf(1.5)).sin();
            (0..count).map(move |index| {
                let [near, far] = [index, index + 1].map(|edge| rise(edge as f32));
                let (rise, share) = (near.midpoint(far), (far - near).abs() / 2.0);
                Ring {
                    rise,
                    share,
                    path: self.air.path(height, rise, pole < 0.0, self.detail.steps),
                }
            })
        };
        [FRAC_PI_2, -FRAC_PI_2].into_iter().zip(self.detail.rings).flat_map(side).collect()
    }
}

/// The directions of one elevation.
struct Ring {
    rise: f32,
    /// Of the sphere.
    share: f32,
    path: Path,
}
