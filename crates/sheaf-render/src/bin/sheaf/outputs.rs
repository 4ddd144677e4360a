//! Where files go.
//!
//! Invariant: an output is checked before the work that fills it, and never replaces an input.

use std::path::{Path, PathBuf};

use sheaf_film::Format;

use sheaf_import::file::has_frame;

use crate::{Result, warn};

/// Fails unless each of `outputs` can be written, and is neither one of `inputs` nor another output.
pub fn check<'a>(outputs: &[&Path], inputs: impl IntoIterator<Item = &'a Path>) -> Result {
    let inputs: Vec<_> = inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect();
    let mut earlier = Vec::new();
    for output in outputs {
        sheaf_film::check_writable(output)?;
        let name = output.display();
        let identity = identity(output).map_err(|cause| format!("{name}: {cause}"))?;
        if inputs.contains(&identity) {
            return Err(format!("{name}: is an input; choose another name for the output").into());
        }
        if earlier.contains(&identity) {
            return Err(format!("{name}: is named for two outputs").into());
        }
        earlier.push(identity);
    }
    Ok(())
}

/// Ends the process, since several frames would be written to one `output`.
pub fn refuse_unnumbered(output: &Path) -> ! {
    crate::refuse(format!(
        "{} has no #### for the frame number, so each frame would replace the last",
        output.display()
    ))
}

/// The canonical path of a file that need not exist yet, in a folder that does.
fn identity(path: &Path) -> std::io::Result<PathBuf> {
    if path.try_exists()? {
        return path.canonicalize();
    }
    let folder = Path::new(".").join(path).with_file_name("").canonicalize()?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

/// The `path` for a `pass`, whose name takes the place of `<pass>`, or else goes before the first dot.
pub fn of_pass(path: &Path, pass: Option<&str>) -> PathBuf {
    let (Some(pass), Some(name), Some(prefix)) = (pass, path.file_name(), path.file_prefix())
    else {
        return path.into();
    };
    let (name, prefix) = (name.to_string_lossy(), prefix.to_string_lossy());
    path.with_file_name(if name.contains("<pass>") {
        name.replace("<pass>", pass)
    } else {
        format!("{prefix}.{pass}{}", &name[prefix.len()..])
    })
}

/// The image to write when the user names none. It is always in the current folder, because a
/// scene from elsewhere must not choose which files it can replace.
pub fn default_image(wish: Option<&Path>, scenes: &[PathBuf], is_numbered: bool) -> PathBuf {
    let name = default_name(wish, scenes);
    match name.extension().filter(|_| is_numbered && !has_frame(&name)) {
        Some(extension) => name.with_extension("####").with_added_extension(extension),
        None => name,
    }
}

fn default_name(wish: Option<&Path>, scenes: &[PathBuf]) -> PathBuf {
    let wish = wish.map(|wish| PathBuf::from(wish.to_string_lossy().replace('\\', "/")));
    let Some(name) = wish.as_deref().and_then(Path::file_name).map(PathBuf::from) else {
        let last = scenes.last().and_then(|scene| scene.file_name());
        let mut name = PathBuf::from(last.unwrap_or_default());
        if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            name.set_extension("");
        }
        return name.with_extension("exr");
    };
    let Err(cause) = Format::of(&name) else { return name };
    let name = name.with_extension("exr");
    warn([format!("{cause}; writing {} instead", name.display())]);
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_image_is_in_the_current_folder() {
        let scenes = ["base.toml", "sets/tree.v2.PLY.gz"].map(PathBuf::from);
        for (wish, expected) in [
            (None, "tree.v2.exr"),
            (Some(".."), "tree.v2.exr"),
            (Some("../renders/a.PNG"), "a.PNG"),
            (Some(r"C:\renders\a.exr"), "a.exr"),
            (Some("a.pfm"), "a.exr"),
        ] {
            assert_eq!(default_name(wish.map(Path::new), &scenes), Path::new(expected));
        }
    }
}
