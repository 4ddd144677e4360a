//! The names of the layers that a denoiser writes and reads again.

use std::mem::offset_of;

use sheaf_denoise::{Features, Motion};

/// The picture as it was sampled.
pub const NOISY: &str = "noisy";
/// The attribute that lists, in JSON, each set of layers that adds up to the picture.
pub const LIGHT_SETS: &str = "sheaf/lightSets";

/// The attribute that has the statistics, in JSON.
pub const STATISTICS: &str = "sheaf/statistics";

/// A layer's name, the letters of its channels, and the place of the first among the numbers of a pixel.
pub type Layer = (&'static str, &'static str, usize);

/// The layers of [`Features`], but for their samples.
pub const FEATURES: [Layer; 10] = [
    ("feature_diffuse", "RGB", offset_of!(Features, diffuse.mean) / 4),
    ("feature_diffuse_variance", "RGB", offset_of!(Features, diffuse.variance) / 4),
    ("feature_specular", "RGB", offset_of!(Features, specular.mean) / 4),
    ("feature_specular_variance", "RGB", offset_of!(Features, specular.variance) / 4),
    ("feature_albedo", "RGB", offset_of!(Features, albedo.mean) / 4),
    ("feature_albedo_variance", "RGB", offset_of!(Features, albedo.variance) / 4),
    ("feature_normal", "XYZ", offset_of!(Features, normal.mean) / 4),
    ("feature_normal_variance", "XYZ", offset_of!(Features, normal.variance) / 4),
    ("feature_depth", "Z", offset_of!(Features, depth) / 4),
    ("feature_depth_variance", "Z", offset_of!(Features, depth) / 4 + 1),
];
pub const SAMPLES: Layer = ("samples", "Y", offset_of!(Features, samples) / 4);

/// The layers of [`Motion`].
pub const MOTION: [Layer; 3] = [
    ("feature_backward", "XYZ", offset_of!(Motion, to) / 4),
    ("feature_forward", "XYZ", offset_of!(Motion, to) / 4 + 3),
    ("feature_centre", "Z", offset_of!(Motion, depth) / 4),
];
