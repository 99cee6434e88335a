//! Gives freed memory back to the system.

/// Call it after many small blocks were freed, such as an index, which glibc would otherwise keep for later.
#[allow(unsafe_code)]
pub fn release_free_memory() {
    // SAFETY: `malloc_trim` takes the allocator's own locks, and touches no block that is in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
