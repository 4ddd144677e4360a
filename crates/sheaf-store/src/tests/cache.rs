//! Entries on disk: kept, shared, repaired and trimmed.

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::time::{Duration, SystemTime};

use sheaf_scene::{CacheSettings, Diagnostics, Result};
use tempfile::tempdir;

use super::page;
use crate::{Cache, Cost, Key, Volume};

const PAGES: u32 = 3;
const BYTES: u32 = 4000;

fn open(folder: &Path, size: Option<u64>, notes: &Diagnostics) -> Arc<Cache> {
    Arc::new(
        Cache::open(&CacheSettings { folder: Some(folder.into()), size }, false, notes).unwrap(),
    )
}

fn unbounded(folder: &Path) -> Arc<Cache> {
    open(folder, None, &Diagnostics::default())
}

fn key(number: u32) -> Key {
    Key::new("test 1", &[&number.to_le_bytes()])
}

fn try_entry(cache: &Arc<Cache>, number: u32, notes: &Diagnostics) -> Result<Volume> {
    let (summary, volume) =
        cache.volume((key(number), Cost::default()), notes, move |writer, notes| {
            notes.warn("mesh", "it is odd");
            (0..PAGES)
                .try_for_each(|at| writer.push(&page(number * PAGES + at, BYTES)).map(drop))?;
            Ok(number)
        })?;
    assert_eq!((summary, volume.pages()), (number, PAGES));
    Ok(volume)
}

fn entry(cache: &Arc<Cache>, number: u32) -> Volume {
    try_entry(cache, number, &Diagnostics::default()).unwrap()
}

#[track_caller]
fn check(volume: &Volume, number: u32) {
    let mut read = Vec::new();
    for run in [0..1, 1..PAGES] {
        volume
            .fetch(run, |at, bytes| {
                read.push((at, bytes.to_vec()));
                Ok(())
            })
            .unwrap();
    }
    assert!(
        read.into_iter().eq((0..PAGES).map(|at| (at, page(number * PAGES + at, BYTES)))),
        "entry {number} is wrong"
    );
}

/// Entries found, built and repaired.
fn counts(cache: &Cache) -> [u64; 3] {
    let traffic = cache.traffic();
    [traffic.cache_hits, traffic.cache_misses, traffic.cache_repairs]
}

