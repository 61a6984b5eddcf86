//! The system calls that a container may make. Any other fails: with `EPERM`, or with `ENOSYS` if
//! it is newer than all of these, so that a C library falls back on an older one.

use serde_json::{Value, json};

/// These act on the caller's own files, memory and processes, or the kernel itself asks for a
/// capability. runc skips a name that the machine's architecture does not have.
const ORDINARY: &[&str] = &[
    // Descriptors.
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek _llseek",
    "open openat openat2 creat close close_range dup dup2 dup3 pipe pipe2 fcntl fcntl64 ioctl",
    "flock sendfile sendfile64 splice tee vmsplice copy_file_range readahead fadvise64",
    "fadvise64_64 arm_fadvise64_64 fallocate truncate truncate64 ftruncate ftruncate64 cachestat",
    "sync syncfs fsync fdatasync sync_file_range sync_file_range2 arm_sync_file_range",
    // Names and attributes of files.
    "stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx statfs statfs64 fstatfs",
    "fstatfs64 access faccessat faccessat2 getdents getdents64 getcwd chdir fchdir chroot umask",
    "mkdir mkdirat rmdir mknod mknodat link linkat unlink unlinkat rename renameat renameat2",
    "symlink symlinkat readlink readlinkat chmod fchmod fchmodat fchmodat2 name_to_handle_at",
    "chown chown32 fchown fchown32 lchown lchown32 fchownat utime utimes futimesat utimensat",
    "utimensat_time64 getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr",
    "llistxattr flistxattr removexattr lremovexattr fremovexattr",
    // Waiting.
    "poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 epoll_create",
    "epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 inotify_init",
    "inotify_init1 inotify_add_watch inotify_rm_watch io_setup io_destroy io_submit io_cancel",
    "io_getevents io_pgetevents io_pgetevents_time64 futex futex_time64 futex_waitv futex_wait",
    "futex_wake futex_requeue set_robust_list get_robust_list",
    // Memory.
    "brk mmap mmap2 munmap mremap mprotect msync madvise mincore mlock mlock2 mlockall munlock",
    "munlockall remap_file_pages memfd_create membarrier pkey_alloc pkey_free pkey_mprotect",
    "get_mempolicy map_shadow_stack mseal cacheflush riscv_flush_icache riscv_hwprobe",
    // Processes, which see only those of their own container.
    "fork vfork execve execveat exit exit_group wait4 waitid waitpid getpid getppid gettid",
    "getpgid setpgid getpgrp getsid setsid set_tid_address set_thread_area get_thread_area set_tls",
    "arch_prctl prctl rseq restart_syscall pidfd_open ptrace process_vm_readv process_vm_writev",
    "getrlimit ugetrlimit setrlimit prlimit64 getrusage times getpriority setpriority ioprio_get",
    "ioprio_set getcpu sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr",
    "sched_getparam sched_setparam sched_getscheduler sched_setscheduler sched_get_priority_max",
    "sched_get_priority_min sched_rr_get_interval sched_rr_get_interval_time64",
    // Identity, and giving up rights.
    "getuid geteuid getresuid setuid setreuid setresuid setfsuid getgid getegid getresgid setgid",
    "setregid setresgid setfsgid getgroups setgroups getuid32 geteuid32 getresuid32 setuid32",
    "setreuid32 setresuid32 setfsuid32 getgid32 getegid32 getresgid32 setgid32 setregid32",
    "setresgid32 setfsgid32 getgroups32 setgroups32 capget capset seccomp",
    "landlock_create_ruleset landlock_add_rule landlock_restrict_self",
    // Signals.
    "kill tkill tgkill pidfd_send_signal pause sigaltstack signalfd signalfd4 sigreturn",
    "sigprocmask rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend",
    "rt_sigtimedwait rt_sigtimedwait_time64 rt_sigqueueinfo rt_tgsigqueueinfo",
    // Time, and facts about the machine.
    "time gettimeofday clock_gettime clock_gettime64 clock_getres clock_getres_time64 adjtimex",
    "clock_adjtime clock_adjtime64 nanosleep clock_nanosleep clock_nanosleep_time64 alarm",
    "getitimer setitimer timer_create timer_delete timer_getoverrun timer_gettime timer_gettime64",
    "timer_settime timer_settime64 timerfd_create timerfd_gettime timerfd_gettime64",
    "timerfd_settime timerfd_settime64 uname sysinfo getrandom",
    // Sockets, once they are made.
    "socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt",
    "setsockopt send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg recvmmsg_time64",
    // The pod's IPC namespace.
    "shmget shmat shmdt shmctl semget semop semtimedop semtimedop_time64 semctl msgget msgsnd",
    "msgrcv msgctl mq_open mq_unlink mq_notify mq_getsetattr mq_timedsend mq_timedsend_time64",
    "mq_timedreceive mq_timedreceive_time64",
];

