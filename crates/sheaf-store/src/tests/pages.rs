//! Eviction, leases, pins and the budget.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use sheaf_scene::{Diagnostics, Error, Result, Settings};

use super::page;
use crate::{Extent, LINE, SHRUNK, Source, Store, USED, USED_WHOLE};

const POOL: u32 = 1 << 20;
const EXTENT: Extent = Extent { bytes: 16 << 10, front: 2 << 10 };
/// How many pages of that size fill the pool.
const FULL: u32 = POOL / EXTENT.bytes;

struct Pages(Vec<Vec<u8>>);

impl Source for Pages {
    fn extent(&self, index: u32) -> Extent {
        Extent { bytes: self.0[index as usize].len() as u32, ..EXTENT }
    }

    fn read(
        &self,
        mut indices: Range<u32>,
        _: u32,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        indices.try_for_each(|index| take(&self.0[index as usize]))
    }
}

fn empty_store(budget: u64) -> Arc<Store> {
    let mut settings = Settings { memory: Some(budget), ..Settings::default() };
    (settings.debug.pool, settings.cache.size) = (Some(POOL.into()), Some(0));
    Store::new(&settings, &Diagnostics::default()).unwrap()
}

/// A store with `count` pages, the size of each of which is `bytes` of its number.
fn store(count: u32, bytes: impl Fn(u32) -> u32) -> (Arc<Store>, Arc<Pages>) {
    let pages = Arc::new(Pages((0..count).map(|index| page(index, bytes(index))).collect()));
    let store = empty_store(1 << 30);
    assert_eq!(store.register(pages.clone(), count).unwrap(), 0);
    (store, pages)
}

/// As much of a page as is in memory.
fn present(store: &Store, page: u32) -> &[u8] {
    let (place, extent) = (store.places()[page as usize].load(Acquire), store.extent(page));
    let bytes = if place & SHRUNK == 0 { extent.bytes } else { extent.front };
    let start = (place & !SHRUNK) as usize * LINE;
    if place == 0 { &[] } else { &store.contents()[start..][..bytes as usize] }
}

/// Reads `pages` in turn, and gives each of `marks` to its page before every one.
fn stream(store: &Store, pages: Range<u32>, marks: &[(usize, u8)]) {
    for page in pages {
        marks.iter().for_each(|&(page, mark)| store.marks()[page].store(mark, Relaxed));
        store.pin(page).unwrap();
    }
}

#[test]
fn threads_read_the_right_bytes_through_a_small_pool() {
    const COUNT: u32 = 200;
    let (store, pages) = store(COUNT, |index| EXTENT.front + index * 7919 % 20_000 * 4);
    let read = |thread: u32| {
        for step in 0..500 {
            let page = (step * step + step * (2 * thread + 1) + 50 * thread) % COUNT;
            let pin = store.pin(page).unwrap();
            assert!(present(&store, page) == pages.0[page as usize], "page {page} is wrong");
            drop(pin);

            // Under a lease, a page that was seen stays as it is while others take its place.
            let (_lease, page) = (store.lease(), (page + step) % COUNT);
            let seen = present(&store, page);
            store.marks()[page as usize].store([USED, USED_WHOLE][step as usize % 2], Relaxed);
            if step % 64 == 0 {
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            assert!(pages.0[page as usize].starts_with(seen), "page {page} changed");
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|thread| _ = scope.spawn(move || read(thread))));
    let traffic = store.traffic();
    assert!(traffic.page_loads > 4 * u64::from(COUNT) && traffic.pages_dropped > 0, "{traffic:?}");
}

#[test]
fn used_pages_stay_or_shrink_until_they_are_no_longer_used() {
    let (store, pages) = store(8 * FULL, |_| EXTENT.bytes);
    stream(&store, 0..3, &[]);
    stream(&store, 3..4 * FULL, &[(0, USED_WHOLE), (1, USED)]);
    assert!(present(&store, 0) == pages.0[0]);
    assert!(present(&store, 1) == &pages.0[1][..EXTENT.front as usize]);
    assert!(present(&store, 2).is_empty());
    assert!(store.try_pin(0).is_some() && store.try_pin(1).is_none());
    let held: usize = (0..4 * FULL).map(|page| present(&store, page).len()).sum();
    assert!(held <= POOL as usize, "{held} bytes are held");

    stream(&store, 4 * FULL..8 * FULL, &[]);
    assert!(present(&store, 0).is_empty() && present(&store, 1).is_empty());
    let traffic = store.traffic();
    assert_eq!((traffic.page_loads, traffic.pages_shrunk), (8 * u64::from(FULL), 1));
}

#[test]
fn pinning_a_shrunk_page_makes_it_whole() {
    let (store, pages) = store(2 * FULL, |_| EXTENT.bytes);
    stream(&store, 0..2 * FULL, &[(0, USED)]);
    assert_eq!(present(&store, 0).len(), EXTENT.front as usize);
    let _pin = store.pin(0).unwrap();
    assert!(present(&store, 0) == pages.0[0]);
}

#[test]
fn pinned_pages_stay_where_they_are_even_past_the_pool() {
    let (store, pages) = store(6 * FULL, |_| EXTENT.bytes);
    let pins: Vec<_> = (0..2 * FULL).map(|page| store.pin(page).unwrap()).collect();
    let seen: Vec<_> = (0..2 * FULL).map(|page| present(&store, page)).collect();
    stream(&store, 2 * FULL..6 * FULL, &[]);
    store.clear();
    for (page, seen) in (0..).zip(seen) {
        assert!(std::ptr::eq(present(&store, page), seen) && seen == pages.0[page as usize]);
    }
    drop(pins);
    store.clear();
    assert!((0..6 * FULL).all(|page| present(&store, page).is_empty()));
}

#[test]
fn a_page_that_cannot_be_read_is_an_error_and_stays_absent() {
    struct Broken;
    impl Source for Broken {
        fn extent(&self, _: u32) -> Extent {
            EXTENT
        }

        fn read(
            &self,
            indices: Range<u32>,
            page: u32,
            _: &mut dyn FnMut(&[u8]) -> Result<()>,
        ) -> Result<()> {
            Err(Error::new(format!("{} as {page}", indices.start)))
        }
    }
    let (store, _) = store(3, |_| EXTENT.bytes);
    assert_eq!(store.register(Arc::new(Broken), 2).unwrap(), 3);
    assert_eq!(store.pin(4).err().unwrap().to_string(), "1 as 4");
    assert!(present(&store, 4).is_empty());
}

#[test]
fn a_budget_too_small_names_the_least_that_would_do() {
    const NEEDED: u64 = 4 << 30;
    let message = empty_store(64 << 20).require(NEEDED, "the film").unwrap_err().to_string();
    let (start, least) = message.rsplit_once(' ').unwrap();
    assert_eq!(start, "memory: 64M is too little for the film: the least that would do is");
    let least = least.strip_suffix('M').unwrap().parse::<u64>().unwrap() << 20;
    assert!(empty_store(least).require(NEEDED, "the film").is_ok());
    assert!(empty_store(least / 100 * 94).require(NEEDED, "the film").is_err());
}

#[test]
fn a_claim_waits_for_others_that_leave_it_no_room() {
    let store = empty_store(4 << 30);
    let claim = || store.make_room(3 << 30);
    let first = claim().unwrap();
    assert!(claim().is_none());
    drop(first);
    assert!(claim().is_some());
}
