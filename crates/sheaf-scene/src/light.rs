//! Lights that are not surfaces. An area light is an object with an emitting material.

use std::sync::Arc;

use glam::{DMat3, DVec3};

use crate::{ImageId, Rgb};

/// A light.
#[derive(Clone, Debug, PartialEq)]
pub struct Light {
    /// What messages and overrides call it.
    pub name: Arc<str>,
    /// Its strength, in the unit that its kind gives.
    pub colour: Rgb,
    /// Its geometry, in the world.
    pub kind: LightKind,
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
