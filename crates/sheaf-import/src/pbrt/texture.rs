//! Textures (pbrt-v4's textures.cpp), and the parameters that may name one.
//!
//! Invariant: float and spectrum textures have separate names, and are built in pbrt's order:
//! images, then other floats, then other spectra. Each sees only those before it, so there are no
//! cycles.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec2};
use sheaf_scene::{
    Channel, Encoding, Error, Interpolation, Mapping, Result, Scene, Space, Texture, Value, Wrap,
};

use super::directives::invert;
use super::files::Files;
use super::parameters::{Kind, Parameter, Parameters, Place};
use crate::colour::{ColourSpace, Tag};

/// Octaves of noise. Finer ones are below the precision of a position.
const MOST_OCTAVES: u32 = 32;

/// The types in which a colour that may vary can be written.
pub(super) const COLOURS: [Kind; 4] = [Kind::Rgb, Kind::Blackbody, Kind::Spectrum, Kind::Texture];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TextureKind {
    Float,
    Spectrum,
}

/// A number, or the name of a float texture that may not be defined yet.
#[derive(Debug)]
pub(super) enum Input {
    Constant(f32),
    Named(Box<str>),
}

impl Input {
    /// Reads a parameter of type `float` or `texture`.
    pub fn number(list: &Parameters, parameter: &Parameter) -> Result<Self> {
        Ok(match parameter.kind {
            Kind::Texture => Self::Named(list.only_string(parameter)?.into()),
            _ => Self::Constant(list.exactly::<1>(parameter)?[0] as f32),
        })
    }
}

struct Declaration {
    name: Arc<str>,
    kind: TextureKind,
    transform: DAffine3,
    list: Parameters,
}

/// The `Texture` statements of a file.
#[derive(Default)]
pub(super) struct Declarations(Vec<Declaration>);

impl Declarations {
    pub fn declare(
        &mut self,
        name: Arc<str>,
        kind: TextureKind,
        transform: DAffine3,
        list: Parameters,
    ) {
        self.0.push(Declaration { name, kind, transform, list });
    }

    pub fn has_ptex(&self) -> bool {
        self.0.iter().any(|texture| &*texture.list.class == "ptex")
    }

    pub fn build<'b, 'c, 'd>(
        mut self,
        files: &'b mut Files<'c, 'd>,
        scene: &'b mut Scene,
    ) -> Result<Textures<'b, 'c, 'd>> {
        let mut textures = Textures { files, scene, by_name: Default::default() };
        self.0.sort_by_key(|texture| {
            (!matches!(&*texture.list.class, "imagemap" | "ptex"), texture.kind)
        });
        for texture in &self.0 {
            let Declaration { name, kind, list, .. } = texture;
            let value = textures.build(texture)?;
            if textures.by_name[*kind as usize].insert(name.clone(), value).is_some() {
                return Err(list.error(format_args!("the texture \"{name}\" is defined twice")));
            }
            list.report_unused("texture", textures.files.diagnostics());
        }
        Ok(textures)
    }
}

/// The textures of a file, with what it takes to add more.
pub(super) struct Textures<'b, 'c, 'd> {
    pub files: &'b mut Files<'c, 'd>,
    pub scene: &'b mut Scene,
    by_name: [HashMap<Arc<str>, Value>; 2],
}

