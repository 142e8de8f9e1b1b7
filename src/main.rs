//! The `grainpack` command.
#![deny(unsafe_code)]

mod cli;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return_large_blocks_when_freed();
    cli::main()
}

/// Left alone, glibc keeps freed blocks of up to 32 MiB for the thread that took them. `docs/performance.md` has what
/// that costs a large run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn return_large_blocks_when_freed() {
    const LARGE_BLOCK: libc::c_int = 6 << 20;
    // SAFETY: both calls only set a number, and no other thread allocates yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
    }
}
