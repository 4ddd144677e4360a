//! Measures what layers cost.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::{shell, table, timing};

/// Three categories and the default one give 4 + 7 + 28 layers.
const LIGHT: &str = "outputs.layers=['classes', 'categories', 'category_classes']";
const DATA: &str =
    "outputs.layers=['classes', 'categories', 'depth', 'position', 'normal', 'uv', 'cryptomatte']";

#[derive(clap::Args)]
pub struct Arguments {
    scene: PathBuf,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Flags for `sheaf render`
    #[arg(last = true)]
    flags: Vec<OsString>,
}

pub fn run(Arguments { scene, repeats, flags }: &Arguments) -> Result<()> {
    let folder = shell::fresh_folder("layers")?;
    let categories = (0..3).map(|number| format!("categories.spare{number}=[]"));
    let plain: Vec<OsString> = [scene.into()].into_iter().chain(flags.iter().cloned()).collect();
    table::heading("Layers | Time");
    for (label, layers) in
        [("39 of light", LIGHT), ("11 of light, 4 of data, 9 of Cryptomatte", DATA)]
    {
        let settings =
            categories.clone().chain([layers.into()]).map(|it| format!("--set={it}").into());
        let sides = [plain.clone(), plain.iter().cloned().chain(settings).collect()];
        let ratio = |_| {
            timing::together(&folder, &sides).map(|both| both[1].cpu_seconds / both[0].cpu_seconds)
        };
        println!(
            "| {label} | {} |",
            timing::summary((0..*repeats).map(ratio).collect::<Result<_>>()?)
        );
    }
    Ok(())
}
