//! What texturing costs when the images are ten times the budget.
//!
//! Its share of a render is the time that constants in place of the images save.  The terrain is
//! small, so that it is texels that page.

use anyhow::{Result, ensure};

use super::run::{Bench, Options};
use super::scene::{self, Format};
use super::{MIB, mebibytes};
use crate::table::heading;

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

    let kinds: [(_, _, _, &[_]); 4] = [
        ("constants", &plain, Some(budget), &[]),
        ("resident", &island.scene, None, &[]),
        ("paged", &island.scene, Some(budget), &[]),
        ("paged, unsorted", &island.scene, Some(budget), &["debug.sort=false"]),
    ];
    let runs = bench.quickest(kinds.len(), |kind| {
        let (name, scene, budget, settings) = kinds[kind];
        bench.render(name, scene, budget, settings)
    })?;
    heading(
        "Textures | Million rays | Render | Texturing | Hits that waited | Pages reached | Read | Peak RSS",
    );
    for ((name, ..), run) in kinds.iter().zip(&runs) {
        let (seconds, engine) =
            (run.number("wall_seconds/render")?, |key| run.number(&format!("engine/{key}")));
        println!(
            "| {name} | {:.1} | {seconds:.1} s | {:.1}% | {:.1}% | {:.1}% | {} | {} |",
            (engine("counts/path_rays")? + engine("counts/shadow_rays")?) / 1e6,
            100.0 * (1.0 - runs[0].number("wall_seconds/render")? / seconds),
            100.0 * engine("counts/parked_hits")? / engine("counts/shaded_hits")?,
            100.0 * engine("paging/pages_reached")? / engine("paging/pages")?,
            mebibytes(engine("paging/bytes_read")?),
            mebibytes(run.peak)
        );
    }
    ensure!(runs[1..].iter().all(|run| run.agrees_with(&cold)), "a pixel has changed");
    ensure!(!runs[0].agrees_with(&cold), "the images changed no pixel");
    Ok(())
}
