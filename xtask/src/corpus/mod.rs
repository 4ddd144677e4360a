//! `cargo xtask corpus`: renders other people's scenes, and compares some with references.
//!
//! Invariant: one scene's failure does not stop the others, and every scene leaves its log.

mod means;
mod sheet;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::shell::{fresh_folder, output, sheaf};

/// How far a picture's mean luminance may lie from its reference's.
const TOLERANCE: f64 = 0.03;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the scenes whose path contains this text
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// The folder of scenes
    #[arg(long, value_name = "DIR", env = "SHEAF_CORPUS")]
    corpus: PathBuf,
    /// Compare with the images that DIR/index.tsv lists
    #[arg(long, value_name = "DIR")]
    references: Option<PathBuf>,
    /// Instead, compare mean colours with those in this table
    #[arg(long, value_name = "FILE", conflicts_with = "references")]
    means: Option<PathBuf>,
    /// The size of each picture
    #[arg(long, value_name = "WxH", default_value = "240x180", conflicts_with = "references")]
    res: String,
    /// Samples a pixel
    #[arg(long, value_name = "N", default_value = "16", conflicts_with = "references")]
    spp: String,
}

/// A row of `index.tsv`. Its image is `NAME.exr`, beside the index.
#[derive(Deserialize)]
struct Reference {
    name: String,
    scene: PathBuf,
    width: u32,
    height: u32,
    spp: u32,
    maxdepth: u32,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let passed = match (&arguments.references, &arguments.means) {
        (Some(folder), _) => compare_all(arguments, folder)?,
        (_, Some(table)) => means::compare_all(table)?,
        _ => render_all(arguments)?,
    };
    ensure!(!passed.is_empty(), "no scene was found in {}", arguments.corpus.display());
    let failures = passed.iter().filter(|&&passed| !passed).count();
    ensure!(failures == 0, "{failures} of {} scenes failed", passed.len());
    Ok(())
}

fn render_all(Arguments { filter, corpus, res, spp, .. }: &Arguments) -> Result<Vec<bool>> {
    let (sheaf, scenes) = (sheaf()?, find_scenes(corpus)?);
    let folder = fresh_folder("corpus")?;
    let (mut passed, mut pictures) = (Vec::new(), Vec::new());
    for scene in scenes.iter().filter(|scene| scene.to_string_lossy().contains(filter)) {
        let name = scene.to_string_lossy().replace(['/', '\\'], "-");
        let image = folder.join(format!("{name}.png"));
        let outcome = render(&sheaf, &corpus.join(scene), &image, &["--res", res, "--spp", spp]);
        match &outcome {
            Ok((seconds, warnings)) => {
                let blank = if sheet::is_blank(&image)? { "  BLANK" } else { "" };
                println!("{:52} {seconds:6.1} s{blank}", scene.display());
                pictures.push((scene.display().to_string(), image));
                warnings.iter().for_each(|warning| println!("    {warning}"));
            }
            Err(error) => println!("{:52} FAILED: {error:#}", scene.display()),
        }
        passed.push(outcome.is_ok());
    }
    sheet::write(&folder, &pictures)?;
    println!("Contact sheets, pictures and logs are in {}", folder.display());
    Ok(passed)
}

