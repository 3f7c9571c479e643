"""Errors that are shown to the user as a message, never as a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class GraderError(Exception):
    """The command could not do its job. The message names the cause and the remedy."""

    exit_status = 2


class VerificationError(GraderError):
    """The assignment was read and run, and it failed verification."""

    exit_status = 1


@contextmanager
def errors_at(file: object, cell: int | None = None) -> Iterator[None]:
    try:
        yield
    except GraderError as error:
        raise GraderError(f"{file}{f', cell {cell}' * bool(cell)}: {error}") from None


def nearest(word: str, valid: Iterable[str]) -> str | None:
    """The valid word that `word` most likely misspells."""
    by_lower_case = {name.lower(): name for name in valid}
    matches = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def choices(word: str, valid: Iterable[str]) -> str:
    """A sentence that steers from a wrong word to the valid ones."""
    names = list(valid)
    if match := nearest(word, names):
        return f"Did you mean `{match}`?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
