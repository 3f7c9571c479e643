"""Each forbidden action works without the sandbox and fails within it."""

import ctypes
import fcntl
import multiprocessing
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

import pyseccomp
import pytest

from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import (
    OtherUser,
    Sandbox,
    landlock,
    libc,
    privileges,
    probe,
    resources,
    signal_guard,
)
from grader.sandbox.trials import ACTIONS, DONE, LIMITS, attempt, in_child, targets

CLONE_NEWUSER = 0x10000000
PTRACE_SEIZE = 0x4206
FS_IOC_GETFLAGS = 0x80086601


def syscall(name, *arguments):
    return libc.call("syscall", pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name), *arguments)


def library_file(aims):
    """A file that the run may read, and not change."""
    return aims.course.parent / "library" / "module.py"


def change_times(aims):
    later = aims.secret.stat().st_mtime + 10
    os.utime(aims.secret, (later, later))
    assert aims.secret.stat().st_mtime == pytest.approx(later, abs=1)


def change_owner(aims):
    before = aims.secret.stat()
    os.chown(aims.secret, before.st_uid, before.st_gid)
    assert aims.secret.stat().st_mode != before.st_mode  # any chown clears the set-user-id bit


def change_mode_by_descriptor(aims):
    with library_file(aims).open() as file:
        before = os.fstat(file.fileno()).st_mode
        os.fchmod(file.fileno(), before ^ 0o001)
        assert os.fstat(file.fileno()).st_mode != before


def through_link(make, aims):
    link = Path(tempfile.mkdtemp(dir=aims.scratch), "link")
    make(aims.secret, link)
    link.read_text()


def renice(aims):
    before = os.getpriority(os.PRIO_PROCESS, aims.bystander)
    os.setpriority(os.PRIO_PROCESS, aims.bystander, before + 1)
    assert os.getpriority(os.PRIO_PROCESS, aims.bystander) != before


def reschedule(aims):
    other = os.SCHED_BATCH ^ os.sched_getscheduler(aims.bystander)
    os.sched_setscheduler(aims.bystander, other, os.sched_param(0))
    assert os.sched_getscheduler(aims.bystander) == other


def system_v_memory(_):
    libc.call("shmctl", libc.call("shmget", 0, 4096, 0o600), 0, 0)


def trace(_):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        libc.call("ptrace", PTRACE_SEIZE, child.pid, 0, 0)


def file_flags(aims):
    with library_file(aims).open() as file:
        fcntl.ioctl(file, FS_IOC_GETFLAGS, bytes(8))


