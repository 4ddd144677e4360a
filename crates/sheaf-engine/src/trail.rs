//! Follows the paths of one pixel, by tracing its samples again from their random numbers (Burley et al. 2018, section 5.2).
//!
//! Invariant: the workers and the integrator are the picture's, so the light of the paths is the very light that is in the pixel.

use std::sync::Mutex;

use glam::DVec3;
use serde::Serialize;
use sheaf_film::Film;
use sheaf_kernel::ray::{DIFFUSE, EMERGES, GLANCE, Hit, Ray};
use sheaf_math::Vec3;
use sheaf_scene::{PathClass, Result};
use sheaf_shading::widen;
use sheaf_store::lock;
use sheaf_transport::{Integrator, Path, Photons};

use crate::Engine;
use crate::crew::Pass;
use crate::learning::SIDE;
use crate::quotas::Quotas;
use crate::units::Units;
use crate::worker::path_of;

/// How far a ray that leaves the scene is drawn, over the distance of what is in view.
const BEYOND: f64 = 0.5;

/// What has happened to a sample.
pub enum Mark {
    /// A path has gone this far along its ray, to a hit or a miss; or else to a collision.
    Vertex(Box<Path>, f32, Option<Hit>),
    /// A shadow ray has reached the light with this number. That is where the next light comes from.
    Source(u32, Ray),
    /// These quanta of a category have joined the pixel.
    Light([i64; 3], u32),
}

impl Mark {
    #[cold]
    pub fn of_hit(path: &Path, hit: &Hit) -> Self {
        Self::Vertex(
            Box::new(*path),
            if hit.missed() { f32::INFINITY } else { hit.at.t },
            Some(*hit),
        )
    }

    #[cold]
    pub fn of_collision(path: &Path, t: f32) -> Self {
        Self::Vertex(Box::new(*path), t, None)
    }
}

/// The marks of a replay in the order in which they were made, each after the number of its sample.
#[derive(Default)]
pub struct Trail(Mutex<Vec<(u32, Mark)>>);

impl Trail {
    #[cold]
    pub fn note(&self, units: &Units, slot: u32, mark: Mark) {
        lock(&self.0).push((path_of(units, slot), mark));
    }
}

/// One sample of a pixel.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Journey {
    /// Its number there.
    pub sample: u32,
    /// Its share of the pixel's value, which is the sum of these.
    pub value: [f64; 3],
    /// The camera, and then each place that it has come to.
    pub vertices: Vec<Vertex>,
}

/// A place on a path.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Vertex {
    /// In the world.
    pub position: [f64; 3],
    /// What the path does there.
    pub event: &'static str,
    /// Its class as it leaves, or else as it arrives.
    pub class: &'static str,
    /// What light that is found there is worth at the pixel.
    pub throughput: [f32; 3],
    /// The object and its material, unless it is on none.
    pub surface: Option<[String; 2]>,
    /// The light that it has found there.
    pub lights: Vec<Find>,
}

/// Light that a path has found.
#[derive(Clone, Debug, Serialize)]
pub struct Find {
    /// What gives it.
    pub name: String,
    /// The end of its shadow ray, if it has one.
    pub position: Option<[f64; 3]>,
    /// Its share of the pixel's value.
    pub value: [f64; 3],
}

impl Engine {
    /// Traces again the first so many `samples` of a `pixel`, and gives the categories these `gains`. They gather no photons, since
    /// those are gone.
    pub fn replay(&mut self, pixel: [u32; 2], samples: u32, gains: &[f32]) -> Result<Vec<Journey>> {
        // Each pixel of this film has two samples, one in each half, so that a slot tells which one it is.
        let rows = samples.div_ceil(2 * SIDE).max(1);
        let film = Film::new([SIDE, rows], [0, 0, SIDE, rows], self.film().fixed_point(), 1.0)?;
        let quotas = Quotas::Each(
            (0..SIDE * rows).map(|at| 0..samples.saturating_sub(2 * at).min(2)).collect(),
        );
        self.firmly(|engine| {
            let mut integrator: Integrator = engine.integrator();
            integrator.photons =
                Photons { landed: &[], second: 0, splits: &[], ..integrator.photons };
            engine.crew.run(
                (&engine.prepared, integrator),
                (&film, &quotas),
                Pass::Replay { pixel },
            )
        })?;

        let weight = self.film().pixel(pixel).map_or(0.0, |_| self.film().weight(pixel)).max(1.0);
        let unit = film.fixed_point().quantum() * f64::from(self.settings.gain) / weight;
        let mut marks = std::mem::take(&mut *lock(&self.crew.trail.0));
        marks.sort_by_key(|&(sample, _)| sample);
        Ok(marks.chunk_by(|a, b| a.0 == b.0).map(|own| self.follow(own, unit, gains)).collect())
    }

