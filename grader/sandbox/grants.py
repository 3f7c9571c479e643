"""Which of this machine's files a confined process may read: programs and libraries."""

import json
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from grader.errors import GraderError

PACKAGE = Path(__file__).resolve().parents[1]

# Not all of /usr: containers keep their work in /usr/src, and some systems have /usr/home.
SYSTEM = """
    /bin /lib /lib32 /lib64 /usr/bin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share
    /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/share/fonts /nix/store
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/locale.alias /etc/mime.types
    /etc/os-release /etc/fonts /etc/matplotlibrc /etc/ssl/openssl.cnf /var/cache/fontconfig
    /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem /etc/pki/tls/cert.pem
    /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg
    /sys/devices/system/cpu /sys/devices/system/node /sys/kernel/mm/transparent_hugepage
    /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
"""
DEVICES = (Path("/dev/null"), Path("/dev/zero"))
_OUR_SOLUTIONS = "share/mlgrader"  # those of `grader demo`, where pyproject.toml installs them
_OUTSIDE_SITE = re.compile(rb"\n(\.\./[^,\n]+)")  # in a package's list of its files


def private_folders(protected: Iterable[Path]) -> list[Path]:
    """`protected` and the home folder, which a scrubbed HOME no longer names."""
    import pwd

    folders = [folder.resolve() for folder in protected]
    with suppress(KeyError):  # containers may run under a user id that has no entry
        home = Path(pwd.getpwuid(os.getuid()).pw_dir).resolve()
        if str(home) not in SYSTEM.split():  # as service accounts have
            folders.append(home)
    return folders


def refuse_exposure(grants: Iterable[Path], private: Sequence[Path]) -> None:
    for grant in grants:
        for folder in private:
            if folder.is_relative_to(grant):
                raise GraderError(
                    f"Students' code must be able to use {grant}, which would let it read "
                    f"{folder}. Keep the course and the submissions outside {grant}, and "
                    "install Python's packages in a folder of their own, such as .venv."
                )


def libraries(private: Sequence[Path]) -> list[Path]:
    """Python, its packages, and the system's programs. None of them contains a private folder."""
    installed = _existing([*map(Path, SYSTEM.split()), PACKAGE, *_python_installation()])
    importable = [
        module
        for entry in _search_path()
        if not any(map(entry.is_relative_to, installed))
        for module in _modules_in(entry, private)
    ]
    shared_objects = [
        library
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        if Path(folder).is_absolute()
        for library in Path(folder).glob("*.so*")
    ]
    others = [*_editable_packages(private), *_package_data(private)]
    grants = set(_existing([*installed, *importable, *shared_objects, *others]))
    refuse_exposure(sorted(grants), private)
    outermost = sorted(grant for grant in grants if grants.isdisjoint(grant.parents))
    return [part for grant in outermost for part in _without_our_solutions(grant)]


def search_folders(private: Sequence[Path]) -> list[Path]:
    """The folders that imports may list, as they do before reading a module."""
    return [entry for entry in _search_path() if entry.is_dir() and not _overlaps(entry, private)]


def _search_path() -> list[Path]:
    return _existing(Path(entry) for entry in sys.path if entry)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths if os.access(path, os.F_OK)})


def _python_installation() -> Iterator[Path]:
    yield Path(sys.executable)
    yield Path(sysconfig.get_path("stdlib"))
    yield from map(Path, site.getsitepackages())
    if site.ENABLE_USER_SITE:
        yield Path(site.getusersitepackages())
    # Never a whole prefix: `python -m venv .` makes the course folder one.
    for prefix in {sys.prefix, sys.base_prefix}:
        for part in ("bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo", "etc/fonts", "fonts"):
            yield Path(prefix, part)


def _site_folders() -> list[Path]:
    return _existing(map(Path, [*site.getsitepackages(), site.getusersitepackages()]))


def _package_data(private: Sequence[Path]) -> Iterator[Path]:
    """What packages installed outside site-packages."""
    for folder in _site_folders():
        for record in folder.glob("*.dist-info/RECORD"):
            with suppress(OSError):
                names = _OUTSIDE_SITE.findall(b"\n" + record.read_bytes())
                yield from filter(Path.is_file, [folder / os.fsdecode(name) for name in names])
    # Conda's libraries have no such list. Outside an environment, share/ is not packages' alone.
    prefix = Path(sys.prefix).resolve()
    is_environment = (prefix / "conda-meta").exists() or (prefix / "pyvenv.cfg").exists()
    share = (prefix / "share").resolve()
    if is_environment and not any(f == prefix or f.is_relative_to(share) for f in private):
        yield share


def _without_our_solutions(grant: Path) -> Iterator[Path]:
    """Landlock cannot take a folder back out of a grant, so its neighbours are granted instead."""
    if f"/{_OUR_SOLUTIONS}/" in f"{grant}/":
        return
    above_share = grant.parent if grant.name == "share" else grant
    if not os.access(above_share / _OUR_SOLUTIONS, os.F_OK):
        yield grant
        return
    for part in sorted(grant.iterdir()):
        if not part.is_symlink():  # it may lead anywhere
            yield from _without_our_solutions(part)


def _modules_in(entry: Path, private: Sequence[Path]) -> Iterator[Path]:
    """An entry of `sys.path` may be a project's root, or the course's, so it is seldom granted."""
    # A zip of modules, or the work of `pip install --target`, which keeps data beside packages.
    installation = entry.is_file() or any(entry.glob("*.dist-info"))
    if installation and not any(folder.is_relative_to(entry) for folder in private):
        yield entry
    elif not _overlaps(entry, private):
        yield from entry.glob("*.py")
        yield from entry.glob("*.so")
        yield from (marker.parent for marker in entry.glob("*/__init__.py"))


def _overlaps(path: Path, private: Sequence[Path]) -> bool:
    """Whether `path` holds a private folder, or is part of one other than the home folder."""
    homes = private_folders([])
    return any(
        folder.is_relative_to(path) or (path.is_relative_to(folder) and folder not in homes)
        for folder in private
    )


def _editable_packages(private: Sequence[Path]) -> Iterator[Path]:
    """Packages that setuptools serves through an import hook, so that `sys.path` omits them."""
    for folder in _site_folders():
        for origin in folder.glob("*.dist-info/direct_url.json"):
            names = origin.with_name("top_level.txt")
            if names.exists() and json.loads(origin.read_bytes()).get("dir_info"):
                for spec in filter(None, map(find_spec, names.read_text().split())):
                    found = spec.submodule_search_locations or filter(None, [spec.origin])
                    yield from (p for p in _existing(map(Path, found)) if not _overlaps(p, private))
