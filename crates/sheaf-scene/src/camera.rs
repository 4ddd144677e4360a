//! Cameras.

use glam::{DAffine3, DMat4, DVec3, DVec4};

use crate::Motion;

/// A camera. In its own space, +X is the picture's right, +Y its top and +Z the view direction,
/// so the transform of a camera in a right-handed world has a negative determinant.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// From camera space to the world.
    pub transform: DAffine3,
    /// What takes the place of `transform` during the shutter.
    pub motion: Option<Motion>,
    /// How the window maps to rays.
    pub projection: Projection,
    /// The part of the image plane that the frame covers.
    pub window: Window,
    /// The radius of the lens, in camera space. Zero is a pinhole.
    pub lens_radius: f64,
    /// The depth that is sharp, in camera space.
    pub focus_distance: f64,
    /// The shape of the lens.
    pub aperture: Aperture,
    /// The least and greatest depth that it sees, in camera space.
    pub clip: [f64; 2],
}

impl Camera {
    /// A still pinhole that sees every depth, and whose projection spans the frame's shorter side.
    pub fn new(transform: DAffine3, projection: Projection) -> Self {
        Self {
            transform,
            motion: None,
            projection,
            window: Window::ShorterSide,
            lens_radius: 0.0,
            focus_distance: 1.0,
            aperture: Aperture::ROUND,
            clip: [0.0, f64::INFINITY],
        }
    }
}

impl Camera {
    /// From its own space to that in which a frame of this size runs from (0, 0) at its top left to (1, 1), once so many pixels of
    /// `margin` are taken off each side; and in which Z grows with depth.
    pub fn to_frame(&self, size: [u32; 2], margin: u32) -> DMat4 {
        let ([columns, rows], margin) = (size.map(f64::from), f64::from(margin));
        let [left, right, bottom, top] = self.window.bounds(columns / rows);
        let (across, up) = ((right - left) * margin / columns, (top - bottom) * margin / rows);
        let [left, right, bottom, top] = [left + across, right - across, bottom + up, top - up];
        let to_window = match self.projection {
            Projection::Perspective { fov } => {
                let scale = (fov / 2.0).to_radians().tan().recip();
                DMat4::from_cols(
                    DVec4::X * scale,
                    DVec4::Y * scale,
                    DVec4::Z + DVec4::W,
                    -DVec4::Z * self.clip[0].max(1e-3),
                )
            }
            Projection::Orthographic { scale } => {
                DMat4::from_scale(DVec3::new(scale.recip(), scale.recip(), 1.0))
            }
        };
        DMat4::from_scale(DVec3::new((right - left).recip(), (bottom - top).recip(), 1.0))
            * DMat4::from_translation(DVec3::new(-left, -top, 0.0))
            * to_window
    }

    /// Widens its window, which was that of a frame of this size, by so many pixels on each side.
    pub fn overscan(&mut self, [width, height]: [u32; 2], margin: u32) {
        let [left, right, bottom, top] = self.window.bounds(f64::from(width) / f64::from(height));
        let [across, up] = [(right - left) / f64::from(width), (top - bottom) / f64::from(height)]
            .map(|pixel| pixel * f64::from(margin));
        self.window = Window::Fixed([left - across, right + across, bottom - up, top + up]);
    }
}

/// The shape of a lens, which points that are out of focus take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aperture {
    /// The sides of a regular polygon whose corners are on the lens's rim; 0 for a disc.
    pub blades: u32,
    /// Degrees from the picture's top to a corner, counter-clockwise.
    pub rotation: f64,
    /// How many times taller than wide it is. Its height stays the lens's diameter.
    pub squeeze: f64,
}

impl Aperture {
    /// A disc.
    pub const ROUND: Self = Self { blades: 0, rotation: 0.0, squeeze: 1.0 };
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
    /// `[left, right, bottom, top]`, changed about its centre so that pixels are square.
    Fitted([f64; 4], Fit),
}

/// How a window changes to take the frame's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It grows along one side.
    Expand,
    /// It shrinks along one side.
    Crop,
    /// It keeps its width.
    Width,
    /// It keeps its height.
    Height,
}

impl Window {
    /// `[left, right, bottom, top]` for a frame of this width over height.
    pub fn bounds(self, aspect: f64) -> [f64; 4] {
        match self {
            Self::Fixed(bounds) => bounds,
            Self::Fitted([left, right, bottom, top], fit) => {
                let (by_width, by_height) = ((right - left) / aspect, top - bottom);
                let half = 0.5
                    * match fit {
                        Fit::Expand => by_width.max(by_height),
                        Fit::Crop => by_width.min(by_height),
                        Fit::Width => by_width,
                        Fit::Height => by_height,
                    };
                let (x, y) = (left.midpoint(right), bottom.midpoint(top));
                [x - half * aspect, x + half * aspect, y - half, y + half]
            }
            Self::ShorterSide if aspect > 1.0 => [-aspect, aspect, -1.0, 1.0],
            Self::ShorterSide => [-1.0, 1.0, -1.0 / aspect, 1.0 / aspect],
        }
    }
}
