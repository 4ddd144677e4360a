//! What texturing costs when the images are ten times the budget.
//!
//! Its share of a render is the time that constants in place of the images save. Paging's share is
//! the time that lifting the budget saves. The terrain is small, so that it is texels that page.

use anyhow::{Result, ensure};

use super::run::{Bench, Options};
use super::scene::{self, Format};
use super::{MIB, heading, mebibytes};

#[derive(clap::Args)]
pub struct Arguments {
    /// The budget, in MiB
    #[arg(long, default_value_t = 300)]
    budget: u32,
    /// How many times the budget the textures are
    #[arg(long, default_value_t = 10)]
    times: u32,
    /// Unique triangles of terrain
    #[arg(long, default_value = "2M")]
    triangles: String,
    /// Plants and rocks, which hide the ground
    #[arg(long, default_value = "5K")]
    plants: String,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let budget = f64::from(arguments.budget) * MIB;
    let bytes = (budget * f64::from(arguments.times)).to_string();
    let Arguments { triangles, plants, .. } = arguments;
    let sizes = [("--triangles", &**triangles), ("--plants", plants), ("--texture-bytes", &bytes)];
    let island = scene::generate("textures", Format::Shot, &sizes)?;
    let plain = island.scene.with_file_name("plain.toml");
    let bench = Bench::aerial("textures", &arguments.options)?;
    let cold = bench.render("cold", &island.scene, Some(budget), &[])?;
    println!(
        "{} of texels, in a budget of {}. From an empty cache: {:.1} s, and a peak RSS of {}.",
        mebibytes(island.texture_bytes),
        mebibytes(budget),
        cold.seconds,
        mebibytes(cold.peak),
    );

    heading(
        "Hits | Render | Constants | Texturing | Resident | Paging | Read | Peak RSS | Unbudgeted RSS",
    );
    for (name, sort) in [("queued", &[][..]), ("unsorted", &["debug.sort=false"])] {
        let render = |what, scene, budget| -> Result<_> {
            let run = bench.render(&format!("{name} {what}"), scene, budget, sort)?;
            Ok((run.number("wall_seconds/render")?, run))
        };
        let (seconds, paged) = render("paged", &island.scene, Some(budget))?;
        let (plain_seconds, constants) = render("constants", &plain, Some(budget))?;
        let (resident_seconds, resident) = render("resident", &island.scene, None)?;
        let saved = |less: f64| format!("{less:.1} s | {:.1}%", 100.0 * (1.0 - less / seconds));
        println!(
            "| {name} | {seconds:.1} s | {} | {} | {} | {} | {} |",
            saved(plain_seconds),
            saved(resident_seconds),
            mebibytes(paged.number("engine/paging/bytes_read")?),
            mebibytes(paged.peak),
            mebibytes(resident.peak),
        );
        ensure!(paged.agrees_with(&cold) && resident.agrees_with(&cold), "a pixel has changed");
        ensure!(!constants.agrees_with(&cold), "the images changed no pixel");
    }
    Ok(())
}