impl Textures<'_, '_, '_> {
    fn named(&self, name: &str, kind: TextureKind, place: &Place) -> Result<Value> {
        self.by_name[kind as usize].get(name).copied().ok_or_else(|| {
            let kind = if kind == TextureKind::Float { "float" } else { "spectrum" };
            Error::at(place, format_args!("there is no {kind} texture \"{name}\""))
        })
    }

    pub fn resolve(&self, input: &Input, place: &Place) -> Result<Value> {
        match input {
            Input::Constant(value) => Ok((*value).into()),
            Input::Named(name) => self.named(name, TextureKind::Float, place),
        }
    }

    /// The number or float texture `name`, if there is one.
    pub fn number(&self, list: &Parameters, name: &str) -> Result<Option<Value>> {
        let found = list.find(name, &[Kind::Float, Kind::Texture]);
        found.map(|found| self.resolve(&Input::number(list, found)?, &list.place)).transpose()
    }

    pub fn number_or(&self, list: &Parameters, name: &str, default: f32) -> Result<Value> {
        Ok(self.number(list, name)?.unwrap_or(default.into()))
    }

    /// The spectrum or spectrum texture `name`, if there is one.
    pub fn colour(&mut self, list: &Parameters, name: &str) -> Result<Option<Value>> {
        let Some(found) = list.find(name, &COLOURS) else { return Ok(None) };
        if found.kind == Kind::Texture {
            let name = list.only_string(found)?;
            return self.named(name, TextureKind::Spectrum, &list.place).map(Some);
        }
        let colour = self.files.spectrum(list, found)?.reflectance();
        Ok(Some(self.files.in_gamut(colour, &list.place).into()))
    }

    pub fn product(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::Constant(a), Value::Constant(b)) => (a * b).into(),
            (value, one) | (one, value) if one == Value::from(1.0) => value,
            _ => self.add(Texture::Product(a, b)),
        }
    }

    /// A tangent-space normal map, which is never encoded. `None` if the file is missing.
    pub fn normal_map(&mut self, written: &str, place: &Place) -> Option<Value> {
        let path = self.files.find(written, place)?;
        let image = self.files.image(path, Some(Encoding::Linear), self.scene);
        Some(self.add(Texture::Image {
            image,
            mapping: Mapping::UV,
            wrap: Wrap::Repeat,
            interpolation: Interpolation::Linear,
            channel: Channel::Colour,
            scale: 1.0,
            invert: false,
        }))
    }

    fn add(&mut self, node: Texture) -> Value {
        self.scene.add_texture(node).into()
    }

    /// An input of the same kind as the texture.
    fn input(&mut self, texture: &Declaration, name: &str, default: f32) -> Result<Value> {
        let value = match texture.kind {
            TextureKind::Float => self.number(&texture.list, name)?,
            TextureKind::Spectrum => self.colour(&texture.list, name)?,
        };
        Ok(value.unwrap_or(default.into()))
    }

    fn build(&mut self, texture: &Declaration) -> Result<Value> {
        let list = &texture.list;
        let space = || invert(texture.transform, list).map(Space);
        let octaves = || list.count("octaves", 8).map(|octaves| octaves.min(MOST_OCTAVES));
        let node = match &*list.class {
            "constant" => return self.input(texture, "value", 1.0),
            "scale" => return self.scaled(texture),
            "imagemap" => return self.image(texture),
            "ptex" => return self.ptex(texture),
            "mix" => Texture::Mix {
                a: self.input(texture, "tex1", 0.0)?,
                b: self.input(texture, "tex2", 1.0)?,
                amount: self.number_or(list, "amount", 0.5)?,
            },
            "directionmix" => {
                let direction = texture.transform.transform_vector3(list.vector("dir", DVec3::Y)?);
                let Some(direction) = direction.try_normalize() else {
                    return Err(list.error("\"dir\" has no length"));
                };
                Texture::DirectionMix {
                    a: self.input(texture, "tex1", 0.0)?,
                    b: self.input(texture, "tex2", 1.0)?,
                    direction: direction.as_vec3(),
                }
            }
            "bilerp" => Texture::Bilinear {
                mapping: mapping(texture)?,
                corners: [
                    self.input(texture, "v00", 0.0)?,
                    self.input(texture, "v10", 0.0)?,
                    self.input(texture, "v01", 1.0)?,
                    self.input(texture, "v11", 1.0)?,
                ],
            },
            "checkerboard" => {
                let (a, b) = (self.input(texture, "tex1", 1.0)?, self.input(texture, "tex2", 0.0)?);
                match list.count("dimension", 2)? {
                    2 => Texture::Checker { mapping: mapping(texture)?, a, b },
                    3 => Texture::Checker3d { space: space()?, a, b },
                    _ => return Err(list.error("a checkerboard has 2 or 3 dimensions")),
                }
            }
            // pbrt hands these two to its constructor in the wrong order, and scenes are tuned to it.
            "dots" => Texture::Dots {
                mapping: mapping(texture)?,
                outside: self.input(texture, "inside", 1.0)?,
                inside: self.input(texture, "outside", 0.0)?,
            },
            class @ ("fbm" | "wrinkled") => Texture::Fbm {
                space: space()?,
                octaves: octaves()?,
                roughness: list.float("roughness", 0.5)?,
                turbulent: class == "wrinkled",
            },
            "windy" => Texture::Windy { space: space()? },
            "marble" => Texture::Marble {
                space: space()?,
                octaves: octaves()?,
                roughness: list.float("roughness", 0.5)?,
                scale: list.float("scale", 1.0)?,
                variation: list.float("variation", 0.2)?,
            },
            _ => return Err(list.unknown("texture")),
        };
        Ok(self.add(node))
    }

    /// pbrt folds a constant factor into an image's own scale, which applies before `invert`.
    fn scaled(&mut self, texture: &Declaration) -> Result<Value> {
        let value = self.input(texture, "tex", 1.0)?;
        let factor = self.number_or(&texture.list, "scale", 1.0)?;
        if let (Value::Texture(id), Value::Constant(factor)) = (value, factor) {
            let mut node = self.scene[id].clone();
            if let Texture::Image { scale, .. } = &mut node {
                *scale *= factor.x;
                return Ok(self.add(node));
            }
        }
        Ok(self.product(value, factor))
    }

    fn image(&mut self, texture: &Declaration) -> Result<Value> {
        let list = &texture.list;
        list.accept(&["maxanisotropy"]);
        let wrap = match list.string("wrap")?.unwrap_or("repeat") {
            "repeat" => Wrap::Repeat,
            "clamp" => Wrap::Clamp,
            "black" => Wrap::Black,
            "octahedralsphere" => {
                self.files.warn(&list.place, "octahedral wrapping is replaced by clamping");
                Wrap::Clamp
            }
            other => return Err(list.error(format_args!("pbrt-v4 has no wrap mode \"{other}\""))),
        };
        let interpolation = match list.string("filter")?.unwrap_or("bilinear") {
            "point" => Interpolation::Nearest,
            "bilinear" | "trilinear" | "ewa" | "EWA" => Interpolation::Linear,
            other => {
                let message = format_args!("bilinear replaces the unknown filter \"{other}\"");
                self.files.warn(&list.place, message);
                Interpolation::Linear
            }
        };
        let channel = match texture.kind {
            TextureKind::Float => Channel::Mask,
            TextureKind::Spectrum => Channel::Colour,
        };
        let (scale, invert) = (list.float("scale", 1.0)?, list.flag("invert", false)?);
        let mapping = mapping(texture)?;
        let written = list.required("filename")?;
        let encoding = self.encoding(list, written)?;
        let Some(path) = self.files.find(written, &list.place) else { return Ok(0.5.into()) };
        let image = self.files.image(path, encoding, self.scene);
        Ok(self.add(Texture::Image { image, mapping, wrap, interpolation, channel, scale, invert }))
    }

    fn ptex(&mut self, Declaration { kind, list, .. }: &Declaration) -> Result<Value> {
        let encoding = encoding(list)?.unwrap_or(Encoding::Gamma(2.2));
        let (scale, tag) = (
            list.float("scale", 1.0)?,
            Tag::Space(ColourSpace { encoding, ..ColourSpace::LINEAR }),
        );
        let Some(path) = self.files.find(list.required("filename")?, &list.place) else {
            return Ok(0.5.into());
        };
        let texel =
            self.files.context.per_face(self.scene, path.into(), tag, Channel::Colour, 0.0.into());
        let texel = if *kind == TextureKind::Float { self.scene.mean(texel) } else { texel };
        Ok(self.product(texel, scale.into()))
    }

    /// `None` leaves it to the format. pbrt obeys `encoding` only for PNG files (`Image::Read`).
    fn encoding(&self, list: &Parameters, file: &str) -> Result<Option<Encoding>> {
        let Some(encoding) = encoding(list)? else { return Ok(None) };
        let extension = Path::new(file).extension().unwrap_or_default().to_ascii_lowercase();
        let is_float = ["exr", "hdr", "pfm"].iter().any(|&float| extension == float);
        if encoding == if is_float { Encoding::Linear } else { Encoding::Srgb } {
            return Ok(None);
        }
        if extension != "png" {
            self.files.warn(&list.place, "as in pbrt, \"encoding\" applies only to PNG files");
            return Ok(None);
        }
        Ok(Some(encoding))
    }
}

