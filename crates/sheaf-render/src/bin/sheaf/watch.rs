//! The thread that attends to signals and to the timer, whatever the others are doing.
//!
//! Invariant: SIGINT and SIGTERM end the process as they would have anyway, once the frame has been saved. They wait for no other
//! work, and leave no temporary file.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::json;
use sheaf_store::lock;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::keeper::Keeper;
use crate::log;

/// How often it looks.
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Watch {
    /// That of the frame that is being rendered.
    keeper: Mutex<Weak<Keeper>>,
    /// The signal that is to end the process, or 0.
    ending: Arc<AtomicUsize>,
    wants_snapshot: Arc<AtomicBool>,
}

impl Watch {
    pub fn start() -> io::Result<Arc<Self>> {
        let watch = Arc::new(Self::default());
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, watch.ending.clone(), signal as usize)?;
        }
        sheaf_store::catch_unix_signals(watch.wants_snapshot.clone())?;
        let own = watch.clone();
        let attend = move || loop {
            std::thread::sleep(PAUSE);
            own.attend();
        };
        std::thread::Builder::new().name("watch".into()).spawn(attend).map(|_| watch)
    }

    /// Attends to a `keeper`, for as long as that lasts.
    pub fn over(&self, keeper: &Arc<Keeper>) {
        *lock(&self.keeper) = Arc::downgrade(keeper);
    }

    fn attend(&self) {
        let keeper = lock(&self.keeper).upgrade();
        if let signal @ 1.. = self.ending.load(SeqCst) {
            keeper.iter().for_each(|keeper| keeper.save_at_last());
            log::event("interrupted", json!({ "signal": signal }));
            let _no_more_files = sheaf_film::abandon_writes();
            let _ = low_level::emulate_default_handler(signal as i32);
            std::process::exit(128 + signal as i32);
        }
        if let Some(keeper) = keeper {
            if self.wants_snapshot.swap(false, SeqCst) {
                keeper.snapshot();
            }
            keeper.save_if_due();
        }
    }
}
