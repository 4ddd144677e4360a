//! The `[sampling]` and `[denoise]` tables.

use sheaf_scene::{self as scene, Result, Scene};

use super::key::{table, words};
use super::stack::Stack;
use super::{Shot, settings};
use crate::Context;

table! {
    /// Where samples go.
    Sampling {
        /// `spp` is a budget for the frame, which goes where the noise is.
        adaptive: bool,
        /// The relative noise, such as 0.02, at which the render ends, if `spp` lasts that long.
        noise: f32,
        /// Alpha has equally many samples in every pixel and pass. By default it does in a pass that holds something out.
        consistent_alpha: bool,
        /// An image of the frame's size. Only the pixels in which it is not black are rendered.
        mask: String,
    }
}

words!(Denoiser => scene::Denoiser { BuiltIn, Oidn });

table! {
    /// How the picture is denoised.
    Denoise {
        /// `false` leaves it as it was sampled.
        enabled: bool,
        /// Sheaf's own denoiser, or Intel Open Image Denoise.
        denoiser: Denoiser,
        /// In a range of frames, each borrows from the one before and the one after.
        temporal: bool,
        /// Adds the features to the outputs, so that `sheaf denoise` can use the neighbouring frames later.
        later: bool,
    }
}

/// Changes the settings of `scene` as `shot` says.
pub fn apply(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    if let Some(keys) = shot.denoise.peek() {
        let own = &mut scene.settings.denoising;
        (own.is_enabled, own.is_temporal) =
            (stack.or(&keys.enabled, true), stack.or(&keys.temporal, true));
        own.denoiser = stack.or(&keys.denoiser, Denoiser::BuiltIn).into();
    }
    let Some(keys) = shot.sampling.peek() else { return Ok(()) };
    settings::set(stack, &keys.noise, &mut scene.settings, |s, noise| {
        s.sampling.noise = Some(noise)
    })?;
    let mask = stack.file(&keys.mask, context).map(|path| context.image(scene, path, false));
    let own = &mut scene.settings.sampling;
    (own.is_adaptive, own.consistent_alpha, own.mask) =
        (stack.or(&keys.adaptive, true), stack.get(&keys.consistent_alpha).copied(), mask);
    Ok(())
}