/// The calls that a capability is for.
const WITH_CAPABILITY: [(&str, &str); 14] = [
    ("BPF", "bpf"),
    ("DAC_READ_SEARCH", "open_by_handle_at"),
    ("PERFMON", "perf_event_open"),
    ("SYSLOG", "syslog"),
    ("SYS_ADMIN", "clone clone3 unshare setns sethostname setdomainname quotactl quotactl_fd"),
    ("SYS_ADMIN", "mount umount2 pivot_root open_tree move_mount mount_setattr"),
    ("SYS_ADMIN", "fsopen fsconfig fsmount fspick fanotify_init fanotify_mark"),
    ("SYS_BOOT", "reboot"),
    ("SYS_MODULE", "init_module finit_module delete_module"),
    ("SYS_NICE", "mbind set_mempolicy set_mempolicy_home_node migrate_pages move_pages"),
    ("SYS_PACCT", "acct"),
    ("SYS_PTRACE", "kcmp pidfd_getfd process_madvise"),
    ("SYS_RAWIO", "iopl ioperm"),
    ("SYS_TIME", "settimeofday clock_settime clock_settime64"),
];

/// `AF_UNIX`, `AF_INET`, `AF_INET6`, `AF_NETLINK` and `AF_PACKET`. Others, such as `AF_VSOCK`,
/// reach past the network namespace or load a module.
const SOCKET_FAMILIES: [u32; 5] = [1, 2, 10, 16, 17];
/// `PER_LINUX`, `PER_LINUX32`, and the value that only asks.
const PERSONALITIES: [u32; 3] = [0, 8, u32::MAX];
/// Every `CLONE_NEW…` flag that `clone` takes.
const NEW_NAMESPACES: u32 = 0x7e02_0000;
const ENOSYS: u32 = 38;

/// The `linux.seccomp` of an OCI configuration.
pub fn filter(capabilities: &[&str]) -> Value {
    let earned = WITH_CAPABILITY.iter().filter(|(needed, _)| capabilities.contains(needed));
    let lines = ORDINARY.iter().chain(earned.map(|(_, calls)| calls));
    let names: Vec<_> = lines.flat_map(|line| line.split(' ')).collect();
    let allow_if =
        |name, test| json!({"names": [name], "action": "SCMP_ACT_ALLOW", "args": [test]});
    let first_is = |value| json!({"index": 0, "op": "SCMP_CMP_EQ", "value": value});

    let mut rules = vec![json!({"names": names, "action": "SCMP_ACT_ALLOW"})];
    rules.extend(SOCKET_FAMILIES.map(|family| allow_if("socket", first_is(family))));
    rules.extend(PERSONALITIES.map(|personality| allow_if("personality", first_is(personality))));
    if !capabilities.contains(&"SYS_ADMIN") {
        let index = u8::from(cfg!(target_arch = "s390x"));
        let test = json!({"index": index, "op": "SCMP_CMP_MASKED_EQ", "value": NEW_NAMESPACES, "valueTwo": 0});
        rules.push(allow_if("clone", test));
        // A filter cannot read its flags, which are in memory.
        rules.push(json!({"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS}));
    }
    // runc 1.1 answers `ENOSYS` only on an architecture that is named here.
    let own = format!("SCMP_ARCH_{}", std::env::consts::ARCH.to_uppercase());
    json!({"defaultAction": "SCMP_ACT_ERRNO", "architectures": [own], "syscalls": rules})
}
