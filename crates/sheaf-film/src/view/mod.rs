//! From a picture's linear light to the bytes of a PNG.
//!
//! Invariant: whatever can go wrong with a view does so in [`Viewer::new`], before rendering.

mod agx;
mod ocio;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use glam::{Mat3, Vec3};
use sheaf_scene::{Diagnostics, Encoding, Primaries, Result, View, WorkingSpace};

use self::ocio::Display;

/// The working space of a picture, and a view that is ready to apply. By default, linear Rec. 709
/// with the sRGB curve.
#[derive(Clone, Debug, Default)]
pub struct Viewer {
    space: WorkingSpace,
    transform: Transform,
}

#[derive(Clone, Debug, Default)]
enum Transform {
    #[default]
    Srgb,
    Agx,
    Ocio(Arc<Display>),
}

impl Viewer {
    /// Prepares `view` for pictures in `space`, reading its config and tables if it has any.
    pub fn new(space: WorkingSpace, view: &View, diagnostics: &Diagnostics) -> Result<Self> {
        let transform = match view {
            View::Srgb => Transform::Srgb,
            View::Agx => Transform::Agx,
            View::Aces => Transform::Ocio(Display::aces(space, diagnostics)?.into()),
            View::Ocio { config, display, view } => {
                let names = [display, view].map(Option::as_deref);
                Transform::Ocio(Display::new(config, names, space, diagnostics)?.into())
            }
        };
        Ok(Self { space, transform })
    }

    /// The look-up tables that the view was read from.
    pub fn files(&self) -> &[PathBuf] {
        if let Transform::Ocio(display) = &self.transform { &display.files } else { &[] }
    }

    /// The space of the colours that it is given.
    pub fn space(&self) -> WorkingSpace {
        self.space
    }

    /// Whether its bytes are meant for an sRGB display.
    pub(crate) fn is_srgb(&self) -> bool {
        if let Transform::Ocio(display) = &self.transform { display.is_srgb } else { true }
    }

    /// The bytes that show `pixels`, whatever their alpha.
    pub fn bytes(&self, pixels: &[[f32; 4]]) -> Vec<[u8; 3]> {
        let byte = |value: f32| (value.clamp(0.0, 1.0) * 255.0 + 0.5) as u8;
        self.signal(pixels).into_iter().map(|colour| colour.map(byte)).collect()
    }

    /// What the display is sent, from 0 to 1.
    fn signal(&self, pixels: &[[f32; 4]]) -> Vec<[f32; 3]> {
        let colours = pixels.iter().map(|pixel| Vec3::from_slice(pixel));
        let from_working = |to| self.space.primaries().matrix_to(to);
        // Saturated pixels would overflow a matrix, and every view is white long before this.
        let limited = |colour: Vec3| colour.clamp(Vec3::splat(-1e12), Vec3::splat(1e12));
        let convert = |matrix: Mat3| colours.clone().map(move |colour| matrix * limited(colour));
        let srgb =
            |linear: Vec3| linear.to_array().map(|v| Encoding::Srgb.encode(v.clamp(0.0, 1.0)));
        match &self.transform {
            Transform::Srgb => convert(from_working(Primaries::REC_709)).map(srgb).collect(),
            Transform::Agx => {
                let agx = agx::Agx::new();
                let colours = convert(from_working(Primaries::REC_2020));
                colours.map(|colour| srgb(agx.form(colour))).collect()
            }
            Transform::Ocio(display) => display.apply(colours.clone().map(limited)),
        }
    }
}
