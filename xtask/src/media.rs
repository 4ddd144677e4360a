//! Measures what each way of sampling media gains, by switching it off.
//!
//! Invariant: the two sides of a comparison run at once, on a thread each, and are timed by their CPU
//! time. Noise is the variance between seeds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::timing::{self, Timing};
use crate::{picture, shell};

/// A floor and a wall in fog of optical depth 0.2 from the camera to the wall.
const FOG: &str = r#"
settings = { resolution = [128, 128], spp = 64, reference = true }
camera = { position = [0, 1.6, 6], target = [0, 1.8, 0], fov = 50 }
media.fog = { density = 0.02, colour = 0.9, anisotropy = 0.4 }
atmosphere.medium = "fog"
materials.dark.colour = 0.1
objects.floor = { type = "box", size = [30, 0.2, 30], translate = [0, -0.1, 0], material = "dark" }
objects.wall = { type = "box", size = [30, 8, 0.2], translate = [0, 4, -4], material = "dark" }
"#;

/// Its lights.
const LAMPS: [(&str, &str); 4] = [
    ("point", r#"lights.a = { type = "point", position = [0.3, 2.5, 0], intensity = 30 }"#),
    (
        "bulb",
        r#"lights.a = { type = "sphere", position = [0.3, 2.5, 0], radius = 0.04, intensity = 6000 }"#,
    ),
    (
        "spot",
        r#"lights.a = { type = "spot", position = [0.3, 3.5, 0], angle = 50, intensity = 100 }"#,
    ),
    (
        "shaft of sun",
        r#"lights.a = { type = "distant", direction = [0.5, -1, 0], intensity = 30 }
        objects.left = { type = "box", size = [14, 0.1, 30], translate = [-8.5, 5, 0], material = "dark" }
        objects.right = { type = "box", size = [14, 0.1, 30], translate = [6.5, 5, 0], material = "dark" }"#,
    ),
];

/// What relative MSE adds to the square of a pixel.
const DARK: f64 = 0.01;

#[derive(clap::Subcommand)]
pub enum Case {
    /// Lamps in thin fog, with equiangular sampling and with distance sampling alone
    Lamps {
        #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(2..))]
        seeds: u32,
    },
    /// The look-ups that the octree, decomposition and residual tracking each save in a scene
    Lookups {
        scene: PathBuf,
        #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(2..))]
        seeds: u32,
        /// More arguments for `sheaf render`
        #[arg(last = true)]
        render: Vec<String>,
    },
}

pub fn run(case: &Case) -> Result<()> {
    let folder = shell::fresh_folder("media")?;
    match case {
        Case::Lamps { seeds } => {
            println!("Distance sampling alone, over the default. Variances are at equal time.");
            println!("{:14}{:>10}{:>20}{:>8}{:>8}", "", "variance", "relative MSE", "time", "mean");
            for (name, lamp) in LAMPS {
                let scene = folder.join(format!("{name}.toml"));
                std::fs::write(&scene, [FOG, lamp].concat())?;
                let sides @ [on, off] = &compare(&folder, &[scene.into()], "equiangular", *seeds)?;
                let time = off.seconds / on.seconds;
                let [plain, relative] = noise(sides).map(|ratio| ratio * time);
                println!(
                    "{name:14}{plain:10.1}{relative:20.1}{time:8.2}{:8.3}",
                    off.mean() / on.mean()
                );
            }
        }
        Case::Lookups { scene, seeds, render } => {
            let arguments: Vec<_> =
                [scene.into()].into_iter().chain(render.iter().map(OsString::from)).collect();
            println!(
                "{:14}{:>20}{:>20}{:>8}{:>10}{:>8}",
                "without", "flight look-ups", "shadow look-ups", "time", "variance", "mean"
            );
            for switch in ["octree", "decomposition", "residual"] {
                let sides @ [on, off] = &compare(&folder, &arguments, switch, *seeds)?;
                let [flights, shadows] = [0, 1]
                    .map(|kind| format!("{:.1} for {:.1}", off.lookups[kind], on.lookups[kind]));
                let (time, noise, mean) =
                    (off.seconds / on.seconds, noise(sides)[0], off.mean() / on.mean());
                println!("{switch:14}{flights:>20}{shadows:>20}{time:8.2}{noise:10.2}{mean:8.3}");
            }
        }
    }
    Ok(())
}

/// The renders of one side of a comparison.
#[derive(Default)]
struct Side {
    /// The grey of each pixel of each.
    pictures: Vec<Vec<f64>>,
    seconds: f64,
    /// For each camera sample, in flights and in shadows.
    lookups: [f64; 2],
}

/// With `debug.SWITCH` on, and off.
fn compare(folder: &Path, arguments: &[OsString], switch: &str, seeds: u32) -> Result<[Side; 2]> {
    let mut sides = [Side::default(), Side::default()];
    for seed in 0..seeds {
        let renders = [true, false].map(|is_on| {
            let own = format!("--threads 1 --seed {seed} --set debug.{switch}={is_on}");
            arguments.iter().cloned().chain(own.split(' ').map(OsString::from)).collect()
        });
        for (side, timing) in sides.iter_mut().zip(timing::together(folder, &renders)?) {
            side.add(&timing, seeds.into())?;
        }
    }
    Ok(sides)
}

impl Side {
    fn add(&mut self, timing: &Timing, renders: f64) -> Result<()> {
        let count =
            |name: &'static str| timing.statistics["engine"]["counts"][name].as_f64().context(name);
        for (sum, name) in self.lookups.iter_mut().zip(["flight_lookups", "shadow_lookups"]) {
            *sum += count(name)? / count("camera_samples")? / renders;
        }
        self.seconds += timing.cpu_seconds;
        self.pictures.push(
            picture::read(&timing.image)?
                .iter()
                .map(|pixel| pixel.iter().sum::<f64>() / 3.0)
                .collect(),
        );
        Ok(())
    }

    fn mean(&self) -> f64 {
        self.pictures.iter().flatten().sum::<f64>() / self.pictures.iter().flatten().count() as f64
    }

    /// The variance of each pixel.
    fn variances(&self) -> impl Iterator<Item = f64> {
        let count = self.pictures.len() as f64;
        (0..self.pictures[0].len()).map(move |at| {
            let mean = self.pixel(at);
            self.pictures.iter().map(|picture| (picture[at] - mean).powi(2)).sum::<f64>()
                / (count - 1.0)
        })
    }

    fn pixel(&self, at: usize) -> f64 {
        self.pictures.iter().map(|picture| picture[at]).sum::<f64>() / self.pictures.len() as f64
    }
}

/// The variance of the second side over the first's: as it is, and as relative MSE. Both sides are divided
/// by one picture, their mean by inverse variance: against its own, a noisy picture hides its fireflies.
fn noise(sides: &[Side; 2]) -> [f64; 2] {
    let [on, off] = sides.each_ref().map(|side| side.variances().sum::<f64>());
    let square =
        |at| ((sides[0].pixel(at) * off + sides[1].pixel(at) * on) / (on + off)).powi(2) + DARK;
    let relative = |side: &Side| {
        side.variances().enumerate().map(|(at, variance)| variance / square(at)).sum::<f64>()
    };
    [off / on, relative(&sides[1]) / relative(&sides[0])]
}
