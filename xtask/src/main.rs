//! Corpus runs, benchmarks and build checks: `cargo xtask COMMAND`.
//!
//! Invariant: a command that finds a fault, or nothing to check, fails.

mod bench;
mod contest;
mod corpus;
mod features;
mod gallery;
mod guiding;
mod hair;
mod install_check;
mod instructions;
mod island;
mod layers;
mod lighting;
mod media;
mod peers;
mod picture;
mod ptx;
mod refraction;
mod serial;
mod shell;
mod subsurface;
mod table;
mod techniques;
mod timing;

use std::process::ExitCode;

use clap::Parser;

/// Sheaf's corpus runs, benchmarks and build checks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Measure the figures of docs/performance.md again, and write them there
    Bench(bench::Arguments),
    /// Render a folder of scenes, or compare some of them with reference images
    Corpus(corpus::Arguments),
    /// Measure what motion blur and texture layers cost
    Features(features::Arguments),
    /// Render the README's pictures
    Gallery(gallery::Arguments),
    /// Measure what path guiding gains
    Guiding(guiding::Arguments),
    /// Measure the memory of curves and particles
    #[command(subcommand)]
    Hair(hair::Case),
    /// Install sheaf from git and from its packaged crates, and render with each
    InstallCheck(install_check::Arguments),
    /// Check the instructions of a small render by target/debug/sheaf against their record
    Instructions(instructions::Arguments),
    /// Measure scenes larger than memory, on a generated island
    #[command(subcommand)]
    Island(island::Case),
    /// Measure what layers cost
    Layers(layers::Arguments),
    /// Measure what each way of finding light gains, and what many lights cost
    #[command(subcommand)]
    Lighting(lighting::Case),
    /// Measure what each way of sampling media gains
    #[command(subcommand)]
    Media(media::Case),
    /// Tabulate a run of the harness that compares Sheaf with other renderers
    Peers(peers::Arguments),
    /// Compile the kernels for NVIDIA GPUs, and check that their arithmetic is exact
    Ptx(ptx::Arguments),
    /// Check and measure the connections across refractive boundaries
    #[command(subcommand)]
    Refraction(refraction::Case),
    /// Measure the serial sections of renders
    Serial(serial::Arguments),
    /// Measure walks under surfaces, against diffusion and without shells
    Subsurface(subsurface::Arguments),
    /// Measure what sorting, cones, entry points, SIMD and a second thread each gain
    Techniques(techniques::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Corpus(arguments) => corpus::run(&arguments),
        Command::Features(arguments) => features::run(&arguments),
        Command::Gallery(arguments) => gallery::run(&arguments),
        Command::Guiding(arguments) => guiding::run(&arguments),
        Command::Hair(case) => hair::run(&case),
        Command::InstallCheck(arguments) => install_check::run(&arguments),
        Command::Instructions(arguments) => instructions::run(&arguments),
        Command::Island(case) => island::run(&case),
        Command::Layers(arguments) => layers::run(&arguments),
        Command::Lighting(case) => lighting::run(&case),
        Command::Media(case) => media::run(&case),
        Command::Peers(arguments) => peers::run(&arguments),
        Command::Ptx(arguments) => ptx::run(&arguments),
        Command::Refraction(case) => refraction::run(&case),
        Command::Serial(arguments) => serial::run(&arguments),
        Command::Subsurface(arguments) => subsurface::run(&arguments),
        Command::Techniques(arguments) => techniques::run(&arguments),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
