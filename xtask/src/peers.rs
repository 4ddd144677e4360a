//! Tabulates what the harness of other renderers has measured.
//!
//! Invariant: a run in which a renderer is missing, or whose means disagree, fails.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::table::{heading, rounded};

#[derive(clap::Args)]
pub struct Arguments {
    /// What its `--json` has written
    file: PathBuf,
}

#[derive(Deserialize)]
struct Scene {
    renderers: BTreeMap<String, Score>,
    warnings: Vec<String>,
}

/// Errors are relative.
#[derive(Deserialize)]
struct Score {
    efficiency: f64,
    efficiency_error: f64,
    mean: f64,
    mean_error: f64,
}

pub fn run(Arguments { file }: &Arguments) -> Result<()> {
    let text = std::fs::read(file).with_context(|| file.display().to_string())?;
    let (scenes, mut product) = (serde_json::from_slice::<BTreeMap<String, Scene>>(&text)?, 1.0);
    heading(
        "Scene | Sheaf | Mitsuba, vectorised | Cycles | Sheaf over the best | Their means, from Sheaf's",
    );
    for (name, Scene { renderers, warnings }) in &scenes {
        ensure!(!warnings.iter().any(|warning| warning.contains("BIAS")), "{name}: {warnings:?}");
        let score = |renderer: &str| {
            renderers.get(renderer).with_context(|| format!("{name} lacks {renderer}"))
        };
        let all @ [ours, mitsuba, cycles] =
            [score("sheaf")?, score("mitsuba-llvm")?, score("cycles")?];
        let efficiencies = all
            .map(|it| format!("{} ± {:.0}%", rounded(it.efficiency), 100.0 * it.efficiency_error));
        let means = [mitsuba, cycles].map(|it| {
            format!(
                "{:+.1}% ± {:.1}%",
                100.0 * (it.mean / ours.mean - 1.0),
                100.0 * it.mean_error.hypot(ours.mean_error)
            )
        });
        let ratio = ours.efficiency / mitsuba.efficiency.max(cycles.efficiency);
        println!(
            "| `{name}` | {} | **{}×** | {} |",
            efficiencies.join(" | "),
            rounded(ratio),
            means.join(", ")
        );
        product *= ratio;
    }
    println!(
        "| Geometric mean | | | | **{}×** | |",
        rounded(product.powf(1.0 / scenes.len() as f64))
    );
    Ok(())
}
