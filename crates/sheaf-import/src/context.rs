//! What the readers of one scene share: diagnostics, the search for files and the include stack.
//!
//! Invariant: every file that a scene names is looked for before rendering starts, and all that
//! are missing are reported together.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};

use sheaf_scene::{Diagnostics, Error, ImageId, MaterialId, Result, Scene, Tiles, limits};

use crate::assets::Spool;
use crate::colour::Tag;
use crate::file::{File, Found, Miss, Search, UDIM};
use crate::image::has_image_extension;
use crate::per_face::{Ptexes, is_ptex};
use crate::request::{Memory, Request};
use crate::shapes::Origins;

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
    /// Where meshes wait until they are rendered.
    pub(crate) spool: Spool<'a>,
    /// What is known of the scene's shapes besides their data.
    pub(crate) origins: Origins,
    pub(crate) ptexes: Ptexes,
    /// Something that moves has been read before any file gave a shutter.
    pub(crate) read_without_shutter: bool,
    /// Every file that has been found or entered.
    pub files: BTreeSet<PathBuf>,
    /// Those that were looked for in vain.
    pub(crate) absent: BTreeSet<PathBuf>,
    /// The materials of shot files and MTL files that read texture coordinates.
    pub(crate) mapped: HashSet<MaterialId>,
    /// What gives light, but is not meant to be the only light.
    pub(crate) decorative: crate::defaults::Decorative,
    /// The materials of area lights whose surfaces also scatter, as pbrt's do.
    pub(crate) area_lights: HashSet<MaterialId>,
    /// The sets that a lighter's controls speak of.
    pub(crate) casting: crate::casting::Casting,
    /// The shot's regions, by name.
    pub(crate) regions: std::collections::HashMap<String, sheaf_scene::Region>,
    /// One line of the final error for each missing file.
    missing: Vec<String>,
    missing_names: HashSet<String>,
    lacks_image: bool,
    /// A missing image is a warning.
    pub(crate) allow_missing: bool,
    pub(crate) search: Search,
    /// The files being read, outermost first.
    stack: Vec<PathBuf>,
    includes: usize,
    /// The images added so far, by their files and tags.
    images: HashMap<String, ImageId>,
}

impl<'a> Context<'a> {
    /// The start of a load.
    pub fn new(diagnostics: &'a Diagnostics) -> Self {
        Self {
            diagnostics,
            request: Request::default(),
            memory: Memory::default(),
            spool: Spool::unlimited(diagnostics),
            origins: Origins::default(),
            ptexes: Ptexes::default(),
            read_without_shutter: false,
            files: BTreeSet::new(),
            absent: BTreeSet::new(),
            mapped: HashSet::new(),
            decorative: Default::default(),
            area_lights: HashSet::new(),
            casting: Default::default(),
            regions: Default::default(),
            missing: Vec::new(),
            missing_names: HashSet::new(),
            lacks_image: false,
            allow_missing: false,
            search: Search::default(),
            stack: Vec::new(),
            includes: 0,
            images: HashMap::new(),
        }
    }

    /// Finds the file that `place` calls `written`, relative to the folder of the file `beside`:
    /// remapped, on disk or in a package, and in other letter case if need be.
    ///
    /// On `None` the reader carries on without it, and [`Self::finish`] reports it.
    pub fn find(&mut self, beside: &File, written: &str, place: impl Display) -> Option<File> {
        match self.search.file(beside, written) {
            Ok(found) => Some(self.accept(found, written, place)),
            Err(miss) => {
                self.lack(
                    miss,
                    beside,
                    written,
                    has_image_extension(written) || is_ptex(written),
                    place,
                );
                None
            }
        }
    }

    /// [`Self::find`], for a reader that needs a file on disk.
    pub fn resolve(
        &mut self,
        beside: &Path,
        written: &str,
        place: impl Display,
    ) -> Option<PathBuf> {
        let beside = File::from(beside);
        match self.find(&beside, written, &place)? {
            File::Disk(path) => Some(path),
            packed => {
                let miss = Miss::new(packed.name(), "is in a package, and has to be unpacked");
                self.lack(miss, &beside, written, false, place);
                None
            }
        }
    }

    /// [`Self::find`] and [`Self::image_of`], for one file or the tiles of a `<UDIM>` pattern.
    pub fn tiles(
        &mut self,
        scene: &mut Scene,
        beside: &File,
        written: &str,
        tag: Tag,
        place: impl Display,
    ) -> Option<Tiles> {
        let is_pattern = written.contains(UDIM);
        let found = match is_pattern {
            true => self.search.tiles(beside, written),
            false => self.search.file(beside, written).map(|found| vec![(0, found)]),
        };
        let found = found.map_err(|miss| self.lack(miss, beside, written, true, &place)).ok()?;
        let mut is_reported = false;
        let mut tiles = Vec::new();
        for (number, mut found) in found {
            // One report stands for all the tiles.
            found.case_differs &= !is_reported;
            is_reported |= found.case_differs;
            let file = self.accept(found, written, &place);
            tiles.push((number, self.image_of(scene, file, tag)));
        }
        Some(if is_pattern { Tiles::Udim(tiles.into()) } else { Tiles::Single(tiles[0].1) })
    }

    /// Only the shot's path remapping, for layers that another library opens.
    pub fn remapped(&self, written: &str) -> String {
        self.search.remap.apply(written).unwrap_or_else(|| written.to_owned())
    }

    fn accept(&mut self, found: Found, written: &str, place: impl Display) -> File {
        let Found { file, case_differs } = found;
        if case_differs {
            let message =
                format!("using {} for \"{written}\", whose letter case differs", file.name());
            self.diagnostics.warn(place, message);
        }
        self.files.extend(file.on_disk().map(Path::to_owned));
        file
    }

    fn lack(
        &mut self,
        miss: Miss,
        beside: &File,
        written: &str,
        is_image: bool,
        place: impl Display,
    ) {
        let Miss { name, cause } = miss;
        self.absent.insert(name.clone().into());
        let is_escaped = beside.format() == "toml" && written.contains(char::is_control);
        let hint = if is_escaped { BACKSLASH_HINT } else { "" };
        if is_image && self.allow_missing {
            self.diagnostics.warn(place, format!("{name} {cause}, and is left out{hint}"));
        } else if self.missing_names.insert(name.clone()) {
            self.missing.push(format!("{place}: {name} {cause}{hint}"));
            self.lacks_image |= is_image;
        }
    }

    /// Adds the image in `file` to `scene`, once for each `tag`.
    pub fn image_of(&mut self, scene: &mut Scene, file: File, tag: Tag) -> ImageId {
        *self.images.entry(format!("{} as {tag:?}", file.key())).or_insert_with(|| {
            scene.add_image(match &file {
                File::Memory { bytes, .. } => {
                    crate::image::embedded(&file, bytes, tag, &self.spool)
                }
                _ => crate::image::tagged(file, tag),
            })
        })
    }

    /// [`Self::image_of`] for a file on disk, which holds either colours or data.
    pub fn image(&mut self, scene: &mut Scene, path: PathBuf, is_colour: bool) -> ImageId {
        self.image_of(scene, File::Disk(path), if is_colour { Tag::Colour } else { Tag::Data })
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
        let outcome = self.spool.check().and(outcome);
        let mut message = match self.missing.len() {
            0 => return outcome,
            1 => "1 file is missing:".to_owned(),
            count => format!("{count} files are missing:"),
        };
        for line in &self.missing {
            let _ = write!(message, "\n  {line}");
        }
        if self.lacks_image {
            message.push_str("\n[remap] redirects paths, and `allow_missing` leaves images out");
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
