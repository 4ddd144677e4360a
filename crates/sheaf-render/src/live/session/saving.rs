//! The shot file that keeps a mix and moves.
//!
//! Invariant: a file is replaced only if it was saved from here and is part of the scene, and it then keeps all that it has said.

use std::io::Write;
use std::path::{Path, PathBuf};

use glam::{DVec3, EulerRot};
use sheaf_film::write_atomically;
use sheaf_import::restate_move;
use sheaf_import::source::Source;
use sheaf_scene::{Diagnostics, Move, Result, Scene};
use toml::{Table, Value};

const HEADING: &str = "# Saved by `sheaf view`, which rewrites this file without its comments.";

/// Saves these `gains` of the categories of a `scene`, and `moves` beyond its own, at a path: the one that is `wanted`, or else the
/// first after it that is free.
pub fn save(
    wanted: &Path,
    scene: &Scene,
    gains: &[f32],
    moves: &[(String, Move)],
) -> Result<PathBuf> {
    let (path, mut file) = match earlier(wanted, scene) {
        Some(file) => (wanted.into(), file),
        None => (free(wanted), Table::new()),
    };
    let mut set = |section: &str, key: &str, value: Value| {
        if let Value::Table(table) = file.entry(section).or_insert(Table::new().into()) {
            table.insert(key.into(), value);
        }
    };
    let own = scene.rig.gains.iter().chain(std::iter::repeat(&1.0));
    for ((key, &gain), _) in scene
        .rig
        .keys(&scene.settings.outputs.categories)
        .zip(gains)
        .zip(own)
        .filter(|((_, gain), own)| gain != own)
    {
        set("mix", key, rounded(gain.into()).into());
    }
    for (name, more) in moves {
        set("moves", name, keys(&restate_move(&scene.rig, name, more)).into());
    }
    write_atomically(&path, |out| write!(out, "{HEADING}\n\n{file}"))?;
    Ok(path)
}

/// Whether the file at `path` is part of a `scene`.
pub fn is_read(path: &Path, scene: &Scene) -> bool {
    path.canonicalize().is_ok_and(|identity| {
        scene.files.iter().any(|file| file.canonicalize().is_ok_and(|own| own == identity))
    })
}

/// What the file at `path` says, if that may be replaced.
fn earlier(path: &Path, scene: &Scene) -> Option<Table> {
    is_read(path, scene).then_some(())?;
    Source::read(path, &Diagnostics::default()).ok()?.text.strip_prefix(HEADING)?.parse().ok()
}

fn free(wanted: &Path) -> PathBuf {
    let stem = wanted.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = (2..).map(|number| wanted.with_file_name(format!("{stem}-{number}.toml")));
    [wanted.into()]
        .into_iter()
        .chain(numbered)
        .find(|path| !path.exists())
        .expect("numbers do not run out")
}

fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6 + 0.0
}

fn keys(own: &Move) -> Table {
    let (z, y, x) = own.turn.to_euler(EulerRot::ZYX);
    let vectors = [
        ("pivot", own.pivot),
        ("rotate", DVec3::new(x, y, z).map(f64::to_degrees)),
        ("translate", own.shift),
    ];
    Table::from_iter(
        vectors.map(|(key, vector)| (key.into(), Vec::from(vector.to_array().map(rounded)).into())),
    )
}
