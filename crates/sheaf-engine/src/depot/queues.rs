//! A queue for each page, ranked by the records that wait for each of its bytes.

use std::collections::VecDeque;
use std::ops::Range;

use sheaf_store::{REQUEST, SHRUNK, Store};

use super::yard::List;

/// Ranks, two to each doubling.
const RANKS: usize = 64;

/// The highest, which is for pages that need no reading.
const PRESENT: u8 = RANKS as u8 - 1;

#[derive(Clone, Copy, Default)]
pub struct Queue {
    pub list: List,
    /// Its records, with those that wait elsewhere but will need it too.
    demand: u32,
    kilobytes: u16,
    /// 0 if it has no demand, or is being read.
    rank: u8,
    is_being_read: bool,
}

pub struct Queues {
    by_page: Vec<Queue>,
    /// The pages that have reached each rank, in that order. Some have since moved on.
    ranks: [VecDeque<u32>; RANKS],
    /// A bit for each of those that is not empty.
    occupied: u64,
    /// Otherwise, pages are read in the order that they were first asked for.
    is_ranked: bool,
}

/// The rank of a page for which so many records wait.
pub fn rank(demand: u32, kilobytes: u16) -> u8 {
    let density = (u64::from(demand) << 8) / u64::from(kilobytes.max(1));
    (density.saturating_mul(density).max(2).ilog2() as u8).min(PRESENT - 1)
}

impl Queues {
    pub fn new(is_ranked: bool) -> Self {
        Self {
            by_page: Vec::new(),
            ranks: [const { VecDeque::new() }; RANKS],
            occupied: 0,
            is_ranked,
        }
    }

    /// Adds to the demand for a page, and returns its list.
    pub fn ask(&mut self, store: &Store, page: u32, demand: u32) -> &mut List {
        if page as usize >= self.by_page.len() {
            self.by_page.resize(page as usize + 1, Queue::default());
        }
        let queue = &mut self.by_page[page as usize];
        if queue.kilobytes == 0 {
            queue.kilobytes = store.extent(page).bytes.div_ceil(1024) as u16;
        }
        queue.demand = queue.demand.saturating_add(demand);
        let place = store.places()[page as usize].load(std::sync::atomic::Ordering::Relaxed);
        let rank = match self.is_ranked {
            _ if place != 0 && place & SHRUNK == 0 => PRESENT,
            true => rank(queue.demand, queue.kilobytes),
            false => 1,
        };
        if rank > queue.rank && !queue.is_being_read {
            queue.rank = rank;
            self.ranks[usize::from(rank)].push_back(page);
            self.occupied |= 1 << rank;
        }
        &mut queue.list
    }

    /// Whether some page may have at least this rank.
    pub fn reaches(&self, least: u8) -> bool {
        self.occupied >> least != 0
    }

    /// The page that is most worth reading, if it has at least this rank, with those beside it that are
    /// also wanted, up to `most` in all. They cost little more to read than it alone.
    pub fn begin(&mut self, store: &Store, least: u8, most: usize) -> Option<Range<u32>> {
        let page = self.foremost(least)?;
        let (mut run, siblings) = (page..page + 1, store.siblings(page));
        let is_absent = |queue: &Queue| (1..PRESENT).contains(&queue.rank);
        if is_absent(&self.by_page[page as usize]) {
            let mut kilobytes = u32::from(self.by_page[page as usize].kilobytes);
            let mut joins = |page: u32| {
                let queue = self
                    .by_page
                    .get(page as usize)
                    .filter(|it| siblings.contains(&page) && is_absent(it));
                queue.is_some_and(|queue| {
                    kilobytes += u32::from(queue.kilobytes);
                    kilobytes <= REQUEST >> 10
                })
            };
            while run.len() < most && joins(run.end) {
                run.end += 1;
            }
            while run.len() < most && joins(run.start.wrapping_sub(1)) {
                run.start -= 1;
            }
        }
        for queue in &mut self.by_page[run.start as usize..run.end as usize] {
            (queue.rank, queue.is_being_read) = (0, true);
        }
        Some(run)
    }

    fn foremost(&mut self, least: u8) -> Option<u32> {
        while self.reaches(least) {
            let rank = self.occupied.ilog2() as u8;
            match self.ranks[usize::from(rank)].pop_front() {
                Some(page) if self.by_page[page as usize].rank == rank => return Some(page),
                Some(_) => {}
                None => self.occupied &= !(1 << rank),
            }
        }
        None
    }

    /// Empties the queue of a page that has been read.
    pub fn end(&mut self, page: u32) -> List {
        let queue = &mut self.by_page[page as usize];
        std::mem::replace(queue, Queue { kilobytes: queue.kilobytes, ..Queue::default() }).list
    }
}
