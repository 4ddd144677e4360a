//! Materials (pbrt-v4's materials.cpp).
//!
//! Invariant: equal surfaces are one entry. Named materials are built first, in order, and a mix
//! sees only those before it, so there are no cycles.

use std::collections::HashMap;
use std::sync::Arc;

use super::presets;
use crate::formulas::formula;
use crate::surfaces::hair;
use crate::term::build;
use sheaf_kernel::subsurface::{FIT, STRETCH};
use sheaf_scene::{Coat, Error, Metal, OpenPbr, Relief, Result, Rgb, Roughness, Surface, Value};

use super::files::SPECTRA;
use super::parameters::{Kind, Parameters, Place};
use super::texture::{COLOURS, Textures};
use crate::spectrum::{self, Spectrum, luminance};

/// Mixes within mixes.
const MIX_DEPTH: u32 = 64;

/// The material in force.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) enum MaterialRef {
    /// pbrt's grey, before any statement.
    #[default]
    Initial,
    Unnamed(usize),
    Named(Arc<str>),
}

/// The `Material` and `MakeNamedMaterial` statements of a file.
#[derive(Default)]
pub(super) struct Declarations {
    unnamed: Vec<Parameters>,
    named: Vec<(Arc<str>, Parameters)>,
}

impl Declarations {
    pub fn declare(&mut self, list: Parameters) -> MaterialRef {
        self.unnamed.push(list);
        MaterialRef::Unnamed(self.unnamed.len() - 1)
    }

    /// Takes a statement that has its name where others have their class.
    pub fn declare_named(&mut self, mut list: Parameters) -> Result<()> {
        let class = list.required("type")?.to_owned();
        self.named.push((std::mem::replace(&mut list.class, class).into(), list));
        Ok(())
    }

    pub fn build(self, textures: &mut Textures) -> Result<Surfaces> {
        let mut surfaces = Surfaces::default();
        let grey = Surface::diffuse(0.5);
        surfaces.intern(
            format!("{grey:?}"),
            Entry { name: "default".into(), surface: grey.into(), depth: 0 },
        );
        for (name, list) in self.named {
            let index = surfaces.add(name.clone(), &list, textures)?;
            if surfaces.named.insert(name.clone(), index).is_some() {
                return Err(list.error(format_args!("the material \"{name}\" is defined twice")));
            }
        }
        for list in self.unnamed {
            let index = surfaces.add(list.place.short_name(), &list, textures)?;
            surfaces.unnamed.push(index);
        }
        Ok(surfaces)
    }
}

/// A distinct surface, under the name of its first statement.
pub(super) struct Entry {
    pub name: Arc<str>,
    pub surface: Arc<Surface>,
    depth: u32,
}

/// The surfaces of a file. An index of `None` is the `interface` material, which is no surface.
#[derive(Default)]
pub(super) struct Surfaces {
    pub entries: Vec<Entry>,
    /// Floats cannot be hashed, but their debug text is exact.
    by_description: HashMap<String, usize>,
    unnamed: Vec<Option<usize>>,
    named: HashMap<Arc<str>, Option<usize>>,
}

impl Surfaces {
    pub fn find(&self, material: &MaterialRef, place: &Place) -> Result<Option<usize>> {
        match material {
            MaterialRef::Initial => Ok(Some(0)),
            MaterialRef::Unnamed(index) => Ok(self.unnamed[*index]),
            MaterialRef::Named(name) => self.named(name, place),
        }
    }

    fn named(&self, name: &str, place: &Place) -> Result<Option<usize>> {
        let missing = || Error::at(place, format_args!("there is no material \"{name}\""));
        self.named.get(name).copied().ok_or_else(missing)
    }

    fn intern(&mut self, description: String, entry: Entry) -> usize {
        *self.by_description.entry(description).or_insert_with(|| {
            self.entries.push(entry);
            self.entries.len() - 1
        })
    }

