//! `cargo xtask ptx`: compiles the kernels, one lane wide, for NVIDIA GPUs.
//!
//! Invariant: PTX that passes rounds every operation as the CPU does, and calls nothing outside
//! itself. No GPU is needed. The copy that Sheaf embeds was compiled from the present source.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use sha2::{Digest, Sha256};

use crate::shell::{cargo, fresh_folder, output, root};

/// The oldest GPUs that the PTX runs on: Turing.
const OLDEST: &str = "sm_75";
/// Where `.ci/run` installs what the machine lacks.
const RUST_SOURCE: &str = "target/tools/rust-src/lib/rustlib/src/rust/library";
const PTXAS: &str = "target/tools/nvcc/nvidia/cuda_nvcc/bin/ptxas";

/// The PTX that Sheaf embeds, whose first line is a [`stamp`].
const EMBEDDED: &str = "crates/sheaf-card/src/kernels.ptx.gz";
/// What that is compiled from.
const SOURCES: [&str; 8] = [
    "crates/sheaf-math/src",
    "crates/sheaf-kernel/src",
    "crates/sheaf-transport/src",
    "crates/sheaf-trace/src",
    "crates/sheaf-wave/src",
    "gpu/src",
    "gpu/Cargo.toml",
    "gpu/Cargo.lock",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Replace the PTX that Sheaf embeds
    #[arg(long)]
    write: bool,
}

/// A comment with a hash of the kernels' source, but for its comments, its indentation and its tests. The PTX itself cannot be
/// compared, since its names follow the checkout's path.
fn stamp() -> Result<String> {
    let mut hash = Sha256::new();
    for entry in SOURCES.iter().flat_map(|source| {
        walkdir::WalkDir::new(root().join(source))
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|it| it.path().file_stem().is_some_and(|stem| stem != "tests"))
    }) {
        let path = entry?.into_path();
        if path
            .extension()
            .is_some_and(|kind| ["rs", "toml", "lock"].iter().any(|known| kind == *known))
        {
            let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
            let lines = Vec::from_iter(
                text.lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty() && !line.starts_with("//")),
            );
            let end = lines.windows(2).position(|pair| pair == ["#[cfg(test)]", "mod tests {"]);
            lines[..end.unwrap_or(lines.len())].iter().for_each(|line| hash.update(line));
        }
    }
    Ok(format!("// Sheaf's kernels, from source {:x}", hash.finalize()))
}

/// Fails if the embedded PTX is of other source. It would then read the host's tables wrongly.
fn check_embedded() -> Result<()> {
    let file = fs::File::open(root().join(EMBEDDED)).context(EMBEDDED)?;
    let first =
        BufReader::new(GzDecoder::new(file)).lines().next().transpose().context(EMBEDDED)?;
    ensure!(first == Some(stamp()?), "{EMBEDDED} is out of date: run `cargo xtask ptx --write`");
    Ok(())
}

pub fn run(Arguments { write }: &Arguments) -> Result<()> {
    let path = fresh_folder("ptx")?.join("sheaf.ptx");
    compile(&path)?;
    let ptx = fs::read_to_string(&path).with_context(|| path.display().to_string())?;

    let faults = ptx.lines().zip(1..).filter_map(|(line, number)| {
        Some(format!("{}:{number}: {}: {}", path.display(), fault(line)?, line.trim()))
    });
    let faults: Vec<_> = faults.collect();
    let first = faults[..faults.len().min(20)].join("\n");
    ensure!(faults.is_empty(), "{} lines of the PTX are forbidden:\n{first}", faults.len());
    let entries = ptx.matches(".visible .entry ").count();
    ensure!(entries > 0, "{} has no entry points", path.display());

    let installed = Some(root().join(PTXAS)).filter(|path| path.exists());
    let mut ptxas = Command::new(installed.unwrap_or("ptxas".into()));
    ptxas.args(["--verbose", "--gpu-name", OLDEST, "--output-file"]);
    output(ptxas.arg(path.with_extension("cubin")).arg(&path))
        .context("assembling (.ci/run installs ptxas)")?;
    println!("{}: {entries} entry points, {} KB", path.display(), ptx.len() / 1000);
    if *write {
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        write!(packed, "{}\n{ptx}", stamp()?)?;
        fs::write(root().join(EMBEDDED), packed.finish()?).context(EMBEDDED)?;
    }
    check_embedded()
}

