//! Prints figures as Markdown, which `cargo xtask bench` puts in the docs.

/// Starts a table, whose columns are separated by ` | `.
pub fn heading(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

/// The header of a table with a column for each of some `scenes`, after the `first`.
pub fn heading_of(first: &str, scenes: &[std::path::PathBuf]) {
    heading(
        &scenes
            .iter()
            .fold(first.into(), |all, scene| format!("{all} | `{}`", crate::shell::name_of(scene))),
    );
}

/// A `value` to three figures, or to a whole number if it has more.
pub fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}
