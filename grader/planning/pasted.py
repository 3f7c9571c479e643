"""The pictures that were pasted into a cell."""

import re
from collections.abc import Container
from dataclasses import replace
from urllib.parse import unquote

from grader.assignment.notebook_file import FileCell
from grader.kernel.displays import digest_of, picture_in
from grader.results.record import Text

DATA_ADDRESS = re.compile(r"data:(image/[\w.+-]{1,30});base64,([\w+/=]++)", re.ASCII)
LONGEST_FORMATTED = 50_000  # characters of a cell


def with_pictures_attached(cell: FileCell, given: Container[str]) -> FileCell:
    """Colab pastes a photograph into the text, where it would count as megabytes of writing.

    The `given` addresses stay, so that a prompt still reads as the stub's.
    """
    if cell.kind == "code" or len(cell.source) <= LONGEST_FORMATTED:
        return cell
    attachments = dict(cell.attachments)

    def attach(address: re.Match[str]) -> str:
        if address[0] in given:
            return address[0]
        attachments[name := digest_of(address[2])[:16]] = {address[1]: address[2]}
        return f"attachment:{name}"

    return replace(cell, source=DATA_ADDRESS.sub(attach, cell.source), attachments=attachments)


def text_of(cell: FileCell) -> Text:
    """With the attachments that it shows, as they came."""
    if cell.kind == "code":
        return Text("code", cell.source)
    # Each look is through the whole text, so there are only so many.
    source, named = unquote(cell.source), list(cell.attachments.items())[:1000]
    shown = ((f"attachment:{unquote(name)}", forms) for name, forms in named)
    pictures = (
        replace(picture, place=address)
        for address, forms in shown
        if isinstance(forms, dict) and address in source and (picture := picture_in(forms))
    )
    return Text("markdown", cell.source, tuple(pictures))