fn encoding(list: &Parameters) -> Result<Option<Encoding>> {
    let Some(written) = list.string("encoding")? else { return Ok(None) };
    let gamma = written.strip_prefix("gamma").and_then(|power| power.trim().parse().ok());
    Ok(Some(match (written, gamma) {
        ("linear", _) => Encoding::Linear,
        ("sRGB", _) => Encoding::Srgb,
        (_, Some(gamma)) if gamma > 0.0 && gamma < f32::INFINITY => Encoding::Gamma(gamma),
        _ => return Err(list.error("the encoding must be linear, sRGB or \"gamma N\"")),
    }))
}

fn mapping(texture: &Declaration) -> Result<Mapping> {
    let list = &texture.list;
    let from_world = || invert(texture.transform, list);
    let pair = |u, v, default| Ok(Vec2::new(list.float(u, default)?, list.float(v, default)?));
    Ok(match list.string("mapping")?.unwrap_or("uv") {
        "uv" => Mapping::Uv {
            scale: pair("uscale", "vscale", 1.0)?,
            offset: pair("udelta", "vdelta", 0.0)?,
        },
        "spherical" => Mapping::Spherical(Space(from_world()?)),
        "cylindrical" => Mapping::Cylindrical(Space(from_world()?)),
        "planar" => {
            let (s, t) = (list.vector("v1", DVec3::X)?, list.vector("v2", DVec3::Y)?);
            let rows = DMat3::from_cols(s, t, s.cross(t)).transpose();
            let offset = pair("udelta", "vdelta", 0.0)?.as_dvec2().extend(0.0);
            Mapping::Planar(Space(DAffine3::from_mat3_translation(rows, offset) * from_world()?))
        }
        other => return Err(list.error(format_args!("pbrt-v4 has no mapping \"{other}\""))),
    })
}
