//! `cargo xtask ptx`: compiles the kernels, one lane wide, for NVIDIA GPUs.
//!
//! Invariant: PTX that passes rounds every operation as the CPU does, and calls nothing outside
//! itself. No GPU is needed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{cargo, fresh_folder, output, root};

/// The oldest GPUs that the PTX runs on: Turing.
const OLDEST: &str = "sm_75";
/// Where `.ci/run` installs what the machine lacks.
const RUST_SOURCE: &str = "target/tools/rust-src/lib/rustlib/src/rust/library";
const PTXAS: &str = "target/tools/nvcc/nvidia/cuda_nvcc/bin/ptxas";

pub fn run() -> Result<()> {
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
    Ok(())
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
        "atom" | "red" if is_float => Some("the result depends on the order of threads"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::fault;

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
            "\tatom.global.add.u64 %rd1, [%rd2], %rd3;",
            ".visible .entry approx(",
            ".func  (.param .b32 func_retval0) helper(",
        ] {
            assert_eq!(fault(line), None, "{line}");
        }
    }
}
