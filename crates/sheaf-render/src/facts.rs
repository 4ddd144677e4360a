//! What a render's samples follow from, so that a checkpoint can tell whether its scene has changed, and how.
//!
//! Invariant: where the scene lies, and whatever may change when a render is resumed, are no part of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use sheaf_import::source::format_of;
use sheaf_scene::{Camera, Scene};

use crate::Options;

/// Files are known by their contents, from the smallest up, as far as so many bytes go. The others are known by their size and time.
const HASHED: u64 = 128 << 20;
/// The most differences that a message lists.
const LISTED: usize = 10;

const REFERENCE: &str = "reference";
const FILE: &str = "the file ";
const FRAME: &str = "the frame";
const FRAMING: &str = "the camera that frames the objects";

/// The value of each fact, by its name. One that starts with `#` is a digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts(BTreeMap<String, String>);

impl Facts {
    /// Those of a `scene` that has just been loaded from `files`.
    pub(crate) fn new(scene: &Scene, files: &[PathBuf], options: &Options) -> Self {
        let (settings, mut facts) = (&scene.settings, scene.keys.clone());
        let ([width, height], [x0, y0, x1, y1]) = (settings.resolution, settings.region());
        let switch = |is_on: bool| Some(if is_on { "on" } else { "off" }.to_owned());
        let own = [
            ("the resolution", Some(format!("{width}x{height}"))),
            (
                "the crop",
                (settings.region() != [0, 0, width, height])
                    .then(|| format!("{x0},{y0},{x1},{y1}")),
            ),
            ("the seed", Some(settings.seed.to_string())),
            ("the camera", options.camera.clone()),
            ("the pass", options.pass.clone()),
            (REFERENCE, switch(settings.reference)),
            ("denoising", switch(settings.denoises())),
            (
                "what the film keeps beside the picture",
                Some(sheaf_film::describe(sheaf_film::cells(settings))),
            ),
        ];
        facts.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));

        // Shot files are known by their keys.
        let whole = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let read = BTreeSet::from_iter(
            scene.files.iter().filter(|path| format_of(path) != "toml").map(whole),
        );
        let mut read = Vec::from_iter(
            read.into_iter().map(|path| (path.metadata().map_or(0, |about| about.len()), path)),
        );
        read.sort();
        let (home, mut total) = (files.first().map(whole).unwrap_or_default(), 0u64);
        for (bytes, path) in read {
            total = total.saturating_add(bytes);
            let value = if total <= HASHED { contents(&path) } else { stamp(&path) };
            facts.insert(
                format!("{FILE}{}", relative(&path, &home.with_file_name(""))),
                format!("#{}", value.unwrap_or_default()),
            );
        }
        Self(facts).at(settings.frame)
    }

    pub(crate) fn is_reference(&self) -> bool {
        self.0.get(REFERENCE).is_some_and(|value| value == "on")
    }

    /// The same at another `frame`.
    pub(crate) fn at(&self, frame: Option<f64>) -> Self {
        let mut facts = self.clone();
        facts.0.extend(frame.map(|frame| (FRAME.into(), frame.to_string())));
        facts
    }

    /// Adds the `camera` that was made up for a scene without one. In a range, it is that of the first frame.
    pub(crate) fn frame_by(&mut self, camera: &Camera) {
        self.0
            .insert(FRAMING.into(), format!("#{:.5e}", camera.transform.translation.element_sum()));
    }

    /// Whether some `other` ones cannot be of any frame of the same shot. Frames may read different files.
    pub(crate) fn contradict(&self, other: &Self) -> bool {
        let differs = |name: &String| match (self.0.get(name), other.0.get(name)) {
            _ if name == FRAME || name == FRAMING => false,
            (None, _) | (_, None) => !name.starts_with(FILE),
            (one, other) => one != other,
        };
        self.0.keys().chain(other.0.keys()).any(differs)
    }

    /// What has changed since some `earlier` ones, a line for each thing; if anything has.
    pub(crate) fn changes(&self, earlier: &Self) -> Option<String> {
        let change = |name: &String| match (earlier.0.get(name), self.0.get(name)) {
            (before, now) if before == now => None,
            // Only a render knows of it, and not a scene.
            (_, None) | (None, _) if name == FRAMING => None,
            (None, _) => Some(format!("{name} is new")),
            (_, None) => Some(format!("{name} is gone")),
            (Some(before), Some(now)) if before.starts_with('#') || now.starts_with('#') => {
                Some(format!("{name} has changed"))
            }
            (Some(before), Some(now)) => Some(format!("{name} was {before}, and is {now}")),
        };
        let mut lines = Vec::from_iter(
            BTreeSet::from_iter(self.0.keys().chain(earlier.0.keys()))
                .into_iter()
                .filter_map(change),
        );
        if lines.len() > LISTED {
            let more = lines.split_off(LISTED).len();
            lines.push(format!("and {more} more"));
        }
        (!lines.is_empty()).then(|| format!("\n  {}", lines.join("\n  ")))
    }
}

fn contents(path: &Path) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    // A pipe has been read already.
    hasher.update_reader(File::open(Some(path).filter(|path| path.is_file())?).ok()?).ok()?;
    Some(hasher.finalize().to_hex()[..32].into())
}

/// Whole seconds survive most ways of copying.
fn stamp(path: &Path) -> Option<String> {
    let about = path.metadata().ok()?;
    Some(format!(
        "{} {}",
        about.len(),
        about.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs()
    ))
}

/// The way to `path` from a `folder`.
fn relative(path: &Path, folder: &Path) -> String {
    let shared =
        path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let parts = folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared));
    Vec::from_iter(parts.map(|part| part.as_os_str().to_string_lossy())).join("/")
}
