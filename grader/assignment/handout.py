"""What a stub carries in its first cell, and how that is packed into one string."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass, replace

from grader.errors import GraderError
from grader.limits import MB
from grader.results.key import Key

FORMAT = 2
_UNPACKED_LIMIT = 64 * MB


@dataclass(frozen=True)
class Handout:
    keys: tuple[Key, ...]  # public checks only
    files: dict[str, str]  # small data files by path, in base64
    large_files: tuple[str, ...]  # those that the student must keep beside the notebook
    layout: str  # JSON that lets `grader check` run the notebook as grading will
    source_digest: str  # of what the stub was built from

    def pack(self) -> str:
        text = json.dumps(asdict(self), separators=(",", ":"))
        return f"{FORMAT}:{b64encode(zlib.compress(text.encode(), 9)).decode()}"

    @classmethod
    def unpack(cls, packed: str) -> "Handout":
        from pydantic import TypeAdapter

        version, _, data = packed.partition(":")
        if version.isdecimal() and int(version) > FORMAT:
            raise GraderError("This notebook needs a newer mlgrader. Upgrade it and run it again.")
        try:
            text = zlib.decompressobj().decompress(b64decode(data), _UNPACKED_LIMIT)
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


def _from_format_1(key: Key) -> Key:
    checks = tuple(replace(check, leaves_draws=True) for check in key.question.checks)
    return replace(key, question=replace(key.question, checks=checks))
