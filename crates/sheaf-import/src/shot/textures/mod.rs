//! The parameters of materials: numbers, colours, textures and expressions.
//!
//! Invariant: the parameter decides how an image is read, so that a roughness or normal map is not
//! decoded as a colour.

mod expressions;
mod role;

use std::collections::HashMap;

use glam::{DAffine3, DVec2, DVec3, Vec2};
use sheaf_scene::{self as scene, Input, Mapping, Result, Scene, Space, Tiles, Value, suggestion};

pub use self::role::Role;
use super::key::{Key, Spread, Varying, table, words};
use super::stack::{ANY, Bounds, FRACTION, NOT_NEGATIVE, POSITIVE, Stack};
use crate::colour::Tag;
use crate::formulas::{build, formula};
use crate::per_face::is_ptex;
use crate::{Context, defaults};

const OCTAVES: Bounds = Bounds(1.0..=24.0, "1 to 24");

/// A number, a colour, an expression or a texture.
pub type Parameter = Varying<Texture>;

words!(TextureType { Image, Checker, Noise, Marble });
words!(Encoding { Srgb, Linear });
words!(Wrap { Repeat, Clamp, Black, Mirror });
words!(Interpolation { Linear, Nearest });
words!(Channel { Colour, Mask, Alpha });

table! {
    /// A value that varies over a surface.
    Texture {
        /// Its kind; by default, an image.
        r#type: TextureType,
        /// Multiplies the result.
        multiply: Parameter,
        /// A file that holds an expression, instead of a type.
        expression_file: String,
        /// Image: the file. `<UDIM>` stands for the number of a tile. A name that ends in `.ptx` is Ptex.
        file: String,
        /// Image: the colour space of its samples, such as `srgb`, `acescg` or `raw`.
        colour_space: String,
        /// Image: the primvar that holds its coordinates; by default, the mesh's own.
        uv: String,
        /// Image: what integer samples mean; by default sRGB for a colour, else linear.
        encoding: Encoding,
        /// Image: what lies outside it.
        wrap: Wrap,
        /// Image: what lies between texels.
        interpolation: Interpolation,
        /// Image: `mask` reads alpha, or the mean of the colour if alpha is absent or all 1.
        channel: Channel,
        /// Image: gives one minus the value.
        invert: bool,
        /// Image, checker: the copies, or squares, in one unit of u and of v.
        repeat: Spread<2>,
        /// Image, checker: added to the coordinates after `repeat`.
        offset: Spread<2>,
        /// Checker, noise: the first value.
        a: Parameter,
        /// Checker, noise: the second value.
        b: Parameter,
        /// Noise, marble: the size of the largest features, in the world.
        size: Spread<3>,
        /// Noise, marble: the levels of detail.
        octaves: u32,
        /// Noise, marble: the strength of each level against the last.
        roughness: f32,
        /// Marble: how far the veins wander.
        variation: f32,
    }
}

/// The values of keys that have been read, by their order, unless they depend on `$value`.
pub type Known = HashMap<Option<usize>, Value>;

/// Adds the textures of parameters to a scene.
pub struct Textures<'a, 'b> {
    pub stack: &'a Stack,
    pub scene: &'a mut Scene,
    pub context: &'a mut Context<'b>,
    pub known: Known,
    /// What the parameter that is being read was before.
    previous: Option<Value>,
    reads_previous: bool,
}

impl<'a, 'b> Textures<'a, 'b> {
    pub fn new(stack: &'a Stack, scene: &'a mut Scene, context: &'a mut Context<'b>) -> Self {
        Self { stack, scene, context, known: Known::new(), previous: None, reads_previous: false }
    }

    /// The value of `key`, or `default`.
    pub fn value(&mut self, key: &Key<Parameter>, default: f32, role: &Role) -> Result<Value> {
        Ok(self.changed(key, Some(default.into()), role)?.unwrap_or(default.into()))
    }

