"""Has kernels convert what one submission shows, within one allowance of time and room."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar, cast

from grader.grading.tries import Examiner
from grader.kernel.displays import digest_of
from grader.kernel.outputs import is_heavy
from grader.kernel.program import KernelSettings, Observation, Program, RunCell
from grader.limits import MB, Limits
from grader.results.record import VEGA, File, Output, QuestionOutline, QuestionResult, Result, Text

Record = TypeVar("Record", Result, QuestionOutline)

MOST_CONVERTED = 60
MOST_SHOWN = 30 * MB  # of what they become
_MOST_STOPPED = 2  # by a limit, after which the rest are not tried
_IN_ONE_RUN = 4  # since the charts' library takes a while to start
_LIMITS = Limits(output_mb=_IN_ONE_RUN * 6)


def with_conversions(examiner: Examiner, record: Record) -> Record:
    """With nothing left in it that a page could not show. What comes first is converted first."""
    originals: list[Output] = []

    def noted(output: Output) -> Output:
        originals.append(output)
        return output

    _changed(record, noted)
    done = _converted(examiner, (replace(o, place="") for o in originals if _needs_it(o)))

    def converted(output: Output) -> Output:
        new = done.get(replace(output, place="")) if _needs_it(output) else None
        return replace(new, place=output.place) if new else output

    return cast(Record, _changed(record, converted)) if done else record


def _changed(value: Any, change: Callable[[Output], Output]) -> Any:
    if isinstance(value, Output):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_changed(item, change) for item in value)
    if not isinstance(value, Result | QuestionResult | QuestionOutline | Text | File):
        return value
    return replace(value, **{name: _changed(part, change) for name, part in vars(value).items()})


def _needs_it(output: Output) -> bool:
    is_photograph = output.mime == "image/jpeg" and bool(output.place)  # it says where it was taken
    return output.mime in (VEGA, "application/pdf") or is_photograph or is_heavy(output)


def _converted(examiner: Examiner, originals: Iterable[Output]) -> dict[Output, Output]:
    """Each as a picture, a PDF's number of pages, or a `note` that says why it is neither."""
    waiting, done = list(dict.fromkeys(originals)), dict[Output, Output]()
    stopped, room = 0, MOST_SHOWN
    for start in range(0, len(waiting), _IN_ONE_RUN):
        some = waiting[start : start + _IN_ONE_RUN]
        is_spent = start >= MOST_CONVERTED or stopped >= _MOST_STOPPED or room <= 0
        steps = () if is_spent else examiner.run(_program(examiner, some)).steps
        stopped += sum(bool(step.outcome.over_limit) for step in steps)
        cause = "the grader failed to convert it"
        cause = "it comes after too many other pictures and charts" if is_spent else cause
        results = map(_result, steps)
        for original in some:
            result = next(results, Output("note", cause))
            room -= len(result.data)
            if result.mime == "note":
                kind = {VEGA: "chart", "application/pdf": "PDF"}.get(original.mime, "picture")
                result = Output("note", f"This {kind} is not shown: {result.data}.")
            digest = original.digest or digest_of(original.data)
            done[original] = replace(original, mime=result.mime, data=result.data, digest=digest)
    return done


def _program(examiner: Examiner, originals: list[Output]) -> Program:
    call = "__import__('grader.kernel.converting').kernel.converting.show"
    return Program(
        tuple(
            RunCell(f"{call}('{n}', {o.mime!r})", _LIMITS.seconds) for n, o in enumerate(originals)
        ),
        KernelSettings(_LIMITS),
        examiner.planner.preload,  # so that no other fork server has to start
        own_files={str(n): original.data.encode() for n, original in enumerate(originals)},
        is_notebook=False,
    )


def _result(step: Observation) -> Output:
    if step.outcome.over_limit:
        return Output("note", "converting it took too much time or memory")
    return next(
        (o for o in step.outputs if o.mime != "text/plain"), Output("note", "it could not be read")
    )
