//! The parameters of materials: numbers, colours and textures.
//!
//! Invariant: the parameter decides how an image is read, so that a roughness or normal map is not
//! decoded as a colour.

use glam::{DAffine3, DVec2, DVec3};
use sheaf_scene::{self as scene, Mapping, Result, Scene, Space, Value};

use super::key::{Key, Spread, Varying, table, words};
use super::stack::{ANY, Bounds, FRACTION, NOT_NEGATIVE, POSITIVE, Stack};
use crate::Context;

const OCTAVES: Bounds = Bounds(1.0..=24.0, "1 to 24");

/// A number, a colour or a texture.
pub type Parameter = Varying<Texture>;

words!(TextureType { Image, Checker, Noise, Marble });
words!(Encoding { Srgb, Linear });
words!(Wrap { Repeat, Clamp, Black });
words!(Interpolation { Linear, Nearest });
words!(Channel { Colour, Mask });

table! {
    /// A value that varies over a surface.
    Texture {
        /// Its kind; by default, an image.
        r#type: TextureType,
        /// Multiplies the result.
        multiply: Parameter,
        /// Image: the file.
        file: String,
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

/// What a parameter means.
pub struct Role {
    bounds: Bounds,
    is_colour: bool,
    channel: Channel,
}

impl Role {
    pub const REFLECTANCE: Self = Self { is_colour: true, ..Self::data(FRACTION) };
    pub const RADIANCE: Self = Self { is_colour: true, ..Self::data(NOT_NEGATIVE) };
    pub const OPACITY: Self = Self { channel: Channel::Mask, ..Self::data(FRACTION) };

    /// Numbers within `bounds`.
    pub const fn data(bounds: Bounds) -> Self {
        Self { bounds, is_colour: false, channel: Channel::Colour }
    }
}

/// Adds the textures of parameters to a scene.
pub struct Textures<'a, 'b> {
    pub stack: &'a Stack,
    pub scene: &'a mut Scene,
    pub context: &'a mut Context<'b>,
}

impl Textures<'_, '_> {
    /// The value of `key`, or `default`.
    pub fn value(&mut self, key: &Key<Parameter>, default: f32, role: &Role) -> Result<Value> {
        Ok(self.optional(key, role)?.unwrap_or(default.into()))
    }

    /// The value of `key`, if it is present.
    pub fn optional(&mut self, key: &Key<Parameter>, role: &Role) -> Result<Option<Value>> {
        Ok(Some(match self.stack.get(key) {
            None => return Ok(None),
            Some(Varying::Constant(Spread(values))) => {
                self.stack.check(key, values, &role.bounds)?;
                DVec3::from(*values).as_vec3().into()
            }
            Some(Varying::Table(keys)) => {
                let value = self.texture(key, keys, role)?;
                match self.optional(&keys.multiply, &Role { bounds: ANY, ..*role })? {
                    Some(factor) => self.add(scene::Texture::Product(value, factor)),
                    None => value,
                }
            }
        }))
    }

    /// The value of `key`, if it is present, for a parameter that acts only by varying.
    pub fn varying(&mut self, key: &Key<Parameter>, role: &Role) -> Result<Option<Value>> {
        if let Some(Varying::Constant(_)) = key.peek() {
            let cause = "a constant has no effect here: give a texture, such as { file = 'a.png' }";
            return Err(self.stack.error(key, cause));
        }
        self.optional(key, role)
    }

    /// Appends a node.
    pub fn add(&mut self, texture: scene::Texture) -> Value {
        self.scene.add_texture(texture).into()
    }

    fn texture(&mut self, table: &Key<Parameter>, keys: &Texture, role: &Role) -> Result<Value> {
        let stack = self.stack;
        let solid = || -> Result<_> {
            let size = DVec3::from(stack.numbers(&keys.size, 1.0, &POSITIVE)?);
            let octaves = stack.number(&keys.octaves, 6, &OCTAVES)?;
            let roughness = stack.number(&keys.roughness, 0.5, &FRACTION)?;
            Ok((Space(DAffine3::from_scale(size.recip())), octaves, roughness))
        };
        let texture = match stack.or(&keys.r#type, TextureType::Image) {
            TextureType::Image => return self.image(table, keys, role),
            TextureType::Checker => scene::Texture::Checker {
                mapping: self.mapping(keys, 8.0)?,
                a: self.value(&keys.a, 0.0, role)?,
                b: self.value(&keys.b, 1.0, role)?,
            },
            TextureType::Noise => {
                let (space, octaves, roughness) = solid()?;
                let amount =
                    self.add(scene::Texture::Fbm { space, octaves, roughness, turbulent: false });
                // Noise is centred on zero: take -1 to `a` and 1 to `b`.
                let amount = self.add(scene::Texture::Mix { a: 0.5.into(), b: 1.0.into(), amount });
                let (a, b) = (self.value(&keys.a, 0.0, role)?, self.value(&keys.b, 1.0, role)?);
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
        stack.required(table, "file", &keys.file)?;
        let is_colour = stack.get(&keys.encoding).map_or(role.is_colour, |&e| e == Encoding::Srgb);
        let mapping = self.mapping(keys, 1.0)?;
        let wrap = match stack.or(&keys.wrap, Wrap::Repeat) {
            Wrap::Repeat => scene::Wrap::Repeat,
            Wrap::Clamp => scene::Wrap::Clamp,
            Wrap::Black => scene::Wrap::Black,
        };
        let interpolation = match stack.or(&keys.interpolation, Interpolation::Linear) {
            Interpolation::Linear => scene::Interpolation::Linear,
            Interpolation::Nearest => scene::Interpolation::Nearest,
        };
        let channel = match stack.or(&keys.channel, role.channel) {
            Channel::Colour => scene::Channel::Colour,
            Channel::Mask => scene::Channel::Mask,
        };
        let invert = stack.or(&keys.invert, false);
        // A missing file fails the load later, together with any others.
        let Some(path) = stack.file(&keys.file, self.context) else { return Ok(0.0.into()) };
        let image = self.context.image(self.scene, path, is_colour);
        Ok(self.add(scene::Texture::Image {
            image,
            mapping,
            wrap,
            interpolation,
            channel,
            scale: 1.0,
            invert,
        }))
    }

    fn mapping(&self, keys: &Texture, repeat: f64) -> Result<Mapping> {
        let pair =
            |key, default| self.stack.numbers(key, default, &ANY).map(|v| DVec2::from(v).as_vec2());
        Ok(Mapping::Uv { scale: pair(&keys.repeat, repeat)?, offset: pair(&keys.offset, 0.0)? })
    }
}