    /// The value of `key`, if it is present, for a parameter that was `previous`.
    pub fn changed(
        &mut self,
        key: &Key<Parameter>,
        previous: Option<Value>,
        role: &Role,
    ) -> Result<Option<Value>> {
        if let Some(&known) = self.known.get(&key.order()) {
            return Ok(Some(known));
        }
        (self.previous, self.reads_previous) = (previous, false);
        let value = self.optional(key, role)?;
        self.known.extend(value.filter(|_| !self.reads_previous).map(|value| (key.order(), value)));
        Ok(value)
    }

    fn optional(&mut self, key: &Key<Parameter>, role: &Role) -> Result<Option<Value>> {
        Ok(Some(match self.stack.get(key) {
            None => return Ok(None),
            Some(Varying::Constant(Spread(values))) => {
                self.stack.check(key, values, &role.bounds)?;
                DVec3::from(*values).as_vec3().into()
            }
            Some(Varying::Expression(text)) => self.inline(key, text, role)?,
            Some(Varying::Table(keys)) => {
                let value = self.texture(key, keys, role)?;
                match self.optional(&keys.multiply, &Role { bounds: ANY, ..*role })? {
                    Some(factor) => self.add(scene::Texture::Product(value, factor)),
                    None => value,
                }
            }
        }))
    }

    /// The two values that a pattern lies between.
    fn ends(&mut self, keys: &Texture, role: &Role) -> Result<(Value, Value)> {
        let (a, b) = (self.optional(&keys.a, role)?, self.optional(&keys.b, role)?);
        Ok((a.unwrap_or(0.0.into()), b.unwrap_or(1.0.into())))
    }

    /// The value of `key`, if it is present, for a parameter that acts only by varying.
    pub fn varying(&mut self, key: &Key<Parameter>, role: &Role) -> Result<Option<Value>> {
        if let Some(Varying::Constant(_)) = key.peek() {
            let cause = "a constant has no effect here: give a texture, such as { file = 'a.png' }";
            return Err(self.stack.error(key, cause));
        }
        self.changed(key, None, role)
    }

    /// Appends a node.
    pub fn add(&mut self, texture: scene::Texture) -> Value {
        self.scene.add_texture(texture).into()
    }

