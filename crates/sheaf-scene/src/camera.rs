//! Cameras.

use glam::DAffine3;

/// A camera. In its own space, +X is the picture's right, +Y its top and +Z the view direction,
/// so the transform of a camera in a right-handed world has a negative determinant.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// From camera space to the world.
    pub transform: DAffine3,
    /// How the window maps to rays.
    pub projection: Projection,
    /// The part of the image plane that the frame covers.
    pub window: Window,
    /// The radius of the lens, in camera space. Zero is a pinhole.
    pub lens_radius: f64,
    /// The depth that is sharp, in camera space.
    pub focus_distance: f64,
}

/// How a point `(x, y)` of the window becomes a ray.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// From the origin, along `(x s, y s, 1)` with `s = tan(fov / 2)`.
    Perspective {
        /// Degrees.
        fov: f64,
    },
    /// From `(x s, y s, 0)`, along +Z.
    Orthographic {
        /// `s`.
        scale: f64,
    },
}

/// The part of the image plane that the frame covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// The frame's shorter side spans -1 to 1, and pixels are square.
    ShorterSide,
    /// `[left, right, bottom, top]`, whatever the frame's shape.
    Fixed([f64; 4]),
}

impl Window {
    /// `[left, right, bottom, top]` for a frame of this width over height.
    pub fn bounds(self, aspect: f64) -> [f64; 4] {
        match self {
            Self::Fixed(bounds) => bounds,
            Self::ShorterSide if aspect > 1.0 => [-aspect, aspect, -1.0, 1.0],
            Self::ShorterSide => [-1.0, 1.0, -1.0 / aspect, 1.0 / aspect],
        }
    }
}
