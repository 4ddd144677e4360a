//! The native half of the Python module. `sheaf/_native.pyi` has its types.
//!
//! Invariant: long work runs on a thread of its own, so that the caller's stays free for signals and for its callback.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use sheaf_render::{Options, Render, Scene};

/// How often signals are looked for.
const PAUSE: Duration = Duration::from_millis(50);
/// The bytes of the stack on which scenes are read.
const STACK: usize = 64 << 20;

pyo3::create_exception!(
    sheaf,
    Error,
    PyException,
    "A scene cannot be read or rendered, or a file written."
);

/// The result of some `work`. If a signal or a `tick` raises an exception meanwhile, that is left to end by itself.
fn patiently<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T, sheaf_render::Error> + Send + 'static,
    mut tick: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let (alive, ended) = mpsc::channel::<()>();
    let worker = thread::Builder::new().stack_size(STACK).spawn(move || {
        let _alive = alive;
        work()
    })?;
    let ended = Mutex::new(ended);
    while py.detach(|| ended.lock().is_ok_and(|ended| ended.recv_timeout(PAUSE) == Err(Timeout))) {
        py.check_signals()?;
        tick()?;
    }
    worker
        .join()
        .unwrap_or_else(|fault| resume_unwind(fault))
        .map_err(|error| Error::new_err(error.to_string()))
}

/// What a scene is read from.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    files: Vec<PathBuf>,
    overrides: Vec<String>,
    frame: Option<f64>,
    camera: Option<String>,
    pass_name: Option<String>,
    spp: Option<u32>,
    resolution: Option<[u32; 2]>,
    denoise: Option<bool>,
}

impl Request {
    fn load(self) -> Result<Scene, sheaf_render::Error> {
        let mut options = self.overrides.into_iter().fold(Options::new(), Options::set);
        options = self.frame.into_iter().fold(options, Options::frame);
        options = self.camera.into_iter().fold(options, Options::camera);
        options = self.pass_name.into_iter().fold(options, Options::pass);
        options = self.spp.into_iter().fold(options, Options::spp);
        options = self.denoise.into_iter().fold(options, Options::denoise);
        options = self
            .resolution
            .into_iter()
            .fold(options, |options, [width, height]| options.resolution(width, height));
        Scene::load(&self.files, &options)
    }
}

/// The first and the last.
type Frames = (f64, f64);

/// Reads a scene, and returns its cameras and the range of its frames.
#[pyfunction]
fn describe(py: Python, request: Request) -> PyResult<(Vec<String>, Option<Frames>)> {
    let read = || {
        request.load().map(|scene| {
            (scene.cameras().map(String::from).collect(), scene.frame_range().map(Into::into))
        })
    };
    patiently(py, read, || Ok(()))
}

/// A render that has been built.
#[pyclass(frozen, module = "sheaf._native")]
struct Job(Arc<Mutex<Render>>);

impl Job {
    fn with<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Render) -> Result<T, sheaf_render::Error> + Send + 'static,
        tick: impl FnMut() -> PyResult<()>,
    ) -> PyResult<T> {
        let render = self.0.clone();
        patiently(
            py,
            move || work(&mut render.lock().unwrap_or_else(PoisonError::into_inner)),
            tick,
        )
    }
}

/// The name of a layer, the names of its channels, its size and its floats.
type Layer<'py> = (String, Vec<String>, [u32; 2], Bound<'py, PyByteArray>);

#[pymethods]
impl Job {
    #[new]
    fn new(py: Python, request: Request) -> PyResult<Self> {
        patiently(py, || Render::new(request.load()?), || Ok(()))
            .map(|render| Self(Arc::new(render.into())))
    }

    /// Renders to the end, and tells `progress` what share is done. If that returns true, the next whole picture is the last.
    fn run(&self, py: Python, progress: Bound<PyAny>) -> PyResult<()> {
        let ([stop, is_enough], done) =
            (<[Arc<AtomicBool>; 2]>::default(), Arc::new(AtomicU64::new(0)));
        let all = self.with(
            py,
            |render| {
                Ok(render.size().map(f64::from).iter().product::<f64>() * f64::from(render.spp()))
            },
            || Ok(()),
        )?;
        let own = (stop.clone(), is_enough.clone(), done.clone());
        let work = move |render: &mut Render| {
            let (stop, is_enough, done) = own;
            render.interrupt_on(stop.clone());
            while render.try_iterate(|samples| _ = done.fetch_add(samples, Relaxed))?
                && !stop.load(Relaxed)
                && !is_enough.load(Relaxed)
            {}
            Ok(())
        };
        let tick = || {
            let share = (done.load(Relaxed) as f64 / all).min(1.0);
            is_enough.fetch_or(progress.call1((share,))?.is_truthy()?, Relaxed);
            Ok(())
        };
        self.with(py, work, tick).inspect_err(|_| stop.store(true, Relaxed))
    }

    fn layers<'py>(&self, py: Python<'py>) -> PyResult<Vec<Layer<'py>>> {
        let layers = self.with(py, |render| render.layers(), || Ok(()))?;
        Ok(layers
            .into_iter()
            .map(|layer| {
                (
                    layer.name().into(),
                    layer.channels().into(),
                    layer.size(),
                    PyByteArray::new(py, bytemuck::cast_slice(layer.values())),
                )
            })
            .collect())
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.with(py, |render| render.write(path), || Ok(()))
    }

    fn statistics(&self, py: Python) -> PyResult<String> {
        self.with(py, |render| Ok(render.statistics()), || Ok(()))
    }

    fn warnings(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(
            py,
            |render| Ok(render.diagnostics().iter().map(ToString::to_string).collect()),
            || Ok(()),
        )
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_function(wrap_pyfunction!(describe, module)?)?;
    module.add_class::<Job>()
}
