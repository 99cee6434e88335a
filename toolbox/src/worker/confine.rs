//! Restricts the process to its standard streams, memory, the clock and random bytes.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Confines this process permanently, and returns the names of the layers that were applied.
///
/// Its address space may grow by `memory_bytes` from here on. No thread can be started afterwards, and Landlock
/// covers only the calling thread. On Linux the process is killed when the thread that started it ends.
/// A layer that the system lacks is left out, not an error: the engine offers no file, socket or process either.
pub fn confine(memory_bytes: usize) -> Vec<&'static str> {
    #[cfg(target_os = "linux")]
    let layers = {
        linux::take_name();
        linux::die_first();
        linux::leave_parent();
        let memory = limit(Resource::As, linux::address_space().saturating_add(memory_bytes as u64));
        // Landlock needs a descriptor, and seccomp forbids the calls that set up the other two.
        let landlock = linux::landlock();
        [("rlimits", limit_the_rest() && memory), ("landlock", landlock), ("seccomp", linux::seccomp().is_ok())]
    };
    #[cfg(not(target_os = "linux"))]
    let layers = {
        // macOS does not enforce a limit on memory.
        let _ = memory_bytes;
        [("rlimits", limit_the_rest())]
    };
    layers.into_iter().filter_map(|(name, on)| on.then_some(name)).collect()
}

fn limit_the_rest() -> bool {
    // The standard streams use all three descriptors, so no file or socket can be opened.
    let limits = [(Resource::Core, 0), (Resource::Fsize, 0), (Resource::Nproc, 0), (Resource::Nofile, 3)];
    limits.map(|(resource, most)| limit(resource, most)).iter().all(|on| *on)
}

fn limit(resource: Resource, most: u64) -> bool {
    let most = Some(getrlimit(resource).maximum.map_or(most, |inherited| inherited.min(most)));
    setrlimit(resource, Rlimit { current: most, maximum: most }).is_ok()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;

    use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetError, RulesetStatus, Scope};
    use rustix::process::{Signal, set_parent_process_death_signal};
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    /// Sets the process's name, since one that is started through `/proc/self/exe` is listed as `exe`.
    pub fn take_name() {
        let _ = std::fs::write("/proc/self/comm", "graft-worker");
    }

    /// When the machine or the container runs out of memory, the kernel is to end a worker and not the server.
    pub fn die_first() {
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }

    /// Arranges to die with the parent, and closes whatever the parent itself inherited.
    #[allow(unsafe_code)]
    pub fn leave_parent() {
        // A parent that is gone already has closed the pipe, which ends a worker too.
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        // SAFETY: a worker opens nothing before it is confined, so no Rust value owns these descriptors.
        unsafe { libc::syscall(libc::SYS_close_range, 3u32, u32::MAX, 0u32) };
    }

    /// The bytes mapped now, most of which are the program itself.
    pub fn address_space() -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.split_whitespace().next());
        size.and_then(|kib| kib.parse::<u64>().ok()).map_or(ADDRESS_SPACE_WITHOUT_PROC, |kib| kib * 1024)
    }

    /// A ruleset with no rule denies every kind of access that the kernel knows.
    pub fn landlock() -> bool {
        let restrict = || -> Result<_, RulesetError> {
            Ruleset::default()
                .handle_access(AccessFs::from_all(ABI::V6))?
                .handle_access(AccessNet::from_all(ABI::V6))?
                .scope(Scope::from_all(ABI::V6))?
                .create()?
                .restrict_self()
        };
        restrict().is_ok_and(|status| status.ruleset != RulesetStatus::NotEnforced)
    }

    pub fn seccomp() -> Result<(), seccompiler::Error> {
        let mut rules: BTreeMap<_, _> = ALLOWED.iter().map(|call| (*call, Vec::new())).collect();
        for call in [libc::SYS_mmap, libc::SYS_mprotect] {
            let executable = SeccompCmpOp::MaskedEq(libc::PROT_EXEC as u64);
            let never_executable = SeccompCondition::new(2, SeccompCmpArgLen::Dword, executable, 0)?;
            rules.insert(call, vec![SeccompRule::new(vec![never_executable])?]);
        }
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?;
        seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
    }

    const ADDRESS_SPACE_WITHOUT_PROC: u64 = 512 << 20;

    const ALLOWED: &[i64] = &[
        libc::SYS_read,
        libc::SYS_readv,
        libc::SYS_write,
        libc::SYS_writev,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll,
        libc::SYS_ppoll,
        libc::SYS_brk,
        libc::SYS_madvise,
        libc::SYS_mremap,
        libc::SYS_munmap,
        libc::SYS_futex,
        libc::SYS_getrandom,
        libc::SYS_clock_gettime,
        libc::SYS_gettimeofday,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_alarm,
        libc::SYS_setitimer,
        libc::SYS_restart_syscall,
        libc::SYS_rt_sigaction,
        libc::SYS_rt_sigprocmask,
        libc::SYS_rt_sigreturn,
        libc::SYS_sigaltstack,
        libc::SYS_exit,
        libc::SYS_exit_group,
    ];
}
