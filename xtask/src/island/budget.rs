//! What a budget costs: the island resident, and in fractions of the memory that that took.

use anyhow::{Result, ensure};

use super::run::{Bench, DIRECT, Options, Run};
use super::scene::{self, Format};
use super::{MIB, mebibytes};
use crate::table::heading;

#[derive(clap::Args)]
pub struct Arguments {
    /// Unique triangles of terrain
    #[arg(long, default_value = "100M")]
    triangles: String,
    /// Plants and rocks. Many more would hide the ground from most rays.
    #[arg(long, default_value = "5K")]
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
    describe(&cold)?;
    let size = bench.render("size", &island.scene, None, &[])?.peak;
    let capped = arguments.fractions.iter().map(|&part| {
        let budget = (size / f64::from(part) / MIB).floor() * MIB;
        (format!("1/{part}: {}", mebibytes(budget)), Some(budget))
    });
    let budgets: Vec<_> = [("none".to_owned(), None)].into_iter().chain(capped).collect();
    let render = |at: usize, cache: &str| {
        bench.render(&format!("{cache} {at}"), &island.scene, budgets[at].1, &[DIRECT])
    };

    // The first may find the cache in the operating system's memory.
    let warm = bench.quickest(1 + budgets.len(), |kind| match kind {
        0 => bench.render("buffered", &island.scene, None, &[]),
        _ => render(kind - 1, "warm"),
    })?;
    let fastest = if warm[0].seconds < warm[1].seconds { &warm[0] } else { &warm[1] };
    let mut rows = vec![("warm, buffered", &budgets[0], &warm[0], fastest)];
    rows.extend(budgets.iter().zip(&warm[1..]).map(|(budget, run)| ("warm", budget, run, fastest)));
    let afresh = |at| bench.empty_cache().and_then(|()| render(at, "cold"));
    let colds =
        (1..budgets.len()).filter(|_| arguments.cold).map(afresh).collect::<Result<Vec<_>>>()?;
    rows.extend(
        budgets
            .iter()
            .zip([&cold].into_iter().chain(&colds))
            .map(|(budget, run)| ("cold", budget, run, &cold)),
    );

    heading(
        "Cache | Budget | Peak RSS | Of budget | Wall time | Of resident | Geometry pages reached | Read",
    );
    for (cache, (limit, budget), run, resident) in rows {
        println!(
            "| {cache} | {limit} | {} | {} | {:.1} s | {:.2} | {} | {} |",
            mebibytes(run.peak),
            budget.map_or(String::new(), |bytes| format!("{:.2}", run.peak / bytes)),
            run.seconds,
            run.seconds / resident.seconds,
            reached(run)?,
            mebibytes(run.number("engine/paging/bytes_read")?)
        );
        ensure!(
            run.agrees_with(&cold),
            "the budget or the cache changed a pixel: see {}",
            bench.folder().display()
        );
    }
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
