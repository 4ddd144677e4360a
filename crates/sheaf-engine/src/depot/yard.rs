//! Where parked records lie: lists that share one pool of slots.

use bytemuck::allocation::zeroed_slice_box;
use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, pod_read_unaligned};
use sheaf_kernel::ray::{CAMERA, Hit};
use sheaf_transport::{Event, Path, Shadow};

/// Slots that are allocated at once.
const CHUNK: usize = 2048;

/// The values of [`Waiter::kind`].
const PATH: u16 = 0;
const SHADOW: u16 = 1;
const EVENT: u16 = 2;

/// Work that a path has set off, which traces rays of its own. It is parked as what it takes to start again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Walk = 3,
    Probe,
    Launch,
    SolveFromMedium,
    SolveFromSurface,
    Audit,
}

/// A path or a shadow ray, with what it has found so far.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Waiter {
    /// Unless it is a shadow ray, which then fills the start of this.
    pub path: Path,
    /// Detached; unless the path is at an event in a medium or on an errand, whose record then fills the start of this.
    pub hit: Hit,
    kind: u16,
    /// How often it has found something missing from a hit that was certain.
    pub tries: u16,
}

impl Waiter {
    /// The memory that one takes while it is parked.
    pub const BYTES: usize = size_of::<Self>() + size_of::<u32>();

    pub fn of_path(path: Path, hit: Hit, tries: u16) -> Self {
        Self { path, hit, kind: PATH, tries }
    }

    pub fn of_shadow(shadow: &Shadow, hit: Hit, tries: u16) -> Self {
        let mut path = Path::zeroed();
        bytes_of_mut(&mut path)[..size_of::<Shadow>()].copy_from_slice(bytes_of(shadow));
        Self { path, hit, kind: SHADOW, tries }
    }

    pub fn of_event(path: Path, event: &Event, tries: u16) -> Self {
        Self::with(EVENT, path, event, tries)
    }

    pub fn of_errand<T: Pod>(errand: Errand, path: Path, part: &T, tries: u16) -> Self {
        Self::with(errand as u16, path, part, tries)
    }

    fn with<T: Pod>(kind: u16, path: Path, part: &T, tries: u16) -> Self {
        const { assert!(size_of::<T>() <= size_of::<Hit>()) };
        let mut hit = Hit::zeroed();
        bytes_of_mut(&mut hit)[..size_of::<T>()].copy_from_slice(bytes_of(part));
        Self { path, hit, kind, tries }
    }

    pub fn is_errand(&self) -> bool {
        self.kind > EVENT
    }

    /// What it has beside its path, if it is this `errand`.
    pub fn part<T: Pod>(&self, errand: Errand) -> Option<T> {
        (self.kind == errand as u16)
            .then(|| pod_read_unaligned(&bytes_of(&self.hit)[..size_of::<T>()]))
    }

    pub fn event(&self) -> Option<Event> {
        (self.kind == EVENT).then(|| pod_read_unaligned(&bytes_of(&self.hit)[..size_of::<Event>()]))
    }

    /// The same, after so many `tries`.
    pub fn after(self, tries: u16) -> Self {
        Self { tries, ..self }
    }

    /// How many records it counts as in a queue.
    pub fn demand(&self) -> u32 {
        // A camera ray stands for those of the next pixels, which would else wait too. And a hit that has
        // begun to wait for one page soon loses the others that it has found.
        let following = if !self.is_shadow() && self.path.ray.kind == CAMERA { 64 } else { 1 };
        following << self.tries.min(8)
    }

    pub fn is_shadow(&self) -> bool {
        self.kind == SHADOW
    }

    pub fn shadow(&self) -> Shadow {
        pod_read_unaligned(&bytes_of(&self.path)[..size_of::<Shadow>()])
    }
}

/// Some of a yard's records, newest first.
#[derive(Clone, Copy, Default)]
pub struct List {
    head: u32,
    pub len: u32,
}

#[derive(Default)]
pub struct Yard {
    chunks: Vec<Box<[Waiter]>>,
    /// The slot after each in its list. They are kept apart, so that walking a list is quick.
    next: Vec<u32>,
    free: List,
}

impl Yard {
    /// The records in all its lists.
    pub fn len(&self) -> usize {
        self.next.len() - self.free.len as usize
    }

    pub fn push(&mut self, list: &mut List, waiter: &Waiter) {
        let slot = if self.free.len > 0 {
            let slot = self.free.head as usize;
            self.free = List { head: self.next[slot], len: self.free.len - 1 };
            slot
        } else {
            if self.next.len().is_multiple_of(CHUNK) {
                self.chunks.push(zeroed_slice_box(CHUNK));
            }
            self.next.push(0);
            self.next.len() - 1
        };
        self.chunks[slot / CHUNK][slot % CHUNK] = *waiter;
        self.next[slot] = list.head;
        *list = List { head: slot as u32, len: list.len + 1 };
    }

    pub fn pop(&mut self, list: &mut List) -> Option<&Waiter> {
        let slot = list.head as usize;
        *list = List { len: list.len.checked_sub(1)?, head: self.next[slot] };
        self.next[slot] = self.free.head;
        self.free = List { head: slot as u32, len: self.free.len + 1 };
        Some(&self.chunks[slot / CHUNK][slot % CHUNK])
    }
}
