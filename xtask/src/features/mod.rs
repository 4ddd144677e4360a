//! What motion blur and texture layers cost: each against the same scene without.
//!
//! Invariant: the two renders of a pair must differ, so a feature that is ignored cannot pass.

mod layers;
mod stages;

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use self::stages::{Motion, Set};
use crate::{shell, table, timing};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the cases whose name contains this text
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// Runs of each pair; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// More arguments for `sheaf render`
    #[arg(last = true, default_values = ["--res", "480x270", "--spp", "16"])]
    render: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folder = shell::fresh_folder("features")?;
    let [plain, layered] = layers::write(&folder)?;
    table::heading("Scene and feature | Time | Loading, without and with it");
    for set in [Set::Room, Set::Field] {
        for motion in [Motion::Camera, Motion::Transforms, Motion::Vertices, Motion::None] {
            let what = if motion == Motion::None { "layers".into() } else { format!("{motion:?}") };
            let name = format!("{set:?}-{what}").to_lowercase();
            let stage = folder.join(&name).with_extension("usda");
            fs::write(&stage, stages::text(set, motion))?;
            let variants = match motion {
                Motion::None => [vec![plain.clone().into()], vec![layered.clone().into()]],
                _ => ["shutter=0", "shutter=0.5"]
                    .map(|set| vec![plain.clone().into(), "--set".into(), set.into()]),
            };
            if name.contains(&arguments.filter) {
                compare(&name, &stage, variants, arguments)?;
            }
        }
    }
    eprintln!("Scenes and pictures are in {}", folder.display());
    Ok(())
}

fn compare(
    name: &str,
    stage: &Path,
    variants: [Vec<OsString>; 2],
    arguments: &Arguments,
) -> Result<()> {
    let common = ["--threads", "1"].into_iter().chain(arguments.render.iter().map(String::as_str));
    let renders = variants.map(|own| {
        [vec![stage.into()], own, common.clone().map(OsString::from).collect()].concat()
    });
    let (folder, mut ratios, mut loading) = (stage.with_extension(""), Vec::new(), [0.0; 2]);
    fs::create_dir(&folder)?;
    for _ in 0..arguments.repeats {
        let pair = timing::together(&folder, &renders)?;
        ensure!(pair[0].digest != pair[1].digest, "{name} changed no pixel");
        ratios.push(pair[1].cpu_seconds / pair[0].cpu_seconds);
        loading = [pair[0].load_seconds, pair[1].load_seconds];
    }
    println!(
        "| `{name}` | {} | {:.1} s, {:.1} s |",
        timing::summary(ratios),
        loading[0],
        loading[1]
    );
    Ok(())
}
