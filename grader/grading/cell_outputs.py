"""What is shown under an answer: the grader's run and, where that fell short, the student's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from grader.assignment.notebook_file import FileCell
from grader.grading.run_result import RunResult
from grader.kernel.displays import joined, left_out
from grader.kernel.outputs import Outputs
from grader.limits import MB, Limits
from grader.results.record import Output

_CHORES = ("install", "colab", "folder")  # what they print is nobody's work


class CellOutputs:
    def __init__(self, cells: Sequence[FileCell], first: RunResult, limits: Limits) -> None:
        self._cells, self._first = cells, first
        self._collector = Outputs(fits_pictures=False)  # nothing is decoded outside a kernel
        self._collector.room = limits.output_mb * MB

    def of(self, question: str | None, run: RunResult, attempted: bool) -> tuple[Output, ...]:
        """`run` is the one that set the question's score, and never one on the reference's code."""
        shown: list[Output] = []
        pieces = run.plan.pieces
        own = (step for step, piece in pieces.items() if piece.shown_with == question)
        for cell, steps in groupby(own, lambda step: pieces[step].cell):
            ran, fell_short = list[Output](), False
            for step in steps:
                passed_over = [*_passed_over(run, step)]
                ran += (*passed_over * attempted, *run.outputs_of(step))
                fell_short |= run.seen[step].outcome.failed or bool(passed_over)
            # That a blank raises is no news, unless it cut something short.
            shown += ran if attempted or any(output.mime != "error" for output in ran) else ()
            shown += self._saved(cell) if fell_short and attempted and cell is not None else ()
        for cell in self._left_out(question, run):
            shown += self._saved(cell)
        return tuple(shown)

    def _left_out(self, question: str | None, run: RunResult) -> Iterator[int]:
        """The question's cells that a second try did without, or that are commented out."""
        ran = {piece.cell for piece in run.plan.pieces.values()}
        first = {piece.cell: piece for piece in reversed(self._first.plan.pieces.values())}
        place, found = None, []
        for number, cell in reversed(list(enumerate(self._cells))):
            if piece := first.get(number):
                place = piece.checked or piece.shown_with
            is_work = not (piece.checked or piece.step.quiet) if piece else _is_comments(cell)
            found += [number] * (place == question and is_work and number not in ran)
        return reversed(found)

    def _saved(self, number: int) -> Iterator[Output]:
        for output in self._cells[number].outputs:
            match output:
                case {"output_type": "stream", "text": text}:
                    self._collector.write(joined(text))
                case {"output_type": "error", "ename": str(kind), "evalue": str(message)}:
                    self._collector.write(f"{kind}: {message}".removesuffix(": ") + "\n")
                case {"data": dict(bundle)}:
                    self._collector.display(bundle)
        return (replace(o, saved=True, place=f"cell {number + 1}") for o in self._collector.take())


def _passed_over(run: RunResult, step: int) -> Iterator[Output]:
    """The first such line, since the others mostly follow from it."""
    for line in [line for line in run.seen[step].skipped if line.kind not in _CHORES][:1]:
        fate = "got no input" if line.kind == "input" else "was passed over"
        yield left_out(f"`{run.line(step, line.line)[1]}` {fate}: {line.reason[:300]}.")


def _is_comments(cell: FileCell) -> bool:
    return all(line.lstrip()[:1] in ("", "#") for line in cell.source.split("\n"))
