//! Islands from `examples/island`.
//!
//! Invariant: one is generated again only if its options or the generator have changed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::shell;

#[derive(Clone, Copy)]
pub enum Format {
    Shot,
    Pbrt,
}

/// What the generator says that it wrote.
#[derive(Deserialize)]
pub struct Island {
    #[serde(skip)]
    pub scene: PathBuf,
    pub instanced_triangles: f64,
    #[serde(default)]
    pub texture_bytes: f64,
}

/// The folder of the generator.
pub fn generator() -> PathBuf {
    shell::root().join("examples/island")
}

/// Keeps the island that the generator's `options` describe in `target/island/NAME`.
pub fn generate(name: &str, format: Format, options: &[(&str, &str)]) -> Result<Island> {
    let (format, file) = match format {
        Format::Shot => ("shot", "island.toml"),
        Format::Pbrt => ("pbrt", "island.pbrt"),
    };
    let (source, name) = (generator(), format!("island/{name}"));
    let folder = shell::root().join("target").join(&name);
    let record = folder.join(key(&source, &format!("{format} {options:?}"))?);
    if !record.is_file() {
        eprintln!("Generating {}", shell::fresh_folder(&name)?.display());
        let mut python = Command::new(env::var_os("PYTHON").unwrap_or("python3".into()));
        python.arg(source.join("generate.py")).arg(&folder).args(["--format", format]);
        python.args(options.iter().flat_map(|&(option, value)| [option, value]));
        fs::write(&record, shell::output(&mut python)?)?;
    }
    let island = serde_json::from_slice(&fs::read(&record)?);
    Ok(Island { scene: folder.join(file), ..island.with_context(|| record.display().to_string())? })
}

/// A file name that depends on the generator's `source` and its `options`.
fn key(source: &Path, options: &str) -> Result<String> {
    let mut hash = Sha256::new_with_prefix(options);
    for entry in walkdir::WalkDir::new(source).max_depth(1).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|kind| kind == "py" || kind == "toml") {
            hash.update(fs::read(path)?);
        }
    }
    Ok(format!("{:.16x}.json", hash.finalize()))
}
