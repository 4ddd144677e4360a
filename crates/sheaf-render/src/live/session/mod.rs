//! The threads of a render that is being watched: one that renders, one that watches its files, and one that denoises.
//!
//! Invariant: a command interrupts whatever is being traced, and a mistake in the scene leaves the last picture on the board.

mod inspection;
mod saving;
mod stage;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use serde::Deserialize;
use serde_json::Value;
use sheaf_scene::{Error, Result};
use sheaf_store::{give_way, lock};

use self::stage::Stage;
use super::Board;
use super::planes::Source;
use super::watcher::{PAUSE, Watcher};
use crate::Options;

/// The bytes of the rendering thread's stack, on which scenes are read.
const STACK: usize = 64 << 20;

/// What a session can be asked. Drags are in the frame's pixels.
#[derive(Debug, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant names its fields")]
pub enum Command {
    /// Turns the camera by a drag that `orbit`s, shifts it by one that `pan`s, and brings it `closer` by a factor.
    Navigate { orbit: [f64; 2], pan: [f64; 2], closer: f64 },
    /// Returns to the scene's own camera.
    Home,
    /// Refines only these pixels, or all.
    Region { region: Option<[u32; 4]> },
    /// Shows another frame.
    Frame { frame: f64 },
    /// Reads the files again.
    Reload,
    /// Makes a `change` to a light.
    Light { name: String, change: Change },
    /// Saves these gains of the categories, and the moves. It answers with the name of the file, and those of all the scene's.
    Save { gains: Vec<f32> },
    /// Answers with the paths of a pixel, under these gains.
    Inspect {
        pixel: [u32; 2],
        #[serde(default)]
        gains: Vec<f32>,
    },
    /// Answers with the statistics, as text.
    Statistics,
}

/// What can be done to a light.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It goes there.
    Position([f64; 3]),
    /// It shines that way.
    Direction([f64; 3]),
    /// It follows the pointer.
    Drag([f64; 2]),
    /// It turns to what this pixel shows.
    Aim([u32; 2]),
    /// It is as the files have it.
    Undo,
}

type Request = (Command, Sender<Result<Value>>);

/// What the rendering thread has in common with the others.
struct Shared {
    board: Arc<Board>,
    watcher: Arc<Mutex<Watcher>>,
    /// A request is waiting.
    stop: Arc<AtomicBool>,
}

/// A render on its own threads, which last as long as the process.
#[derive(Clone)]
pub struct Session {
    requests: Sender<Request>,
    stop: Arc<AtomicBool>,
    /// A denoised picture is wanted.
    denoising: Arc<AtomicBool>,
}

impl Session {
    /// Starts to render `files` onto a `board`. A mix is to be `saved` at this path.
    pub fn start(
        files: Vec<PathBuf>,
        options: Options,
        saved: PathBuf,
        board: Arc<Board>,
    ) -> io::Result<Self> {
        let ((requests, inbox), watcher, threads) =
            (mpsc::channel(), Arc::<Mutex<Watcher>>::default(), options.threads.unwrap_or(0));
        let session = Self { requests, stop: Arc::default(), denoising: Arc::default() };
        let shared =
            Shared { board: board.clone(), watcher: watcher.clone(), stop: session.stop.clone() };
        let render = move || {
            give_way();
            Stage::new(files, options, saved, shared).run(&inbox)
        };
        thread::Builder::new().name("session".into()).stack_size(STACK).spawn(render)?;

        let own = session.clone();
        let watch = move || loop {
            thread::sleep(PAUSE);
            if lock(&watcher).has_news() {
                drop(own.send(Command::Reload));
            }
        };
        thread::Builder::new().name("watcher".into()).spawn(watch)?;
        let (own, pool) =
            (session.clone(), sheaf_engine::pool(threads as usize).map_err(io::Error::other)?);
        pool.broadcast(|_| give_way());
        thread::Builder::new()
            .name("denoiser".into())
            .spawn(move || pool.install(|| own.denoise(&board)))?;
        Ok(session)
    }

    fn send(&self, command: Command) -> mpsc::Receiver<Result<Value>> {
        let (answer, answered) = mpsc::channel();
        let _ = self.requests.send((command, answer));
        self.stop.store(true, SeqCst);
        answered
    }

    /// Carries out a `command`, and waits for its answer. One that changes the picture answers with the generation that will show that.
    pub fn ask(&self, command: Command) -> Result<Value> {
        self.send(command).recv().map_err(|_| Error::new("the render has ended with a fault"))?
    }

    /// Says whether the picture is wanted denoised.
    pub fn want_denoising(&self, is_wanted: bool) {
        self.denoising.store(is_wanted, SeqCst);
    }

    /// Denoises each time that the samples have doubled, and at the end.
    fn denoise(&self, board: &Board) {
        loop {
            thread::sleep(Duration::from_millis(50));
            let (status, (_, Source::Render(live))) = (board.status(), board.source()) else {
                continue;
            };
            let [done, all] = status.spp;
            if !self.denoising.load(SeqCst)
                || done
                    < status
                        .denoised_spp
                        .map_or(2.min(all), |last| (2 * last).min(all).max(last + 1))
            {
                continue;
            }
            let is_current = |source: &Source| matches!(source, Source::Render(now) if Arc::ptr_eq(&now.journal, &live.journal));
            let Ok(denoised) = live.denoise(|| !is_current(&board.source().1)) else { continue };
            board.change(|posting| {
                if let (true, Source::Render(now)) =
                    (is_current(&posting.source), &mut posting.source)
                {
                    (now.denoised, posting.status.denoised_spp) =
                        (Some(Arc::new(denoised)), Some(done));
                }
            });
        }
    }
}
