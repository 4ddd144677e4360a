//! Texture graphs. Every node gives a colour; where a number is wanted, it is the channels' mean.

use glam::{DAffine3, Vec2};

use crate::{ImageId, Rgb, TextureId};

/// A parameter that may vary over a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// The same everywhere.
    Constant(Rgb),
    /// A texture node's result.
    Texture(TextureId),
}

impl From<f32> for Value {
    fn from(value: f32) -> Self {
        Self::Constant(Rgb::splat(value))
    }
}

impl From<Rgb> for Value {
    fn from(value: Rgb) -> Self {
        Self::Constant(value)
    }
}

impl From<TextureId> for Value {
    fn from(id: TextureId) -> Self {
        Self::Texture(id)
    }
}

/// A node of a texture graph. The procedural ones follow pbrt-v4's definitions.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's formula names its fields")]
pub enum Texture {
    /// An image over the unit square, whose bottom left is `(0, 0)`. The result is its `channel`
    /// times `scale`; with `invert`, one minus that, and at least zero.
    Image {
        image: ImageId,
        mapping: Mapping,
        wrap: Wrap,
        interpolation: Interpolation,
        channel: Channel,
        scale: f32,
        invert: bool,
    },
    /// The product.
    Product(Value, Value),
    /// `(1 - amount) a + amount b`.
    Mix { a: Value, b: Value, amount: Value },
    /// `w a + (1 - w) b`, where `w` is the magnitude of the normal's dot product with `direction`,
    /// a unit vector in the world.
    DirectionMix { a: Value, b: Value, direction: glam::Vec3 },
    /// Bilinear between the values at `(0, 0)`, `(1, 0)`, `(0, 1)` and `(1, 1)`.
    Bilinear { mapping: Mapping, corners: [Value; 4] },
    /// Unit squares; the one from `(0, 0)` to `(1, 1)` is `a`.
    Checker { mapping: Mapping, a: Value, b: Value },
    /// Unit cubes; the one from `(0, 0, 0)` to `(1, 1, 1)` is `a`.
    Checker3d { space: Space, a: Value, b: Value },
    /// Polka dots.
    Dots { mapping: Mapping, inside: Value, outside: Value },
    /// Octaves of gradient noise, each `roughness` times the last; their magnitudes if `turbulent`.
    Fbm { space: Space, octaves: u32, roughness: f32, turbulent: bool },
    /// Waves on water.
    Windy { space: Space },
    /// Veins of marble.
    Marble { space: Space, octaves: u32, roughness: f32, scale: f32, variation: f32 },
}

/// The transform from the world to a texture's own space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space(pub DAffine3);

/// Where two texture coordinates come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mapping {
    /// The surface's own, times `scale`, plus `offset`.
    Uv {
        /// Applied first.
        scale: Vec2,
        /// Applied second.
        offset: Vec2,
    },
    /// x and y.
    Planar(Space),
    /// The angle from +Z over pi, and the angle about it from +X over two pi.
    Spherical(Space),
    /// A half plus the signed angle about +Z over two pi, and z.
    Cylindrical(Space),
}

impl Mapping {
    /// The surface's coordinates as they are.
    pub const UV: Self = Self::Uv { scale: Vec2::ONE, offset: Vec2::ZERO };
}

/// What lies outside the unit square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Copies of the image.
    Repeat,
    /// The nearest edge.
    Clamp,
    /// Zero.
    Black,
}

/// What lies between texel centres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// The nearest texel.
    Nearest,
    /// Linear, within and between mip levels.
    Linear,
}

/// What is read from an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// Red, green and blue.
    Colour,
    /// Alpha if the image has it, else the mean of red, green and blue.
    Mask,
}
