//! A record at rest, with all that it takes to go on: while it waits for a page, and between the kernels of a GPU.

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, pod_read_unaligned};
use sheaf_kernel::ray::{CAMERA, Hit};

use crate::{Event, Path, Shadow};

/// The values of [`Waiter::kind`].
const PATH: u16 = 0;
const SHADOW: u16 = 1;
const EVENT: u16 = 2;

/// Work that a path has set off, which traces rays of its own. It is parked as what it takes to start again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    /// A [walk](crate::Walk) under a surface.
    Walk = 3,
    /// A [chord](crate::Probe) of diffusion.
    Probe,
    /// The claimed connections through glass.
    Launch,
    /// The solver, from a collision.
    SolveFromMedium,
    /// The solver, from a hit.
    SolveFromSurface,
    /// An [audit](crate::Audit) of a path's own ray.
    Audit,
}

/// A path or a shadow ray, with what it has found so far.
#[repr(C, align(16))]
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
    /// The tries after which its pages cannot be left to come and go.
    pub const PATIENCE: u16 = 12;
    /// The memory that one takes while it is parked.
    pub const BYTES: usize = size_of::<Self>() + size_of::<u32>();

    /// A `path` that has found this `hit`, after so many `tries`.
    #[inline]
    pub fn of_path(path: Path, hit: Hit, tries: u16) -> Self {
        Self { path, hit, kind: PATH, tries }
    }

    /// The same for a `shadow` ray.
    #[inline]
    pub fn of_shadow(shadow: &Shadow, hit: Hit, tries: u16) -> Self {
        let mut path = Path::zeroed();
        bytes_of_mut(&mut path)[..size_of::<Shadow>()].copy_from_slice(bytes_of(shadow));
        Self { path, hit, kind: SHADOW, tries }
    }

    /// The same for a `path` at an `event`.
    #[inline]
    pub fn of_event(path: Path, event: &Event, tries: u16) -> Self {
        Self::with(EVENT, path, event, tries)
    }

    /// The same for an `errand`, which has this `part` beside its `path`.
    #[inline]
    pub fn of_errand<T: Pod>(errand: Errand, path: Path, part: &T, tries: u16) -> Self {
        Self::with(errand as u16, path, part, tries)
    }

    fn with<T: Pod>(kind: u16, path: Path, part: &T, tries: u16) -> Self {
        const { assert!(size_of::<T>() <= size_of::<Hit>()) };
        let mut hit = Hit::zeroed();
        bytes_of_mut(&mut hit)[..size_of::<T>()].copy_from_slice(bytes_of(part));
        Self { path, hit, kind, tries }
    }

    /// Whether it is any errand.
    #[inline]
    pub fn is_errand(&self) -> bool {
        self.kind > EVENT
    }

    /// What it has beside its path, if it is this `errand`.
    #[inline]
    pub fn part<T: Pod>(&self, errand: Errand) -> Option<T> {
        (self.kind == errand as u16)
            .then(|| pod_read_unaligned(&bytes_of(&self.hit)[..size_of::<T>()]))
    }

    /// Its event, if it is at one.
    #[inline]
    pub fn event(&self) -> Option<Event> {
        (self.kind == EVENT).then(|| pod_read_unaligned(&bytes_of(&self.hit)[..size_of::<Event>()]))
    }

    /// The same, after so many `tries`.
    #[inline]
    pub fn after(self, tries: u16) -> Self {
        Self { tries, ..self }
    }

    /// How many records it counts as in a queue.
    #[inline]
    pub fn demand(&self) -> u32 {
        // A camera ray stands for those of the next pixels, which would else wait too. And a hit that has
        // begun to wait for one page soon loses the others that it has found.
        let following = if !self.is_shadow() && self.path.ray.kind == CAMERA { 64 } else { 1 };
        following << self.tries.min(8)
    }

    /// Whether it is a shadow ray.
    #[inline]
    pub fn is_shadow(&self) -> bool {
        self.kind == SHADOW
    }

    /// That ray.
    #[inline]
    pub fn shadow(&self) -> Shadow {
        pod_read_unaligned(&bytes_of(&self.path)[..size_of::<Shadow>()])
    }
}
