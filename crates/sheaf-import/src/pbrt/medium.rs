//! `MakeNamedMedium`.
//!
//! Invariant: coefficients, defaults and brightness are those of pbrt-v4's `media.cpp`.

use glam::{DAffine3, DVec3};
use sheaf_scene::{Input, Medium, NamedGrid, Noise, Phase, Result, Rgb, Scene, Texture, Value};

use super::files::Files;
use super::parameters::{Kind, Parameters};
use super::{presets, voxels::Lattice};
use crate::media::{self, grid};
use crate::spectrum::{Spectrum, blackbody};
use crate::term::{Graph, Term, build};
use crate::vdb;

/// The integral of the observer's luminance curve. pbrt divides lights by it, and not hot media.
const PHOTOMETRIC: f32 = 106.856_895;

/// The medium that `list` describes, placed by `transform`.
pub(super) fn read(
    list: &Parameters,
    transform: DAffine3,
    files: &mut Files,
    scene: &mut Scene,
) -> Result<Medium> {
    let (kind, mut reader) = (list.required("type")?, Reader { list, files, scene });
    let (mut medium, grids) = match kind {
        "homogeneous" => (reader.homogeneous()?, None),
        "uniformgrid" => reader.uniform_grid()?,
        "rgbgrid" => reader.rgb_grid()?,
        "nanovdb" => reader.nanovdb()?,
        "cloud" => (reader.cloud()?, Some(Vec::new())),
        _ => return Err(list.error(format_args!("pbrt-v4 has no medium \"{kind}\""))),
    };
    if let Some(grids) = grids {
        let clip = if kind == "nanovdb" { None } else { Some(reader.corners()?) };
        let volume =
            media::volume(&list.place.to_string(), grids, clip.map(|[a, b]| [a.min(b), a.max(b)]));
        medium.volume = Some((scene.add_volume(volume), transform));
    }
    let phase = Phase::lobe(list.float("g", 0.0)?);
    list.report_unused("medium", files.diagnostics());
    Ok(Medium { phase, is_endless: true, ..medium })
}

/// A medium, and the grids of its volume.
type Gridded = (Medium, Option<Vec<NamedGrid>>);

struct Reader<'r, 'c, 'd> {
    list: &'r Parameters,
    files: &'r mut Files<'c, 'd>,
    scene: &'r mut Scene,
}

