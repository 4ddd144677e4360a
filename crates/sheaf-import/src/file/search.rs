//! From a path as a scene writes it, to a file.
//!
//! Invariant: an exact match wins. Failing that, a match in other letter case is taken only if it
//! is the only one, and the caller is told.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::package::inside;
use super::remap::Remap;
use super::{File, Package, is_absolute, is_drive};
use crate::context::join;

/// What stands for a tile's number in a path.
pub(crate) const UDIM: &str = "<UDIM>";
const TILES: RangeInclusive<u32> = 1001..=1999;

const ABSENT: &str = "does not exist";
const AMBIGUOUS: &str = "matches several files that differ in letter case";

/// The entries of a folder, by their names in lower case.
type Listing = BTreeMap<String, Vec<OsString>>;

/// The rules of the search, and the folders and packages that it has looked into.
#[derive(Default)]
pub(crate) struct Search {
    pub remap: Remap,
    listings: HashMap<PathBuf, Listing>,
    packages: HashMap<String, Arc<Package>>,
}

pub(crate) struct Found {
    pub file: File,
    pub case_differs: bool,
}

/// Why there is no file: `name`, then `cause`, make a sentence.
pub(crate) struct Miss {
    pub name: String,
    pub cause: String,
}

impl Miss {
    pub fn new(name: String, cause: impl Into<String>) -> Self {
        Self { name, cause: cause.into() }
    }
}

impl Search {
    /// The file that the file `beside` calls `written`.
    pub fn file(&mut self, beside: &File, written: &str) -> Result<Found, Miss> {
        let wanted = self.locate(beside, written)?;
        self.confirm(wanted)
    }

    /// The tiles of the pattern `written`, in the order of their numbers; at least one.
    pub fn tiles(&mut self, beside: &File, written: &str) -> Result<Vec<(u32, Found)>, Miss> {
        let pattern = self.locate(beside, written)?;
        let mut tiles = Vec::new();
        for number in self.numbers(&pattern.file) {
            let numbered = |path: &str| path.replace(UDIM, &number.to_string());
            let file = match &pattern.file {
                File::Packed { package, entry } => {
                    File::Packed { package: package.clone(), entry: numbered(entry) }
                }
                other => File::Disk(numbered(&other.name()).into()),
            };
            match self.confirm(Found { file, ..pattern }) {
                Ok(found) => tiles.push((number, found)),
                Err(miss) if miss.cause == AMBIGUOUS => return Err(miss),
                // Only the start of its name is that of a tile.
                Err(_) => {}
            }
        }
        if tiles.is_empty() {
            let cause = format!("has no tile from {} to {}", TILES.start(), TILES.end());
            return Err(Miss::new(pattern.file.name(), cause));
        }
        Ok(tiles)
    }

    /// Where `written` points, whether or not a file is there. Packages on the way are opened.
    fn locate(&mut self, beside: &File, written: &str) -> Result<Found, Miss> {
        let written = written.replace('\\', "/");
        let (outer, entries) = split_packages(&written);
        let file = match (self.remap.apply(outer), beside) {
            (Some(path), _) => File::Disk(path.into()),
            (None, File::Packed { package, entry }) => entry_of(package, entry, outer)?,
            (None, _) if is_absolute(outer) => File::Disk(outer.into()),
            (None, File::Disk(path)) => File::Disk(join(path, outer)),
            (None, File::Memory { name, .. }) => File::Disk(join(Path::new(&**name), outer)),
        };
        entries.into_iter().try_fold(Found { file, case_differs: false }, |wanted, entry| {
            let Found { file, case_differs } = self.confirm(wanted)?;
            Ok(Found { file: entry_of(&self.package(&file)?, "", entry)?, case_differs })
        })
    }

    fn package(&mut self, file: &File) -> Result<Arc<Package>, Miss> {
        let name = file.name();
        if let Some(package) = self.packages.get(&name) {
            return Ok(package.clone());
        }
        let package = Package::open(file)
            .map_err(|error| Miss::new(name.clone(), format!("cannot be opened ({error})")))?;
        self.packages.insert(name, package.clone());
        Ok(package)
    }