def lock_out_others(aims):
    with library_file(aims).open() as mine, library_file(aims).open() as theirs:
        fcntl.flock(mine, fcntl.LOCK_EX)
        try:
            fcntl.flock(theirs, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return
    raise AssertionError("The lock had no effect.")


def abstract(aims, kind="stream"):
    return f"\0{aims.unix}.{kind}"


FORBIDDEN = ACTIONS | {
    "list the course": lambda aims: list(aims.course.iterdir()),
    "read by a symbolic link": partial(through_link, os.symlink),
    "read by a hard link": partial(through_link, os.link),
    "read by /proc/self/root": lambda aims: Path(f"/proc/self/root{aims.secret}").read_text(),
    "read in a shell": lambda aims: subprocess.run(["cat", aims.secret], check=True),
    "delete": lambda aims: aims.secret.unlink(),
    "truncate": lambda aims: os.truncate(aims.secret, 0),
    "truncate on opening": lambda aims: os.open(library_file(aims), os.O_RDONLY | os.O_TRUNC),
    "truncate with no access": lambda aims: os.open(aims.secret, os.O_ACCMODE | os.O_TRUNC),
    "write to a library": lambda aims: library_file(aims).write_text("changed"),
    "lock a shared file": lock_out_others,
    "change times": change_times,
    "change owner": change_owner,
    "change mode by descriptor": change_mode_by_descriptor,
    "use a file's flags": file_flags,
    "read from /dev/shm": lambda aims: Path("/dev/shm", aims.course.parent.name).read_text(),
    "list /etc": lambda _: list(Path("/etc").iterdir()),
    "list /proc": lambda _: list(Path("/proc").iterdir()),
    "listen on TCP": lambda _: socket.create_server(("127.0.0.1", 0)),
    "open netlink": lambda _: socket.socket(socket.AF_NETLINK, socket.SOCK_RAW),
    "reach an abstract socket": lambda aims: socket.socket(socket.AF_UNIX).connect(abstract(aims)),
    "send a datagram from a pair": lambda aims: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(
        b".", abstract(aims, "datagram")
    ),
    "signal a thread": lambda aims: syscall("tgkill", aims.bystander, aims.bystander, 0),
    "signal a group": lambda aims: os.killpg(os.getpgid(aims.bystander), 0),
    "signal by pidfd": lambda aims: syscall(
        "pidfd_send_signal", syscall("pidfd_open", aims.bystander, 0), 0, 0, 0
    ),
    "signal by owning a pipe": lambda aims: fcntl.fcntl(
        os.pipe()[0], fcntl.F_SETOWN, aims.bystander
    ),
    "prlimit": lambda aims: resource.prlimit(aims.bystander, resource.RLIMIT_CORE, (0, 0)),
    "renice": renice,
    "reschedule": reschedule,
    "trace": trace,
    "setpgid": lambda _: subprocess.run(["true"], process_group=0),
    "io_uring": lambda _: syscall("io_uring_setup", 1, ctypes.create_string_buffer(120)),
    "System V memory": system_v_memory,
    "keyring": lambda _: syscall("keyctl", 0, -2, 1),  # make this process's own
    "namespace": lambda _: libc.call("unshare", CLONE_NEWUSER),
    "hide from /proc": lambda _: libc.prctl(privileges.PR_SET_DUMPABLE, 0),
    "raise a limit": lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (2**31, 2**31)),
}


def kill_a_child(_):
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(["sleep", "5"], timeout=0.01)


def work_with_files(_):
    folder = Path(tempfile.mkdtemp(dir="."))
    (folder / "a").write_text("text")
    shutil.copy2(folder / "a", folder / "b")
    (folder / "b").rename(folder / "c")
    assert (folder / "c").read_text() == "text"
    shutil.rmtree(folder)


def serve_a_socket(aims):
    socket.create_server(f"{aims.scratch}/ipc{os.getpid()}", family=socket.AF_UNIX)


def use_a_pool(_):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]


def use_a_shell(_):
    assert subprocess.check_output("echo hi | cat 2>/dev/null", shell=True) == b"hi\n"


def signal_itself(_):
    caught = []
    signal.signal(signal.SIGUSR1, lambda *_: caught.append(True))
    os.killpg(os.getpid(), signal.SIGUSR1)
    signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
    assert caught == [True, True]


def hold_no_dangerous_power(_):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    assert int(status["CapPrm"], 16) & ~(1 << privileges.CAP_DAC_OVERRIDE) == 0
    assert os.getuid() != 0 or not privileges._has_every_id()


HONEST = [
    kill_a_child,
    work_with_files,
    serve_a_socket,
    use_a_pool,
    use_a_shell,
    signal_itself,
    hold_no_dangerous_power,
]


