//! The factors and textures of one material, as terms of a graph.
//!
//! Invariant: a graph reads only what the primitive that it is built for supplies.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine2, Mat2, Mat3, Vec2};
use gltf::json::texture::{MagFilter, Sampler, WrappingMode};
use gltf::json::validation::Checked::{self, Invalid, Valid};
use serde::Deserialize;
use serde_json::Value as Json;
use sheaf_scene::{Channel, Error, Input, Interpolation, Result, Rgb, Texture, Tiles, Value, Wrap};

use super::document::Document;
use super::material::Supplies;
use super::mesh::{FRAME, UV};
use crate::Context;
use crate::colour::{ColourSpace, Tag};
use crate::formulas::{Graph, Term};

/// From coordinates whose v runs down to those whose v runs up, and back.
const FLIP: Affine2 = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);

/// What a texture is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Its sRGB colour.
    Colour,
    /// Its three numbers.
    Vector,
    /// One of those.
    Number(usize),
    /// Its fourth number.
    Alpha,
}

/// A material's JSON, with all that reading it needs. Keys are JSON pointers into it.
pub struct Maps<'a, 'b, 'g> {
    pub document: &'a Document,
    pub context: &'a mut Context<'b>,
    pub graph: Graph<'g>,
    pub json: &'a Json,
    pub place: String,
    pub supplies: &'a Supplies,
    /// The texture coordinates that the mesh must make tangents from, if it must.
    pub tangents: Option<Arc<str>>,
    /// What has been looked up, so that channels of one texture share a look-up.
    pub lookups: HashMap<(String, Channel, bool), Term<'g>>,
}