fn files(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_later_run_finds_an_entry_with_its_diagnostics() {
    let folder = tempdir().unwrap();
    for expected in [[0, 1, 0], [1, 0, 0]] {
        let (cache, notes) = (unbounded(folder.path()), Diagnostics::default());
        check(&try_entry(&cache, 7, &notes).unwrap(), 7);
        assert_eq!(counts(&cache), expected);
        assert!(matches!(&notes.take()[..], [note] if note.message == "it is odd"));
    }
}

#[test]
fn damaged_entries_are_built_again_before_use_or_during_it() {
    fn edit(path: &Path, change: fn(&mut Vec<u8>)) {
        let mut bytes = fs::read(path).unwrap();
        change(&mut bytes);
        fs::write(path, bytes).unwrap();
    }
    // Each with whether it harms the pages, and whether the index.
    type Damage = (fn(&Path), bool, bool);
    let damages: [Damage; 7] = [
        (|path| fs::remove_file(path).unwrap(), true, true),
        (|path| fs::remove_dir_all(path.parent().unwrap()).unwrap(), true, true),
        (|path| edit(path, Vec::clear), true, true),
        (|path| edit(path, |bytes| bytes.truncate(bytes.len() / 2)), true, true),
        (|path| edit(path, |bytes| bytes[5000] += 1), true, false),
        (
            |path| {
                edit(path, |bytes| bytes[(PAGES * BYTES.next_multiple_of(64)) as usize + 3] += 1)
            },
            false,
            true,
        ),
        (|path| edit(path, |bytes| bytes.extend([0xff; 16])), false, true),
    ];
    for (damage, harms_pages, harms_index) in damages {
        let folder = tempdir().unwrap();
        let (first, second) = (unbounded(folder.path()), unbounded(folder.path()));
        let volume = entry(&first, 1);
        damage(&first.path(&key(1)));
        check(&volume, 1);
        assert_eq!(counts(&first), [0, 1, harms_pages.into()]);

        damage(&first.path(&key(1)));
        check(&entry(&second, 1), 1);
        assert_eq!(counts(&second), if harms_index { [0, 1, 0] } else { [1, 0, 1] });
    }
}

#[test]
fn an_entry_under_another_name_is_not_believed() {
    let folder = tempdir().unwrap();
    let cache = unbounded(folder.path());
    entry(&cache, 1);
    fs::rename(cache.path(&key(1)), cache.path(&key(2))).unwrap();
    check(&entry(&cache, 2), 2);
}

#[test]
fn a_lost_entry_whose_source_has_changed_is_an_error() {
    let (folder, builds) = (tempdir().unwrap(), AtomicU32::new(0));
    let cache = unbounded(folder.path());
    let built =
        cache.volume((key(1), Cost::default()), &Diagnostics::default(), move |writer, _| {
            writer.push(&page(builds.fetch_add(1, Relaxed), BYTES))
        });
    fs::remove_file(cache.path(&key(1))).unwrap();
    let error = built.unwrap().1.fetch(0..1, |_, _| Ok(())).unwrap_err().to_string();
    assert!(error.ends_with("what it was built from has changed"), "{error}");
    assert!(!cache.holds(&key(1)));
}

#[test]
fn two_caches_share_a_folder_at_once() {
    let (folder, start) = (tempdir().unwrap(), Barrier::new(2));
    let render = || {
        let cache = unbounded(folder.path());
        start.wait();
        for number in 0..50 {
            let volume = entry(&cache, number);
            // As a third render would, in trimming the folder.
            let _ = fs::remove_file(cache.path(&key(number)));
            check(&volume, number);
        }
    };
    std::thread::scope(|scope| _ = [scope.spawn(render), scope.spawn(render)]);
    let cache = unbounded(folder.path());
    (0..50).for_each(|number| check(&entry(&cache, number), number));
    assert_eq!((counts(&cache), files(folder.path())), ([50, 0, 0], 50));
}

#[test]
fn the_entries_used_longest_ago_go_first_and_other_files_stay() {
    let folder = tempdir().unwrap();
    let age = |path: &Path, hours: u32| {
        let time = SystemTime::now() - Duration::from_secs(3600) * hours;
        File::options().append(true).create(true).open(path).unwrap().set_modified(time).unwrap();
    };
    let earlier = unbounded(folder.path());
    for (number, hours) in [(0, 9), (1, 2), (2, 8), (3, 7)] {
        entry(&earlier, number);
        age(&earlier.path(&key(number)), hours);
    }
    let others =
        ["notes.pages", "unfinished-busy", "unfinished-left"].map(|it| folder.path().join(it));
    others.iter().zip([99, 1, 99]).for_each(|(path, hours)| age(path, hours));

    let size = u64::from(PAGES * BYTES) * 7 / 2;
    let cache = open(folder.path(), Some(size), &Diagnostics::default());
    [0, 4].into_iter().for_each(|number| _ = entry(&cache, number));
    drop(cache);
    let held = [0, 1, 2, 3, 4].map(|number| earlier.holds(&key(number)));
    assert_eq!(held, [true, true, false, false, true]);
    assert_eq!(others.map(|path| path.exists()), [true, true, false]);
}

#[test]
fn a_size_of_zero_leaves_nothing_behind() {
    let folder = tempdir().unwrap();
    check(&entry(&open(folder.path(), Some(0), &Diagnostics::default()), 1), 1);
    assert_eq!(files(folder.path()), 0);
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    // A file is in the way, since permissions do not stop every user.
    let (parent, notes) = (tempdir().unwrap(), Diagnostics::default());
    let folder = parent.path().join("cache");
    let (cache, name) = (unbounded(&folder), folder.display().to_string());
    fs::remove_dir(&folder).unwrap();
    fs::write(&folder, "").unwrap();
    let error = try_entry(&cache, 1, &notes).err().unwrap().to_string();
    assert!(error.starts_with(&format!("{name}: cannot write to the cache: ")), "{error}");
    assert!(error.ends_with("set cache.folder"), "{error}");

    // If that is so from the start, the render goes on without keeping anything.
    check(&entry(&open(&folder, None, &notes), 1), 1);
    let notes = notes.take();
    assert!(
        matches!(&notes[..], [it] if it.place == name && it.message.contains("nothing is kept"))
    );
}

#[test]
fn what_a_killed_render_left_is_swept_away_and_a_live_one_keeps_its_own() {
    let parent = tempfile::tempdir().unwrap();
    let left = parent.path().join("unfinished-left");
    fs::create_dir(&left).unwrap();
    fs::write(left.join("sheaf.lock"), "").unwrap();
    let caches = [(); 2].map(|()| open(parent.path(), Some(0), &Diagnostics::default()));
    assert!(!left.exists() && caches.iter().all(|cache| cache.folder().exists()));
}
