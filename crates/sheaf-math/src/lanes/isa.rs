//! The choice of instruction set at run time.

use super::Real;

/// Work that is generic over the lanes. Its `run` must be `#[inline(always)]`.
pub trait Task {
    /// What it gives.
    type Output;
    /// Does the work.
    fn run<F: Real>(self) -> Self::Output;
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    width: usize,
}

impl Isa {
    /// One lane, on any processor.
    pub const PORTABLE: Self = Self { width: 1 };

    /// The instruction set with this many lanes, if the processor has it.
    pub fn with_width(width: usize) -> Option<Self> {
        let present = match width {
            1 => true,
            #[cfg(target_arch = "x86_64")]
            8 => super::avx2::is_present(),
            #[cfg(target_arch = "x86_64")]
            16 => super::avx512::is_present(),
            _ => false,
        };
        present.then_some(Self { width })
    }

    /// Every instruction set that the processor has, widest first.
    pub fn all() -> impl Iterator<Item = Self> {
        [16, 8, 1].into_iter().filter_map(Self::with_width)
    }

    /// The widest.
    pub fn best() -> Self {
        Self::all().next().unwrap_or(Self::PORTABLE)
    }

    /// Its number of lanes.
    pub fn width(self) -> usize {
        self.width
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        match self.width {
            16 => "avx512",
            8 => "avx2",
            _ => "portable",
        }
    }

    /// Runs `task` with this instruction set's lanes.
    pub fn run<T: Task>(self, task: T) -> T::Output {
        match self.width {
            #[cfg(target_arch = "x86_64")]
            16 => run_with::<super::avx512::Floats, T>(task),
            #[cfg(target_arch = "x86_64")]
            8 => run_with::<super::avx2::Floats, T>(task),
            _ => run_with::<f32, T>(task),
        }
    }
}

fn run_with<F: Real, T: Task>(task: T) -> T::Output {
    F::outlined(
        #[inline(always)]
        || task.run::<F>(),
    )
}
