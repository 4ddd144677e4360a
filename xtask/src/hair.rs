//! Measures what grooms and particles take: memory, and the splitting of segments.
//!
//! Invariant: a budget that changes the digest is a failure.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sheaf_math::Vec3;
use sheaf_testkit::Random;

use crate::timing::Timing;
use crate::{shell, table, timing};

/// The hairs of one included file, which is read whole.
const LOT: usize = 100_000;

#[derive(clap::Subcommand)]
pub enum Case {
    /// A ball of fur with nine segments a hair, in no order, within each budget
    Memory {
        #[arg(long, default_value_t = 10_000_000)]
        hairs: usize,
        #[arg(long, value_delimiter = ',', default_value = "3G,1G")]
        budgets: Vec<String>,
    },
    /// A cloud of particles that each have a radius and a colour, still and then blurred by their velocities
    Particles {
        #[arg(long, default_value_t = 2_000_000)]
        count: usize,
    },
    /// The same figures for any scenes
    Scenes { scenes: Vec<PathBuf> },
}

pub fn run(case: &Case) -> Result<()> {
    let folder = shell::fresh_folder("hair")?;
    table::heading(
        "Scene | Segments or particles | Bytes each | Whole tests | Peak RSS | Loading | Rendering",
    );
    let render = |label: &str, scene: &Path, more: &[&str]| -> Result<Timing> {
        let cache = format!("cache.folder={}", folder.join("cache").display());
        let own = ["--res", "480x270", "--spp", "4", "--set", &cache]
            .into_iter()
            .chain(more.iter().copied());
        let timing = timing::together(
            &folder,
            &[[scene.into()].into_iter().chain(own.map(OsString::from)).collect()],
        )?
        .remove(0);
        report(label, &timing).map(|()| timing)
    };
    match case {
        Case::Memory { hairs, budgets } => {
            let (scene, mut digest) = (fur(&folder, *hairs)?, None);
            for budget in budgets {
                let timing =
                    render(&format!("`--memory {budget}`"), &scene, &["--memory", budget])?;
                ensure!(
                    *digest.get_or_insert(timing.digest.clone()) == timing.digest,
                    "a budget of {budget} changes the digest"
                );
                fs::remove_dir_all(folder.join("cache"))?;
            }
        }
        Case::Particles { count } => {
            let scene = dust(&folder, *count)?;
            render("still", &scene, &[])?;
            render("moving", &scene, &["--set", "shutter=0.5"])?;
        }
        Case::Scenes { scenes } => {
            for scene in scenes {
                render(&format!("`{}`", shell::name_of(scene)), scene, &[])?;
            }
        }
    }
    Ok(())
}

fn report(label: &str, timing: &Timing) -> Result<()> {
    let number = |path: &str| {
        timing.statistics["engine"]
            .pointer(path)
            .and_then(|value| value.as_f64())
            .context(path.to_owned())
    };
    let count = number("/segments")? + number("/particles")?;
    let bytes = (number("/segment_bytes")? + number("/particle_bytes")?) / count;
    let whole = match number("/counts/segment_tests")? {
        0.0 => String::new(),
        tests => format!("{:.1}%", 100.0 * (1.0 - number("/counts/split_segments")? / tests)),
    };
    let (peak, Timing { load_seconds, cpu_seconds, .. }) =
        (number("/paging/peak_resident")? / f64::from(1 << 20), timing);
    println!(
        "| {label} | {count} | {bytes:.1} | {whole} | {peak:.0} MiB | {load_seconds:.0} s | {cpu_seconds:.0} s |"
    );
    Ok(())
}

/// Writes a pbrt scene of a ball 60 cm across, with tapering hairs of 3 cm that are combed downwards. Lengths are in millimetres.
fn fur(folder: &Path, hairs: usize) -> Result<PathBuf> {
    let (scene, mut random) = (folder.join("fur.pbrt"), Random::new(1));
    let mut top = File::create(&scene)?;
    writeln!(
        top,
        "LookAt 0 300 1500 0 0 0 0 1 0 Camera \"perspective\" \"float fov\" 27 Integrator \"volpath\" \"integer maxdepth\" 8 WorldBegin"
    )?;
    writeln!(
        top,
        "LightSource \"infinite\" \"float scale\" 0.5 LightSource \"distant\" \"point3 from\" [1 1 1] \"point3 to\" [0 0 0] \"float scale\" 3"
    )?;
    writeln!(
        top,
        "Shape \"sphere\" \"float radius\" 300 Material \"hair\" \"float eumelanin\" 0.5"
    )?;
    for first in (0..hairs).step_by(LOT) {
        writeln!(top, "Include \"{first}.pbrt\"")?;
        let mut file = BufWriter::new(File::create(folder.join(format!("{first}.pbrt")))?);
        for _ in first..hairs.min(first + LOT) {
            let (up, stray) = (random.direction(), random.direction());
            let bend = Vec3::new(0.0, -12.0, 0.0) + stray * 3.0;
            write!(
                file,
                "Shape \"curve\" \"string basis\" \"bspline\" \"float width0\" 0.08 \"float width1\" 0.02 \"point3 P\" ["
            )?;
            for t in (-1..11).map(|at| at as f32 / 9.0) {
                let Vec3 { x, y, z } = up * (300.0 + 28.0 * t) + bend * (t * t);
                write!(file, " {x:.2} {y:.2} {z:.2}")?;
            }
            writeln!(file, "]")?;
        }
        file.flush()?;
    }
    Ok(scene)
}

/// Writes a PLY file of a swirling ball of particles.
fn dust(folder: &Path, count: usize) -> Result<PathBuf> {
    let (scene, mut random) = (folder.join("dust.ply"), Random::new(1));
    let mut file = BufWriter::new(File::create(&scene)?);
    writeln!(file, "ply\nformat binary_little_endian 1.0\nelement vertex {count}")?;
    for name in ["x", "y", "z", "radius", "vx", "vy", "vz", "red", "green", "blue"] {
        writeln!(file, "property float {name}")?;
    }
    writeln!(file, "end_header")?;
    for _ in 0..count {
        let Vec3 { x, y, z } = random.direction() * random.uniform().sqrt();
        for number in [
            x,
            y,
            z,
            5e-4 * (1.0 + random.uniform()),
            z,
            0.0,
            -x,
            x.abs(),
            y.abs(),
            random.uniform(),
        ] {
            file.write_all(&number.to_le_bytes())?;
        }
    }
    file.flush()?;
    Ok(scene)
}
