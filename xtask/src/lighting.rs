//! Measures what each way of finding light gains, by switching it off; and what many lights cost.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::contest::{compare, noise};
use crate::table::{heading, rounded};
use crate::{shell, timing};

/// A room that an even sky lights through one opening.
const WINDOW: &str = r#"
settings = { resolution = [160, 100], spp = 128, reference = true, max_depth = 3 }
camera = { position = [1.5, 1.4, 1.8], target = [0, 0.9, -2], fov = 70 }
lights.sky = { type = "dome", intensity = 30 }
objects.floor = { type = "box", size = [4.2, 0.2, 4.2], translate = [0, -0.1, 0] }
objects.ceiling = { type = "box", size = [4.2, 0.2, 4.2], translate = [0, 2.7, 0] }
objects.north = { type = "box", size = [4.2, 2.6, 0.1], translate = [0, 1.3, -2] }
objects.south = { type = "box", size = [4.2, 2.6, 0.1], translate = [0, 1.3, 2] }
objects.east = { type = "box", size = [0.1, 2.6, 4], translate = [2, 1.3, 0] }
objects.under = { type = "box", size = [0.1, 1.1, 4], translate = [-2, 0.55, 0] }
objects.over = { type = "box", size = [0.1, 0.5, 4], translate = [-2, 2.35, 0] }
objects.left = { type = "box", size = [0.1, 1, 0.5], translate = [-2, 1.6, 1.75] }
objects.right = { type = "box", size = [0.1, 1, 2.5], translate = [-2, 1.6, -0.75] }
"#;

/// The ground around a mesh with glowing cracks. The camera does not see that, whose own edges would be the noise.
const LAVA: &str = r#"
settings = { resolution = [160, 100], spp = 128, reference = true, max_depth = 2 }
camera = { position = [0, 3, 7], target = [0, 0, 0], fov = 40 }
objects.ground = { type = "rect", size = 40 }
objects.figure = { type = "sphere", scale = [1, 2, 1], translate = [0, 1.1, 0], material = "lava", visibility.camera = false }
[materials.lava]
colour = 0.03
displacement = { height = "0.3 * (fbm(P * 3, 4) - 0.5)", edge_length = 0.01 }
emission = "100 * (1 - smoothstep(voronoi(P * 3, 4, 0.9, 0.35), 0, 0.05))"
"#;

/// Two metres of the bed of a sea that is two hundred wide.
const SEA: &str = r#"
settings = { resolution = [160, 100], spp = 32, max_depth = 4 }
camera = { position = [0, 1.5, 2], target = [0, -1, 0], fov = 25 }
lights.sun = { type = "distant", direction = [-0.4, -1, 0.3], angle = 0.53, intensity = 4 }
materials.water = { type = "glass", ior = 1.33, caustics = true, bump = "noise(P * 3)", bump_height = 0.05 }
objects.sea = { type = "rect", size = 200, material = "water" }
objects.bed = { type = "rect", size = 200, translate = [0, -1, 0] }
"#;

/// Nine rooms by nine, with doorways and with four lamps each, whose strengths differ twentyfold.
fn rooms() -> Result<String> {
    let mut scene = String::from(
        r#"
settings = { resolution = [160, 100], spp = 128, reference = true, max_depth = 4 }
camera = { position = [1.5, 1.5, 1.6], target = [-2, 1.1, -0.6], fov = 70 }
objects.floor = { type = "box", size = [60, 0.2, 60], translate = [0, -0.1, 0] }
objects.ceiling = { type = "box", size = [60, 0.2, 60], translate = [0, 2.8, 0] }
"#,
    );
    for room in 0..81 {
        let [x, z] = [room % 9, room / 9].map(|step| f64::from(4 * step - 16));
        writeln!(
            scene,
            "objects.west{room} = {{ type = 'box', size = [0.1, 2.7, 3], translate = [{}, 1.35, {}] }}",
            x - 2.0,
            z - 0.5
        )?;
        writeln!(
            scene,
            "objects.north{room} = {{ type = 'box', size = [3, 2.7, 0.1], translate = [{}, 1.35, {}] }}",
            x + 0.5,
            z - 2.0
        )?;
        for lamp in 0..4 {
            let (step, [across, along]) = (
                (room * 5 + lamp * 7) % 11,
                [lamp % 2, lamp / 2].map(|side| 2.4 * f64::from(side) - 1.2),
            );
            let (position, intensity) =
                ([x + across, 1.6 + 0.08 * f64::from(step), z + along], 20.0 * 1.35f64.powi(step));
            writeln!(
                scene,
                "lights.l{room}_{lamp} = {{ type = 'sphere', radius = 0.05, position = {position:?}, intensity = {intensity:?}, visibility.camera = false }}"
            )?;
        }
    }
    Ok(scene)
}

#[derive(clap::Subcommand)]
pub enum Case {
    /// Cache points, the sampling of emitters and guided photons, each against its absence
    Gains {
        #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(2..))]
        seeds: u32,
    },
    /// The time of a sample, and the cost of learning, in two scenes that are rendered at once with 256 samples
    Scale { few: PathBuf, many: PathBuf },
}

pub fn run(case: &Case) -> Result<()> {
    let folder = shell::fresh_folder("lighting")?;
    match case {
        Case::Gains { seeds } => {
            heading("Scene | Switched off | Variance | Relative MSE | Time for a sample | Mean");
            for (name, text, switch) in [
                ("81 rooms with four lamps each", &*rooms()?, "cache_points"),
                ("A room that the sky lights through an opening", WINDOW, "cache_points"),
                ("The ground around a mesh with glowing cracks", LAVA, "emitters"),
                ("Two metres of the bed of a sea that is 200 wide", SEA, "photon_guiding"),
            ] {
                let scene = folder.join("scene.toml");
                std::fs::write(&scene, text)?;
                let sides @ [on, off] = &compare(
                    &folder,
                    &[scene.into()],
                    ["", &format!("debug.{switch}=false")],
                    *seeds,
                )?;
                let time = off.seconds / on.seconds;
                let [plain, relative] = noise(sides).map(|ratio| rounded(ratio * time));
                println!(
                    "| {name} | `debug.{switch}` | {plain} | {relative} | {time:.2} | {:.3} |",
                    off.mean() / on.mean()
                );
            }
        }
        Case::Scale { few, many } => {
            let arguments = |scene: &PathBuf| {
                [scene.into()]
                    .into_iter()
                    .chain(["--reference", "--spp", "256", "--threads", "1"].map(OsString::from))
                    .collect()
            };
            heading(
                "Lights | µs a sample | Learning's share of the time | Its memory | Cache points | Loading",
            );
            for timing in timing::together(&folder, &[few, many].map(arguments))? {
                let number = |path: &str| {
                    timing.statistics["engine"]
                        .pointer(path)
                        .and_then(|value| value.as_f64())
                        .context(path.to_owned())
                };
                let (time, share) = (
                    1e6 * timing.cpu_seconds / number("/counts/camera_samples")?,
                    100.0 * number("/lighting/learning_seconds")? / timing.wall_seconds,
                );
                let (lights, megabytes, points) = (
                    number("/lights")?,
                    number("/lighting/cache_bytes")? / 1e6,
                    number("/lighting/cache_points")?,
                );
                println!(
                    "| {lights} | {time:.2} | {share:.1}% | {megabytes:.1} MB | {points} | {:.1} s |",
                    timing.load_seconds
                );
            }
        }
    }
    Ok(())
}
