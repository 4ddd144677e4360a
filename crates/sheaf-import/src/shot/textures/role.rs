//! What a parameter means.
//!
//! Invariant: a number that is written outside its parameter's bounds is an error.

use sheaf_scene::Meaning;

use super::Channel;
use crate::colour::Tag;
use crate::shot::stack::{Bounds, FRACTION, NOT_NEGATIVE, POSITIVE};
use crate::surfaces::Model;

const SIGNED: Bounds = Bounds(-1.0..=1.0, "-1 to 1");

/// The values that a parameter takes, and how it reads an image.
pub struct Role {
    pub(super) bounds: Bounds,
    pub(super) tag: Tag,
    pub(super) channel: Channel,
}

impl Role {
    pub const REFLECTANCE: Self = Self { tag: Tag::Colour, ..Self::data(FRACTION) };
    pub const RADIANCE: Self = Self { tag: Tag::Colour, ..Self::data(NOT_NEGATIVE) };
    pub const OPACITY: Self = Self { channel: Channel::Mask, ..Self::data(FRACTION) };

    /// Numbers within `bounds`.
    pub const fn data(bounds: Bounds) -> Self {
        Self { bounds, tag: Tag::Data, channel: Channel::Colour }
    }

    /// That of the parameter `name` of `model`.
    pub fn of(model: Model, name: &str) -> Self {
        if model.names().any(|declared| declared == (name, Meaning::Colour)) {
            return Self::REFLECTANCE;
        }
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        Self::data(match name {
            "specular_weight" | "specular" | "transmission_dispersion" => NOT_NEGATIVE,
            _ if ends(&["ior", "IOR", "abbe_number"]) => POSITIVE,
            _ if ends(&["depth", "radius", "scale", "thickness", "Distance"]) => NOT_NEGATIVE,
            _ if ends(&["scatter_anisotropy", "subsurface_anisotropy", "extra_roughness"]) => {
                SIGNED
            }
            _ => FRACTION,
        })
    }
}
