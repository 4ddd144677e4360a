//! The pass of camera rays that mattes and utility outputs come from (Burley et al. 2018, section 5.3.7).
//!
//! Invariant: it goes a few rows at a time, so only their samples are ever unfolded. Things are numbered in the order of the pixels.

use std::collections::HashMap;

use rayon::prelude::*;
use sheaf_film::{Film, FixedPoint, Sightings, TILE, Thing};
use sheaf_kernel::ray::Hit;
use sheaf_scene::{Art, Output, Outputs, Result, Scene, Settings};
use sheaf_transport::Rules;

use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::worker::Sighted;

/// About the samples that are traced before they are folded.
const BAND: u64 = 1 << 19;

/// The values that a sighting has: its position, and those that are filtered.
pub fn values(outputs: &Outputs) -> usize {
    1 + usize::from(outputs.has(Output::Normal))
        + usize::from(outputs.has(Output::Uv))
        + outputs.values.len()
}

/// The rows of a band of a frame with these `settings`, and the samples of each pixel.
fn band(settings: &Settings) -> [u32; 2] {
    let ([left, _, right, _], spp) = (settings.region(), settings.spp.min(settings.outputs.spp));
    let rows = (BAND / u64::from(right - left) / u64::from(spp)).max(1) as u32;
    [if rows < TILE { 1 << rows.ilog2() } else { rows / TILE * TILE }, spp]
}

/// About the memory that its result keeps, and what more making that takes.
pub fn bytes(settings: &Settings) -> [u64; 2] {
    let (values, pixels, [rows, spp]) =
        (values(&settings.outputs), crate::plan::pixels(settings), band(settings));
    let samples = (u64::from(settings.region()[2] - settings.region()[0]) * u64::from(rows))
        .min(pixels)
        * u64::from(spp);
    [
        pixels * Sightings::pixel_bytes(values),
        samples * (2 * size_of::<Sighted>() + 16 * values) as u64,
    ]
    .map(|bytes| u64::from(settings.outputs.need_sightings()) * bytes)
}

/// What it takes to name the things of a scene, once that is gone.
pub struct Directory {
    settings: Settings,
    art: Art,
    materials: Vec<String>,
    /// By the number that kernels know each by.
    media: HashMap<u32, String>,
}

impl Directory {
    /// That of a `scene`, if any of its outputs needs the pass.
    pub fn new(scene: &Scene, prepared: &Prepared) -> Option<Self> {
        scene.settings.outputs.need_sightings().then(|| {
            let inner =
                prepared.materials.view().materials.iter().map(|material| material.sides & 0xffff);
            let filled = inner
                .zip(&scene.materials)
                .map(|(number, material)| (number, material.name.to_string()));
            let own = (0..).zip(&scene.media).flat_map(|(id, medium)| {
                sheaf_shading::Media::numbers(sheaf_scene::MediumId(id))
                    .map(|number| (number, medium.name.to_string()))
            });
            Self {
                settings: scene.settings.clone(),
                art: scene.art.clone(),
                materials: scene.materials.iter().map(|it| it.name.to_string()).collect(),
                media: filled.chain(own).collect(),
            }
        })
    }

    /// Traces the pass.
    pub fn look(&self, crew: &Crew, prepared: &Prepared) -> Result<Sightings> {
        let (region @ [left, top, right, bottom], [rows, spp], outputs) =
            (self.settings.region(), band(&self.settings), &self.settings.outputs);
        let (mut sightings, mut integrator) = (
            Sightings::new(region, values(outputs), outputs.has(Output::Deep)),
            prepared.integrator(),
        );
        integrator.rules = Rules {
            max_depth: 0,
            classes: 0,
            connections: 0,
            gathers: false,
            media_cover: false,
            ..integrator.rules
        };
        let (materials, mut numbers) = (Vec::from_iter(prepared.world.materials()), HashMap::new());
        let _claim = prepared.world.store().make_room(bytes(&self.settings)[1]);
        for first in (top / rows * rows..bottom).step_by(rows as usize) {
            let own = first.max(top)..bottom.min(first + rows);
            let film = Film::new(
                self.settings.resolution,
                [left, own.start, right, own.end],
                FixedPoint::for_level(1.0),
                1.0,
            )?;
            crew.run((prepared, integrator), (&film, 0..spp), Pass::Sightings, &|_| {})?;
            let mut all = crew.collect(|worker| &mut worker.sighted);
            crew.pool.install(|| {
                all.par_sort_by_cached_key(|it| {
                    (it.sighting.pixel[1], it.sighting.pixel[0], it.sample)
                })
            });
            let mut last = None;
            let name = |Sighted { sighting, hit, .. }| {
                let key = (hit.missed(), hit.at.instance);
                let thing = last.filter(|&(before, _)| before == key).map_or_else(
                    || {
                        *numbers.entry(key).or_insert_with(|| {
                            sightings.things.push(self.thing(
                                prepared,
                                &hit,
                                materials.get(hit.object as usize).copied(),
                            ));
                            sightings.things.len() as u32 - 1
                        })
                    },
                    |(_, thing)| thing,
                );
                last = Some((key, thing));
                sheaf_film::Sighting { thing, ..sighting }
            };
            let mut named: Vec<_> = all.into_iter().map(name).collect();
            sightings.add(own, &mut named, |pixel| film.weight(pixel) as f32);
        }
        Ok(sightings)
    }

    /// What a `hit` is on: a surface with this `material`, or else a medium.
    fn thing(&self, prepared: &Prepared, hit: &Hit, material: Option<u32>) -> Thing {
        let art = prepared.art.view();
        let (role, material, [object, mesh]) = match material {
            Some(id) => (
                art.of_materials.get(id as usize),
                self.materials[id as usize].clone(),
                prepared.world.names(hit),
            ),
            None => {
                let name = self.media.get(&hit.at.instance).cloned().unwrap_or_default();
                (art.of_media.get(hit.at.instance as usize), name.clone(), [name.clone(), name])
            }
        };
        let role = role.map(|&number| &self.art.roles[number as usize - 1]);
        let mattes =
            self.art.mattes.iter().map(|&set| role.is_some_and(|role| role.is_in(set))).collect();
        Thing { asset: self.asset(&object).into(), object, mesh, material, mattes }
    }

    /// The start of an object's `path` that names its asset: the outermost that the scene calls one, or else its first part.
    /// An absolute path has two, since its first is usually that of the whole stage.
    fn asset<'a>(&self, path: &'a str) -> &'a str {
        let starts = || {
            path.match_indices('/')
                .map(|(at, _)| &path[..at])
                .filter(|start| !start.is_empty())
                .chain([path])
        };
        let declared = starts()
            .find(|start| self.art.assets.binary_search_by(|asset| (**asset).cmp(start)).is_ok());
        declared.or_else(|| starts().nth(path.starts_with('/').into())).unwrap_or(path)
    }
}
