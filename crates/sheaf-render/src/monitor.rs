//! A render as other threads see it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use sheaf_engine::{Held, Journal};
use sheaf_film::{Stamp, Viewer, write_keeping};

use crate::checkpoint::file::{self, Header};
use crate::checkpoint::previous;
use crate::{Error, Picture};

/// Saves a [`Render`](crate::Render), or shows its picture, from any thread and at any moment, even within an iteration.
///
/// ```no_run
/// use sheaf_render::{Options, Render, Scene};
///
/// let mut render = Render::new(Scene::load(&["shot.usd"], &Options::new())?)?;
/// render.resume("shot.checkpoint")?;
/// let monitor = render.monitor();
/// while render.try_iterate(|_| ())? {
///     monitor.save("shot.checkpoint")?;
/// }
/// # Ok::<(), sheaf_render::Error>(())
/// ```
#[derive(Clone)]
pub struct Monitor {
    /// The picture's, and then that of a shadow catcher's plate.
    pub(crate) journals: Vec<Arc<Journal>>,
    pub(crate) header: Header,
    pub(crate) viewer: Viewer,
    pub(crate) stamp: Stamp,
}

impl Monitor {
    /// Writes a checkpoint of the work that is complete, replacing any at `path` in one step. That one moves to `PATH.previous`.
    /// Workers that complete more wait until it has been written.
    ///
    /// # Errors
    ///
    /// If it cannot be written. Those two files are then as they were.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let save = || {
            write_keeping(path, Some(&previous(path)), |to| {
                let held = Vec::from_iter(self.journals.iter().map(|journal| journal.hold()));
                let header = Header {
                    histories: held.iter().map(Held::history).collect(),
                    ..self.header.clone()
                };
                file::write(to, &header, |to| held.iter().try_for_each(|held| held.save(to)))
            })
        };
        self.journals[0].timing(|stages| &mut stages.checkpoints, save).map_err(Error)
    }

    /// The picture of the work that is complete, as it was sampled. Within the first iteration, a part of it is empty.
    ///
    /// # Errors
    ///
    /// If a thread cannot be started.
    pub fn picture(&self) -> Result<Picture, Error> {
        // The render's own threads are busy.
        let pool = Arc::new(sheaf_engine::pool(1).map_err(Error)?);
        let mut inner = pool.install(|| self.journals[0].picture());
        self.journals[1..].iter().for_each(|plate| pool.install(|| inner.divide(&plate.picture())));
        Ok(Picture {
            inner,
            viewer: self.viewer.clone(),
            stamp: self.stamp.clone(),
            pool,
            failure: None,
        })
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
