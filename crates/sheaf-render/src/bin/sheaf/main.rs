//! The `sheaf` command.
//!
//! Invariant: results go to standard output and all else to standard error. The exit status is 0
//! when done, 1 on failure and 2 for wrong usage.

mod arguments;
mod check;
mod denoise;
mod diff;
mod files;
mod frames;
mod keeper;
mod log;
mod manual;
mod matte;
mod merge;
mod neighbours;
mod outputs;
mod progress;
mod reader;
mod render;
mod submit;
mod view;
mod watch;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use serde_json::json;

use crate::arguments::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    sheaf_store::limit_free_memory();
    let outcome = match Command::parse() {
        Command::Render(arguments) => render::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Denoise(arguments) => denoise::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Submit(arguments) => submit::run(&arguments),
        Command::View(arguments) => view::run(&arguments),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::pages(&folder),
        Command::Matte(arguments) => matte::run(&arguments),
    };
    outcome.map_or_else(
        |error| {
            say(format_args!("error: {error}"));
            log::event("error", json!({ "message": error.to_string() }));
            let usage = error.downcast_ref().is_some_and(sheaf_render::Error::is_usage);
            ExitCode::from(if usage { 2 } else { 1 })
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Ends the process for wrong usage.
fn refuse(message: impl Display) -> ! {
    Command::command().error(ErrorKind::ValueValidation, message).exit()
}

/// Prints a line on standard error. A render outlives whatever was reading its log.
fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn warn(diagnostics: impl IntoIterator<Item = impl Display>) {
    for diagnostic in diagnostics {
        say(format_args!("warning: {diagnostic}"));
        log::event("warning", json!({ "message": diagnostic.to_string() }));
    }
}

/// Prints a result on standard output, as names and values in two columns.
fn print_table(rows: &[(&str, String)]) -> Result {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    match rows.iter().try_for_each(|(name, value)| writeln!(io::stdout(), "{name:width$}  {value}"))
    {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("standard output: {cause}").into())
        }
        _ => Ok(()),
    }
}
