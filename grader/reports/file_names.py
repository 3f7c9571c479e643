"""Gives every student a file name of their own that is valid on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

INDEX = "index.html"

_LONGEST_BYTES = 200
_PORTABLE = re.compile(r"\w[\w .,@+'()-]*")
_RESERVED = re.compile(r"index$|(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")


def file_names(students: Iterable[str]) -> dict[str, str]:
    """By id, for a whole class: `ID.html` wherever that is safe and nobody else's."""
    ids = list(students)
    uses = Counter(map(folded, ids))
    return {who: (uses[folded(who)] == 1 and plain_name(who)) or _coded_name(who) for who in ids}


def plain_name(who: str) -> str | None:
    portable = _PORTABLE.fullmatch(who) and len(who.encode()) <= _LONGEST_BYTES
    return f"{who}.html" if portable and not _RESERVED.match(folded(who)) else None


def folded(who: str) -> str:
    """Equal for ids that some file system would take for the same."""
    return unicodedata.normalize("NFKC", who).upper().casefold()


def _coded_name(who: str) -> str:
    """No plain name holds a tilde, so the two kinds never meet."""
    readable = "_".join(re.findall(r"\w+", who))[:40] or "student"
    digest = hashlib.sha256(who.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{readable}~{digest}.html"
