//! The names of files that come one to a frame.
//!
//! Invariant: only the last run of `#` in a file's own name stands for the frame.

use std::path::{Path, PathBuf};

/// Whether the name of the file `path` has a place for a frame number.
pub fn has_frame(path: &Path) -> bool {
    numbered(path, Some(0.0)) != path
}

/// `path` with `frame`, padded with zeros, in place of the last run of `#` in its file name.
pub fn numbered(path: &Path, frame: Option<f64>) -> PathBuf {
    let parts = path.file_name().and_then(|name| name.to_str()?.rsplit_once('#'));
    let (Some((head, tail)), Some(frame)) = (parts, frame) else { return path.to_owned() };
    let stem = head.trim_end_matches('#');
    let width =
        head.len() - stem.len() + 1 + (frame.to_string().len() - frame.trunc().to_string().len());
    path.with_file_name(format!("{stem}{frame:0width$}{tail}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_run_in_the_name_takes_the_number() {
        let name = |path, frame| numbered(Path::new(path), Some(frame)).display().to_string();
        assert_eq!(name("#/take#2.###.exr", 7.0), "#/take#2.007.exr");
        assert_eq!([1001.0, -3.0, 1.25].map(|frame| name("###", frame)), ["1001", "-03", "001.25"]);
        assert!(!has_frame(Path::new("##/a.exr")));
    }
}
