//! NVIDIA's driver, which is loaded when it is first asked for.
//!
//! Invariant: all goes through the default stream, so copies wait for the kernels before them.

use std::ffi::{CString, c_void};
use std::io::Read;
use std::ptr::{from_mut, null_mut};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{CUfunction, CUresult, is_culib_present};
use cudarc::driver::{CudaContext, DriverError, result};
use flate2::read::GzDecoder;
use sheaf_scene::{Error, Result};
use sheaf_wave::{Kernel, Launch};

use crate::{Driver, fault, no_room};

/// What `cargo xtask ptx` has made of the kernels.
const PTX: &[u8] = include_bytes!("kernels.ptx.gz");
/// The oldest compute capability that it runs on: Turing's.
const OLDEST: (i32, i32) = (7, 5);
/// The threads of a block.
const BLOCK: u32 = 64;

struct Cuda {
    context: Arc<CudaContext>,
    name: String,
    /// The address of each kernel's handle. Their module stays loaded as long as the process lasts.
    functions: Vec<usize>,
}

/// The first GPU. Compiling for it takes a while, so a process does that once.
pub fn open() -> Result<Arc<dyn Driver>> {
    static OPENED: OnceLock<Result<Arc<dyn Driver>>> = OnceLock::new();
    OPENED.get_or_init(|| Ok(Arc::new(Cuda::new()?))).clone()
}

/// The error for a `cause` that the driver has given while it was `doing` something.
fn failed(doing: &str) -> impl Fn(DriverError) -> Error {
    move |cause| {
        let words =
            cause.error_string().map_or("an unknown error".into(), |words| words.to_string_lossy());
        fault(format!(
            "NVIDIA's driver failed while {doing}: {words} ({:?}); --device cpu needs no driver",
            cause.0
        ))
    }
}

impl Cuda {
    fn new() -> Result<Self> {
        // SAFETY: this only loads the driver. Without one, any other call would panic.
        if !unsafe { is_culib_present() } {
            return Err(fault(
                "NVIDIA's driver (libcuda) is not installed: install it, or use --device cpu",
            ));
        }
        let looking = failed("looking for a GPU");
        let context = CudaContext::new(0).map_err(&looking)?;
        let (name, (major, minor)) =
            (context.name().map_err(&looking)?, context.compute_capability().map_err(&looking)?);
        if (major, minor) < OLDEST {
            let needs = format!("{}.{}", OLDEST.0, OLDEST.1);
            return Err(fault(format!(
                "{name} has compute capability {major}.{minor}, and the kernels need {needs}: use --device cpu"
            )));
        }
        let mut ptx = Vec::new();
        GzDecoder::new(PTX).read_to_end(&mut ptx).map_err(fault)?;
        let (ptx, compiling) = (CString::new(ptx).map_err(fault)?, failed("compiling the kernels"));
        // SAFETY: it is text that ends in a zero, and the context is this thread's.
        let module =
            unsafe { result::module::load_data(ptx.as_ptr().cast()) }.map_err(&compiling)?;
        let function = |&(_, name): &(Kernel, &str)| {
            // SAFETY: the module is loaded.
            let function =
                unsafe { result::module::get_function(module, CString::new(name).map_err(fault)?) };
            Ok(function.map_err(&compiling)?.expose_provenance())
        };
        let cuda = Self {
            functions: Kernel::ALL.iter().map(function).collect::<Result<_>>()?,
            context,
            name,
        };
        // The driver sets memory aside for a kernel's stacks when that first runs, which must be before the rest is shared out.
        let unread = cuda.allocate(size_of::<sheaf_wave::Job>())?;
        for &(kernel, _) in Kernel::ALL {
            // SAFETY: with no threads, nothing of the job is read.
            unsafe { cuda.launch(kernel, unread, Launch::default()) }?;
        }
        cuda.call("starting the kernels", result::ctx::synchronize).map(|()| cuda)
    }

    /// Makes a `call` on this thread, for what it is `doing`.
    fn call<T>(&self, doing: &str, call: impl FnOnce() -> Result<T, DriverError>) -> Result<T> {
        self.context.bind_to_thread().and_then(|()| call()).map_err(failed(doing))
    }
}

impl Driver for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn free_bytes(&self) -> Result<u64> {
        self.call("asking for the card's memory", result::mem_get_info).map(|(free, _)| free as u64)
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        // SAFETY: the memory is only ever named by its address.
        let allocate = || match unsafe { result::malloc_sync(bytes) } {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            outcome => outcome.map(Some),
        };
        self.call("taking memory", allocate)?.ok_or_else(|| no_room(bytes))
    }

    unsafe fn free(&self, address: u64, _: usize) {
        // SAFETY: the caller's promise, and it is called once no kernel is running.
        let free = |()| unsafe { result::free_sync(address) };
        // If that fails, the context is lost, and its memory with it.
        let _ = self.call("freeing memory", || result::ctx::synchronize().and_then(free));
    }

    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.call("clearing memory", || unsafe { result::memset_d8_sync(address, 0, bytes) })
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.call("copying to the card", || unsafe {
            result::memcpy_htod_sync(
                address,
                std::slice::from_raw_parts(from.cast::<std::mem::MaybeUninit<u8>>(), bytes),
            )
        })
    }

    unsafe fn read(&self, address: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        self.call("running kernels, or copying from the card", || unsafe {
            result::memcpy_dtoh_sync(to, address)
        })
    }

    unsafe fn launch(&self, kernel: Kernel, mut job: u64, launch: Launch) -> Result<()> {
        let function: CUfunction =
            std::ptr::with_exposed_provenance_mut(self.functions[kernel as usize]);
        let (mut numbers, grid) = (
            [launch.count, launch.first, launch.spare, launch.spares],
            launch.count.div_ceil(BLOCK).max(1),
        );
        let mut parameters = vec![from_mut(&mut job).cast::<c_void>()];
        parameters.extend(numbers.iter_mut().map(|number| from_mut(number).cast()));
        // SAFETY: the caller's promise, and those are the parameters of every entry point.
        self.call("launching a kernel", || unsafe {
            result::launch_kernel(
                function,
                (grid, 1, 1),
                (BLOCK, 1, 1),
                0,
                null_mut(),
                &mut parameters,
            )
        })
    }
}
