//! Interruption.
//!
//! Invariant: a signal ends the process as it would have anyway, but never in the middle of a write,
//! which would leave a temporary file behind.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

pub struct Signals {
    at_once: Arc<AtomicBool>,
    /// The signal that has been put off, or 0.
    pending: Arc<AtomicUsize>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let signals = Self { at_once: Arc::new(true.into()), pending: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, signals.pending.clone(), signal as usize)?;
            flag::register_conditional_default(signal, signals.at_once.clone())?;
        }
        // A file that passes `ulimit -f` is then an error like a full disk.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(signals)
    }

    /// Runs `work`, and only then lets a signal take effect.
    pub fn put_off<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        self.at_once.store(false, Ordering::SeqCst);
        let result = work();
        self.at_once.store(true, Ordering::SeqCst);
        match self.pending.load(Ordering::SeqCst) {
            0 => Ok(result),
            signal => low_level::emulate_default_handler(signal as i32).map(|()| result),
        }
    }
}
