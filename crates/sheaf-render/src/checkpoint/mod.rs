//! Going on from a checkpoint, and joining the parts of a frame, which are checkpoints too.
//!
//! Invariant: sums are only ever added to those of the same scene.

pub(crate) mod file;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sheaf_engine::{Engine, History};
use sheaf_scene::Diagnostics;

use self::file::{Flaw, Header, Receipt, Stored};
use crate::{Diagnostic, Error, Render};

/// The release that is running.
pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Where the checkpoint before the one at `path` is kept.
pub(crate) fn previous(path: &Path) -> PathBuf {
    path.with_added_extension("previous")
}

pub(crate) fn fault(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error(sheaf_scene::Error::at(path.display(), cause))
}

impl Render {
    /// Goes on from the checkpoint that a [`Monitor`](crate::Monitor) has saved at `path`, and returns whether there is one. The
    /// pixels will be those of a render that was never interrupted. Threads and memory may differ, and the samples a pixel may rise.
    ///
    /// A checkpoint that is damaged gives way to the one before it, or else to a fresh start, with a [diagnostic](Self::diagnostics).
    ///
    /// # Errors
    ///
    /// If the scene has changed, or the file cannot be read; or if this render has had an iteration or has a monitor.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<bool, Error> {
        let (path, log) = (path.as_ref(), Diagnostics::default());
        if self.spp_done() > 0 {
            return Err(fault(path, "a render that has begun cannot resume another"));
        }
        let mut is_resumed = false;
        for candidate in [path, &previous(path)] {
            match self.resume_from(candidate, &log) {
                Ok(outcome) => is_resumed = outcome?,
                Err(Flaw::Missing) => continue,
                Err(Flaw::Damaged(cause)) => {
                    let instead = if candidate == path && previous(path).exists() {
                        "the one before it is used"
                    } else {
                        "the render starts afresh"
                    };
                    log.warn(
                        candidate.display(),
                        format!("the checkpoint is damaged: {cause}; {instead}"),
                    );
                    continue;
                }
                Err(flaw) => return Err(fault(candidate, flaw)),
            }
            // Otherwise the next checkpoint would put a damaged one in the place of this.
            if candidate != path {
                std::fs::rename(candidate, path).map_err(|cause| fault(path, cause))?;
            }
            break;
        }
        self.diagnostics.extend(Diagnostic::take_all(&log));
        Ok(is_resumed)
    }

    /// The inner error is one that no other checkpoint would mend.
    fn resume_from(&mut self, path: &Path, log: &Diagnostics) -> Result<Result<bool, Error>, Flaw> {
        let mut stored = Stored::open(path)?;
        let header = stored.header.clone();
        if let Some(changes) = self.header.facts.changes(&header.facts) {
            return Ok(Err(fault(
                path,
                format!(
                    "the scene has changed since this checkpoint; without `--resume`, it is rendered afresh:{changes}"
                ),
            )));
        }
        if header.part != self.header.part {
            return Ok(Err(fault(path, "it is of another part of the frame")));
        }
        let Some(mut body) = stored.body()? else {
            log.warn(
                path.display(),
                "the checkpoint has kept no samples, so the render starts afresh",
            );
            return Ok(Ok(false));
        };
        if header.sheaf != RELEASE {
            log.warn(path.display(), format!("Sheaf {} began this render, so its noise may differ from that of either release", header.sheaf));
        }
        Ok(self
            .load(path, header, &mut body, Engine::resume)
            .and_then(|()| self.look())
            .map(|()| true))
    }

    /// Has each engine `take` its share of the checkpoint at `path`.
    fn load(
        &mut self,
        path: &Path,
        header: Header,
        body: &mut dyn Read,
        take: fn(&mut Engine, History, &mut dyn Read) -> io::Result<()>,
    ) -> Result<(), Error> {
        let count = self.engines().count();
        let fits = sheaf_film::records::require(header.histories.len() == count);
        let mut engines =
            [&mut self.engine].into_iter().chain(&mut self.plate).zip(header.histories);
        let outcome = fits
            .and_then(|()| engines.try_for_each(|(engine, history)| take(engine, history, body)));
        outcome.map_err(|cause| self.failure.insert(fault(path, cause)).clone())
    }

    /// Traces what the picture's layers need beside its sums.
    fn look(&mut self) -> Result<(), Error> {
        self.engine.look().map_err(Error)
    }

    /// Takes the sums of all the `parts` of its frame, which have been [checked](check_parts).
    pub(crate) fn merge(&mut self, parts: &[PathBuf]) -> Result<(), Error> {
        for path in parts {
            let mut stored = Stored::open(path).map_err(|flaw| fault(path, flaw))?;
            let header = stored.header.clone();
            if let Some(changes) = self.header.facts.changes(&header.facts) {
                return Err(fault(
                    path,
                    format!("the scene has changed since this part was rendered:{changes}"),
                ));
            }
            let body = stored.body().and_then(|body| body.ok_or(Flaw::Damaged("it is cut short")));
            self.load(
                path,
                header,
                &mut body.map_err(|flaw| fault(path, format!("the part is damaged: {flaw}")))?,
                Engine::join,
            )?;
        }
        self.look()
    }
}

