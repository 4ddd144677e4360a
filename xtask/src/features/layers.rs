//! A plain material, and the same under twenty layers, as shot files.
//!
//! Each layer has a colour map and a mask of its own. The masks are soft and nowhere reach 1, so no
//! layer hides another, and the colours have the plain material's mean, so paths are as long.

use std::f32::consts::TAU;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use image::{GrayImage, Luma, Rgb, RgbImage};

use super::stages::scatter;

const LAYERS: u32 = 20;
/// The side of each image.
const SIDE: u32 = 1024;

const PLAIN: &str = "settings.frame = 1\nsettings.max_depth = 8\noverrides.'*'.material = 'paint'\n\
    [materials.paint]\ntype = 'open_pbr'\nbase_color = 0.5\n";

/// Writes the images and the two shot files, and returns those.
pub fn write(folder: &Path) -> Result<[PathBuf; 2]> {
    let mut layered = PLAIN.to_owned();
    for layer in 0..LAYERS {
        let wave = |key: u32, x: u32, y: u32| {
            let turns = |axis: u32, at: u32| {
                (6.0 * scatter(2 * key + axis)).round() * at as f32 / SIDE as f32
            };
            (TAU * turns(0, x) + key as f32).sin() * (TAU * turns(1, y)).cos()
        };
        let colour = |x, y| {
            Rgb([0, 1, 2].map(|channel| (184.0 + 60.0 * wave(4 * layer + channel, x, y)) as u8))
        };
        let mask = |x, y| Luma([(100.0 + 95.0 * wave(4 * layer + 3, x, y)) as u8]);
        RgbImage::from_fn(SIDE, SIDE, colour).save(folder.join(format!("colour{layer}.png")))?;
        GrayImage::from_fn(SIDE, SIDE, mask).save(folder.join(format!("mask{layer}.png")))?;
        let _ =
            writeln!(layered, "[[materials.paint.layers]]\nbase_color.file = 'colour{layer}.png'");
        let _ = writeln!(
            layered,
            "specular_roughness = {}\nmask.file = 'mask{layer}.png'",
            0.3 + 0.1 * scatter(layer)
        );
    }
    let paths = ["plain.toml", "layered.toml"].map(|name| folder.join(name));
    fs::write(&paths[0], PLAIN)?;
    fs::write(&paths[1], layered)?;
    Ok(paths)
}