    fn add(
        &mut self,
        name: Arc<str>,
        list: &Parameters,
        textures: &mut Textures,
    ) -> Result<Option<usize>> {
        let (description, surface, depth) = match &*list.class {
            "interface" | "none" | "" => return Ok(None),
            "mix" => {
                let amount = textures.number_or(list, "amount", 0.5)?;
                let parts = self.mixed(list)?;
                let [a, b] = parts.map(|index| &self.entries[index]);
                let surfaces = [a.surface.clone(), b.surface.clone()];
                let mix = Surface::Mix { amount, surfaces };
                (format!("{parts:?} {amount:?}"), mix, 1 + a.depth.max(b.depth))
            }
            _ => {
                let surface = Reader { list, textures }.surface()?;
                (format!("{surface:?}"), surface, 0)
            }
        };
        if depth > MIX_DEPTH {
            return Err(list.error(format_args!("mixes nest past the limit of {MIX_DEPTH}")));
        }
        list.report_unused("material", textures.files.diagnostics());
        Ok(Some(self.intern(description, Entry { name, surface: surface.into(), depth })))
    }

    fn mixed(&self, list: &Parameters) -> Result<[usize; 2]> {
        let Some([a, b]) = list.find("materials", &[Kind::String]).map(|names| &names.strings[..])
        else {
            return Err(list.error("a mix needs two names in \"string materials\""));
        };
        match (self.named(a, &list.place)?, self.named(b, &list.place)?) {
            (Some(a), Some(b)) => Ok([a, b]),
            _ => Err(list.error("an interface material cannot be mixed")),
        }
    }
}

/// Reads one statement that is not a mix.
struct Reader<'r, 'b, 'c, 'd> {
    list: &'r Parameters,
    textures: &'r mut Textures<'b, 'c, 'd>,
}

impl Reader<'_, '_, '_, '_> {
    fn warn(&self, message: &str) {
        self.textures.files.warn(&self.list.place, message);
    }

    fn surface(&mut self) -> Result<Surface> {
        let list = self.list;
        let surface = match &*list.class {
            "diffuse" => Surface::diffuse(self.albedo("reflectance", 0.5)?),
            "coateddiffuse" => Surface::Diffuse {
                reflectance: self.albedo("reflectance", 0.5)?,
                coat: Some(self.coat("")?),
            },
            "diffusetransmission" => {
                let scale = list.float("scale", 1.0)?;
                Surface::Translucent {
                    reflectance: self.scaled_albedo("reflectance", 0.25, scale)?,
                    transmittance: self.scaled_albedo("transmittance", 0.25, scale)?,
                }
            }
            "conductor" => Surface::Conductor {
                metal: self.metal("")?,
                roughness: self.roughness("")?,
                coat: None,
            },
            "coatedconductor" => Surface::Conductor {
                metal: self.metal("conductor.")?,
                roughness: self.roughness("conductor.")?,
                coat: Some(self.coat("interface.")?),
            },
            "dielectric" => {
                Surface::Dielectric { ior: self.ior("eta", 1.5)?, roughness: self.roughness("")? }
            }
            "thindielectric" => Surface::ThinDielectric { ior: self.ior("eta", 1.5)? },
            "subsurface" => self.subsurface()?,
            "hair" => self.hair()?,
            "measured" => {
                self.warn("measured materials are replaced by diffuse grey");
                list.accept(&["filename"]);
                Surface::diffuse(0.5)
            }
            _ => return Err(list.unknown("material")),
        };
        Ok(match self.relief()? {
            Some(relief) => Surface::Relief(relief, surface.into()),
            None => surface,
        })
    }

    /// A normal map wins over a bump, and a constant height tilts nothing.
    fn relief(&mut self) -> Result<Option<Relief>> {
        let height = self.textures.number(self.list, "displacement")?;
        Ok(match self.list.string("normalmap")? {
            Some(file) => self.textures.normal_map(file, &self.list.place).map(Relief::NormalMap),
            None => height.filter(|height| matches!(height, Value::Texture(_))).map(Relief::Bump),
        })
    }

    fn albedo(&mut self, name: &str, default: f32) -> Result<Value> {
        self.scaled_albedo(name, default, 1.0)
    }

