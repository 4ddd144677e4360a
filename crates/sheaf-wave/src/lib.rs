//! A GPU's kernels: the integrator's stages, one record to a thread.
//!
//! Records lie in **slots**, and each slot has a [key](Key) that names its next stage. A step sorts the slots by those, and then runs
//! each stage's kernel over its own. What a card cannot do is handed to the processor, as the record that it would have parked.
//!
//! Invariant: there is no arithmetic of light here. A thread writes only its own slot and the spare ones that it is given, and adds
//! only integers to what it shares.
//!
//! Internal to Sheaf: this interface may change in any release.

#![no_std]

mod job;
mod key;
mod media;
mod paths;
mod shadows;
mod sorting;
mod subsurface;
mod thread;

pub use job::{Job, Launch, STRIPS, Tally, Wave};
pub use key::{Key, Queue};

/// Hands a macro each kernel: its variant, its module, and its name there and on a card.
#[macro_export]
macro_rules! kernels {
    ($take:ident) => {
        $take! {
            Count sorting count,
            Place sorting place,
            Collect sorting collect,
            Drain sorting drain,
            Start paths start,
            Trace paths trace,
            Escape paths escape,
            Shade paths shade,
            Fly media fly,
            Scatter media scatter,
            Dim shadows dim,
            Shine shadows shine,
            Attenuate shadows attenuate,
            Walk subsurface walk,
            Probe subsurface probe
        }
    };
}

macro_rules! declare {
    ($($variant:ident $module:ident $name:ident),+) => {
        /// What a card can run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kernel {
            $(#[doc = concat!("`", stringify!($module), "::", stringify!($name), "`.")] $variant),+
        }

        impl Kernel {
            /// Each, at its own number, with its name.
            pub const ALL: &[(Self, &str)] = &[$((Self::$variant, stringify!($name))),+];

            /// Does the work of the thread with this `index`, if the `launch` has so many.
            #[inline(always)]
            pub fn run(self, job: &Job, launch: Launch, index: u32) {
                if index < launch.count {
                    match self {
                        $(Self::$variant => $module::$name(job, launch, index)),+
                    }
                }
            }
        }
    };
}

kernels!(declare);
