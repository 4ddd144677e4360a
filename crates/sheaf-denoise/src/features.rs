//! What is known of a pixel (Burley et al. 2018, section 5.1.2).

use bytemuck::{Pod, Zeroable};

/// The square of the value, over white, below which an error no longer counts relative to it. This is the customary one.
pub(crate) const DARK: f64 = 0.01;

/// The mean of some samples.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Estimate {
    /// The mean.
    pub mean: [f32; 3],
    /// Its variance, from the difference of the half-buffers.
    pub variance: [f32; 3],
}

/// A pixel's light, and the surfaces or the media that it shows beyond any mirrors and clear glass.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Features {
    /// The light that those scatter diffusely.
    pub diffuse: Estimate,
    /// All other light.
    pub specular: Estimate,
    /// The share of light that they scatter.
    pub albedo: Estimate,
    /// A surface's normal, a hair's tangent, or the way in which a volume grows thinner.
    pub normal: Estimate,
    /// The length of the way to them, and its variance.
    pub depth: [f32; 2],
    /// The samples that it has.
    pub samples: f32,
}

impl Features {
    /// All its light.
    pub fn colour(&self) -> [f32; 3] {
        [0, 1, 2].map(|at| self.diffuse.mean[at] + self.specular.mean[at])
    }

    /// Whether it has samples, and nothing but numbers. If not, it has no say in any other pixel.
    pub fn is_known(&self) -> bool {
        self.samples > 0.0 && self.numbers().iter().all(|number| number.is_finite())
    }

    /// Its numbers, in order.
    pub fn numbers(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    /// The same, to be changed.
    pub fn numbers_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }
}

/// The value that noise is judged against, in a picture of these `colours`: 1, unless it is so dim or so bright that it
/// will be exposed later.
pub fn white(colours: impl Iterator<Item = [f32; 3]>) -> f32 {
    let greys =
        colours.map(|[r, g, b]| f64::from((r + g + b).abs()) / 3.0).filter(|grey| grey.is_normal());
    let (sum, count) = greys.fold((0.0, 0.0), |(sum, count), grey| (sum + grey, count + 1.0));
    if count > 0.0 { 1f64.clamp(sum / count / 4.0, sum / count * 64.0) as f32 } else { 1.0 }
}

/// A `squared_error` over the square of the `value` that it is in, where white is 1.
pub fn relative_squared_error(squared_error: f64, value: f64) -> f64 {
    squared_error / (value * value + DARK)
}