    fn scaled_albedo(&mut self, name: &str, default: f32, scale: f32) -> Result<Value> {
        let value = self.textures.colour(self.list, name)?.unwrap_or(default.into());
        let value = self.textures.product(value, scale.max(0.0).into());
        let Value::Constant(colour) = value else { return Ok(value) };
        if colour.max_element() > 1.001 {
            self.warn("a reflectance above one is lowered to one");
        }
        Ok(colour.min(Rgb::ONE).into())
    }

    fn roughness(&self, prefix: &str) -> Result<Roughness> {
        let number = |name: &str| self.textures.number(self.list, &format!("{prefix}{name}"));
        let along = |name: &str| -> Result<Value> {
            let value = match number(name)? {
                Some(value) => Some(value),
                None => number("roughness")?,
            };
            Ok(value.unwrap_or(0.0.into()))
        };
        let exponent = if self.list.flag("remaproughness", true)? { 0.5 } else { 1.0 };
        Ok(Roughness { u: along("uroughness")?, v: along("vroughness")?, exponent })
    }

    /// Given an index that varies with wavelength, pbrt follows one wavelength a path.
    fn ior(&mut self, name: &str, default: f32) -> Result<Value> {
        let list = self.list;
        let ior = match list.find(name, &SPECTRA) {
            None => list.float(name, default)?,
            Some(parameter) => {
                let spectrum = self.textures.files.spectrum(list, parameter)?;
                if !spectrum.is_flat() {
                    self.warn("dispersion is left out: the index of refraction is its mean");
                }
                luminance(spectrum.reflectance())
            }
        };
        if ior < 0.0 {
            return Err(list.error("the index of refraction is negative"));
        }
        Ok(if ior == 0.0 { 1.0 } else { ior }.into())
    }

    fn coat(&mut self, prefix: &str) -> Result<Coat> {
        self.list.accept(&["g", "maxdepth", "nsamples"]);
        if self.albedo("albedo", 0.0)? != Value::from(0.0) {
            self.warn("scattering within a coat (\"albedo\") is left out");
        }
        Ok(Coat {
            ior: self.ior(&format!("{prefix}eta"), 1.5)?,
            roughness: self.roughness(prefix)?,
            optical_depth: self.textures.number_or(self.list, "thickness", 0.01)?,
        })
    }

    fn metal(&mut self, prefix: &str) -> Result<Metal> {
        let list = self.list;
        let (eta_name, k_name) = (format!("{prefix}eta"), format!("{prefix}k"));
        if list.find("reflectance", &COLOURS).is_some() {
            if list.find(&eta_name, &COLOURS).or(list.find(&k_name, &COLOURS)).is_some() {
                return Err(
                    list.error("a metal takes \"reflectance\" or \"eta\" and \"k\", not both")
                );
            }
            return Ok(Metal::Reflectance(self.albedo("reflectance", 1.0)?));
        }
        let [copper_eta, copper_k] = spectrum::copper();
        let eta = self.spectrum_or(&eta_name, copper_eta)?;
        let k = self.spectrum_or(&k_name, copper_k)?;
        let [eta, k] = spectrum::conductor(&eta, &k);
        Ok(Metal::Index { eta: self.texture_or(&eta_name, eta)?, k: self.texture_or(&k_name, k)? })
    }

    /// The parameter, unless it is absent or a texture.
    fn spectrum_or(&mut self, name: &str, default: Spectrum) -> Result<Spectrum> {
        match self.list.find(name, &SPECTRA) {
            Some(parameter) => self.textures.files.spectrum(self.list, parameter),
            None => Ok(default),
        }
    }

    /// The parameter, if it is a texture.
    fn texture_or(&mut self, name: &str, default: Rgb) -> Result<Value> {
        let texture = match self.list.find(name, &[Kind::Texture]) {
            Some(_) => self.textures.colour(self.list, name)?,
            None => None,
        };
        Ok(texture.unwrap_or(default.into()))
    }

