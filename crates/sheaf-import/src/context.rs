//! What the readers of one scene share: diagnostics, the search for files and the include stack.
//!
//! Invariant: every file that a scene names is looked for before rendering starts, and all that
//! are missing are reported together.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fmt::{Display, Write};
use std::fs;
use std::path::{Component, Path, PathBuf};

use sheaf_scene::{Diagnostics, Encoding, Error, ImageId, MaterialId, Result, Scene, limits};

use crate::request::{Memory, Request};
use crate::source::format_of;

/// Added to an error that a backslash in a TOML string may have caused.
pub(crate) const BACKSLASH_HINT: &str = r"; a path with `\` needs single quotes, as in 'sub\a.obj'";

/// The state of one load.
pub struct Context<'a> {
    /// Where to record what is ignored, approximated or repaired.
    pub diagnostics: &'a Diagnostics,
    /// What the shot asks of scene files. Readers fill in what it leaves open.
    pub request: Request,
    /// What the frames before this one have kept.
    pub memory: Memory,
    /// Something that moves has been read before any file gave a shutter.
    pub(crate) read_without_shutter: bool,
    /// Every file that has been found or entered.
    pub files: BTreeSet<PathBuf>,
    /// The materials of shot files and MTL files that read texture coordinates.
    pub(crate) mapped: HashSet<MaterialId>,
    /// For each image that has been given as a bump map, whether it holds normals.
    pub(crate) normal_maps: HashMap<ImageId, bool>,
    /// One line of the final error for each missing file.
    missing: Vec<String>,
    missing_paths: HashSet<PathBuf>,
    /// The entries of each folder that has been searched, by their names in lower case.
    listings: HashMap<PathBuf, HashMap<String, Vec<OsString>>>,
    /// The files being read, outermost first.
    stack: Vec<PathBuf>,
    includes: usize,
    /// The images added so far, by their file and whether they hold colours.
    images: HashMap<(PathBuf, bool), ImageId>,
}

impl<'a> Context<'a> {
    /// The start of a load.
    pub fn new(diagnostics: &'a Diagnostics) -> Self {
        Self {
            diagnostics,
            request: Request::default(),
            memory: Memory::default(),
            read_without_shutter: false,
            files: BTreeSet::new(),
            mapped: HashSet::new(),
            normal_maps: HashMap::new(),
            missing: Vec::new(),
            missing_paths: HashSet::new(),
            listings: HashMap::new(),
            stack: Vec::new(),
            includes: 0,
            images: HashMap::new(),
        }
    }

    /// Finds the file that `place` calls `written`, relative to the folder of the file `beside`.
    ///
    /// On `None` the reader carries on without it, and [`Self::finish`] reports it.
    pub fn resolve(
        &mut self,
        beside: &Path,
        written: &str,
        place: impl Display,
    ) -> Option<PathBuf> {
        let path = join(beside, written);
        if path.is_file() {
            self.files.insert(path.clone());
            return Some(path);
        }
        let cause = match self.match_case(&path) {
            Ok(found) => {
                let message = format!("using {} for \"{written}\"", found.display());
                self.diagnostics.warn(place, format!("{message}, whose letter case differs"));
                self.files.insert(found.clone());
                return Some(found);
            }
            Err(cause) => cause,
        };
        if self.missing_paths.insert(path.clone()) {
            let is_escaped = format_of(beside) == "toml" && written.contains(char::is_control);
            let hint = if is_escaped { BACKSLASH_HINT } else { "" };
            self.missing.push(format!("{place}: {} {cause}{hint}", path.display()));
        }
        None
    }

    /// The one file whose path differs from `path` only in letter case, or why there is none.
    fn match_case(&mut self, path: &Path) -> Result<PathBuf, &'static str> {
        let mut found = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) if !found.join(name).exists() => {
                    let listing =
                        self.listings.entry(found.clone()).or_insert_with(|| list(&found));
                    match listing.get(&name.to_string_lossy().to_lowercase()).map(Vec::as_slice) {
                        Some([only]) => found.push(only),
                        Some(_) => return Err("matches several files that differ in letter case"),
                        None => return Err("does not exist"),
                    }
                }
                _ => found.push(component),
            }
        }
        if found.is_file() { Ok(found) } else { Err("is not a file") }
    }

    /// Adds the image `path` to `scene`, once. Integer samples are sRGB if `is_colour`, else linear.
    pub fn image(&mut self, scene: &mut Scene, path: PathBuf, is_colour: bool) -> ImageId {
        *self.images.entry((path, is_colour)).or_insert_with_key(|(path, _)| {
            let encoding = if is_colour { Encoding::Srgb } else { Encoding::Linear };
            scene.add_image(crate::image::asset(path.clone(), Some(encoding)))
        })
    }

    /// Notes that `place` starts to read the file `path`. Pair it with [`Self::leave`].
    pub fn enter(&mut self, path: &Path, place: impl Display) -> Result<()> {
        let identity = path.canonicalize().map_err(|cause| Error::at(path.display(), cause))?;
        let refuse = |cause: String| Err(Error::at(&place, format!("{} {cause}", path.display())));
        if self.stack.contains(&identity) {
            return refuse("includes itself".into());
        }
        if self.stack.len() > limits::INCLUDE_DEPTH {
            return refuse(format!("is past the include depth limit of {}", limits::INCLUDE_DEPTH));
        }
        if self.includes > limits::INCLUDES {
            return refuse(format!("is past the limit of {} includes in all", limits::INCLUDES));
        }
        self.includes += 1;
        self.files.insert(path.to_owned());
        self.stack.push(identity);
        Ok(())
    }

    /// Notes that the file last entered has been read.
    pub fn leave(&mut self) {
        self.stack.pop();
    }

    /// Ends the load with `outcome`, or with the list of missing files. Those come first, because
    /// a later fault, such as an unknown material, may follow from them.
    pub fn finish<T>(self, outcome: Result<T>) -> Result<T> {
        let mut message = match self.missing.len() {
            0 => return outcome,
            1 => "1 file is missing:".to_owned(),
            count => format!("{count} files are missing:"),
        };
        for line in &self.missing {
            let _ = write!(message, "\n  {line}");
        }
        if let Err(error) = outcome {
            let _ = write!(message, "\n{error}");
        }
        Err(Error::new(message))
    }
}

/// The path `written`, with either separator, relative to the folder of the file `beside`.
pub fn join(beside: &Path, written: &str) -> PathBuf {
    beside.parent().unwrap_or(Path::new("")).join(written.replace('\\', "/"))
}

fn list(folder: &Path) -> HashMap<String, Vec<OsString>> {
    let mut listing = HashMap::<_, Vec<_>>::new();
    // The empty path is the working directory, which `read_dir` knows only as ".".
    for entry in fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten() {
        let name = entry.file_name();
        listing.entry(name.to_string_lossy().to_lowercase()).or_default().push(name);
    }
    listing
}
