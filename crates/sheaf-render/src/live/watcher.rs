//! Notices when a scene's files are saved.
//!
//! It asks for their times, which works on a network's disks too, where the system sends no notice.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sheaf_import::source::format_of;

/// How often it looks; and at how many files each time, beside the shot files.
pub const PAUSE: Duration = Duration::from_millis(20);
const AT_ONCE: usize = 64;

type Stamp = Option<(u64, SystemTime)>;

#[derive(Default)]
pub struct Watcher {
    /// The shot files come first.
    files: Vec<(PathBuf, Stamp)>,
    shots: usize,
    /// Where among the others it goes on.
    next: usize,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|about| Ok((about.len(), about.modified()?))).ok()
}

impl Watcher {
    /// Also watches these `paths`, which were read from the moment `since` on.
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>, since: SystemTime) {
        // One that has been saved meanwhile may have been read before that.
        let first = |path: &PathBuf| {
            stamp(path).filter(|&(_, time)| !(since..SystemTime::now()).contains(&time))
        };
        self.files.extend(paths.into_iter().map(|path| (path.clone(), first(&path))));
        self.files.sort_by_cached_key(|(path, _)| (format_of(path) != "toml", path.clone()));
        self.files.dedup_by(|later, earlier| later.0 == earlier.0);
        self.shots = self.files.partition_point(|(path, _)| format_of(path) == "toml");
    }

    /// Whether any of those whose turn it is has changed.
    pub fn has_news(&mut self) -> bool {
        let (shots, others) = self.files.split_at_mut(self.shots);
        let first = if self.next < others.len() { self.next } else { 0 };
        self.next = first + AT_ONCE;
        let has_changed =
            |(path, known): &mut (PathBuf, Stamp)| std::mem::replace(known, stamp(path)) != *known;
        shots
            .iter_mut()
            .chain(others[first..].iter_mut().take(AT_ONCE))
            .map(has_changed)
            .filter(|&has_changed| has_changed)
            .count()
            > 0
    }
}
