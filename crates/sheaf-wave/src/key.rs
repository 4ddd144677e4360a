//! What is sorted: the stage that each slot waits for.

use crate::Kernel;

/// The stages. Hits come last, in a queue for each program, so that neighbouring threads shade alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// The slot is empty.
    Free,
    /// Its page or its part is absent. It keeps its own queue in its key.
    Waiting,
    /// It is for the processor.
    Handed,
    /// A path that is to be traced.
    Ray,
    /// One that has hit nothing.
    Missed,
    /// One that is to cross the media, up to its hit.
    Flight,
    /// One at an event in those.
    Event,
    /// A shadow ray that is to cross the media.
    Beam,
    /// One that is to be traced.
    Shadow,
    /// One that has met what it may pass.
    Blocked,
    /// A walk under a surface.
    Walk,
    /// A chord of diffusion.
    Probe,
    /// A hit with the first program.
    Hit,
}

impl Queue {
    /// Those of the integrator: each with its kernel, and the spare slots that a record may fill. Those that need none come first.
    pub const STAGES: [(Self, Kernel, u32); 10] = [
        (Self::Ray, Kernel::Trace, 0),
        (Self::Missed, Kernel::Escape, 0),
        (Self::Beam, Kernel::Dim, 0),
        (Self::Shadow, Kernel::Shine, 0),
        (Self::Blocked, Kernel::Attenuate, 0),
        (Self::Walk, Kernel::Walk, 0),
        (Self::Event, Kernel::Scatter, 1),
        (Self::Hit, Kernel::Shade, 2),
        (Self::Flight, Kernel::Fly, 1),
        (Self::Probe, Kernel::Probe, 1),
    ];
}

/// From the lowest bits up: a queue's number, whether the record waits, and its account. That of a free slot is zero.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Key(u32);

impl Key {
    /// The most queues.
    pub const QUEUES: usize = 1 << 17;
    /// The most accounts.
    pub const ACCOUNTS: usize = 1 << 14;
    pub(crate) const FREE: Self = Self(0);
    const WAITS: u32 = Self::QUEUES as u32;

    #[inline(always)]
    pub(crate) fn new(queue: u32, waits: bool, account: usize) -> Self {
        Self(queue | (u32::from(waits) * Self::WAITS) | (account as u32 * 2 * Self::WAITS))
    }

    /// The queue that it is sorted into.
    #[inline(always)]
    pub(crate) fn queue(self) -> usize {
        if self.0 & Self::WAITS == 0 {
            self.0 as usize % Self::QUEUES
        } else {
            Queue::Waiting as usize
        }
    }

    /// The same, once it waits no more.
    #[inline(always)]
    pub(crate) fn woken(self) -> Self {
        Self(self.0 & !Self::WAITS)
    }

    #[inline(always)]
    pub(crate) fn account(self) -> usize {
        (self.0 / (2 * Self::WAITS)) as usize
    }
}
