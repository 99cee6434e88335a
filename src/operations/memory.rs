//! Memory in bytes, as Linux's `/proc` tells it. Elsewhere it is unknown.

use std::fs;

/// The server's resident memory.
pub(super) fn own() -> Option<u64> {
    status("self", "VmRSS:")
}

/// The private memory of the server's child processes, without the pages that they share with it.
pub(super) fn children() -> Option<u64> {
    let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let held = |list: String| list.split_whitespace().filter_map(|child| status(child, "RssAnon:")).sum::<u64>();
    lists.map(held).reduce(|all, more| all + more)
}

fn status(process: &str, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next())?;
    Some(kib.parse::<u64>().ok()? * 1024)
}