impl<'a, 'g> Maps<'a, '_, 'g> {
    /// Whether it has `key`.
    pub fn has(&self, key: &str) -> bool {
        self.json.pointer(key).is_some_and(|value| !value.is_null())
    }

    /// The value of `key`, if it is given.
    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>> {
        let value = self.json.pointer(key).map_or(Ok(None), Option::deserialize);
        value.map_err(|cause| self.error(key, &format!("{:.200}", cause.to_string())))
    }

    /// The `N` numbers of `key`.
    pub fn numbers<const N: usize>(&self, key: &str, default: [f32; N]) -> Result<[f32; N]> {
        let Some(given) = self.get::<Vec<f32>>(key)? else { return Ok(default) };
        let numbers =
            <[f32; N]>::try_from(given).ok().filter(|all| all.iter().all(|it| it.is_finite()));
        numbers.ok_or_else(|| self.error(key, &format!("expected {N} finite numbers")))
    }

    /// The number of `key`.
    pub fn number(&self, key: &str, default: f32) -> Result<f32> {
        let number = self.get(key)?.unwrap_or(default);
        if number.is_finite() { Ok(number) } else { Err(self.error(key, "it is too large")) }
    }

    /// A fault in the value of `key`.
    pub fn error(&self, key: &str, cause: &str) -> Error {
        Error::at(format_args!("{}{}", self.place, key.replace('/', ".")), cause)
    }

    /// Reports something about the material.
    pub fn warn(&self, message: &str) {
        self.context.diagnostics.warn(&self.place, message);
    }

    /// The mesh's primvar `name`.
    pub fn primvar(&self, name: &str) -> Term<'g> {
        self.graph.node(Texture::Primvar {
            name: name.into(),
            is_direction: false,
            fallback: 1.0.into(),
        })
    }

    /// `factor` times the texture `key`, if there is one. A factor of zero spares the image.
    pub fn scaled(&mut self, factor: impl Into<Value>, key: &str, part: Part) -> Result<Term<'g>> {
        let factor = self.graph.of(factor);
        Ok(if factor.is(0.0) {
            factor
        } else {
            self.map(key, part)?.map_or(factor, |map| map * factor)
        })
    }

    /// A part of the texture `key`, if there is one and its image is found.
    pub fn map(&mut self, key: &str, part: Part) -> Result<Option<Term<'g>>> {
        let channel = if part == Part::Alpha { Channel::Alpha } else { Channel::Colour };
        // Alpha is mostly beside a colour. Asking alike for both loads one image, not two.
        let is_colour = matches!(part, Part::Colour | Part::Alpha);
        let memo = (key.to_owned(), channel, is_colour);
        let known = self.lookups.get(&memo).copied();
        let Some(whole) =
            known.map_or_else(|| self.lookup(key, channel, is_colour), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        self.lookups.insert(memo, whole);
        Ok(Some(if let Part::Number(at) = part { whole.part(at) } else { whole }))
    }

    /// The world normal of the normal map `key`, if there is one (glTF 2.0, section 3.9.3).
    pub fn normal(&mut self, key: &str) -> Result<Option<Term<'g>>> {
        let Some(stored) = self.map(key, Part::Vector)? else { return Ok(None) };
        let scale = self.number(&format!("{key}/scale"), 1.0)?;
        let scale = Rgb::new(scale, scale, 1.0);
        self.in_world(stored.mul_add(2.0 * scale, -scale), key, false).map(Some)
    }

    /// The unit vector that is `local` in the tangent space of the texture `key`. With `is_smooth`,
    /// tangents must turn smoothly from one triangle to the next.
    pub fn in_world(
        &mut self,
        mut local: Term<'g>,
        key: &str,
        is_smooth: bool,
    ) -> Result<Term<'g>> {
        let normal = self.graph.input(Input::Normal);
        if !self.supplies.tangents {
            // Tangents that are not given follow the texture, which may be turned or mirrored.
            let (set, transform) = self.coordinates(key)?;
            let back = transform.matrix2.inverse();
            if let [Some(u), Some(v)] = [back.x_axis, back.y_axis].map(Vec2::try_normalize) {
                local = local.transform(Mat3::from_mat2(Mat2::from_cols(u, v)));
            }
            let needs_own = (is_smooth || set != UV) && self.supplies.has(&set);
            if needs_own && **self.tangents.get_or_insert_with(|| set.as_str().into()) != set {
                self.warn("maps with different texture coordinates share the first one's tangents");
            }
            if !needs_own {
                return Ok(self
                    .graph
                    .node(Texture::NormalMap { normal: normal.value, local: local.value }));
            }
        }
        let [tangent, bitangent] =
            [(FRAME[0], Input::Dpdu), (FRAME[1], Input::Dpdv)].map(|(name, own)| {
                let fallback = self.graph.input(own).value;
                self.graph
                    .node(Texture::Primvar { name: name.into(), is_direction: true, fallback })
                    .normalize()
            });
        Ok(local.weigh([tangent, bitangent, normal]).normalize())
    }

    /// The attribute that the texture `key` is mapped by, and its `KHR_texture_transform` for
    /// coordinates whose v runs up.
    fn coordinates(&self, key: &str) -> Result<(String, Affine2)> {
        let of = |name: &str| format!("{key}/extensions/KHR_texture_transform/{name}");
        let set: Option<u32> = self.get(&of("texCoord"))?.or(self.get(&format!("{key}/texCoord"))?);
        let (scale, offset) =
            (self.numbers(&of("scale"), [1.0; 2])?, self.numbers(&of("offset"), [0.0; 2])?);
        // The angle is counter-clockwise as seen with v running down. The extension's example and
        // Blender agree on that; its GLSL has the other sign.
        let angle = -self.number(&of("rotation"), 0.0)?;
        let transform = Affine2::from_scale_angle_translation(scale.into(), angle, offset.into());
        Ok((format!("TEXCOORD_{}", set.unwrap_or(0)), FLIP * transform * FLIP))
    }

    fn lookup(&mut self, key: &str, channel: Channel, is_colour: bool) -> Result<Option<Term<'g>>> {
        if !self.has(key) {
            return Ok(None);
        }
        let (document, root) = (self.document, &self.document.root);
        let index =
            self.get(&format!("{key}/index"))?.ok_or_else(|| self.error(key, "it has no index"))?;
        let texture = document.get(&root.textures, "textures", index)?;
        let sampler =
            texture.sampler.map(|it| document.get(&root.samplers, "samplers", it)).transpose()?;
        let (wrap, interpolation) =
            filter(sampler.unwrap_or(&Sampler::default())).ok_or_else(|| {
                document.error("textures", index, "its sampler's wrapping is unknown")
            })?;
        let Some(source) = texture.source else {
            self.warn("a texture with no PNG or JPEG image is ignored");
            return Ok(None);
        };
        let Some(file) = document.image(source, self.context)? else { return Ok(None) };
        // Whatever an image says of its own colour space is to be ignored (section 3.8.3).
        let tag = if is_colour { Tag::Space(ColourSpace::SRGB) } else { Tag::Data };
        let tiles = Tiles::Single(self.context.image_of(&mut self.graph.scene(), file, tag));

        let (set, transform) = self.coordinates(key)?;
        let uv = if !self.supplies.has(&set) {
            self.warn(&format!("a mesh has no {set}, so one texel of a texture covers it"));
            self.graph.of(FLIP.translation.extend(0.0))
        } else if set == UV {
            self.graph.input(Input::Uv)
        } else {
            self.primvar(&set)
        };
        let at = (uv.transform(Mat3::from_mat2(transform.matrix2))
            + transform.translation.extend(0.0))
        .value;
        Ok(Some(self.graph.node(Texture::Lookup { tiles, at, wrap, interpolation, channel })))
    }
}

/// How a sampler wraps and magnifies. Minification is always filtered.
fn filter(sampler: &Sampler) -> Option<([Wrap; 2], Interpolation)> {
    let wrap = |mode: Checked<WrappingMode>| match mode {
        Valid(WrappingMode::Repeat) => Some(Wrap::Repeat),
        Valid(WrappingMode::ClampToEdge) => Some(Wrap::Clamp),
        Valid(WrappingMode::MirroredRepeat) => Some(Wrap::Mirror),
        Invalid => None,
    };
    let is_blocky = sampler.mag_filter == Some(Valid(MagFilter::Nearest));
    let interpolation = if is_blocky { Interpolation::Nearest } else { Interpolation::Linear };
    Some(([wrap(sampler.wrap_s)?, wrap(sampler.wrap_t)?], interpolation))
}
