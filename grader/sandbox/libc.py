"""The C library's calls that Python does not wrap. Linux only."""

import ctypes
import os
from functools import cache


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(None, use_errno=True)
    library.syscall.restype = ctypes.c_long
    return library


def call(function: str, *arguments: object) -> int:
    # Variadic functions read whole registers, so a C int would leave half of each to chance.
    widened = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_library(), function)(*widened)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def prctl(option: int, *arguments: object) -> int:
    return call("prctl", option, *arguments, *[0] * (4 - len(arguments)))
