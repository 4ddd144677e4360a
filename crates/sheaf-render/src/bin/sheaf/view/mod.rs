//! `sheaf view`.

mod page;
mod server;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use sheaf_film::{Sheets, write_atomically};
use sheaf_import::source::{Source, format_of};
use sheaf_render::live::{Board, Darkroom, Session};
use sheaf_scene::Diagnostics;

use self::server::{Server, Subject};
use crate::arguments::ViewArguments;
use crate::{Result, outputs, refuse, warn};

pub fn run(arguments: &ViewArguments) -> Result {
    let files = &arguments.scene.files;
    let last = files.last().expect("one is required");
    let (title, format) =
        (last.file_name().unwrap_or_default().to_string_lossy().into_owned(), format_of(last));
    let is_finished = files.iter().any(|file| ["exr", "json"].contains(&&*format_of(file)));
    if is_finished && files.len() > 1 {
        refuse("an image or statistics are viewed by themselves");
    }
    let sheets = (format == "exr").then(|| Sheets::read(last)).transpose()?;
    let statistics = match &sheets {
        Some(sheets) => sheets.statistics.clone(),
        None if is_finished => Some(Source::read(last, &Diagnostics::default())?.text),
        None => None,
    };
    statistics.iter().try_for_each(|json| check(last, json))?;
    if let Some(path) = &arguments.html {
        let json = statistics.ok_or_else(|| {
            format!(
                "{}: it has no statistics; --html takes an .exr or a .json that Sheaf has written",
                last.display()
            )
        })?;
        outputs::check(&[path], [&**last])?;
        return Ok(write_atomically(path, |file| {
            file.write_all(page::alone(&title, &json).as_bytes())
        })?);
    }
    files.iter().try_for_each(|file| {
        file.metadata().map(drop).map_err(|cause| format!("{}: {cause}", file.display()))
    })?;

    let (changed, changes) = tokio::sync::watch::channel(());
    let board = Board::new(title, move || changed.send_replace(()));
    let subject = if is_finished {
        sheets.into_iter().for_each(|sheets| board.show(sheets));
        Subject::File(statistics)
    } else {
        let saved = arguments.save.clone().unwrap_or_else(|| mix_of(last));
        let unseen =
            arguments.scene.outputs.iter().filter(|name| {
                !["classes", "categories", "features"].contains(&&*name.to_lowercase())
            });
        warn(unseen.map(|name| {
            format!("--outputs {name}: the viewer has layers of its own, and adds only `classes`")
        }));
        Subject::Render(Session::start(files.clone(), arguments.options(), saved, board.clone())?)
    };
    let server = Server {
        darkroom: Darkroom::new(board.clone()),
        board,
        changes,
        subject,
        token: server::secret()?,
        nonce: server::secret()?,
    };
    server::serve(Arc::new(server), arguments.port.unwrap_or(0), !arguments.no_open)
}

/// The file that keeps the mix of a `scene`, which may be one itself.
fn mix_of(scene: &Path) -> PathBuf {
    let stem = Path::new(scene.file_stem().unwrap_or_default());
    let is_mix = stem
        .extension()
        .is_some_and(|word| word.to_string_lossy().split('-').next() == Some("mix"));
    if is_mix { scene.into() } else { stem.with_added_extension("mix.toml") }
}

/// Refuses `json` from the file at `path` unless it is Sheaf's statistics.
fn check(path: &Path, json: &str) -> Result {
    let found: Value = serde_json::from_str(json)
        .map_err(|cause| format!("{}: its statistics are not JSON: {cause}", path.display()))?;
    Ok((found["version"].is_u64() && found["engine"].is_object())
        .then_some(())
        .ok_or_else(|| format!("{}: these are not Sheaf's statistics", path.display()))?)
}