    /// The journey that has left these `marks`, in which a quantum is worth a `unit`.
    fn follow(&self, marks: &[(u32, Mark)], unit: f64, gains: &[f32]) -> Journey {
        let (prepared, mut journey) =
            (&self.prepared, Journey { sample: marks[0].0, ..Journey::default() });
        let place = |origin: Vec3, direction: Vec3, t: f32| {
            let way = if t.is_finite() {
                widen(direction) * f64::from(t)
            } else {
                widen(direction).normalize_or_zero() * BEYOND * prepared.view_distance
            };
            DVec3::to_array(&(prepared.anchor + widen(origin) + way))
        };
        let class = |path: &Path| PathClass::NAMES[(path.class & 7) as usize];
        let camera = prepared.viewpoint.transform.translation.to_array();
        journey.vertices.push(Vertex {
            position: camera,
            event: "camera",
            class: PathClass::NAMES[0],
            throughput: [1.0; 3],
            ..Vertex::default()
        });
        let (mut source, mut last) = (None, None::<&Path>);
        for (_, mark) in marks {
            let before = journey.vertices.last_mut().expect("the camera is one");
            match mark {
                // A glance only collects light, and a hit that has waited for a page comes twice.
                Mark::Vertex(path, t, _)
                    if path.ray.kind & GLANCE != 0
                        || last.is_some()
                            && before.position
                                == place(path.ray.origin, path.ray.direction, *t) => {}
                Mark::Vertex(path, t, hit) => {
                    match last.replace(path) {
                        None => before.position = place(path.ray.origin, path.ray.direction, 0.0),
                        Some(earlier) => {
                            (before.event, before.class) =
                                (event(earlier, path, before.surface.is_some()), class(path))
                        }
                    }
                    let surface = hit.filter(|hit| !hit.missed()).map(|hit| {
                        let [path, _] = prepared.world.names(&hit);
                        let material = &prepared.profile.catalogue.materials
                            [prepared.world.material(hit.object) as usize];
                        [
                            if path.is_empty() {
                                prepared.world.name(hit.object).into()
                            } else {
                                path
                            },
                            material.to_string(),
                        ]
                    });
                    let (position, event) = (
                        place(path.ray.origin, path.ray.direction, *t),
                        if t.is_finite() { "ends" } else { "escapes" },
                    );
                    journey.vertices.push(Vertex {
                        position,
                        event,
                        class: class(path),
                        throughput: path.throughput.to_array(),
                        surface,
                        lights: Vec::new(),
                    });
                }
                Mark::Source(light, ray) => {
                    source = Some((
                        prepared.light_name(*light),
                        place(ray.origin, ray.direction, ray.t_max),
                    ))
                }
                Mark::Light(quanta, category) => {
                    let unit =
                        unit * gains.get(*category as usize).map_or(1.0, |&gain| gain.into());
                    let (value, source) =
                        (quanta.map(|quanta| quanta as f64 * unit), source.take());
                    journey.value = (DVec3::from(journey.value) + DVec3::from(value)).to_array();
                    let own = before.surface.as_ref().map_or(
                        if before.event == "escapes" {
                            "beyond the scene"
                        } else {
                            "a glowing medium"
                        },
                        |[object, _]| object,
                    );
                    let find = Find {
                        name: source.map_or(own, |(name, _)| name).into(),
                        position: source.map(|(_, position)| position),
                        value,
                    };
                    before.lights.extend((value != [0.0; 3]).then_some(find));
                }
            }
        }
        journey
    }
}

/// What has turned an `earlier` path into a `later` one, on a surface or else in a medium.
fn event(earlier: &Path, later: &Path, is_on_surface: bool) -> &'static str {
    match later.ray.kind {
        _ if !is_on_surface => "scatters in a medium",
        kind if kind & EMERGES != 0 => "goes under the surface",
        _ if later.depth == earlier.depth && earlier.ray.kind & EMERGES == 0 => "passes through",
        kind if kind & DIFFUSE != 0 => "diffuse",
        _ if later.pdf.per_steradian.is_finite() => "glossy",
        _ => "specular",
    }
}
