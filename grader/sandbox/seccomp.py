"""The system calls that a confined process may make. Any other fails as if it did not exist."""

import ctypes
import errno
import os
import socket
import tempfile
import termios
from collections.abc import Iterator

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, NOTIFY, Arg

from grader.sandbox import landlock, libc

# Each acts on the caller or on what it has open, or on a path, which Landlock governs.
HARMLESS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 sendfile splice tee copy_file_range fsync fdatasync ftruncate
    fadvise64 readahead creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat
    faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir
    rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat mknod mknodat
    brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier memfd_create
    mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect map_shadow_stack
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime timerfd_gettime
    bind listen accept accept4 shutdown getsockname getpeername getsockopt setsockopt
    sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg
    fork vfork execve execveat exit exit_group wait4 waitid pidfd_open arch_prctl set_tid_address
    set_robust_list rseq futex futex_waitv restart_syscall riscv_flush_icache riscv_hwprobe
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    pause alarm getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun
    timer_delete nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    getpid getppid gettid getpgrp getpgid getsid getuid geteuid getresuid getgid getegid getresgid
    setuid setgid setreuid setregid setresuid setresgid
    getgroups capget getrlimit setrlimit getrusage getpriority getcpu getrandom uname sysinfo
    sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_getattr
    sched_get_priority_min sched_get_priority_max
"""
# Landlock does not govern these, and a filter cannot see their target. Libraries make them in
# passing (ZeroMQ aborts if it cannot schedule a thread), so they report success and do nothing.
IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat flock
    setpriority sched_setscheduler sched_setparam sched_setattr sched_setaffinity
"""
UNSUPPORTED = """
    fallocate getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""
REFUSED = "setsid setpgid ptrace unshare setns"
SIGNALLING = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"  # the target comes first

CLONE_NAMESPACES = 0x7E020000
CLONE_PARENT = 0x8000
SOCKET_TYPE_MASK = 0xF
# Duplicating, flags, locks, pipe size and seals; not F_SETOWN or leases, which send signals.
FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030, 1032, 1033, 1034)
IOCTL_REQUESTS = ("TCGETS", "TIOCGWINSZ", "FIONREAD", "FIONBIO", "FIOCLEX", "FIONCLEX")
# The common queries, and setting the parent-death signal, no-new-privileges, a
# thread's name or a mapping's. Not PR_SET_DUMPABLE, which would hide memory from the watchdog.
PRCTL_OPTIONS = (1, 2, 3, 15, 16, 21, 23, 38, 39, 51, 0x53564D41)

SET_MODE_FILTER = 1
FLAG_NEW_LISTENER = 8
INSTRUCTION_BYTES = 8

Rule = tuple[int, str, list[Arg]]


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Filter:
    """Compiled once, which is the slow part, and loaded in each child."""

    def __init__(self, abi: int) -> None:
        rules = pyseccomp.SyscallFilter(ERRNO(errno.ENOSYS))
        for action, names, conditions in _rules(abi):
            for name in names.split():
                if _number(name) >= 0:  # each architecture lacks some
                    rules.add_rule(action, name, *conditions)
        with tempfile.TemporaryFile() as file:
            rules.export_bpf(file)
            file.seek(0)
            code = file.read()
        self._program = _Program(len(code) // INSTRUCTION_BYTES, code)
        self._flags = FLAG_NEW_LISTENER if abi < landlock.SIGNAL_ABI else 0

    def load(self) -> int:
        """Filter this process. Where signals need a guard, returns the descriptor to give it."""
        program = ctypes.byref(self._program)
        return libc.call("syscall", _number("seccomp"), SET_MODE_FILTER, self._flags, program)


def close_network() -> None:
    """For good, but nothing else, so that a child can still load the whole filter."""
    rules = pyseccomp.SyscallFilter(ALLOW)
    rules.add_rule(ERRNO(errno.EACCES), "socket", Arg(0, NE, socket.AF_UNIX))
    rules.load()


def can_load() -> bool:
    """Asked to load no filter, a kernel that takes filters objects to the address alone."""
    try:
        libc.call("syscall", _number("seccomp"), SET_MODE_FILTER, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT
    return False


def _number(name: str) -> int:
    try:
        return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))
    except OSError:
        return -1


def _rules(abi: int) -> Iterator[Rule]:
    yield ALLOW, HARMLESS, []
    yield ERRNO(0), IGNORED, []
    yield ERRNO(errno.EOPNOTSUPP), UNSUPPORTED, []
    yield ERRNO(errno.EPERM), REFUSED, []
    yield ALLOW, "clone", [Arg(0, MASKED_EQ, CLONE_NAMESPACES | CLONE_PARENT, 0)]
    yield ALLOW, "prlimit64", [Arg(0, EQ, 0)]
    yield ERRNO(errno.EPERM), "prlimit64", [Arg(0, NE, 0)]
    for command in FCNTL_COMMANDS:
        yield ALLOW, "fcntl", [_int_argument(1, command)]
    for request in IOCTL_REQUESTS:
        yield ALLOW, "ioctl", [_int_argument(1, getattr(termios, request))]
    for option in PRCTL_OPTIONS:
        yield ALLOW, "prctl", [_int_argument(0, option)]
    yield from _socket_rules(abi)
    yield from _truncation_rules(abi)
    if abi >= landlock.SIGNAL_ABI:
        yield ALLOW, f"{SIGNALLING} pidfd_send_signal", []
    else:
        yield NOTIFY, SIGNALLING, []


def _int_argument(position: int, value: int) -> Arg:
    return Arg(position, MASKED_EQ, 0xFFFFFFFF, value)


def _socket_rules(abi: int) -> Iterator[Rule]:
    # Streams only: a datagram can be sent to any path without connecting.
    stream = Arg(1, MASKED_EQ, SOCKET_TYPE_MASK, socket.SOCK_STREAM)
    yield ALLOW, "socket socketpair", [Arg(0, EQ, socket.AF_UNIX), stream]
    yield ERRNO(errno.EACCES), "socket socketpair", [Arg(0, NE, socket.AF_UNIX)]
    yield ALLOW if abi >= landlock.UNIX_SOCKET_ABI else ERRNO(errno.EACCES), "connect", []


def _truncation_rules(abi: int) -> Iterator[Rule]:
    if abi >= landlock.TRUNCATE_ABI:
        yield ALLOW, "open openat truncate", []
        return
    # O_TRUNC empties even a file that is opened only to read.
    for name, flags in (("open", 1), ("openat", 2)):
        yield ALLOW, name, [Arg(flags, MASKED_EQ, os.O_TRUNC, 0)]
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield ALLOW, name, [Arg(flags, MASKED_EQ, os.O_ACCMODE, mode)]
