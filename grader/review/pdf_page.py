"""Draws one page of a student's PDF: `python -m grader.review.pdf_page NUMBER COURSE SCRATCH`.

A browser's own viewer would run the PDF's scripts. This reads it from its input, confined, and
writes a JPEG.
"""

import sys
from pathlib import Path

import pypdfium2

from grader.limits import Limits
from grader.sandbox import Sandbox, probe

_PIXELS, _LONGEST_SIDE = 2_500_000, 10_000


def main() -> None:
    number, course, scratch = sys.argv[1:]
    if probe().confined:
        Sandbox(Limits(memory_mb=1024), [Path(course)]).confine([], [Path(scratch)])
    document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    document.init_forms()  # or what was typed into its fields is missing
    page = document[int(number) - 1]
    width, height = page.get_size()
    scale = min((_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
    page.render(scale=scale).to_pil().convert("RGB").save(sys.stdout.buffer, "JPEG", quality=85)


if __name__ == "__main__":
    main()
