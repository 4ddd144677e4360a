//! Measures walks under surfaces: skin against diffusion, and snow with and without its shortcuts.

use std::path::PathBuf;

use anyhow::Result;

use crate::contest::{compare, noise};
use crate::{shell, table};

/// An object 20 cm across, on a floor, under a sun and a sky.
const STAGE: &str = r#"
settings = { resolution = [256, 256], spp = 16 }
camera = { position = [0, 0.16, 0.6], target = [0, 0.1, 0], fov = 20 }
lights.sun = { type = "distant", direction = [-1, -1, -0.5], angle = 2, intensity = 2.5 }
lights.sky = { type = "dome", intensity = 0.2 }
objects.floor = { type = "rect", size = 4, translate = [0, -0.001, 0] }
"#;

const SKIN: &str = r#"type = "open_pbr", specular_ior = 1.4, specular_roughness = 0.4, subsurface_weight = 1, subsurface_color = [0.8, 0.5, 0.38], subsurface_radius = 0.003"#;
const SNOW: &str = r#"type = "snow", albedo = 0.999, distance = 0.001"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// A mesh to try beside a sphere, which `--place` has to make 20 cm across and stand on the origin
    #[arg(long)]
    model: Option<PathBuf>,
    /// Keys for its object, such as `scale = 10`
    #[arg(long, default_value = "scale = 1")]
    place: String,
}

pub fn run(Arguments { model, place }: &Arguments) -> Result<()> {
    let folder = &shell::fresh_folder("subsurface")?;
    let model = model
        .as_ref()
        .map(std::path::absolute)
        .transpose()?
        .map(|path| format!("file = '{}', {place}", path.display()));
    table::heading(
        "Object | The second over the first | Time | At equal noise | Mean | Its steps | Its rays",
    );
    for (name, object) in [("sphere", r#"type = "sphere", radius = 0.1, translate = [0, 0.1, 0]"#)]
        .into_iter()
        .chain(model.as_deref().map(|keys| ("model", keys)))
    {
        for (what, material, settings) in [
            ("skin: diffusion, walk", SKIN, ["subsurface_method=diffusion", ""]),
            ("skin: walk, every step traced", SKIN, ["", "debug.clearings=false"]),
            ("snow: shells, no shells", SNOW, ["", "debug.shells=false"]),
            ("snow: shells, every step traced", SNOW, ["", "debug.clearings=false"]),
        ] {
            let scene = folder.join("scene.toml");
            std::fs::write(
                &scene,
                format!(
                    "{STAGE}objects.it = {{ {object}, material = 'it' }}\nmaterials.it = {{ {material} }}"
                ),
            )?;
            let sides @ [first, second] = &compare(folder, &[scene.into()], settings, 3)?;
            let (time, label) = (second.seconds / first.seconds, format!("{name} | {what}"));
            let [steps, rays] =
                ["subsurface_steps", "errand_rays"].map(|count| second.count(count));
            println!(
                "| {label} | {time:.2} | **{:.2}** | {:.3} | {steps:.1} | {rays:.1} |",
                time * noise(sides)[1],
                second.mean() / first.mean()
            );
        }
    }
    Ok(())
}
