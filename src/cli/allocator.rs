//! Suits glibc's allocator to a run, and turns its failure into an error.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Resource, getrlimit};

use super::report::BAD_INPUT;

/// The estimates refuse a job before it starts. This catches what they miss, where Rust would abort.
struct Refusing;

#[global_allocator]
static ALLOCATOR: Refusing = Refusing;
static SPEAKS_JSON: AtomicBool = AtomicBool::new(false);

// SAFETY: each method hands its arguments to `System`, and returns what that returned, or does not return.
unsafe impl GlobalAlloc for Refusing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() { refuse(bytes) } else { block }
}

fn address_space_limit() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

/// It allocates nothing.
#[cold]
fn refuse(bytes: usize) -> ! {
    // It stays locked, so of several threads that fail only one speaks.
    let mut stderr = std::io::stderr().lock();
    let wanted = bytes.div_ceil(1_000_000);
    let limit = address_space_limit();
    let message = std::fmt::from_fn(|out| {
        write!(out, "the job needs {wanted} MB of memory more than it holds, but ")?;
        match limit {
            Some(limit) => write!(out, "ulimit allows {} MB in all", limit / 1_000_000)?,
            None => write!(out, "the system has no more")?,
        }
        write!(out, "; allow more, or use fewer grains")
    });
    let _ = writeln!(stderr, "error: {message}");
    if SPEAKS_JSON.load(Ordering::Relaxed) {
        let _ = writeln!(std::io::stdout(), "{{\"error\":\"{message}\"}}");
    }
    leave(BAD_INPUT)
}

/// Ends the process without its libraries' destructors. OpenBLAS's waits for threads that, short of address space, try
/// for ever to map their buffers.
pub fn leave(code: u8) -> ! {
    // SAFETY: it touches no memory of the process.
    unsafe { libc::_exit(code.into()) }
}

pub fn is_limited() -> bool {
    address_space_limit().is_some()
}

/// Must come before any thread starts.
pub fn prepare() {
    const LARGE_BLOCK: libc::c_int = 6 << 20;
    // SAFETY: each call only sets a number.
    unsafe {
        // Left alone, glibc keeps freed blocks of up to 32 MiB for the thread that took them. `docs/performance.md` has
        // what that costs a large run.
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
        // Each further arena would take 64 MiB of the address space.
        if is_limited() {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
    // Stdout allocates its buffer when it is first used.
    let _ = std::io::stdout().flush();
    SPEAKS_JSON.store(std::env::args_os().any(|argument| argument == "--json"), Ordering::Relaxed);
}
