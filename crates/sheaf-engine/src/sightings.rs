//! The pass of camera rays that mattes and utility outputs come from (Burley et al. 2018, section 5.3.7).
//!
//! Invariant: it goes a few rows at a time, so only their samples are ever unfolded. Things are numbered in the order of the pixels.

use std::collections::{BTreeSet, HashMap, HashSet};

use sheaf_film::{Film, FixedPoint, Sighting, Sightings, TILE, Thing};
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_scene::{Art, Content, MediumId, Output, Outputs, Result, Scene, Settings};
use sheaf_shading::Media;
use sheaf_transport::Rules;

use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::quotas::Quotas;
use crate::worker::Sighted;

/// About the samples that are traced before they are folded.
const BAND: u64 = 1 << 19;

/// The values that a sighting has: its position, and those that are filtered.
pub fn values(outputs: &Outputs) -> usize {
    1 + usize::from(outputs.has(Output::Normal))
        + usize::from(outputs.has(Output::Uv))
        + outputs.values.len()
}

/// Its samples a pixel.
pub fn samples(settings: &Settings) -> u32 {
    settings.spp.min(settings.outputs.spp)
}

/// The rows of a band of a frame with these `settings`, and the samples of each pixel.
fn band(settings: &Settings) -> [u32; 2] {
    let ([left, _, right, _], spp) = (settings.region(), samples(settings));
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
        samples * (3 * size_of::<Sighted>() + 24 * values) as u64,
    ]
    .map(|bytes| u64::from(settings.outputs.need_sightings()) * bytes)
}

/// Traces a `pass` whose sightings have so many values `each`. It hands `fold` the film of each band, and what has been seen
/// there in order of row, column and sample.
pub fn trace(
    (crew, prepared): (&Crew, &Prepared),
    settings: &Settings,
    (pass, each): (Pass, usize),
    mut fold: impl for<'a> FnMut(&Film, &mut dyn Iterator<Item = (&'a Sighted, &'a [[f32; 3]])>),
) -> Result<()> {
    let ([left, top, right, bottom], [rows, spp], mut integrator) =
        (settings.region(), band(settings), prepared.onlooker());
    integrator.rules = Rules {
        media_cover: false,
        stops_in_media: true,
        is_frozen: pass == Pass::Motion,
        ..integrator.rules
    };
    let _claim = prepared.world.store().make_room(bytes(settings)[1]);
    for first in (top / rows * rows..bottom).step_by(rows as usize) {
        let own = first.max(top)..bottom.min(first + rows);
        let film = Film::new(
            settings.resolution,
            [left, own.start, right, own.end],
            FixedPoint::for_level(1.0),
            1.0,
        )?;
        crew.run((prepared, integrator), (&film, &Quotas::Even(0..spp)), pass)?;
        let (all, values) = (
            crew.collect(|worker| &mut worker.seen.sighted),
            crew.collect(|worker| &mut worker.seen.values),
        );
        let mut order = vec![NONE; own.len() * (right - left) as usize * spp as usize];
        for (number, &Sighted { pixel: [x, y], sample, .. }) in (0..).zip(&all) {
            order[(((y - own.start) * (right - left) + x - left) * spp + sample) as usize] = number;
        }
        let numbers =
            order.into_iter().filter(|&number| number != NONE).map(|number| number as usize);
        fold(&film, &mut numbers.map(|number| (&all[number], &values[number * each..][..each])));
    }
    Ok(())
}

/// What it takes to name the things of a scene, once that is gone.
pub struct Directory {
    settings: Settings,
    art: Art,
    materials: Vec<String>,
    /// The names of each medium and of the object that it fills, by the number that kernels know it by.
    media: HashMap<u32, [String; 2]>,
}

impl Directory {
    /// That of a `scene`, if any of its outputs needs the pass.
    pub fn new(scene: &Scene, prepared: &Prepared) -> Option<Self> {
        // The parts of a frame leave that to their merging, but for the strata of deep colour.
        let Settings { outputs, part, .. } = &scene.settings;
        (outputs.need_sightings() && (part.is_none() || outputs.has(Output::Deep))).then(|| Self {
            settings: scene.settings.clone(),
            art: scene.art.clone(),
            materials: scene.materials.iter().map(|it| it.name.to_string()).collect(),
            media: media(scene, prepared),
        })
    }

    /// Has the pass take so many samples a pixel, whatever the picture takes.
    pub fn hold_to(&mut self, spp: u32) {
        (self.settings.spp, self.settings.outputs.spp) = (spp, spp);
    }

    /// Traces the pass.
    pub fn look(&self, crew: &Crew, prepared: &Prepared) -> Result<Sightings> {
        let outputs = &self.settings.outputs;
        let mut sightings =
            Sightings::new(self.settings.region(), values(outputs), outputs.has(Output::Deep));
        let (materials, mut numbers, mut last) =
            (Vec::from_iter(prepared.world.materials()), HashMap::new(), None);
        trace(
            (crew, prepared),
            &self.settings,
            (Pass::Sightings, values(outputs)),
            |film, seen| {
                let name = |(&Sighted { pixel, weight, depth, ref hit, .. }, values)| {
                    let key = (hit.missed(), hit.at.instance);
                    let mut add = || {
                        sightings.things.push(self.thing(
                            prepared,
                            hit,
                            materials.get(hit.object as usize).copied(),
                        ));
                        sightings.things.len() as u32 - 1
                    };
                    let thing = last.filter(|&(before, _)| before == key).map_or_else(
                        || *numbers.entry(key).or_insert_with(&mut add),
                        |(_, thing)| thing,
                    );
                    last = Some((key, thing));
                    Sighting { pixel, thing, weight, depth, values }
                };
                let (mut named, [_, top, _, bottom]) =
                    (Vec::from_iter(seen.map(name)), film.region());
                sightings.add(top..bottom, &mut named, |pixel| film.weight(pixel) as f32);
            },
        )?;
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
                let [name, object] = self.media.get(&hit.at.instance).cloned().unwrap_or_default();
                let mesh = object.rsplit('/').next().unwrap_or_default().into();
                (art.of_media.get(hit.at.instance as usize), name, [object, mesh])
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

/// The [names](Directory::media) of a scene's media. One that fills several objects stands for them all.
fn media(scene: &Scene, prepared: &Prepared) -> HashMap<u32, [String; 2]> {
    let (mut names, mut filled) = (HashMap::new(), HashSet::new());
    for (id, medium) in (0..).map(MediumId).zip(&scene.media) {
        names.extend(
            Media::numbers(id).map(|number| (number, [(); 2].map(|()| medium.name.to_string()))),
        );
    }
    for object in scene.placed_objects() {
        let (medium, inner, name) = match object.content {
            Content::Surface { material, .. } => (
                scene[material].medium,
                prepared.materials.view().materials[material.0 as usize].sides & 0xffff,
                &scene[material].name,
            ),
            Content::Volume { medium, .. } => (Some(medium), 0, &scene[medium].name),
            Content::Group(_) => continue,
        };
        for number in
            BTreeSet::from_iter(medium.into_iter().flat_map(Media::numbers).chain([inner]))
                .into_iter()
                .filter(|&number| number > 0)
        {
            let [medium, owner] =
                names.entry(number).or_insert_with(|| [name.to_string(), String::new()]);
            *owner = if filled.insert(number) { object.name.to_string() } else { medium.clone() };
        }
    }
    names
}