    /// Coefficients become the colour and the distance that lead back to them.
    fn subsurface(&mut self) -> Result<Surface> {
        let (list, mut anisotropy) = (self.list, self.list.float("g", 0.0)?.clamp(-0.99, 0.99));
        let measured = list
            .string("name")?
            .map(|name| {
                presets::measured(name).ok_or_else(|| {
                    list.error(format_args!("there is no measured medium \"{name}\""))
                })
            })
            .transpose()?;
        let given =
            [self.textures.colour(list, "sigma_a")?, self.textures.colour(list, "sigma_s")?];
        let (reflectance, scale) =
            (self.textures.colour(list, "reflectance")?, list.float("scale", 1.0)?);
        let path = self.textures.colour(list, "mfp")?.unwrap_or(1.0.into());
        let rates = match (measured, given, reflectance) {
            (Some(rates), ..) => {
                // What was measured is the reduced scattering.
                anisotropy = 0.0;
                Some(rates.map(Value::from))
            }
            (None, [Some(absorption), Some(scattering)], _) => Some([absorption, scattering]),
            (None, [None, None], Some(_)) => None,
            (None, [None, None], None) => {
                presets::measured("Wholemilk").map(|rates| rates.map(Value::from))
            }
            _ => return Err(list.error("\"sigma_a\" and \"sigma_s\" go together")),
        };
        let (specular_ior, Roughness { u, v, exponent }) =
            (self.ior("eta", 1.33)?, self.roughness("")?);
        let [colour, distance, specular_roughness] = build(self.textures.scene, |graph| {
            let (colour, path) = match rates {
                None => {
                    (graph.of(reflectance.unwrap_or(1.0.into())).saturate(), graph.of(path) * scale)
                }
                Some([absorption, scattering]) => {
                    let scattering = graph.of(scattering) * (1.0 - anisotropy);
                    let extinction = (scattering + absorption).max(f32::MIN_POSITIVE);
                    let k = (1.0 - scattering / extinction).max(0.0).sqrt();
                    (
                        (1.0 - k) * (1.0 - k * FIT[0]) / (k * FIT[1] + 1.0),
                        1.0 / (extinction * scale),
                    )
                }
            };
            let stretch = STRETCH
                .iter()
                .rev()
                .fold(graph.of(0.0), |sum, &coefficient| sum.mul_add(colour, coefficient));
            [colour, path / stretch, ((graph.of(u) + v) * 0.5).power(exponent / 2.0)]
                .map(Value::from)
        });
        Ok(OpenPbr {
            subsurface_weight: 1.0.into(),
            subsurface_color: colour,
            subsurface_radius_scale: distance,
            subsurface_scatter_anisotropy: anisotropy.into(),
            specular_ior,
            specular_roughness,
            ..OpenPbr::default()
        }
        .into())
    }

    /// Of its ways to give a colour, the first of `sigma_a`, `reflectance` and the melanins counts.
    fn hair(&mut self) -> Result<Surface> {
        let (list, textures) = (self.list, &mut *self.textures);
        let roughness = textures.number_or(list, "beta_m", hair::ROUGHNESS)?;
        let controls = hair::Controls {
            roughness,
            primary_roughness: roughness,
            azimuthal_roughness: textures.number_or(list, "beta_n", hair::ROUGHNESS)?,
            ior: textures.number_or(list, "eta", hair::IOR)?,
            cuticle_angle: textures.number_or(list, "alpha", hair::CUTICLE)?,
        };
        let (colour, pigment) = if let Some(absorption) = textures.colour(list, "sigma_a")? {
            (1.0.into(), absorption)
        } else if let Some(colour) =
            textures.colour(list, "reflectance")?.or(textures.colour(list, "color")?)
        {
            (colour, 0.0.into())
        } else {
            let red = textures.number(list, "pheomelanin")?;
            let amounts = [
                textures.number_or(list, "eumelanin", if red.is_some() { 0.0 } else { 1.3 })?,
                red.unwrap_or(0.0.into()),
            ];
            (
                1.0.into(),
                formula(textures.scene, amounts, |[brown, red]| {
                    brown.max(0.0) * hair::MELANINS[0] + red.max(0.0) * hair::MELANINS[1]
                }),
            )
        };
        Ok(build(textures.scene, |graph| controls.surface(graph, colour, pigment)))
    }
}
