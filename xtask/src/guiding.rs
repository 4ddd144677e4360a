//! Measures what path guiding gains, and what it costs where it does not pay.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::contest::{compare, noise};
use crate::{shell, table};

/// A furnished room, which lacks its west wall and a light.
const ROOM: &str = r#"
settings = { resolution = [160, 100], spp = 512, max_depth = 8 }
camera = { position = [1.7, 1.4, 1.8], target = [-0.4, 0.9, -2], fov = 65 }
materials.paint.colour = 0.6
materials.wood.colour = [0.5, 0.3, 0.15]
objects.floor = { type = "box", size = [9, 0.2, 4.2], translate = [-2, -0.1, 0], material = "wood" }
objects.ceiling = { type = "box", size = [9, 0.2, 4.2], translate = [-2, 2.7, 0], material = "paint" }
objects.north = { type = "box", size = [9, 2.6, 0.1], translate = [-2, 1.3, -2], material = "paint" }
objects.south = { type = "box", size = [9, 2.6, 0.1], translate = [-2, 1.3, 2], material = "paint" }
objects.east = { type = "box", size = [0.1, 2.6, 4], translate = [2, 1.3, 0], material = "paint" }
objects.table = { type = "box", size = [1.4, 0.06, 0.8], translate = [0.2, 0.75, -0.8], material = "wood" }
objects.stand = { type = "box", size = [0.2, 0.72, 0.2], translate = [0.2, 0.36, -0.8], material = "wood" }
objects.ball = { type = "sphere", radius = 0.2, translate = [0, 0.98, -0.8], material = "paint" }
"#;

/// A bulb in the next room, round the corner of a door that is ajar.
const DOOR: &str = r#"
objects.left = { type = "box", size = [0.1, 2.6, 0.8], translate = [-2, 1.3, 1.6], material = "paint" }
objects.right = { type = "box", size = [0.1, 2.6, 2.9], translate = [-2, 1.3, -0.55], material = "paint" }
objects.lintel = { type = "box", size = [0.1, 0.6, 0.3], translate = [-2, 2.3, 1.05], material = "paint" }
objects.far = { type = "box", size = [0.1, 2.6, 4], translate = [-6, 1.3, 0], material = "paint" }
lights.bulb = { type = "sphere", radius = 0.1, position = [-2.6, 2.2, -1.2], intensity = 6000 }
"#;

/// A spot that shines at the ceiling.
const UPLIGHT: &str = r#"
objects.west = { type = "box", size = [0.1, 2.6, 4], translate = [-2, 1.3, 0], material = "paint" }
lights.uplight = { type = "spot", position = [-1, 2, 1], direction = [0, 1, 0], angle = 40, intensity = 300 }
"#;

const FOG: &str = r#"
media.fog = { density = 0.3, colour = 0.9, anisotropy = 0.2 }
atmosphere.medium = "fog"
"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenes to try in place of the rooms
    scenes: Vec<PathBuf>,
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(2..))]
    seeds: u32,
    /// More arguments for `sheaf render`
    #[arg(last = true)]
    render: Vec<OsString>,
}

pub fn run(Arguments { scenes, seeds, render }: &Arguments) -> Result<()> {
    let (folder, mut scenes) = (shell::fresh_folder("guiding")?, scenes.clone());
    if scenes.is_empty() {
        for (name, parts) in
            [("door", [DOOR, ""]), ("uplight", [UPLIGHT, ""]), ("fog", [UPLIGHT, FOG])]
        {
            std::fs::write(
                scenes.push_mut(folder.join(format!("{name}.toml"))),
                ROOM.to_owned() + &parts.concat(),
            )?;
        }
    }
    table::heading(
        "Scene | Guided | Gain at equal time | Time for a sample | Mean, from the unguided",
    );
    for scene in &scenes {
        let arguments = Vec::from_iter(
            [scene.into(), "--reference".into()].into_iter().chain(render.iter().cloned()),
        );
        let sides @ [on, off] =
            &compare(&folder, &arguments, ["", "debug.path_guiding=false"], *seeds)?;
        let (time, is_guided) = (on.seconds / off.seconds, on.engine["lighting"]["districts"] != 0);
        let [change, error] = [on.mean() - off.mean(), on.error().hypot(off.error())]
            .map(|it| 100.0 * it / off.mean());
        println!(
            "| `{}` | {} | **{:.2}** | {time:.2} | {change:+.2}% ± {error:.2}% |",
            shell::name_of(scene),
            if is_guided { "yes" } else { "no" },
            noise(sides)[1] / time
        );
    }
    Ok(())
}
