//! Prepares the process for many sockets and large bodies.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the soft limit on descriptors, and returns how many connections then leave enough for workers and vendors.
pub fn raise_descriptor_limit() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS may report no hard limit, and yet refuse more than the second of these.
    let wanted = [65_536, 10_240].map(|wanted: u64| wanted.min(maximum.unwrap_or(wanted)));
    let is_reached = |wanted: &u64| {
        current.is_none_or(|current| current >= *wanted)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(*wanted), maximum }).is_ok()
    };
    let descriptors = wanted.into_iter().find(is_reached).or(current).unwrap_or_default();
    if descriptors < ENOUGH_DESCRIPTORS {
        tracing::warn!("this process may open only {descriptors} files: raise the hard limit to {ENOUGH_DESCRIPTORS}");
    }
    usize::try_from(descriptors / 2).unwrap_or(usize::MAX).min(MOST_CONNECTIONS)
}

/// Makes a large buffer go back to the system when it is freed. By default glibc soon keeps them for each thread, so
/// the process would grow to the budget times the number of its threads.
#[allow(unsafe_code)]
pub fn return_large_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes two numbers, and holds the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
    }
}

const ENOUGH_DESCRIPTORS: u64 = 4096;
const MOST_CONNECTIONS: usize = 4096;
