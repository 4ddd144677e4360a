//! `sheaf completions` and `sheaf man`, which both follow from the grammar of the command line.

use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Result;
use crate::arguments::Command;

pub fn completions(shell: Shell) -> Result {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "sheaf", &mut script);
    Ok(io::stdout().write_all(&script).map_err(|cause| format!("standard output: {cause}"))?)
}

pub fn pages(folder: &Path) -> Result {
    Ok(std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Command::command(), folder))
        .map_err(|cause| format!("{}: {cause}", folder.display()))?)
}
