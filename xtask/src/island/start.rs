//! How soon a render starts: cold and warm, and with ten times the objects.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use super::run::{Bench, Options};
use super::scene::{self, Format};
use crate::table::heading;

#[derive(clap::Args)]
#[command(mut_arg("spp", |spp| spp.default_value("1")))]
pub struct Arguments {
    /// Plants and rocks; 23K have a billion triangles
    #[arg(long, default_value = "30K")]
    plants: String,
    /// Unique triangles of terrain, in a small island and a large one
    #[arg(long, value_delimiter = ',', default_value = "4M,100M")]
    triangles: Vec<String>,
    /// The smaller number of instances, and ten times that of unique meshes
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(10..1 << 24))]
    objects: u32,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let bench = Bench::new("start", &arguments.options)?;
    first_images(&bench, arguments)?;
    heading("Objects | N | Load | 10 N | Ratio | First image | 10 N | Ratio");
    growth(&bench, "instances", arguments.objects, false)?;
    growth(&bench, "meshes", arguments.objects / 10, true)
}

fn first_images(bench: &Bench, arguments: &Arguments) -> Result<()> {
    heading("Terrain | Instanced | First image, cold | Warm | Ratio | Load, cold | Warm");
    for triangles in &arguments.triangles {
        let sizes = [("--triangles", &**triangles), ("--plants", &arguments.plants)];
        let island = scene::generate(&format!("start-{triangles}"), Format::Shot, &sizes)?;
        bench.empty_cache()?;
        let render =
            |cache| bench.render(&format!("{cache} {triangles}"), &island.scene, None, &[]);
        let (cold, warm) = (render("cold")?, render("warm")?);
        println!(
            "| {triangles} | {:.2} billion | {} | {:.2} s | {:.2} s |",
            island.instanced_triangles / 1e9,
            pair([&cold, &warm].map(|run| run.first_image_seconds), true),
            cold.number("wall_seconds/load")?,
            warm.number("wall_seconds/load")?,
        );
        ensure!(warm.agrees_with(&cold), "the cache changed a pixel");
    }
    Ok(())
}

/// Each render starts from an empty cache.
fn growth(bench: &Bench, name: &str, count: u32, are_unique: bool) -> Result<()> {
    let measure = |count: u32| -> Result<_> {
        let scene = bench.folder().join("field.pbrt");
        write_field(&scene, count, are_unique)?;
        bench.empty_cache()?;
        let run = bench.render(&format!("{count} {name}"), &scene, None, &[])?;
        Ok((run.number("wall_seconds/load")?, run.first_image_seconds))
    };
    let (few, many) = (measure(count)?, measure(10 * count)?);
    let [load, image] = [[few.0, many.0], [few.1, many.1]].map(|seconds| pair(seconds, false));
    println!("| {name} | {count} | {load} | {image} |");
    Ok(())
}

/// Two times, and the ratio of the one that should be longer to the other.
fn pair([first, second]: [f64; 2], falls: bool) -> String {
    let ratio = if falls { first / second } else { second / first };
    format!("{first:.2} s | {second:.2} s | {ratio:.1}")
}

/// A square field of octahedra, all in view.
fn write_field(path: &Path, count: u32, are_unique: bool) -> Result<()> {
    let stone = |height: f64| {
        format!(
            "Shape \"trianglemesh\" \"point3 P\" [.4 0 0 0 0 .4 -.4 0 0 0 0 -.4 0 {height} 0 0 -1 0] \
             \"integer indices\" [0 4 1 1 4 2 2 4 3 3 4 0 1 5 0 2 5 1 3 5 2 0 5 3]"
        )
    };
    let side = count.isqrt() + 1;
    let (middle, mut file) = (side / 2, BufWriter::new(File::create(path)?));
    writeln!(file, "LookAt {middle} {side} 0  {middle} 0 {middle}  0 1 0")?;
    writeln!(
        file,
        "Camera \"perspective\" \"float fov\" 60\nWorldBegin\nLightSource \"infinite\""
    )?;
    if !are_unique {
        writeln!(file, "ObjectBegin \"stone\" {} ObjectEnd", stone(1.0))?;
    }
    for at in 0..count {
        write!(file, "Identity Translate {} 0 {} ", at % side, at / side)?;
        if are_unique {
            writeln!(file, "{}", stone(1.0 + f64::from(at) / f64::from(count)))?;
        } else {
            writeln!(file, "ObjectInstance \"stone\"")?;
        }
    }
    Ok(file.flush()?)
}
