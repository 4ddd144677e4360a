//! Intel Open Image Denoise, version 2, loaded at run time. The signatures are those of its `oidn.h`.

#![allow(unsafe_code, reason = "calls into a foreign library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use libloading::Library;

use crate::Features;

type Handle = *mut c_void;
type Name = *const c_char;

/// `OIDN_DEVICE_TYPE_CPU` and `OIDN_FORMAT_FLOAT3`.
const CPU: c_int = 1;
const FLOAT3: c_int = 3;
/// The variable that names the library's file.
const VARIABLE: &str = "SHEAF_OIDN";
#[cfg(target_os = "linux")]
const FILE: &str = "libOpenImageDenoise.so.2";
#[cfg(target_os = "macos")]
const FILE: &str = "libOpenImageDenoise.2.dylib";
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
const FILE: &str = "OpenImageDenoise.dll";

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The library's functions.
        #[derive(Clone, Copy, Debug)]
        pub struct Oidn {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Oidn {
            fn find(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: each has the signature that the header gives it, and the library is never unloaded.
                Ok(unsafe { Self { $($field: *library.get($symbol)?,)* } })
            }
        }
    };
}

functions! {
    new_device = b"oidnNewDevice"(c_int) -> Handle;
    set_device_int = b"oidnSetDeviceInt"(Handle, Name, c_int);
    set_device_bool = b"oidnSetDeviceBool"(Handle, Name, bool);
    commit_device = b"oidnCommitDevice"(Handle);
    device_error = b"oidnGetDeviceError"(Handle, *mut Name) -> c_int;
    release_device = b"oidnReleaseDevice"(Handle);
    new_filter = b"oidnNewFilter"(Handle, Name) -> Handle;
    set_image = b"oidnSetSharedFilterImage"(Handle, Name, *mut c_void, c_int, usize, usize, usize, usize, usize);
    set_bool = b"oidnSetFilterBool"(Handle, Name, bool);
    set_int = b"oidnSetFilterInt"(Handle, Name, c_int);
    commit_filter = b"oidnCommitFilter"(Handle);
    execute = b"oidnExecuteFilter"(Handle);
    release_filter = b"oidnReleaseFilter"(Handle);
}

impl Oidn {
    /// The memory that it is asked to keep within.
    const SCRATCH: u64 = 512 << 20;

    /// Loads the file that `SHEAF_OIDN` names, or else the system's. No scene has a say, since a library is code.
    pub fn load() -> Result<Self, String> {
        let file = std::env::var_os(VARIABLE).unwrap_or(FILE.into());
        // SAFETY: the user vouches for the library that their environment leads to.
        let library = unsafe { Library::new(file) };
        library.and_then(|library| Self::find(Box::leak(Box::new(library)))).map_err(|cause| {
            format!("Open Image Denoise 2 cannot be loaded ({cause}): install conda-forge's `openimagedenoise`, or a release from openimagedenoise.org, and set {VARIABLE} to the path of its {FILE}")
        })
    }

    /// About the memory that denoising so many `pixels` takes, with their features.
    pub fn bytes(pixels: u64) -> u64 {
        Self::SCRATCH + pixels * (size_of::<Features>() + size_of::<[[f32; 3]; 3]>()) as u64
    }

    /// Sets the colour of each of the `pixels` of a picture of this size, on as many threads as the current pool has.
    pub fn denoise(
        &self,
        [width, height]: [usize; 2],
        features: &[Features],
        pixels: &mut [[f32; 4]],
    ) -> Result<(), String> {
        assert!(features.len() == width * height && pixels.len() == features.len());
        // It cannot leave a pixel out, so one that is not known takes the place of the nearest that is.
        let inputs = |at: usize| {
            let near = (0..=2).flat_map(|reach| crate::plane::around([width, height], at, reach));
            let known = near.map(|near| &features[near]).find(|pixel| pixel.is_known());
            known.map_or([[0.0; 3]; 3], |pixel| {
                [pixel.colour(), pixel.albedo.mean, pixel.normal.mean]
            })
        };
        let mut inputs: Vec<_> = (0..features.len()).map(inputs).collect();
        let mut message = ptr::null();
        // SAFETY: the images lie within `inputs` and `pixels`, which outlive the filter. Each call takes a null handle, and
        // then reports an error. The message lasts until the next call that reads one.
        let failure = unsafe {
            let device = (self.new_device)(CPU);
            (self.set_device_int)(
                device,
                c"numThreads".as_ptr(),
                rayon::current_num_threads() as c_int,
            );
            (self.set_device_bool)(device, c"setAffinity".as_ptr(), false);
            (self.commit_device)(device);
            let filter = (self.new_filter)(device, c"RT".as_ptr());
            for (name, offset) in
                [c"color", c"albedo", c"normal"].into_iter().zip((0..).step_by(12))
            {
                (self.set_image)(
                    filter,
                    name.as_ptr(),
                    inputs.as_mut_ptr().cast(),
                    FLOAT3,
                    width,
                    height,
                    offset,
                    size_of::<[[f32; 3]; 3]>(),
                    0,
                );
            }
            (self.set_image)(
                filter,
                c"output".as_ptr(),
                pixels.as_mut_ptr().cast(),
                FLOAT3,
                width,
                height,
                0,
                size_of::<[f32; 4]>(),
                0,
            );
            (self.set_bool)(filter, c"hdr".as_ptr(), true);
            (self.set_int)(filter, c"maxMemoryMB".as_ptr(), (Self::SCRATCH >> 20) as c_int);
            (self.commit_filter)(filter);
            (self.execute)(filter);
            let code = (self.device_error)(device, &raw mut message);
            let cause = if message.is_null() {
                format!("error {code}")
            } else {
                CStr::from_ptr(message).to_string_lossy().into_owned()
            };
            (self.release_filter)(filter);
            (self.release_device)(device);
            (code != 0).then_some(cause)
        };
        pixels
            .iter_mut()
            .zip(features)
            .filter(|(_, pixel)| pixel.samples == 0.0)
            .for_each(|(pixel, _)| pixel[..3].fill(0.0));
        failure.map_or(Ok(()), |cause| Err(format!("Open Image Denoise has failed: {cause}")))
    }
}