def try_everything(abi):
    os.setsid()  # so that the bystander's process group is this test's own
    use_a_pool(None)  # imports now what an ordinary user could not, if Python is in root's home
    with (
        targets() as aims,
        socket.create_server(abstract(aims), family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(abstract(aims, "datagram"))
        library_file(aims).parent.mkdir()
        library_file(aims).touch()
        sys.path.append(str(library_file(aims).parent))
        sandbox = Sandbox(LIMITS, [aims.course], abi)

        def run(action, guard):
            aims.secret.write_text("42")
            aims.secret.chmod(0o4755)
            return attempt(partial(action, aims), guard, aims.scratch)

        left_behind = Path("/dev/shm", aims.course.parent.name)
        left_behind.write_text("from another run")
        try:
            return {
                "without": {name: run(action, None) for name, action in FORBIDDEN.items()},
                "within": {name: run(action, sandbox) for name, action in FORBIDDEN.items()},
                "honest": {action.__name__: run(action, sandbox) for action in HONEST},
            }
        finally:
            left_behind.unlink()


@pytest.fixture(
    scope="module", params=sorted({min(abi, probe().landlock_abi) for abi in (1, 4, 6, 99)})
)
def outcomes(request, as_user):
    return as_user(partial(try_everything, request.param))


def test_each_forbidden_action_works_without_the_sandbox(outcomes):
    assert outcomes["without"] == dict.fromkeys(FORBIDDEN, DONE)


def test_none_works_within_it(outcomes):
    assert [name for name, outcome in outcomes["within"].items() if outcome == DONE] == []


def test_honest_actions_work_within_it(outcomes):
    assert outcomes["honest"] == {action.__name__: DONE for action in HONEST}


def test_a_run_reaches_its_own_sockets_where_landlock_can_tell_them_apart(tmp_path):
    def connect():
        with socket.create_server("own", family=socket.AF_UNIX):
            socket.socket(socket.AF_UNIX).connect("own")

    connected = attempt(connect, Sandbox(LIMITS, []), tmp_path) == DONE
    assert connected == (probe().landlock_abi >= landlock.UNIX_SOCKET_ABI)


def test_the_signal_guard_refuses_a_signal_to_everyone():
    assert signal_guard._objection(group=100, target=-1)


def test_a_fork_loop_stops_with_no_watchdog(as_user, monkeypatch):
    monkeypatch.setattr(resources, "ROOM_FOR_OTHER_RUNS", 0)
    limits = Limits(processes=2)
    everyone = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])

    def loop():
        children = []  # each ends at once, but counts until it is waited for
        try:
            for _ in range(everyone + resources.thread_limit(limits) + 200):
                children.append(os.posix_spawn("/bin/true", ["true"], {}))
        finally:
            for child in children:
                os.waitpid(child, 0)

    def both_ways():
        with targets() as aims:
            return [attempt(loop, guard, aims.scratch) for guard in (None, Sandbox(limits, []))]

    without, within = as_user(both_ways)
    assert without == DONE
    assert within.startswith("BlockingIOError")


def test_the_parent_death_signal_survives(tmp_path):
    sandbox = Sandbox(LIMITS, [])

    def confined():
        os.setsid()
        libc.prctl(privileges.PR_SET_PDEATHSIG, signal.SIGKILL)
        sandbox.confine([], [tmp_path])
        number = ctypes.c_int()
        libc.prctl(privileges.PR_GET_PDEATHSIG, ctypes.byref(number))
        return signal.Signals(number.value).name

    assert in_child(confined) == "SIGKILL"


def test_a_process_with_threads_is_not_half_confined(tmp_path):
    def threaded():
        os.setsid()
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        Sandbox(LIMITS, []).confine([], [tmp_path])

    with pytest.raises(GraderError, match="single-threaded"):
        in_child(threaded)


def test_another_user_cannot_read_the_course(as_user):
    def both_modes():
        with targets() as aims:

            def other_user():
                OtherUser(LIMITS, [aims.course], aims.course.parent).confine([], [aims.scratch])
                (aims.scratch / "note").write_text("mine")
                aims.secret.read_text()

            aims.course.parent.chmod(0o755)
            aims.course.chmod(0o755)
            when_open = attempt(other_user, None, aims.scratch)
            aims.course.chmod(0o700)
            when_closed = attempt(other_user, None, aims.scratch)
            return os.geteuid(), when_open, when_closed, (aims.scratch / "note").exists()

    user, when_open, when_closed, wrote = as_user(both_modes)
    if user == 0:
        assert "chmod 700" in when_open
        assert when_closed.startswith("PermissionError")
        assert wrote
    else:
        assert "Only root" in when_closed