/// Refuses `parts` that are not all those of one frame, once each and finished. Returns the header of the first.
pub(crate) fn check_parts(parts: &[PathBuf]) -> Result<Header, Error> {
    let mut first: Option<(&Path, Header)> = None;
    let mut named: Vec<Option<&Path>> = Vec::new();
    for path in parts {
        let Stored { header, receipt, .. } = Stored::open(path)
            .map_err(|flaw| fault(path, format!("cannot be read as a part: {flaw}")))?;
        let Some([part, count]) = header
            .part
            .filter(|&[part, count]| part < count && count <= sheaf_scene::limits::PARTS)
        else {
            return Err(fault(path, "it is the checkpoint of a whole frame, and not a part"));
        };
        let (leader, theirs) = first.get_or_insert_with(|| (path, header.clone()));
        let unlike = |how: String| {
            Err(fault(path, format!("it does not belong with {}: {how}", leader.display())))
        };
        let totals = |header: &Header| {
            Vec::from_iter(
                header.histories.iter().map(|history| (history.totals(), history.strata_spp)),
            )
        };
        if let Some(changes) = header.facts.changes(&theirs.facts) {
            return unlike(format!("it is of another scene:{changes}"));
        } else if Some(count) != theirs.part.map(|[_, count]| count) {
            return unlike(format!("it is one of {count} parts"));
        } else if header.sheaf != theirs.sheaf {
            return unlike(format!("it is from Sheaf {}", header.sheaf));
        } else if receipt == Receipt::default() {
            return Err(fault(path, "this part is unfinished: render it with `--resume`"));
        } else if header.facts.is_reference() && totals(&header) != totals(theirs) {
            return unlike("the parts of a reference need the same samples a pixel".into());
        }
        named.resize(count as usize, None);
        if let Some(twin) = named[part as usize].replace(path) {
            return Err(fault(
                path,
                format!("part {} of {count} is repeated: {} is that too", part + 1, twin.display()),
            ));
        }
    }
    let missing = Vec::from_iter(
        (1..)
            .zip(&named)
            .filter(|(_, path)| path.is_none())
            .map(|(part, _): (u32, _)| part.to_string()),
    );
    match (first, &missing[..]) {
        (Some((_, header)), []) => Ok(header),
        (_, [one]) => {
            Err(Error(sheaf_scene::Error::new(format!("part {one} of {} is missing", named.len()))))
        }
        _ => Err(Error(sheaf_scene::Error::new(format!(
            "parts {} of {} are missing",
            missing.join(", "),
            named.len()
        )))),
    }
}
