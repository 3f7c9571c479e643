"""What a stub carries in its first cell, and how that is packed into one string."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from grader.errors import GraderError
from grader.limits import MB
from grader.results.key import Key

FORMAT = 2
_UNPACKED_LIMIT = 64 * MB
_PIECE = 2000  # bytes of JSON on a usual line
_ENTRY = re.compile(rb'(?:[^,]++|,(?!\\?"))*+,?')  # up to a key, of ours or of the layout


@dataclass(frozen=True)
class Handout:
    keys: tuple[Key, ...]  # public checks only
    files: dict[str, str]  # small data files by path, in base64
    large_files: tuple[str, ...]  # those that the student must keep beside the notebook
    layout: str  # JSON that lets `grader check` run the notebook as grading will
    source_digest: str  # of what the stub was built from

    def pack(self) -> str:
        """One zlib stream, in lines of base64 that each depend only on their own piece of it."""
        text, stream = json.dumps(asdict(self), separators=(",", ":")), zlib.compressobj(9)
        lines = [stream.compress(p) + stream.flush(zlib.Z_FULL_FLUSH) for p in _pieces(text)]
        encoded = (b64encode(line).decode() for line in (*lines, stream.flush()))
        return "\n".join([f"{FORMAT}:", *encoded])

    @classmethod
    def unpack(cls, packed: str) -> "Handout":
        from pydantic import TypeAdapter

        version, _, data = packed.partition(":")
        if version.isdecimal() and int(version) > FORMAT:
            raise GraderError(
                "This notebook needs a newer mlgrader. Put the .whl file that came with it in "
                "place of any older one, and restart the kernel. For `grader check`, install it."
            )
        try:
            deflated = b"".join(map(b64decode, data.split()))
            text = zlib.decompressobj().decompress(deflated, _UNPACKED_LIMIT)
            handout = TypeAdapter(cls).validate_json(text)
        except (ValueError, zlib.error):
            raise GraderError(
                "The notebook's first cell has been changed, so its checks cannot be read. "
                "Copy that cell again from the notebook that you were given."
            ) from None
        if version != "1":
            return handout
        layout = handout.layout.replace('"<python>"', '"<random>"').replace(
            '"runs_on"', '"seeding"'
        )
        return replace(handout, keys=tuple(map(_from_format_1, handout.keys)), layout=layout)


def _pieces(text: str) -> Iterator[bytes]:
    """Cut where the content says, so that an edit moves no cut far from it, and diffs are small."""
    start = 0
    for entry in _ENTRY.finditer(data := text.encode()):
        if len(entry[0]) > _PIECE:  # such as a file, which must not share a line with the points
            yield from filter(None, (data[start : entry.start()], entry[0]))
            start = entry.end()
        elif entry.end() - start > _PIECE // 4:
            nearby = data[entry.end() - 64 : entry.end()]
            if zlib.crc32(nearby) % _PIECE < len(entry[0]):
                yield data[start : (start := entry.end())]
    yield from filter(None, [data[start:]])


def _from_format_1(key: Key) -> Key:
    checks = tuple(replace(check, leaves_draws=True) for check in key.question.checks)
    return replace(key, question=replace(key.question, checks=checks))
