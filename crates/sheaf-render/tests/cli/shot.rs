//! A small set for the tests of a lighter's controls, and a reader of layers.

use std::collections::BTreeMap;

use exr::meta::attribute::AttributeValue;

use crate::Folder;

/// Two balls on a floor, under a lamp and a dome.
pub const SET: &str = r#"
settings = { resolution = [24, 16], spp = 16, reference = true, max_depth = 1, filter.type = "box" }
camera = { position = [0, 2, 5], target = [0, 0.3, 0], fov = 30 }
lights.key = { type = "sphere", position = [-2, 4, 1], radius = 1, intensity = 10 }
lights.fill = { type = "dome", intensity = 0.3 }
materials.red = { type = "plastic", colour = [0.7, 0.1, 0.1] }
objects.floor = { type = "rect", size = 40 }
objects.left = { type = "sphere", translate = [-0.6, 0.5, 0], material = "red" }
objects.right = { type = "sphere", translate = [0.6, 0.5, 0] }
"#;

/// The channels of all parts of an EXR file, and their text attributes.
pub struct Layers {
    pub channels: BTreeMap<String, Vec<f32>>,
    pub notes: BTreeMap<String, String>,
}

impl Layers {
    pub fn mean(&self, channel: &str) -> f32 {
        self[channel].iter().sum::<f32>() / self[channel].len() as f32
    }

    /// The sum of some channels.
    pub fn sum(&self, names: impl IntoIterator<Item = String>) -> Vec<f32> {
        names.into_iter().fold(vec![0.0; self["R"].len()], |sum, name| add(&sum, &self[&name]))
    }
}

impl std::ops::Index<&str> for Layers {
    type Output = [f32];

    fn index(&self, name: &str) -> &[f32] {
        self.channels.get(name).unwrap_or_else(|| panic!("no {name} in {:?}", self.channels.keys()))
    }
}

impl Folder {
    pub fn layers(&self, name: &str) -> Layers {
        let (mut channels, mut notes) = (BTreeMap::new(), BTreeMap::new());
        for part in
            exr::prelude::read_all_flat_layers_from_file(self.path(name)).unwrap().layer_data
        {
            for channel in &part.channel_data.list {
                channels.insert(
                    channel.name.to_string(),
                    channel.sample_data.values_as_f32().collect(),
                );
            }
            for (name, value) in &part.attributes.other {
                if let AttributeValue::Text(text) = value {
                    notes.insert(
                        name.to_string(),
                        str::from_utf8(text.as_slice()).unwrap().to_owned(),
                    );
                }
            }
        }
        Layers { channels, notes }
    }

    /// Makes `set.toml`, and `shot.toml` of this `text`.
    pub fn with_shot(text: &str) -> Self {
        let folder = Self::new();
        folder.write("set.toml", SET);
        folder.write("shot.toml", &format!("include = ['set.toml']\n{text}"));
        folder
    }
}

/// The [`SET`], with `text` over it.
#[track_caller]
pub fn render(text: &str) -> Layers {
    let folder = Folder::with_shot(text);
    folder.sheaf("render shot.toml -o out.exr", 0);
    folder.layers("out.exr")
}

pub fn add(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).map(|(a, b)| a + b).collect()
}

pub fn scaled(pixels: &[f32], factor: f32) -> Vec<f32> {
    pixels.iter().map(|pixel| pixel * factor).collect()
}

/// Demands that each pixel is within a relative `tolerance`, or a millionth.
#[track_caller]
pub fn assert_alike(found: &[f32], expected: &[f32], tolerance: f32) {
    assert!(found.len() == expected.len() && expected.iter().any(|&pixel| pixel > 0.0));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs() + 1e-6,
            "{found} for {expected} at {at}"
        );
    }
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!(
        expected > 0.0 && (found / expected - 1.0).abs() <= tolerance,
        "{found} for {expected}"
    );
}
