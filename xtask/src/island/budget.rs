//! What a budget costs: the island resident, and in fractions of the memory that that took.

use anyhow::{Result, ensure};

use super::run::{Bench, Options, Run};
use super::scene::{self, Format};
use super::{MIB, heading, mebibytes};

#[derive(clap::Args)]
pub struct Arguments {
    /// Unique triangles of terrain
    #[arg(long, default_value = "100M")]
    triangles: String,
    /// Plants and rocks
    #[arg(long, default_value = "30K")]
    plants: String,
    /// What the resident size is divided by
    #[arg(long, value_delimiter = ',', default_value = "4,10")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    fractions: Vec<u32>,
    /// Repeat the capped renders from an empty cache
    #[arg(long)]
    cold: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(format: Format, arguments: &Arguments) -> Result<()> {
    let name = match format {
        Format::Shot => "memory",
        Format::Pbrt => "ply",
    };
    let sizes = [("--triangles", &*arguments.triangles), ("--plants", &arguments.plants)];
    let island = scene::generate(name, format, &sizes)?;
    let bench = Bench::aerial(name, &arguments.options)?;
    let cold = bench.render("cold", &island.scene, None, &[])?;
    let warm = bench.render("warm", &island.scene, None, &[])?;
    describe(&cold)?;

    heading(
        "Cache | Budget | Peak RSS | Of budget | Wall time | Of resident | Geometry pages reached | Read | Digest",
    );
    let mut agree = true;
    for (cache, resident) in [("warm", &warm), ("cold", &cold)] {
        let mut row = |budget: Option<(u32, f64)>, run: &Run| -> Result<()> {
            let paging = |key| run.number(&format!("engine/paging/{key}"));
            let (limit, share) = budget.map_or(("none".into(), String::new()), |(part, bytes)| {
                (format!("1/{part}: {}", mebibytes(bytes)), format!("{:.2}", run.peak / bytes))
            });
            agree &= run.agrees_with(&cold);
            println!(
                "| {cache} | {limit} | {} | {share} | {:.1} s | {:.2} | {} | {} | {} |",
                mebibytes(run.peak),
                run.seconds,
                run.seconds / resident.seconds,
                reached(run)?,
                mebibytes(paging("bytes_read")?),
                if run.agrees_with(&cold) { "equal" } else { "DIFFERS" },
            );
            Ok(())
        };
        row(None, resident)?;
        for &part in arguments.fractions.iter().filter(|_| cache == "warm" || arguments.cold) {
            if cache == "cold" {
                bench.empty_cache()?;
            }
            let budget = (warm.peak / f64::from(part) / MIB).floor() * MIB;
            let run = bench.render(&format!("{cache} {part}"), &island.scene, Some(budget), &[])?;
            row(Some((part, budget)), &run)?;
        }
    }
    ensure!(agree, "the budget or the cache changed a pixel: see {}", bench.folder().display());
    Ok(())
}

fn describe(run: &Run) -> Result<()> {
    let engine = |key| run.number(&format!("engine/{key}"));
    let micro = [engine("micro_triangles")?, engine("micro_bytes")?];
    let plain = [engine("triangles")? - micro[0], engine("geometry_bytes")? - micro[1]];
    heading("Expanded | Millions | With their BVH | Bytes each");
    for (name, [count, bytes]) in [("Triangles", plain), ("Micro-triangles", micro)] {
        if count > 0.0 {
            let size = mebibytes(bytes);
            println!("| {name} | {:.1} | {size} | {:.1} |", count / 1e6, bytes / count);
        }
    }
    Ok(())
}

/// The share of the pages of geometry that rays reached, unless it was not paged. Parts that were
/// never expanded count as having as many pages as the others.
fn reached(run: &Run) -> Result<String> {
    let engine = |key| run.number(&format!("engine/{key}"));
    let expanded = engine("expanded_parts")? / engine("parts")?;
    let share = expanded * engine("geometry_pages_reached")? / engine("geometry_pages")?;
    Ok(if share.is_nan() { String::new() } else { format!("{:.0}%", 100.0 * share) })
}