/// Builds `gpu/`, and `core` with it. The target is unstable, as is everything set here.
fn compile(path: &Path) -> Result<()> {
    let target = root().join("gpu/target");
    let flags = format!("-Ctarget-cpu={OLDEST} -Zunstable-options -Cpanic=immediate-abort");
    let build = |subcommand: &str| -> Result<Command> {
        let mut command = cargo();
        command.current_dir(root().join("gpu")).arg(subcommand);
        command.args(["--locked", "--release", "--target", "nvptx64-nvidia-cuda"]);
        command.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", &flags);
        command.env("CARGO_TARGET_DIR", &target).env("__CARGO_TESTS_ONLY_SRC_ROOT", rust_source()?);
        Ok(command)
    };
    // Cargo does not know of the PTX, so it would not write it again for an unchanged crate.
    output(build("clean")?.args(["--quiet", "--package", "sheaf-gpu"]))?;
    let emit = format!("--emit=asm={}", path.display());
    output(build("rustc")?.args(["-Zbuild-std=core", "--", "-Dwarnings", &emit]))?;
    Ok(())
}

/// The source of this compiler's standard library.
fn rust_source() -> Result<PathBuf> {
    let sysroot = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let places =
        [Path::new(sysroot.trim()).join("lib/rustlib/src/rust/library"), root().join(RUST_SOURCE)];
    let found = places.into_iter().find(|place| place.join("core").is_dir());
    found
        .context("the compiler's source is missing: run `rustup component add rust-src` or .ci/run")
}

/// Why this line of PTX could give other bits than the CPU, or fail to load.
fn fault(line: &str) -> Option<&'static str> {
    let code = line.split("//").next()?;
    let mut words = code.split_whitespace().filter(|word| !word.starts_with(['@', '{']));
    let mut parts = words.next()?.split('.');
    let (operation, modifiers) = (parts.next()?, parts.collect::<Vec<_>>());
    let has = |modifier| modifiers.contains(&modifier);
    let is_float = modifiers.iter().any(|m| ["f16", "f32", "f64"].iter().any(|f| m.starts_with(f)));
    match operation {
        "" if has("extern") && words.next() == Some(".func") => Some("a call outside the module"),
        _ if has("approx") || has("full") => Some("an approximation"),
        _ if has("ftz") => Some("subnormal numbers are flushed"),
        "add" | "sub" | "mul" | "mad" if is_float && !has("rn") => Some("the driver may fuse this"),
        "min" | "max"
            if is_float && code.matches('%').count() > 2 + usize::from(code.contains('@')) =>
        {
            Some("this orders the two zeros")
        }
        "atom" | "red" if is_float => Some("the result depends on the order of threads"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{check_embedded, fault};

    #[test]
    fn the_embedded_kernels_are_of_the_present_source() {
        check_embedded().unwrap();
    }

    #[test]
    fn inexact_instructions_are_rejected() {
        for line in [
            "\tadd.f32 \t%r1, %r2, %r3;",
            "\t@!%p1 mul.f64 %rd1, %rd2, %rd3;",
            "\t{ sub.f32x2 %rd1, %rd2, %rd3; }",
            "\tadd.rz.f32 %r1, %r2, %r3; // add.rn.f32",
            "\tmul.rn.ftz.f32 %r1, %r2, %r3;",
            "\tsqrt.approx.f32 %r1, %r2;",
            "\tdiv.full.f32 %r1, %r2, %r3;",
            "\tmax.f32 %r1, %r2, %r3;",
            "\tatom.global.add.f32 %r1, [%rd1], %r2;",
            ".extern .func  (.param .b32 func_retval0) sinf",
        ] {
            assert!(fault(line).is_some(), "{line}");
        }
    }

    #[test]
    fn exact_instructions_pass() {
        for line in [
            "",
            "// add.f32 and sqrt.approx.f32",
            "\tadd.rn.f32 \t%r1, %r2, %r3;",
            "\t@%p1 fma.rn.f32 %r1, %r2, %r3, %r4;",
            "\tmul.wide.u32 %rd1, %r1, 4;",
            "\tneg.f32 %r1, %r2;",
            "\t@%p1 max.f32 %r1, %r2, 0f3F800000;",
            "\tatom.global.add.u64 %rd1, [%rd2], %rd3;",
            ".visible .entry approx(",
            ".func  (.param .b32 func_retval0) helper(",
        ] {
            assert_eq!(fault(line), None, "{line}");
        }
    }
}