impl Reader<'_, '_, '_> {
    fn corners(&self) -> Result<[DVec3; 2]> {
        Ok([self.list.point("p0", DVec3::ZERO)?, self.list.point("p1", DVec3::ONE)?])
    }

    fn spectrum(&mut self, name: &str, colour: fn(&Spectrum) -> Rgb) -> Result<Option<Rgb>> {
        let Some(found) = self.list.find(name, &[Kind::Rgb, Kind::Blackbody, Kind::Spectrum])
        else {
            return Ok(None);
        };
        let spectrum = self.files.spectrum(self.list, found)?;
        Ok(Some(self.files.in_gamut(colour(&spectrum), &self.list.place)))
    }

    /// The absorption and the scattering that are written.
    fn rates(&mut self) -> Result<[Rgb; 2]> {
        let mut rate = |name| Ok(self.spectrum(name, Spectrum::reflectance)?.unwrap_or(Rgb::ONE));
        Ok([rate("sigma_a")?, rate("sigma_s")?])
    }

    fn scaled(&self, rates: [Rgb; 2]) -> Result<[Rgb; 2]> {
        let scale = self.list.float("scale", 1.0)?.max(0.0);
        Ok(rates.map(|rate| rate * scale))
    }

    /// As in pbrt, it emits `glow` in proportion to what it absorbs.
    fn medium(
        &mut self,
        [absorption, scattering]: [impl Into<Value> + Copy; 2],
        glow: Value,
    ) -> Medium {
        let [extinction, albedo] =
            media::from_rates(self.scene, absorption.into(), scattering.into());
        let emission = self.scene.multiply(glow, absorption.into());
        Medium { emission, ..Medium::new(self.list.class.as_str(), extinction, albedo) }
    }

    fn homogeneous(&mut self) -> Result<Medium> {
        let preset = self.list.string("preset")?;
        let measured = preset.and_then(presets::measured);
        if let (Some(name), None) = (preset, measured) {
            self.files.warn(&self.list.place, format_args!("there is no preset \"{name}\""));
        }
        let rates = measured.map_or_else(|| self.rates(), Ok)?;
        let glow = self.spectrum("Le", Spectrum::emission)?.unwrap_or_default()
            * self.list.float("Lescale", 1.0)?;
        Ok(self.medium(self.scaled(rates)?, glow.into()))
    }

    /// The light of the grid `temperature`.
    fn heat(&mut self) -> Result<Value> {
        let offset =
            self.list.float("temperatureoffset", self.list.float("temperaturecutoff", 0.0)?)?;
        let scale = self.list.float("temperaturescale", 1.0)?;
        Ok(build(self.scene, |graph| {
            let kelvin = (grid(graph, "temperature").part(0) - offset) * scale;
            (blackbody::with_unit_peak(kelvin) * PHOTOMETRIC).value
        }))
    }

    fn uniform_grid(&mut self) -> Result<Gridded> {
        let (list, lattice) = (self.list, Lattice::new(self.list, self.corners()?)?);
        let density = lattice.grid::<1>(list, "density")?;
        let mut grids = vec![density.ok_or_else(|| list.error("\"float density\" is missing"))?];
        let mut glow = match (
            self.spectrum("Le", Spectrum::emission)?,
            lattice.grid::<1>(list, "temperature")?,
        ) {
            (Some(_), Some(_)) => {
                return Err(list.error("a medium cannot have both \"Le\" and \"temperature\""));
            }
            (colour, None) => colour.unwrap_or_default().into(),
            (None, Some(temperature)) => {
                grids.push(temperature);
                self.heat()?
            }
        };
        if let Some(scales) = lattice.grid::<1>(list, "Lescale")? {
            grids.push(scales);
            glow = build(self.scene, |graph| (grid(graph, "Lescale") * glow).value);
        }
        let rates = self.rates()?;
        Ok((self.medium(self.scaled(rates)?, glow), Some(grids)))
    }

    /// Its density is the greatest channel of its extinction, which the octree then bounds exactly.
    fn rgb_grid(&mut self) -> Result<Gridded> {
        let (list, lattice) = (self.list, Lattice::new(self.list, self.corners()?)?);
        let names = ["sigma_a", "sigma_s", "Le"];
        let found = [
            lattice.grid::<3>(list, names[0])?,
            lattice.grid::<3>(list, names[1])?,
            lattice.grid::<3>(list, names[2])?,
        ];
        let has = found.each_ref().map(Option::is_some);
        match has {
            [false, false, _] => {
                return Err(list.error("\"rgb sigma_a\" or \"rgb sigma_s\" is needed"));
            }
            [false, _, true] => return Err(list.error("\"rgb Le\" needs \"rgb sigma_a\"")),
            _ => {}
        }
        let [absorbed, scattered] =
            [list.groups::<3>(names[0], Kind::Rgb)?, list.groups::<3>(names[1], Kind::Rgb)?];
        let rate = |rates: &[[f64; 3]], at: usize| {
            rates.get(at).map_or(DVec3::ONE, |&rate| DVec3::from(rate).max(DVec3::ZERO))
        };
        let greatest = (0..lattice.voxels())
            .map(|at| (rate(absorbed, at) + rate(scattered, at)).max_element() as f32);
        let density = lattice.of_values(list, "density", greatest.collect());
        let (scale, strength) =
            (list.float("scale", 1.0)?.max(0.0), list.float("Lescale", 1.0)? * PHOTOMETRIC);
        let (rates, glow) = build(self.scene, |graph| {
            let read = |at: usize, otherwise: f32| {
                if has[at] { grid(graph, names[at]).max(0.0) } else { graph.of(otherwise) }
            };
            let rates = [read(0, 1.0), read(1, 1.0)];
            let share = scale / (rates[0] + rates[1]).greatest().max(1e-20);
            (rates.map(|rate| (rate * share).value), (read(2, 0.0) * strength).value)
        });
        Ok((self.medium(rates, glow), Some(found.into_iter().flatten().chain([density]).collect())))
    }

    fn nanovdb(&mut self) -> Result<Gridded> {
        let (list, rates) = (self.list, self.rates()?);
        let density = list.string("gridname")?.unwrap_or("density");
        let temperature = list.string("temperaturename")?;
        let (heat, strength) = (self.heat()?, list.float("Lescale", 1.0)?);
        let (mut grids, mut glow) = (None, 0.0.into());
        if let Some(path) = self.files.find(list.required("filename")?, &list.place) {
            let (name, all) =
                (path.display().to_string(), vdb::grids(&path.into(), self.files.diagnostics())?);
            let role = |role: &str, wanted| {
                Ok(NamedGrid { name: role.into(), ..media::choose(&all, (wanted, 0), &name)? })
            };
            let grids = grids.insert(vec![role("density", density)?]);
            match role("temperature", temperature.unwrap_or("temperature")) {
                Ok(found) => {
                    grids.push(found);
                    glow = self.scene.multiply(heat, strength);
                }
                Err(error) if temperature.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        Ok((self.medium(self.scaled(rates)?, glow), grids))
    }

    fn cloud(&mut self) -> Result<Medium> {
        let (list, rates) = (self.list, self.rates()?);
        let shape = [
            list.float("density", 1.0)?,
            list.float("wispiness", 1.0)?,
            list.float("frequency", 5.0)?,
        ];
        let medium = self.medium(rates, 0.0.into());
        let extinction = build(self.scene, |graph| (cloud(graph, shape) * medium.extinction).value);
        Ok(Medium { extinction, ..medium })
    }
}

/// The density of a layer of cloud (Pharr, Jakob and Humphreys 2023, section 11.4).
fn cloud(graph: Graph, [density, wispiness, frequency]: [f32; 3]) -> Term {
    const LACUNARITY: f32 = 1.99;
    const STEP: f32 = 0.01;
    let noise =
        |at: Term| graph.node(Texture::Noise { kind: Noise::Pbrt, at: at.value, planar: false });
    let place = graph.input(Input::ObjectPosition);
    let mut at = place * frequency;
    for octave in (0..2).filter(|_| wispiness > 0.0) {
        let fine = at * (10.0 * LACUNARITY.powi(octave));
        let level = noise(fine);
        let slope = graph.combine(Rgb::AXES.map(|axis| noise(fine + axis * STEP) - level));
        at = slope.mul_add(0.05 * wispiness * 0.5f32.powi(octave) / STEP, at);
    }
    let add =
        |sum, octave| noise(at * LACUNARITY.powi(octave)).mul_add(0.5f32.powi(octave + 1), sum);
    let (billows, height) = ((0..5).fold(graph.of(0.0), add), place.part(1));
    (((1.0 - height) * (4.5 * density) * billows).saturate() + 2.0 * (0.5 - height).max(0.0))
        .saturate()
}
