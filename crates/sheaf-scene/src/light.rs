//! Lights that are not surfaces. An area light is an object with an emitting material.

use std::sync::Arc;

use glam::{DMat3, DVec3};

use crate::{ImageId, Motion, Rgb};

/// A light.
#[derive(Clone, Debug, PartialEq)]
pub struct Light {
    /// What messages and overrides call it.
    pub name: Arc<str>,
    /// Its strength, in the unit that its kind gives.
    pub colour: Rgb,
    /// Its geometry, in the world.
    pub kind: LightKind,
    /// For a point or spot light: from where `kind` has it, to where it is during the shutter.
    pub motion: Option<Motion>,
    /// What else a lighter has asked of it.
    pub controls: LightControls,
}

impl Light {
    /// A still light with no controls.
    pub fn new(name: impl Into<Arc<str>>, colour: Rgb, kind: LightKind) -> Self {
        Self { name: name.into(), colour, kind, motion: None, controls: LightControls::default() }
    }
}

/// What multiplies a light, according to where it goes.
#[derive(Clone, Debug, PartialEq)]
pub struct LightControls {
    /// What the camera sees of it directly. A surface is hidden by its object's visibility instead.
    pub camera: f32,
    /// What diffuse lobes receive from it.
    pub diffuse: f32,
    /// What specular and glossy lobes receive from it.
    pub specular: f32,
    /// How it varies with direction.
    pub shaping: Option<Arc<Shaping>>,
}

impl Default for LightControls {
    fn default() -> Self {
        Self { camera: 1.0, diffuse: 1.0, specular: 1.0, shaping: None }
    }
}

/// How a light varies with the direction in which it leaves: the product of a cone, a focus and a
/// profile.
#[derive(Clone, Debug, PartialEq)]
pub struct Shaping {
    /// From its own space, in which it shines along -Z, to the world's. It is orthonormal.
    pub frame: DMat3,
    /// Degrees from the axis at which it starts to fall, and at which it reaches zero.
    pub cone: [f64; 2],
    /// Between them it falls by a smoothstep of the cosine, and not of the angle.
    pub falls_by_cosine: bool,
    /// It is `focus_tint` plus the rest of white times the magnitude of the cosine to this power.
    pub focus: f32,
    /// The colour off the axis.
    pub focus_tint: Rgb,
    /// A measured distribution.
    pub profile: Option<Arc<Profile>>,
}

impl Shaping {
    /// The same in every direction, in this `frame`.
    pub fn even(frame: DMat3) -> Self {
        let (cone, focus_tint) = ([180.0; 2], Rgb::ZERO);
        Self { frame, cone, falls_by_cosine: false, focus: 0.0, focus_tint, profile: None }
    }
}

/// A factor for each direction, bilinear between the points of an even grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Points in a row, from the -Z axis to the +Z axis, both included; at least 2.
    pub columns: usize,
    /// Rows of finite factors, none negative; at least 2. They turn from +X through +Y, and the
    /// last is at +X again.
    pub factors: Vec<f32>,
}

/// The geometry of a light.
#[derive(Clone, Debug, PartialEq)]
pub enum LightKind {
    /// `colour` is radiant intensity.
    Point {
        /// Where it is.
        position: DVec3,
    },
    /// `colour` is radiant intensity on the axis. Between the two angles it falls by a smoothstep
    /// of the cosine.
    Spot {
        /// Where it is.
        position: DVec3,
        /// The unit axis along which it shines.
        direction: DVec3,
        /// Degrees from the axis at which it starts to fall.
        inner_angle: f64,
        /// Degrees from the axis at which it reaches zero.
        outer_angle: f64,
    },
    /// `colour` is irradiance on a surface that faces it.
    Distant {
        /// The unit direction in which its light travels.
        direction: DVec3,
        /// The disc's diameter in degrees. Zero casts sharp shadows.
        angle: f64,
    },
    /// The glow around a distant light. `colour` is irradiance on a surface that faces it.
    Halo {
        /// The unit direction in which its light travels.
        direction: DVec3,
        /// The diameter, in degrees, at which its radiance has fallen to a quarter.
        angle: f64,
    },
    /// `colour` is radiance, and multiplies the image if there is one.
    Dome {
        /// What varies with direction.
        image: Option<DomeImage>,
    },
}

/// An environment map.
#[derive(Clone, Debug, PartialEq)]
pub struct DomeImage {
    /// Its pixels.
    pub image: ImageId,
    /// How they cover the sphere.
    pub layout: DomeLayout,
    /// From the map's space to the world: a rotation, or a rotation and a mirror.
    pub orientation: DMat3,
}

/// How an image covers the sphere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DomeLayout {
    /// The top row is +Y, the centre is -Z, and +X lies a quarter of the width to the right of it.
    LatLong,
    /// pbrt-v4's square: Clarberg's equal-area octahedral map, with +Z at the centre, +X to the
    /// right and +Y down.
    EqualArea,
}
