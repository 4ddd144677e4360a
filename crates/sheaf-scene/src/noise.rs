//! How noise is dealt with (Burley et al. 2018, section 5.1).

use crate::ImageId;

/// Where samples go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// The samples a pixel are a budget for the frame, which goes where the noise is.
    pub is_adaptive: bool,
    /// The relative noise at which the render ends, if its budget lasts that long.
    pub noise: Option<f32>,
    /// Alpha has samples of its own, equally many in every pixel. By default it does where something is held out.
    pub consistent_alpha: Option<bool>,
    /// The samples a pixel of the whole shot, where a pass has others.
    pub shot_spp: Option<u32>,
    /// Only the pixels in which this is not black are rendered.
    pub mask: Option<ImageId>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { is_adaptive: true, noise: None, consistent_alpha: None, shot_spp: None, mask: None }
    }
}

/// How a picture is denoised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Denoising {
    /// Whether it is.
    pub is_enabled: bool,
    /// By what.
    pub denoiser: Denoiser,
    /// In a sequence, each frame borrows from its neighbours.
    pub is_temporal: bool,
    /// If this frame is to: the frames of which it has yet to keep a copy, counting itself.
    pub frames_to_keep: Option<u32>,
}

impl Default for Denoising {
    fn default() -> Self {
        Self {
            is_enabled: true,
            denoiser: Denoiser::BuiltIn,
            is_temporal: true,
            frames_to_keep: None,
        }
    }
}

/// A denoiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denoiser {
    /// Sheaf's own.
    BuiltIn,
    /// Intel Open Image Denoise.
    Oidn,
}
