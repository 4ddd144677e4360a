//! What a render tells the programs that run it, on standard output.
//!
//! Invariant: progress is that of the whole command, over all its passes and frames, and never falls.

use std::io::{self, Write};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use serde_json::{Value, json};
use sheaf_store::lock;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// A bar on a terminal, and elsewhere plain lines
    #[default]
    Auto,
    /// Plain lines
    Plain,
    /// Those, and ALF_PROGRESS lines on standard output
    Alfred,
    /// Those, and a JSON event on each line of standard output
    Json,
}

struct Headway {
    frames: usize,
    done: usize,
    told: Option<u32>,
}

static STYLE: OnceLock<Style> = OnceLock::new();
static HEADWAY: Mutex<Headway> = Mutex::new(Headway { frames: 1, done: 0, told: None });

pub fn choose(style: Style) {
    STYLE.get_or_init(|| style);
}

pub fn style() -> Style {
    STYLE.get().copied().unwrap_or_default()
}

/// Tells of an event with this `name`, and the `details` in an object.
pub fn event(name: &str, mut details: Value) {
    if style() == Style::Json {
        details["event"] = name.into();
        details["time"] = humantime::format_rfc3339_millis(SystemTime::now()).to_string().into();
        print(details);
    }
}

/// There are so many `frames`, counting those of each pass.
pub fn expect(frames: usize) {
    lock(&HEADWAY).frames = frames;
    advance(0.0);
}

/// The present frame has taken this `share` of its samples. That is never all of its work.
pub fn advance(share: f64) {
    if !matches!(style(), Style::Alfred | Style::Json) {
        return;
    }
    let Headway { frames, done, told } = &mut *lock(&HEADWAY);
    let percent = (100.0 * (*done as f64 + share.min(0.99)) / *frames as f64) as u32;
    if Some(percent) > *told {
        *told = Some(percent);
        match style() {
            Style::Alfred => print(format_args!("ALF_PROGRESS {percent}%")),
            _ => event("progress", json!({ "percent": percent })),
        }
    }
}

pub fn end_frame() {
    lock(&HEADWAY).done += 1;
    advance(0.0);
}

/// A render outlives whatever was reading its log.
fn print(line: impl std::fmt::Display) {
    let _ = writeln!(io::stdout(), "{line}");
}