fn compare_all(arguments: &Arguments, references: &Path) -> Result<Vec<bool>> {
    let (sheaf, index) = (sheaf()?, references.join("index.tsv"));
    let rows = csv::ReaderBuilder::new().delimiter(b'\t').from_path(&index);
    let rows = rows.and_then(|rows| rows.into_deserialize().collect::<Result<Vec<Reference>, _>>());
    let rows = rows.with_context(|| index.display().to_string())?;
    let folder = fresh_folder("corpus-references")?;

    let compare = |row: &Reference| -> Result<bool> {
        let Reference { name, scene, width, height, spp, maxdepth } = row;
        let image = folder.join(format!("{name}.exr"));
        let flags =
            format!("--reference --res {width}x{height} --spp {spp} --set max_depth={maxdepth}");
        let flags: Vec<_> = flags.split(' ').collect();
        let (seconds, _) = render(&sheaf, &arguments.corpus.join(scene), &image, &flags)?;
        let mut diff = Command::new(&sheaf);
        diff.arg("diff").arg(image).arg(references.join(format!("{name}.exr")));
        let report = output(diff.arg("-o").arg(folder.join(format!("{name}-diff.png"))))?;
        let (ratio, error) = (figure(&report, "ratio A/B")?, figure(&report, "relative MSE")?);
        let agrees = (ratio - 1.0).abs() <= TOLERANCE;
        let (percent, verdict) = (100.0 * (ratio - 1.0), if agrees { "" } else { "  FAILED" });
        println!("| `{name}` | {percent:+.2}%{verdict} | {error:.1e} | {seconds:.1} s |");
        Ok(agrees)
    };
    crate::table::heading("Scene | Mean luminance, from the reference's | Relative MSE | Time");
    let chosen = rows.iter().filter(|row| row.scene.to_string_lossy().contains(&arguments.filter));
    let passed = chosen.map(|row| {
        compare(row).inspect_err(|e| eprintln!("{}: FAILED: {e:#}", row.name)).unwrap_or(false)
    });
    let passed = passed.collect();
    eprintln!("Pictures, differences and logs are in {}", folder.display());
    Ok(passed)
}

/// Renders `image`, with its log beside it. Returns the seconds taken and the warnings.
fn render(sheaf: &Path, scene: &Path, image: &Path, flags: &[&str]) -> Result<(f64, Vec<String>)> {
    let start = Instant::now();
    let output =
        Command::new(sheaf).arg("render").arg(scene).arg("-o").arg(image).args(flags).output();
    let output = output.with_context(|| format!("cannot start {}", sheaf.display()))?;
    let log = String::from_utf8_lossy(&output.stderr);
    fs::write(image.with_extension("log"), log.as_bytes())?;
    ensure!(output.status.success(), "{}\n{}", output.status, log.trim_end());
    let warnings = log.lines().filter(|line| line.starts_with("warning:")).map(str::to_owned);
    Ok((start.elapsed().as_secs_f64(), warnings.collect()))
}

/// The number that `sheaf diff` printed after `name`.
fn figure(report: &str, name: &str) -> Result<f64> {
    let value = report.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    value.with_context(|| format!("sheaf diff printed no {name}"))
}

/// The pbrt files that begin a world, then the meshes outside their folders and the USD and glTF
/// files, relative to `corpus`.
fn find_scenes(corpus: &Path) -> Result<Vec<PathBuf>> {
    let (mut scenes, mut meshes) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(corpus).follow_links(true).sort_by_file_name() {
        let path = entry?.into_path();
        let list = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if !path.is_file() => continue,
            Some("pbrt") if begins_world(&path)? => &mut scenes,
            Some("obj" | "ply" | "gltf" | "glb" | "usd" | "usda" | "usdc" | "usdz") => &mut meshes,
            _ => continue,
        };
        list.push(path.strip_prefix(corpus)?.to_owned());
    }
    let folders: Vec<_> = scenes.iter().filter_map(|scene| scene.parent()).collect();
    meshes.retain(|mesh| !folders.iter().any(|folder| mesh.starts_with(folder)));
    Ok([scenes, meshes].concat())
}

fn begins_world(path: &Path) -> Result<bool> {
    let file = File::open(path).with_context(|| path.display().to_string())?;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let mut words = line.split(u8::is_ascii_whitespace).take_while(|w| !w.starts_with(b"#"));
        if words.any(|word| word == b"WorldBegin") {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_scene_are_not_scenes() {
        let corpus = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("room/scene.pbrt", "Camera \"perspective\" WorldBegin\r\n"),
            ("room/parts/chair.pbrt", "# Goes after WorldBegin\nShape \"sphere\""),
            ("room/parts/table.ply", ""),
            ("meshes/Bunny.OBJ", ""),
            ("meshes/Bunny.mtl", ""),
        ] {
            let path = corpus.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let expected = ["room/scene.pbrt", "meshes/Bunny.OBJ"].map(PathBuf::from);
        assert_eq!(find_scenes(corpus.path()).unwrap(), expected);
    }
}
