//! `cargo xtask install-check`: installs `sheaf` as a user would, and renders with it.
//!
//! Invariant: only committed or packaged files take part, and the render runs outside the checkout.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};

use crate::shell::{cargo, fresh_folder, output, root};

const PACKAGE: &str = "sheaf-render";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
const SCENE: &str = r#"
settings = { resolution = [64, 48], spp = 4 }
camera = { position = [0, 1, 3] }
lights.sky = { type = "dome" }
objects.ball = { type = "sphere" }
"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// Stop after checking the packages' licences and lock file, before compiling anything
    #[arg(long)]
    no_build: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let registry = scratch.path().join("registry");
    publish(&registry)?;
    // In place of crates.io, the folder holds our packages beside all that they depend on.
    let directory = format!("source.packaged.directory='{}'", registry.display());
    let replace = ["--config", "source.crates-io.replace-with='packaged'", "--config", &directory];
    let package = registry.join(format!("{PACKAGE}-{VERSION}"));
    output(cargo().current_dir(package).args(["tree", "--locked"]).args(replace))?;
    println!("The packages carry their licences, and resolve as locked.");
    if arguments.no_build {
        return Ok(());
    }

    let url = format!("file://{}", root().display());
    let head = output(Command::new("git").current_dir(root()).args(["rev-parse", "HEAD"]))?;
    let git = ["--git", url.as_str(), "--rev", head.trim()];
    let from_git = install_and_render(&scratch.path().join("git"), &git)?;
    let from_packages = install_and_render(&scratch.path().join("packages"), &replace)?;
    ensure!(from_git == from_packages, "the two installations render different pictures");
    println!("Both installations render the same picture.");
    Ok(())
}

/// Fills `registry` with the workspace's packages and their dependencies, as a directory source.
fn publish(registry: &Path) -> Result<()> {
    let target = fresh_folder("packages")?;
    let mut package = cargo();
    package.args(["package", "--locked", "--workspace", "--no-verify"]);
    package.args(["--exclude", "xtask", "--exclude", "sheaf-testkit", "--exclude", "sheaf-python"]);
    output(package.arg("--target-dir").arg(&target))?;
    output(
        cargo().args(["vendor", "--locked", "--quiet", "--respect-source-config"]).arg(registry),
    )?;

    for entry in fs::read_dir(target.join("package"))? {
        let archive = entry?.path();
        if archive.extension() == Some(OsStr::new("crate")) {
            unpack(&archive, registry).with_context(|| archive.display().to_string())?;
        }
    }
    Ok(())
}

fn unpack(archive: &Path, registry: &Path) -> Result<()> {
    let bytes = fs::read(archive)?;
    tar::Archive::new(GzDecoder::new(bytes.as_slice())).unpack(registry)?;
    let folder = registry.join(archive.file_stem().unwrap_or_default());
    for licence in LICENCES {
        let packaged = fs::read(folder.join(licence)).unwrap_or_default();
        ensure!(packaged == fs::read(root().join(licence))?, "it lacks the checkout's {licence}");
    }
    let checksums = format!(r#"{{"files":{{}},"package":"{:x}"}}"#, Sha256::digest(&bytes));
    Ok(fs::write(folder.join(".cargo-checksum.json"), checksums)?)
}

/// Installs from `source` into `folder`, and returns the PNG that the binary renders there.
fn install_and_render(folder: &Path, source: &[&str]) -> Result<Vec<u8>> {
    fs::create_dir(folder)?;
    let mut install = cargo();
    install.current_dir(folder).args(["install", "--locked", PACKAGE]).args(source);
    install.arg("--target-dir").arg(root().join("target/install-check"));
    output(install.arg("--root").arg(folder))?;

    fs::write(folder.join("ball.toml"), SCENE)?;
    let mut sheaf = Command::new(folder.join(format!("bin/sheaf{EXE_SUFFIX}")));
    output(sheaf.current_dir(folder).args(["render", "ball.toml", "-o", "ball.png"]))?;
    fs::read(folder.join("ball.png")).context("the installed sheaf wrote no picture")
}
