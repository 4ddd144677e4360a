//! Paths and programs that the commands share.
//!
//! Invariant: a program that fails is an error that quotes its command line.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the checkout")
}

/// The folder `target/NAME`, emptied.
pub fn fresh_folder(name: &str) -> Result<PathBuf> {
    let folder = root().join("target").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).with_context(|| folder.display().to_string())?;
    }
    fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
    Ok(folder)
}

/// The `sheaf` that `SHEAF` names, or else the release build.
pub fn sheaf() -> Result<PathBuf> {
    let built = || root().join(format!("target/release/sheaf{}", env::consts::EXE_SUFFIX));
    let path = env::var_os("SHEAF").map_or_else(built, PathBuf::from);
    ensure!(path.is_file(), "no {}: run `cargo build --release`, or set SHEAF", path.display());
    Ok(std::path::absolute(path)?)
}

/// The cargo that is running this, at the top of the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// Runs `command` and returns its standard output. Its standard error passes through.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What a table calls a `scene`: its file's stem, or its folder if that stem says nothing. A hash at the end is left out.
pub fn name_of(scene: &Path) -> String {
    let stem = scene.file_stem().unwrap_or_default().to_string_lossy();
    let is_plain = ["scene", "scene-v4", "shot"].contains(&&*stem);
    let name = scene
        .parent()
        .and_then(Path::file_name)
        .filter(|_| is_plain)
        .map_or(stem, |folder| folder.to_string_lossy());
    let hashed = name
        .rsplit_once('-')
        .filter(|(_, end)| end.len() == 8 && u32::from_str_radix(end, 16).is_ok());
    hashed.map_or(&*name, |(start, _)| start).into()
}
