//! `cargo xtask bench`: measures the figures of `docs/performance.md` again, by the commands that stand above them.
//!
//! A **benchmark** there is a block of shell that opens with [`OPENING`]. Its figures follow it, up to [`END`].
//!
//! Invariant: figures are replaced only by those of a command that has succeeded.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{cargo, output, root, sheaf};

const PAGE: &str = "docs/performance.md";
/// The benchmark's name follows this.
const OPENING: &str = "```sh bench ";
const CLOSING: &str = "```\n";
const END: &str = "<!-- end of figures -->";

#[derive(clap::Args)]
pub struct Arguments {
    /// The benchmarks to run [default: all, which takes hours]
    names: Vec<String>,
    /// Only list them
    #[arg(long)]
    list: bool,
}

struct Benchmark<'a> {
    name: &'a str,
    script: &'a str,
    figures: &'a str,
}

fn benchmarks(page: &str) -> Result<Vec<Benchmark<'_>>> {
    fn parse(text: &str) -> Result<Benchmark<'_>> {
        let (name, rest) = text.split_once('\n').unwrap_or((text, ""));
        let parts = rest
            .split_once(CLOSING)
            .and_then(|(script, rest)| Some((script, rest.split_once(END)?.0)));
        let (script, figures) =
            parts.with_context(|| format!("{PAGE}: the benchmark {name} lacks its {END}"))?;
        Ok(Benchmark { name, script, figures })
    }
    page.split(OPENING).skip(1).map(parse).collect()
}

/// The `page`, with other `figures` for the benchmark of this `name`.
fn revised(page: &str, name: &str, figures: &str) -> Result<String> {
    let all = benchmarks(page)?;
    let Benchmark { script, figures: old, .. } =
        all.iter().find(|it| it.name == name).with_context(|| format!("{PAGE} has lost {name}"))?;
    let block = |figures: &str| format!("{OPENING}{name}\n{script}{CLOSING}{figures}{END}");
    Ok(page.replacen(&block(old), &block(figures), 1))
}

pub fn run(Arguments { names, list }: &Arguments) -> Result<()> {
    let path = root().join(PAGE);
    let page = fs::read_to_string(&path).context(PAGE)?;
    let mut all = benchmarks(&page)?;
    for name in names {
        ensure!(all.iter().any(|it| it.name == name), "{PAGE} has no benchmark {name}: see --list");
    }
    all.retain(|it| names.is_empty() || names.iter().any(|name| name == it.name));
    if *list {
        all.iter().for_each(|it| println!("{}", it.name));
        return Ok(());
    }
    if std::env::var_os("SHEAF").is_none() {
        output(cargo().args(["build", "--release", "--bin", "sheaf"]))?;
    }
    let (sheaf, mut failed) = (sheaf()?, Vec::new());
    for Benchmark { name, script, .. } in all {
        eprintln!("== {name}");
        match measure(script, &sheaf) {
            Ok(figures) => {
                eprint!("{figures}");
                fs::write(&path, revised(&fs::read_to_string(&path)?, name, &figures)?)
                    .context(PAGE)?;
            }
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(name);
            }
        }
    }
    ensure!(failed.is_empty(), "these have failed, and keep their figures: {}", failed.join(", "));
    Ok(())
}

fn measure(script: &str, sheaf: &Path) -> Result<String> {
    let printed = output(
        Command::new("bash")
            .args(["-euo", "pipefail", "-c", script])
            .current_dir(root())
            .env("SHEAF", sheaf)
            .env("SCENES", root().join("target/peer-scenes")),
    )?;
    ensure!(!printed.trim().is_empty(), "it has printed no figures");
    Ok(format!("\n{}\n\n<sub>{}</sub>\n", printed.trim(), machine()?))
}

/// The processor, as Linux describes it.
fn machine() -> Result<String> {
    let facts = fs::read_to_string("/proc/cpuinfo").context("benchmarks need Linux")?;
    let fact = |name| {
        let mut all = facts.lines().filter_map(|line| line.split_once(':'));
        all.find(|(key, _)| key.trim() == name).map_or("?", |(_, value)| value.trim())
    };
    let cores = std::thread::available_parallelism()?;
    Ok(format!(
        "{} (family {}, model {}), {cores} cores",
        fact("model name"),
        fact("cpu family"),
        fact("model")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_figures_replace_those_of_one_benchmark_and_nothing_else() {
        let page = |figures| {
            format!(
                "a\n{OPENING}one\nrun\n```\nold\n{END}\nb\n{OPENING}two\nrun\n```\n{figures}\n{END}\nc"
            )
        };
        assert_eq!(revised(&page("old"), "two", "new\n").unwrap(), page("new"));
        assert!(revised(&page("old").replacen(END, "", 1), "two", "new\n").is_err());
    }

    #[test]
    fn every_benchmark_in_the_docs_has_a_name_of_its_own_and_figures() {
        let page = fs::read_to_string(root().join(PAGE)).unwrap();
        let all = benchmarks(&page).unwrap();
        assert!(all.len() > 10 && all.iter().all(|it| it.figures.contains("<sub>")));
        assert_eq!(
            std::collections::HashSet::<_>::from_iter(all.iter().map(|it| it.name)).len(),
            all.len()
        );
    }
}
