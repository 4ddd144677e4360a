//! Sends steps to Slurm as job arrays, by the manual of `sbatch`.
//!
//! Invariant: users' text reaches `sbatch` only as whole arguments, and never in one that a shell reads.

use std::path::Path;
use std::process::{Command, Stdio};

use super::{Step, text};
use crate::arguments::SubmitArguments;
use crate::{Result, print_table};

/// The most tasks in an array, under Slurm's default `MaxArraySize`.
const ARRAY: usize = 1000;

/// Fails if there is no `sbatch`.
pub fn check() -> Result {
    let hint = "with --no-slurm, only the scripts and the template are written";
    Ok(Command::new("sbatch")
        .arg("--usage")
        .output()
        .map(drop)
        .map_err(|cause| format!("sbatch cannot be run: {cause}; {hint}"))?)
}

/// Submits the `steps` of a job that has this `name`, and whose scripts are in this `folder`. Prints the number of each array.
pub fn submit(
    arguments: &SubmitArguments,
    (name, folder): (&str, &Path),
    steps: &[Step],
) -> Result {
    // Slurm expands `%` in the whole path of a log, even a relative one; and in a path with a backslash it expands nothing.
    let logs = text(folder)?.replace('%', "%%");
    if logs.contains('\\') {
        return Err(format!("{}: Slurm cannot write logs to a path with a backslash; choose another folder with --job", folder.display()).into());
    }
    let (mut awaited, mut queued) = (Vec::new(), Vec::<String>::new());
    for Step { name: step, survives_failure, needs_gpu, tasks } in steps {
        let start = queued.len();
        for first in (0..tasks.len()).step_by(ARRAY) {
            let (mut sbatch, count) = (Command::new("sbatch"), ARRAY.min(tasks.len() - first));
            sbatch.current_dir(folder).args([
                "--parsable",
                "--requeue",
                "--open-mode=append",
                "--nodes=1",
                "--ntasks=1",
            ]);
            sbatch.args([
                format!("--job-name={name}.{step}"),
                format!("--array=0-{}", count - 1),
                format!("--output={logs}/logs/{step}-%A_%a.log"),
            ]);
            sbatch.arg(
                arguments
                    .render
                    .threads
                    .map_or("--exclusive".into(), |threads| format!("--cpus-per-task={threads}")),
            );
            // The budget is that of the process, and Slurm also counts the shell and what the system caches for it.
            sbatch.args(
                arguments
                    .render
                    .scene
                    .memory
                    .map(|size| format!("--mem={}M", (size.0 >> 20) * 11 / 10 + 16)),
            );
            sbatch.args(needs_gpu.then_some("--gres=gpu:1"));
            if !awaited.is_empty() {
                let condition = if *survives_failure { "afterany" } else { "afterok" };
                sbatch.args([
                    format!("--dependency={condition}:{}", awaited.join(":")),
                    "--kill-on-invalid-dep=yes".into(),
                ]);
            }
            sbatch
                .args(&arguments.sbatch)
                .arg(format!("--wrap=exec sh {step}.sh $(({first} + SLURM_ARRAY_TASK_ID))"));

            let output = sbatch
                .stderr(Stdio::inherit())
                .output()
                .map_err(|cause| format!("sbatch cannot be run: {cause}"))?;
            let number = String::from_utf8_lossy(&output.stdout)
                .trim()
                .split(';')
                .next()
                .and_then(|number| number.parse::<u64>().ok());
            let Some(number) = number.filter(|_| output.status.success()) else {
                let left = if queued.is_empty() {
                    String::new()
                } else {
                    format!("; `scancel {}` withdraws the earlier ones", queued.join(" "))
                };
                return Err(format!("sbatch has not queued the step {step}{left}").into());
            };
            queued.push(number.to_string());
            print_table(&[(
                &format!("{step:8}"),
                format!("{number}, with {count} task{}", if count > 1 { "s" } else { "" }),
            )])?;
        }
        awaited = queued[start..].to_vec();
    }
    Ok(())
}
