//! Corpus runs, benchmarks and build checks: `cargo xtask COMMAND`.
//!
//! Invariant: a command that finds a fault, or nothing to check, fails.

mod contest;
mod corpus;
mod features;
mod gallery;
mod hair;
mod install_check;
mod island;
mod layers;
mod lighting;
mod media;
mod picture;
mod ptx;
mod refraction;
mod shell;
mod subsurface;
mod techniques;
mod timing;

use std::process::ExitCode;

use clap::Parser;

/// Sheaf's corpus runs, benchmarks and build checks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Render a folder of scenes, or compare some of them with reference images
    Corpus(corpus::Arguments),
    /// Measure what motion blur and texture layers cost
    Features(features::Arguments),
    /// Render the README's pictures
    Gallery(gallery::Arguments),
    /// Measure the memory of curves and particles
    #[command(subcommand)]
    Hair(hair::Case),
    /// Install sheaf from git and from its packaged crates, and render with each
    InstallCheck(install_check::Arguments),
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
    /// Compile the kernels for NVIDIA GPUs, and check that their arithmetic is exact
    Ptx,
    /// Check and measure the connections across refractive boundaries
    #[command(subcommand)]
    Refraction(refraction::Case),
    /// Measure walks under surfaces, against diffusion and without shells
    Subsurface(subsurface::Arguments),
    /// Measure what sorting, cones, entry points, SIMD and a second thread each gain
    Techniques(techniques::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Corpus(arguments) => corpus::run(&arguments),
        Command::Features(arguments) => features::run(&arguments),
        Command::Gallery(arguments) => gallery::run(&arguments),
        Command::Hair(case) => hair::run(&case),
        Command::InstallCheck(arguments) => install_check::run(&arguments),
        Command::Island(case) => island::run(&case),
        Command::Layers(arguments) => layers::run(&arguments),
        Command::Lighting(case) => lighting::run(&case),
        Command::Media(case) => media::run(&case),
        Command::Ptx => ptx::run(),
        Command::Refraction(case) => refraction::run(&case),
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
