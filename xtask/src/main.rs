//! Corpus runs, benchmarks and build checks.

fn main() {}