    /// The file that is at `wanted`, or whose path differs only in letter case.
    fn confirm(&mut self, wanted: Found) -> Result<Found, Miss> {
        let other = match &wanted.file {
            File::Disk(path) if !path.is_file() => match self.match_case(path) {
                Ok(path) if path.is_file() => Ok(File::Disk(path)),
                Ok(_) => Err("is not a file"),
                Err(cause) => Err(cause),
            },
            File::Packed { package, entry } if package.like(entry).all(|like| like != entry) => {
                match package.like(entry).collect::<Vec<_>>()[..] {
                    [] => Err(ABSENT),
                    [only] => Ok(File::Packed { package: package.clone(), entry: only.into() }),
                    _ => Err(AMBIGUOUS),
                }
            }
            _ => return Ok(wanted),
        };
        let file = other.map_err(|cause| Miss::new(wanted.file.name(), cause))?;
        Ok(Found { file, case_differs: true })
    }

    /// The one path on disk that is `path` but for letter case, or why there is none.
    fn match_case(&mut self, path: &Path) -> Result<PathBuf, &'static str> {
        let mut found = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) if !found.join(name).exists() => {
                    let name = name.to_string_lossy().to_lowercase();
                    match self.listing(&found).get(&name).map(Vec::as_slice) {
                        Some([only]) => found.push(only),
                        Some(_) => return Err(AMBIGUOUS),
                        None if is_drive(&name) => return Err("is on a drive that does not exist"),
                        None => return Err(ABSENT),
                    }
                }
                _ => found.push(component),
            }
        }
        Ok(found)
    }

    /// The tile numbers that follow, in some name, what comes before `<UDIM>` in `pattern`.
    fn numbers(&mut self, pattern: &File) -> BTreeSet<u32> {
        let number = |ending: &str| ending.get(..4)?.parse().ok().filter(|n| TILES.contains(n));
        let before = |path: &str| path.split(UDIM).next().unwrap_or_default().to_owned();
        if let File::Packed { package, entry } = pattern {
            return package.endings(&before(entry)).filter_map(number).collect();
        }
        let before = before(&pattern.name());
        let (folder, start) = before.split_at(before.rfind(['/', '\\']).map_or(0, |at| at + 1));
        let Ok(folder) = self.match_case(Path::new(folder)) else { return BTreeSet::new() };
        let start = start.to_lowercase();
        let names = self.listing(&folder).range(start.clone()..);
        names.map_while(|(name, _)| name.strip_prefix(&start)).filter_map(number).collect()
    }

    fn listing(&mut self, folder: &Path) -> &Listing {
        self.listings.entry(folder.to_owned()).or_insert_with(|| {
            let mut listing = Listing::new();
            // The empty path is the working directory, which `read_dir` knows only as ".".
            for entry in fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten() {
                let name = entry.file_name();
                listing.entry(name.to_string_lossy().to_lowercase()).or_default().push(name);
            }
            listing
        })
    }
}

/// Where `path` points from the entry `beside`. As in USD (`SdfComputeAssetPathRelativeToLayer`),
/// a path that does not start with a dot is looked for beside the root layer too.
fn entry_of(package: &Arc<Package>, beside: &str, path: &str) -> Result<File, Miss> {
    let outside = || Miss::new(package.name_of(path), "points outside its package");
    let near = inside(beside, path).ok_or_else(outside)?;
    let exists = |entry: &String| match entry.split_once(UDIM) {
        Some((start, _)) => package.endings(start).next().is_some(),
        None => package.like(entry).next().is_some(),
    };
    let searches = !beside.is_empty() && !path.starts_with('.') && !exists(&near);
    let far = inside(package.first_entry(), path).filter(|far| searches && exists(far));
    Ok(File::Packed { package: package.clone(), entry: far.unwrap_or(near) })
}

/// `a.usdz` and `[b.usdz, c.png]` for `a.usdz[b.usdz[c.png]]`. Other brackets are part of a name.
fn split_packages(written: &str) -> (&str, Vec<&str>) {
    const OPENING: &str = ".usdz[";
    let lower = written.to_ascii_lowercase();
    let depth = written.len() - written.trim_end_matches(']').len();
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in lower.match_indices(OPENING).take(depth) {
        parts.push(&written[start..at + OPENING.len() - 1]);
        start = at + OPENING.len();
    }
    parts.push(&written[start..written.len() - parts.len()]);
    (parts.remove(0), parts)
}
