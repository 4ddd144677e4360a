//! Scenes larger than memory: what paging costs, and how soon a render starts.
//!
//! Invariant: renders that differ only in budget, cache or sorting must have one digest.

mod budget;
mod run;
mod scene;
mod start;
mod textures;

use anyhow::Result;

use self::scene::Format;

#[derive(clap::Subcommand)]
pub enum Case {
    /// Displaced terrain, resident and in a quarter and a tenth of that memory
    Memory(budget::Arguments),
    /// The same for a pbrt scene of many PLY files
    Ply(budget::Arguments),
    /// Textures of ten times the budget, with and without sorting
    Textures(textures::Arguments),
    /// The time to a first image, and how loading grows with objects
    Start(start::Arguments),
}

pub fn run(case: &Case) -> Result<()> {
    match case {
        Case::Memory(arguments) => budget::run(Format::Shot, arguments),
        Case::Ply(arguments) => budget::run(Format::Pbrt, arguments),
        Case::Textures(arguments) => textures::run(arguments),
        Case::Start(arguments) => start::run(arguments),
    }
}

const MIB: f64 = (1 << 20) as f64;

fn mebibytes(bytes: f64) -> String {
    format!("{:.0} MiB", bytes / MIB)
}
