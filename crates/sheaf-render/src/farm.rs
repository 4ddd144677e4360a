//! What the `sheaf` command needs of checkpoints and parts, beyond the stable interface.
//!
//! Internal to Sheaf: this module may change in any release.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

pub use sheaf_engine::Export;
use sheaf_film::write_atomically;

pub use crate::checkpoint::file::Receipt;
use crate::checkpoint::file::{self, Stored};
use crate::checkpoint::{check_parts, fault, previous};
use crate::{Error, Monitor, Options, Render, Scene};

/// The same `options` for one `part` of a frame, counted from 0, of so many.
pub fn part(mut options: Options, part: [u32; 2]) -> Options {
    options.part = Some(part);
    options
}

/// Has the checkpoints of a part's `render` keep an `origin`, from which its scene can be loaded again.
pub fn remember(render: &mut Render, origin: serde_json::Value) {
    render.header.origin = origin;
}

/// That of these `parts`, if they make up a frame.
pub fn origin(parts: &[PathBuf]) -> Result<serde_json::Value, Error> {
    check_parts(parts).map(|header| header.origin)
}

/// Gives a fresh `render` their sums.
pub fn merge(render: &mut Render, parts: &[PathBuf]) -> Result<(), Error> {
    render.merge(parts)
}

/// Whether the frames of a `scene` borrow from their neighbours, where they have any.
pub fn borrows(scene: &Scene) -> bool {
    scene.description.settings.borrows()
}

/// Whether a GPU is to trace its samples.
pub fn needs_gpu(scene: &Scene) -> bool {
    scene.description.settings.device == sheaf_scene::Device::Cuda
}

/// Whether later frames of a range need a `scene` to be built, since they keep its camera.
pub fn lends_camera(scene: &Scene) -> bool {
    scene.description.camera.is_none()
}

/// What stands for all that the files of a `scene` depend on, and that may differ when it is resumed: its settings, the name of its
/// `statistics`, and in the last byte whether it is denoised with the frame before and with the frame after.
pub fn receipt(scene: &Scene, statistics: Option<&OsStr>, [before, after]: [bool; 2]) -> Receipt {
    let (settings, outputs) = (&scene.description.settings, &scene.description.settings.outputs);
    let looks = (
        settings.spp,
        settings.sampling.noise,
        settings.denoising.denoiser,
        settings.borrows(),
        &settings.view,
    );
    let layout =
        (&outputs.layers, outputs.is_half, outputs.is_multipart, outputs.compression, statistics);
    let mut receipt: Receipt = blake3::hash(format!("{looks:?} {layout:?}").as_bytes()).into();
    receipt[receipt.len() - 1] =
        u8::from(settings.borrows()) * (u8::from(before) | u8::from(after) << 1);
    receipt
}

/// Whether the checkpoint at `path` has this `receipt`, or one with more neighbours; and is of this `scene`, if one is given.
pub fn is_finished(path: &Path, [wanted @ .., sides]: &Receipt, scene: Option<&Scene>) -> bool {
    Stored::open(path).is_ok_and(|Stored { receipt: [own @ .., used], header, .. }| {
        own == *wanted
            && used & sides == *sides
            && scene.is_none_or(|scene| scene.facts.changes(&header.facts).is_none())
    })
}

/// Whether the checkpoint at `path` is of no frame of the shot that has this `scene`.
pub fn is_outdated(path: &Path, scene: &Scene) -> bool {
    Stored::open(path).is_ok_and(|stored| scene.facts.contradict(&stored.header.facts))
}

/// Notes in the checkpoint at `path` that its frame's files are whole, so that the one before it can go.
pub fn finish(path: &Path, receipt: &Receipt) -> Result<(), Error> {
    file::sign(path, receipt).map_err(|cause| fault(path, cause))?;
    let _ = fs::remove_file(previous(path));
    Ok(())
}

/// Takes that back, since they are about to be written again.
pub fn reopen(path: &Path) -> Result<(), Error> {
    let is_signed = Stored::open(path).is_ok_and(|stored| stored.receipt != Receipt::default());
    if is_signed {
        file::sign(path, &Receipt::default()).map_err(|cause| fault(path, cause))
    } else {
        Ok(())
    }
}

/// Drops the samples of the finished checkpoint at `path`.
pub fn shrink(path: &Path) -> Result<(), Error> {
    file::drop_body(path).map_err(|flaw| fault(path, flaw))
}

/// The checkpoint at `path`, and the one before it.
pub fn generations(path: &Path) -> [PathBuf; 2] {
    [path.into(), previous(path)]
}

/// A number that grows whenever a `monitor` has something new to save.
pub fn revision(monitor: &Monitor) -> u64 {
    monitor.journals.iter().map(|journal| journal.revision()).sum()
}

/// The machines that share the samples which a `render` counts as its own.
pub fn sharers(render: &Render) -> u64 {
    render.settings.part.filter(|_| render.settings.reference).map_or(1, |[_, parts]| parts.into())
}

/// The camera samples that a `render` has completed.
pub fn samples_taken(render: &Render) -> u64 {
    render.engine.film().samples().into_iter().map(u64::from).sum()
}

/// Writes `what` a `render` has built at `path`, as Wavefront OBJ.
pub fn export(render: &mut Render, what: Export, path: &Path) -> Result<(), Error> {
    write_atomically(path, |file| render.engine.export(what, file)).map_err(Error)
}
