"""Lets `multiprocessing` work without /dev/shm, which all runs and other programs would share.

Its semaphores and shared memory become files in the run's own folder. This is a convenience and
no guard: /dev/shm stays closed whatever the code does. It needs only the standard library.
"""

import ctypes
import mmap
import os
from importlib import import_module
from multiprocessing import heap
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "GRADER_SHARED_MEMORY"
SEMAPHORE_BYTES = 64

_multiprocessing: Any = import_module("_multiprocessing")
_posixshmem: Any = import_module("_posixshmem")
_NativeSemLock: Any = _multiprocessing.SemLock
_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)


def _path(name: str) -> Path:
    return Path(os.environ[FOLDER_VARIABLE], f".shm-{name.lstrip('/')}")


def _open(name: str, flags: int, mode: int = 0o600) -> int:
    return os.open(_path(name), flags, mode)


def _unlink(name: str) -> None:
    _path(name).unlink()


def _map(name: str, flags: int) -> int:
    """The address of a semaphore's file. Unlike `mmap.mmap`, this keeps no descriptor open."""
    descriptor = _open(name, flags)
    try:
        os.ftruncate(descriptor, SEMAPHORE_BYTES)
        access = mmap.PROT_READ | mmap.PROT_WRITE
        address: int = _libc.mmap(None, SEMAPHORE_BYTES, access, mmap.MAP_SHARED, descriptor, 0)
    finally:
        os.close(descriptor)
    if address == ctypes.c_void_p(-1).value:
        raise MemoryError
    return address


class SemLock(_NativeSemLock):  # type: ignore[misc]
    name: str | None = None

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        address = _map(name, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        _libc.sem_init(ctypes.c_void_p(address), 1, value)
        if unlink:
            _unlink(name)
        return cls._at(address, kind, maxvalue, None if unlink else name)

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str | None) -> Any:
        return cls._at(_map(name, os.O_RDWR) if name else handle, kind, maxvalue, name)

    @classmethod
    def _at(cls, address: int, kind: int, maxvalue: int, name: str | None) -> Any:
        lock = super()._rebuild(address, kind, maxvalue, None)
        lock.name = name
        return lock


def install() -> None:
    _multiprocessing.SemLock = SemLock
    _multiprocessing.sem_unlink = _posixshmem.shm_unlink = _unlink
    _posixshmem.shm_open = _open
    heap.Arena._dir_candidates = [os.environ[FOLDER_VARIABLE]]  # type: ignore[attr-defined]
    import_module("multiprocessing.synchronize").sem_unlink = _unlink  # type: ignore[attr-defined]


if __name__ == "sitecustomize":
    install()
