//! What there is to show at the moment.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use sheaf_film::{PICTURE, Sheets};
use sheaf_store::lock;

use super::planes::Source;

/// What a page is told.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    /// Grows with every change, of the picture too.
    pub revision: u64,
    /// The number of commands and reloads that the picture reflects.
    pub generation: u64,
    /// What is being shown.
    pub title: String,
    /// Whether that is a render, which can be steered.
    pub is_live: bool,
    /// The frame's width and height; or zeros, if there is no picture.
    pub size: [u32; 2],
    /// The names that a [`Look`](super::Look) can choose among.
    pub layers: Vec<String>,
    /// The same for views. The first is the shot's own.
    pub views: Vec<&'static str>,
    /// The emission categories, each with the gain that the shot gives it.
    pub categories: Vec<(String, f32)>,
    /// The lights that can be moved.
    pub lamps: Vec<super::lamps::Lamp>,
    /// The samples a pixel that it has, and that it is to have.
    pub spp: [u32; 2],
    /// The frame, if the scene is animated.
    pub frame: Option<f64>,
    /// The first and the last of its animation.
    pub frames: Option<[f64; 2]>,
    /// The pixels that are being refined, unless all are.
    pub region: Option<[u32; 4]>,
    /// From the world to pixels, in homogeneous coordinates, by columns.
    pub projection: [f64; 16],
    /// Why the scene could not be read or rendered. The picture is then the last that could.
    pub error: Option<String>,
    /// What was ignored, approximated or repaired.
    pub warnings: Vec<String>,
    /// The samples a pixel that the denoised picture is from, if there is one.
    pub denoised_spp: Option<u32>,
}

#[derive(Clone, Default)]
pub(super) struct Posting {
    pub status: Status,
    pub source: Source,
}

/// The latest status and picture.
pub struct Board {
    posting: Mutex<Posting>,
    on_change: Box<dyn Fn() + Send + Sync>,
}

impl Board {
    /// An empty one with this `title`, which calls `on_change` after each.
    pub fn new(title: String, on_change: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let status =
            Status { title, views: Vec::from(super::darkroom::VIEWS), ..Status::default() };
        Arc::new(Self {
            posting: Mutex::new(Posting { status, ..Posting::default() }),
            on_change: Box::new(on_change),
        })
    }

    /// Shows the `sheets` of a file.
    pub fn show(&self, sheets: Sheets) {
        self.change(|Posting { status, source }| {
            status.size =
                sheets.all.first().map_or([0; 2], |sheet| sheet.size.map(|side| side as u32));
            status.layers = sheets.all.iter().map(|sheet| sheet.name.clone()).collect();
            status.layers.sort_by_key(|name| name != PICTURE);
            status.categories = sheets.categories.iter().map(|name| (name.clone(), 1.0)).collect();
            *source = Source::File(Arc::new(sheets));
        });
    }

    /// What it says now.
    pub fn status(&self) -> Status {
        lock(&self.posting).status.clone()
    }

    pub(super) fn source(&self) -> (u64, Source) {
        let posting = lock(&self.posting);
        (posting.status.revision, posting.source.clone())
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Posting)) {
        let mut posting = lock(&self.posting);
        change(&mut posting);
        posting.status.revision += 1;
        drop(posting);
        (self.on_change)();
    }
}
