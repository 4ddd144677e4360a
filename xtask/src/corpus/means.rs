//! Scenes whose mean colour another renderer has measured.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::render;
use crate::shell::{fresh_folder, sheaf};

/// How far a channel's mean may lie from the table's.
const TOLERANCE: f64 = 0.02;

/// A row of the table. Its scene is beside the table.
#[derive(Deserialize)]
struct Row {
    scene: String,
    width: u32,
    height: u32,
    mean_r: f64,
    mean_g: f64,
    mean_b: f64,
    /// `yes` if the scene's file holds all that the mean depends on.
    recoverable: String,
}

/// Renders each recoverable row of `table`, and says whether it agrees.
pub fn compare_all(table: &Path) -> Result<Vec<bool>> {
    let (sheaf, folder) = (sheaf()?, fresh_folder("corpus-means")?);
    let rows = csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(table);
    let rows = rows.and_then(|rows| rows.into_deserialize().collect::<Result<Vec<Row>, _>>());
    let compare = |row: &Row| {
        let (image, size) = (
            folder.join(&row.scene).with_extension("exr"),
            format!("{}x{}", row.width, row.height),
        );
        let flags = ["--res", &size, "--spp", "256", "--set", "filter.type=box"];
        render(&sheaf, &table.with_file_name(&row.scene), &image, &flags)?;
        let pixels = crate::picture::read(&image)?;
        let (sums, count) = (
            [0, 1, 2].map(|at| pixels.iter().map(|pixel| pixel[at]).sum::<f64>()),
            pixels.len() as f64,
        );
        let errors =
            [0, 1, 2].map(|at| sums[at] / count / [row.mean_r, row.mean_g, row.mean_b][at] - 1.0);
        let agrees = errors.iter().all(|error| error.abs() <= TOLERANCE);
        let [r, g, b] = errors.map(|error| 100.0 * error);
        println!(
            "{:28} {r:+6.2}% {g:+6.2}% {b:+6.2}%{}",
            row.scene,
            if agrees { "" } else { "  FAILED" }
        );
        Ok(agrees)
    };
    let rows = rows.with_context(|| table.display().to_string())?;
    rows.iter().filter(|row| row.recoverable == "yes").map(compare).collect()
}
