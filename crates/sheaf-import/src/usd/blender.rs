//! Corrections for what Blender is known to write wrongly, measured against Cycles 5.0.
//!
//! Invariant: only prims that come from a layer which says that Blender wrote it are corrected,
//! and one diagnostic lists every kind of correction that was made.

use std::collections::BTreeSet;
use std::path::Path;

use sheaf_scene::Diagnostics;

use super::Reader;
use super::stage::Prim;

/// How the documentation of such a layer starts.
pub const SIGNATURE: &str = "Blender v";

/// Blender's default, which it does not write.
const SHUTTER: [f64; 2] = [-0.25, 0.25];

/// Cycles' mean free path over the radius that it is given (`bssrdf_setup_radius`).
pub const SUBSURFACE: f32 = 0.25 / std::f32::consts::PI;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Correction {
    Sun,
    Dome,
    Spot,
    Temperature,
    Units,
    Glow,
    Subsurface,
    Copies,
    Shutter,
}

impl Correction {
    fn words(self) -> &'static str {
        match self {
            Self::Sun => "suns are 4 times as strong and twice as wide",
            Self::Dome => "the world's image is turned upright",
            Self::Spot => "spots blend over the cosine",
            Self::Temperature => "lamps with no temperature stay white",
            Self::Units => "lamps are measured in metres",
            Self::Glow => "surfaces glow on both sides",
            Self::Subsurface => "subsurface radii are divided by 4π",
            Self::Copies => "second copies of instances are left out",
            Self::Shutter => "the shutter is a centred half frame",
        }
    }
}

/// Those that have been made.
#[derive(Default)]
pub struct Corrections(BTreeSet<Correction>);

impl Corrections {
    /// Records `correction` if it `applies`, and says whether it does.
    pub fn make(&mut self, correction: Correction, applies: bool) -> bool {
        self.0.extend(applies.then_some(correction));
        applies
    }

    /// Lists them. A shutter counts only on a stage that `is_animated`.
    pub fn report(&self, is_animated: bool, path: &Path, diagnostics: &Diagnostics) {
        let made = self.0.iter().filter(|&&made| is_animated || made != Correction::Shutter);
        let list = made.map(|made| made.words()).collect::<Vec<_>>().join("; ");
        if !list.is_empty() {
            let hint = "`usd.correct_blender = false` reads it as written";
            let message = format!("Blender's export is corrected to match Cycles: {list} ({hint})");
            diagnostics.warn(path.display(), message);
        }
    }
}

impl Reader<'_, '_> {
    /// If `prim` is Blender's and is to be corrected, the metres in the unit that it was written in.
    pub(super) fn blender_unit(&self, prim: &Prim) -> Option<f64> {
        let (about, metres) = prim.origin().filter(|_| self.context.request.usd.correct_blender)?;
        about.starts_with(SIGNATURE).then(|| metres.filter(|&metres| metres > 0.0).unwrap_or(1.0))
    }

    /// Blender's shutter, if it wrote the stage or `camera`.
    pub(super) fn blender_shutter(&mut self, camera: Option<&Prim>) -> Option<[f64; 2]> {
        let signed = self.stage.text("documentation").is_some_and(|it| it.starts_with(SIGNATURE));
        let is_blenders = signed && self.context.request.usd.correct_blender
            || camera.is_some_and(|camera| self.blender_unit(camera).is_some());
        let is_needed = is_blenders && self.context.request.shutter.is_none();
        self.corrections.make(Correction::Shutter, is_needed).then_some(SHUTTER)
    }

    /// Whether one of these siblings is a point instancer of Blender's. When it exports animation,
    /// it writes each instance again beside that, often with a single time sample.
    pub(super) fn has_blender_copies(&self, siblings: &[Prim]) -> bool {
        let mut instancers = siblings.iter().filter(|prim| prim.kind() == "PointInstancer");
        instancers.any(|prim| self.blender_unit(prim).is_some())
    }

    /// Whether `prim`, which is beside such an instancer, is one of those copies: `Rock_81_0`.
    pub(super) fn drops_blender_copy(&mut self, prim: &Prim) -> bool {
        let (_, number) = prim.name().rsplit_once('_').unwrap_or_default();
        let is_copy = number.parse::<u32>().is_ok() && prim.prototype().is_some();
        self.corrections.make(Correction::Copies, is_copy)
    }
}
