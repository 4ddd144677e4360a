//! Every call that only Unix or Linux has. Elsewhere each does nothing, which costs speed or memory and changes no pixel.
#![cfg_attr(not(target_os = "linux"), allow(unused_variables, reason = "only Linux uses them all"))]

use std::fs::OpenOptions;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use memmap2::MmapRaw;

/// About what the allocator keeps of what a thread has freed, once that is [limited](limit_free_memory).
pub const SLACK: u64 = 2 << 20;

/// Has the allocator hand what has been freed back to the system.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "a foreign call")]
    // SAFETY: it takes no pointer, and may be called on any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Has the allocator keep little of what each thread frees. It would otherwise keep up to 64 MB for each, which
/// [`return_free_memory`] cannot get back. This holds for the whole process, so it is for a program to call, and not a library.
pub fn limit_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "a foreign call")]
    // SAFETY: it takes no pointer, and may be called on any thread.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * SLACK as i32);
        libc::mallopt(libc::M_TOP_PAD, SLACK as i32);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

/// Has this thread, and those that it starts, give way to others, such as a browser's.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "a foreign call")]
    // SAFETY: it takes no pointer.
    unsafe {
        libc::nice(5);
    }
}

/// Has SIGUSR1 set a `flag`, and makes a file that passes `ulimit -f` an error like a full disk. It too is for a program to call.
pub fn catch_unix_signals(flag: Arc<AtomicBool>) -> io::Result<()> {
    #[cfg(unix)]
    {
        signal_hook::flag::register(signal_hook::consts::SIGUSR1, flag)?;
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    }
    Ok(())
}

/// Asks for huge pages in a `mapping`. Without them, rays are slower.
pub(crate) fn prefer_huge_pages(mapping: &MmapRaw) {
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::HugePage);
}

/// Hands the memory of a `range` of a `mapping` back.
///
/// # Safety
///
/// Nothing may read the range meanwhile, since its contents are lost.
#[expect(unsafe_code, reason = "mapped memory")]
pub(crate) unsafe fn discard(mapping: &MmapRaw, range: Range<usize>) {
    #[cfg(unix)]
    // SAFETY: the caller's promise.
    let _ = unsafe {
        mapping.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len())
    };
}

/// Has files that are opened with these `options` read past the system's cache.
pub(crate) fn read_directly(options: &mut OpenOptions) {
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(options, libc::O_DIRECT);
}