    fn texture(&mut self, table: &Key<Parameter>, keys: &Texture, role: &Role) -> Result<Value> {
        let stack = self.stack;
        if keys.expression_file.order() > keys.r#type.order().max(keys.file.order()) {
            return self.script(&keys.expression_file, role);
        }
        let solid = || -> Result<_> {
            let size = DVec3::from(stack.numbers(&keys.size, 1.0, &POSITIVE)?);
            let octaves = stack.number(&keys.octaves, 6, &OCTAVES)?;
            let roughness = stack.number(&keys.roughness, 0.5, &FRACTION)?;
            Ok((Space(DAffine3::from_scale(size.recip())), octaves, roughness))
        };
        let texture = match stack.or(&keys.r#type, TextureType::Image) {
            TextureType::Image => return self.image(table, keys, role),
            TextureType::Checker => {
                let ((scale, offset), (a, b)) = (self.tiling(keys, 8.0)?, self.ends(keys, role)?);
                scene::Texture::Checker { mapping: Mapping::Uv { scale, offset }, a, b }
            }
            TextureType::Noise => {
                let (space, octaves, roughness) = solid()?;
                let amount =
                    self.add(scene::Texture::Fbm { space, octaves, roughness, turbulent: false });
                // Noise is centred on zero: take -1 to `a` and 1 to `b`.
                let amount = self.add(scene::Texture::Mix { a: 0.5.into(), b: 1.0.into(), amount });
                let (a, b) = self.ends(keys, role)?;
                scene::Texture::Mix { a, b, amount }
            }
            TextureType::Marble => {
                let (space, octaves, roughness) = solid()?;
                let variation = stack.number(&keys.variation, 2.0, &NOT_NEGATIVE)?;
                scene::Texture::Marble { space, octaves, roughness, scale: 1.0, variation }
            }
        };
        Ok(self.add(texture))
    }

    fn image(&mut self, table: &Key<Parameter>, keys: &Texture, role: &Role) -> Result<Value> {
        let stack = self.stack;
        let written = stack.required(table, "file", &keys.file)?;
        let (tag, invert) = (self.tag(keys, role)?, stack.or(&keys.invert, false));
        let channel = match stack.or(&keys.channel, role.channel) {
            Channel::Colour => scene::Channel::Colour,
            Channel::Mask => scene::Channel::Mask,
            Channel::Alpha => scene::Channel::Alpha,
        };
        let (beside, place) = (stack.writer(&keys.file).path().into(), stack.place(&keys.file));
        // A missing file fails the load later, together with any others.
        let absent = if role.channel == Channel::Mask { 1.0 } else { defaults::GREY }.into();
        if is_ptex(written) {
            let Some(file) = self.context.find(&beside, written, place) else { return Ok(absent) };
            let texel = self.context.per_face(self.scene, file, tag, channel, absent);
            return Ok(if invert {
                formula(self.scene, [texel], |[it]| (1.0 - it).max(0.0))
            } else {
                texel
            });
        }
        let (scale, offset) = self.tiling(keys, 1.0)?;
        let wrap = match stack.or(&keys.wrap, Wrap::Repeat) {
            Wrap::Repeat => scene::Wrap::Repeat,
            Wrap::Clamp => scene::Wrap::Clamp,
            Wrap::Black => scene::Wrap::Black,
            Wrap::Mirror => scene::Wrap::Mirror,
        };
        let interpolation = match stack.or(&keys.interpolation, Interpolation::Linear) {
            Interpolation::Linear => scene::Interpolation::Linear,
            Interpolation::Nearest => scene::Interpolation::Nearest,
        };
        let primvar = stack.get(&keys.uv);
        let Some(tiles) = self.context.tiles(self.scene, &beside, written, tag, place) else {
            return Ok(absent);
        };
        if let (&Tiles::Single(image), None) = (&tiles, primvar) {
            let (mapping, scale) = (Mapping::Uv { scale, offset }, 1.0);
            let texture = scene::Texture::Image {
                image,
                mapping,
                wrap,
                interpolation,
                channel,
                scale,
                invert,
            };
            return Ok(self.add(texture));
        }
        Ok(build(self.scene, |graph| {
            let own = graph.input(Input::Uv);
            let uv = primvar.map_or(own, |name| {
                let (name, fallback) = (name.as_str().into(), own.value);
                graph.node(scene::Texture::Primvar { name, is_direction: false, fallback })
            });
            let at = (uv * scale.extend(1.0) + offset.extend(0.0)).value;
            let wrap = [wrap; 2];
            let texel =
                graph.node(scene::Texture::Lookup { tiles, at, wrap, interpolation, channel });
            if invert { (1.0 - texel).max(0.0) } else { texel }.value
        }))
    }

    /// The later of `colour_space` and `encoding` decides.
    fn tag(&self, keys: &Texture, role: &Role) -> Result<Tag> {
        let stack = self.stack;
        if keys.colour_space.order() > keys.encoding.order()
            && let Some(name) = stack.get(&keys.colour_space)
        {
            return Tag::named(name).ok_or_else(|| {
                let hint = suggestion(name, Tag::names());
                stack.error(&keys.colour_space, format!("unknown colour space{hint}"))
            });
        }
        Ok(match stack.get(&keys.encoding) {
            None => role.tag,
            Some(Encoding::Srgb) => Tag::Colour,
            Some(Encoding::Linear) => Tag::Data,
        })
    }

    /// What coordinates are multiplied by, and what is then added.
    fn tiling(&self, keys: &Texture, repeat: f64) -> Result<(Vec2, Vec2)> {
        let pair =
            |key, default| self.stack.numbers(key, default, &ANY).map(|v| DVec2::from(v).as_vec2());
        Ok((pair(&keys.repeat, repeat)?, pair(&keys.offset, 0.0)?))
    }
}
