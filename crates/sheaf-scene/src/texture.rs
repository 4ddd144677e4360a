//! Texture graphs. Every node gives three channels: a colour, a vector, or a number three times.
//! Where a material wants a number, it takes the channels' mean.

use std::sync::Arc;

use glam::{DAffine3, Vec2};
use sheaf_math::Math;

use crate::{CloudId, ImageId, PtexId, Rgb, TextureId};

/// A parameter that may vary over a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// The same everywhere.
    Constant(Rgb),
    /// A texture node's result.
    Texture(TextureId),
}

impl Value {
    /// What it is, if that is the same everywhere.
    pub fn constant(self) -> Option<Rgb> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Texture(_) => None,
        }
    }

    /// Its node, unless it is constant.
    pub fn texture(self) -> Option<TextureId> {
        match self {
            Self::Constant(_) => None,
            Self::Texture(id) => Some(id),
        }
    }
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
    /// Noise `at` a point, on a lattice of unit cubes, or of unit squares in x and y if `planar`.
    /// The patterns are MaterialX's, and are not filtered.
    Noise { kind: Noise, at: Value, planar: bool },
    /// A function of each channel of its arguments, apart.
    Math(Math, [Value; 3]),
    /// Channel 0, 1 or 2, three times.
    Component(Value, usize),
    /// The first channel of each.
    Combine([Value; 3]),
    /// Something about the shading point.
    Input(Input),
    /// The mesh's primvar of this name, else that of the innermost object around it that has one,
    /// else `fallback`. With `is_direction` it lies along the surface, and is mapped to the world.
    Primvar { name: Arc<str>, is_direction: bool, fallback: Value },
    /// The `channel` of `tiles` at the first two channels of `at`, filtered by how fast those
    /// change. An image's bottom left is `(0, 0)`. `wrap` is along each, and UDIM tiles ignore it.
    Lookup {
        tiles: Tiles,
        at: Value,
        wrap: [Wrap; 2],
        interpolation: Interpolation,
        channel: Channel,
    },
    /// The `channel` of a per-face texture, where the primvar [`PTEX`](crate::PTEX) says; or
    /// `fallback`, where that is missing or names a face that the texture lacks.
    Ptex { ptex: PtexId, channel: Channel, fallback: Value },
    /// The weighted mean of the values of the points within `radius` of `at`, or zero; with
    /// `weight`, the sum of their weights. A point's is `(1 - (distance / radius)^2)^2`.
    PointCloud { cloud: CloudId, at: Value, radius: f32, weight: bool },
    /// The unit vector whose components along u, across it towards v, and along `normal` are in
    /// proportion to `local`.
    NormalMap { normal: Value, local: Value },
    /// `normal`, tilted as if the surface rose by `height`, in world units.
    Bump { normal: Value, height: Value },
}

impl Texture {
    /// The values that it reads.
    pub fn inputs(&self) -> Vec<Value> {
        match *self {
            Self::Noise { kind, at, .. } => [at].into_iter().chain(kind.jitter()).collect(),
            Self::Component(a, _)
            | Self::Primvar { fallback: a, .. }
            | Self::Ptex { fallback: a, .. }
            | Self::PointCloud { at: a, .. }
            | Self::Lookup { at: a, .. } => vec![a],
            Self::Product(a, b)
            | Self::DirectionMix { a, b, .. }
            | Self::Checker { a, b, .. }
            | Self::Checker3d { a, b, .. }
            | Self::Dots { inside: a, outside: b, .. }
            | Self::NormalMap { normal: a, local: b }
            | Self::Bump { normal: a, height: b } => vec![a, b],
            Self::Mix { a, b, amount } => vec![a, b, amount],
            Self::Math(_, values) | Self::Combine(values) => values.to_vec(),
            Self::Bilinear { corners, .. } => corners.to_vec(),
            Self::Image { .. }
            | Self::Fbm { .. }
            | Self::Windy { .. }
            | Self::Marble { .. }
            | Self::Input(_) => Vec::new(),
        }
    }
}

/// A kind of [noise](Texture::Noise).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// Gradient noise from -1 to 1, which is zero at the lattice's corners.
    Perlin,
    /// The same, with another in each channel.
    Perlin3,
    /// pbrt's gradient noise, which is never planar.
    Pbrt,
    /// A number from 0 to 1 for each cell.
    Cell,
    /// The same, with another in each channel.
    Cell3,
    /// The distances to the nearest three of the points that are scattered one to a cell.
    Worley {
        /// At 0 the points are the cells' centres, and at 1 they are anywhere in them.
        jitter: Value,
    },
    /// The nearest of those points. [`Cell`](Self::Cell) noise there tells their regions apart.
    WorleyPoint {
        /// As for [`Worley`](Self::Worley).
        jitter: Value,
    },
}

impl Noise {
    /// Its jitter, if it has one.
    pub fn jitter(self) -> Option<Value> {
        match self {
            Self::Worley { jitter } | Self::WorleyPoint { jitter } => Some(jitter),
            _ => None,
        }
    }
}

/// Something about the shading point. Emission and opacity must not depend on which ray asks, so
/// there [`Normal`](Self::Normal) and [`View`](Self::View) are the geometric normal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Its place in the world.
    Position,
    /// The unit shading normal, on the surface's front.
    Normal,
    /// The unit normal of the true surface, on its front.
    GeometricNormal,
    /// The change of position with u.
    Dpdu,
    /// The change of position with v.
    Dpdv,
    /// `(u, v, 0)`.
    Uv,
    /// The unit vector towards the viewer.
    View,
    /// Its place in its shape's own space.
    ObjectPosition,
    /// Column 0, 1 or 2 of the transform from the shape's space to the world; 3 is its translation.
    ObjectAxis(u8),
    /// Three numbers from 0 to 1 that differ between objects and instances, and follow their names.
    Random,
}

/// What a graph reads that only the geometry knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Varying {
    /// A [primvar](Texture::Primvar).
    Primvar(Arc<str>),
    /// One that is a direction.
    Direction(Arc<str>),
    /// [`Input::ObjectPosition`].
    ObjectPosition,
    /// [`Input::ObjectAxis`].
    ObjectAxis(u8),
    /// [`Input::Random`].
    Random,
}

/// The images of a [lookup](Texture::Lookup).
#[derive(Clone, Debug, PartialEq)]
pub enum Tiles {
    /// One, over the unit square.
    Single(ImageId),
    /// Tile `1001 + i + 10 j` covers the unit square from `(i, j)`. Where there is none, all
    /// channels are zero.
    Udim(Arc<[(u32, ImageId)]>),
}

impl Tiles {
    /// Each image.
    pub fn images(&self) -> Vec<ImageId> {
        match self {
            Self::Single(image) => vec![*image],
            Self::Udim(tiles) => tiles.iter().map(|&(_, image)| image).collect(),
        }
    }
}

/// A point of a [cloud](Texture::PointCloud). Its numbers are finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CloudPoint {
    /// Its place.
    pub position: [f32; 3],
    /// The attribute that is looked up.
    pub value: [f32; 3],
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
    /// Copies of the image, every other one mirrored.
    Mirror,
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
    /// Alpha, which is 1 in an image that has none.
    Alpha,
}
