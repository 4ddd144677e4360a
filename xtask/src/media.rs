//! Measures what each way of sampling media gains, by switching it off.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::contest::{compare, noise};
use crate::shell;
use crate::table::{heading, rounded};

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
    ("A point", r#"lights.a = { type = "point", position = [0.3, 2.5, 0], intensity = 30 }"#),
    (
        "A bulb 8 cm wide, in view",
        r#"lights.a = { type = "sphere", position = [0.3, 2.5, 0], radius = 0.04, intensity = 6000 }"#,
    ),
    (
        "A spot",
        r#"lights.a = { type = "spot", position = [0.3, 3.5, 0], angle = 50, intensity = 100 }"#,
    ),
    (
        "A shaft of sun",
        r#"lights.a = { type = "distant", direction = [0.5, -1, 0], intensity = 30 }
        objects.left = { type = "box", size = [14, 0.1, 30], translate = [-8.5, 5, 0], material = "dark" }
        objects.right = { type = "box", size = [14, 0.1, 30], translate = [6.5, 5, 0], material = "dark" }"#,
    ),
];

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
            heading("Light | Variance | Relative MSE | Time for a sample | Mean");
            for (name, lamp) in LAMPS {
                let scene = folder.join("scene.toml");
                std::fs::write(&scene, [FOG, lamp].concat())?;
                let sides @ [on, off] =
                    &compare(&folder, &[scene.into()], ["", "debug.equiangular=false"], *seeds)?;
                let time = off.seconds / on.seconds;
                let [plain, relative] = noise(sides).map(|ratio| rounded(ratio * time));
                println!(
                    "| {name} | {plain} | {relative} | {time:.2} | {:.3} |",
                    off.mean() / on.mean()
                );
            }
        }
        Case::Lookups { scene, seeds, render } => {
            let arguments: Vec<_> =
                [scene.into()].into_iter().chain(render.iter().map(OsString::from)).collect();
            heading(&format!(
                "Switched off in `{}` | Flights | Shadows | Time | Variance | Mean",
                shell::name_of(scene)
            ));
            for switch in ["octree", "decomposition", "residual"] {
                let sides @ [on, off] =
                    &compare(&folder, &arguments, ["", &format!("debug.{switch}=false")], *seeds)?;
                let [flights, shadows] = ["flight_lookups", "shadow_lookups"]
                    .map(|name| format!("{:.1} for {:.1}", off.count(name), on.count(name)));
                let (time, noise, mean) =
                    (off.seconds / on.seconds, noise(sides)[0], off.mean() / on.mean());
                println!(
                    "| `debug.{switch}` | {flights} | {shadows} | {time:.2} | {noise:.2} | {mean:.3} |"
                );
            }
        }
    }
    Ok(())
}
