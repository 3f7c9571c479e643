"""Grades one student's notebook: its best tries, follow-through, and what to fix first."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.assignment.model import Notebook
from grader.grading.cell_outputs import CellOutputs
from grader.grading.doubts import changing_line, doubt, spoilt_from_within
from grader.grading.followed import with_follow_through
from grader.grading.repairs import cells_named
from grader.grading.tries import Examiner, HandedIn, Tries, Try
from grader.kernel.causes import explained, noted
from grader.kernel.causes.blame import relied_on
from grader.kernel.causes.checked import Checked
from grader.kernel.causes.history import Line
from grader.planning.named_answers import Work, lost
from grader.results.record import Output, QuestionResult, Verdict
from grader.results.scoring import listed, passed, worth
from grader.results.spec import Question, bases_of


@dataclass(frozen=True)
class Graded:
    questions: tuple[QuestionResult, ...]
    repairs: tuple[str, ...] = ()
    outputs: tuple[Output, ...] = ()  # of the cells after the last question
    problem: str = ""  # why the score may not be that of the student's work


def grade_notebook(examiner: Examiner, work: HandedIn) -> Graded:
    notebook, tries = examiner.planner.notebook, Tries(examiner, work)
    shown = CellOutputs(work.work.cells, tries.first, examiner.planner.limits)
    match, questions = tries.match, tuple(_results(notebook, tries, shown))
    notes = (
        *_about_repairs(tries.best),
        *tries.first.notes(),
        *_about_text(match.writing.unplaced),
    )
    automatic = [result for result in questions if not result.manual]
    earned_nothing = automatic and not any(result.score or passed(result) for result in automatic)
    problem = ""
    if earned_nothing and (cells := match.unrecognised()):
        problem = f"No answer was recognised, yet there is code in {cells_named(cells)}."
    return Graded(questions, notes, shown.of(None, tries.first, bool(match.attempted)), problem)


def _results(notebook: Notebook, tries: Tries, shown: CellOutputs) -> Iterator[QuestionResult]:
    own = {name: best.result for name, best in tries.best.items()}
    followed = _follow_through(notebook, tries, own)
    blank = {name for name, result in own.items() if result.verdict is Verdict.NOT_ATTEMPTED}
    wrong: set[str] = set()  # even after follow-through
    to_fix: dict[str, list[Question]] = {}  # for each failed question, where its fault lies
    for question in notebook.questions:
        name, best = question.name, tries.best[question.name]
        result = _with_work(question, tries, shown)
        retried, replaced = followed.get(name), _bases(notebook, question, wrong)
        is_better = retried and worth(retried.result) > worth(result)
        if retried and (is_better or replaced):
            bases = replaced or _bases(notebook, question, own)
            key = tries.examiner.keys[name]
            result = with_follow_through(result, key, best, retried, bases, bool(replaced))
        doubted = doubt(tries, result, replaced if retried else ())
        if is_better and not replaced:
            doubted = spoilt_from_within(tries, _bases(notebook, question, own)) or doubted
        causes = replaced
        if not passed(result):
            wrong.add(name)
            causes = [question]
        if name in wrong - blank:
            checked = _checked(tries, question)
            used = relied_on(checked, lambda base: base.name in to_fix)
            causes = list({q.name: q for base in used for q in to_fix[base.name]}.values())
            causes = [cause for cause in causes if not (retried and cause in replaced)]
            result = result if is_better else explained(result, checked, causes, blank)
            causes = causes or [question]
        if not passed(own[name]):
            to_fix[name] = causes
        result = _with_what_is_missing(result, notebook, question, tries.match.work)
        if doubted:  # a loop that never ran has the values of one that forgot its step
            result = replace(result, verdict=Verdict.NEEDS_MARKING, note=doubted, hint="")
        yield result


def _with_work(question: Question, tries: Tries, shown: CellOutputs) -> QuestionResult:
    """Its best result, with the code, text and output that a marker sees."""
    notebook = tries.examiner.planner.notebook
    owner = notebook.owner(question)
    result = replace(tries.best[question.name].result, whole=notebook.marks_all(owner))
    for name in dict.fromkeys((owner.name, question.name)):
        answer = tries.match.answer(name, tries.best[name].used)
        outputs = shown.of(name, tries.best[name].run, name in tries.match.attempted)
        answer = (*result.answer, *(text for text in answer if text not in result.answer))
        result = replace(result, answer=answer, outputs=(*result.outputs, *outputs))
    return result


def _with_what_is_missing(
    result: QuestionResult, notebook: Notebook, question: Question, work: Work
) -> QuestionResult:
    if passed(result) and not question.manual:
        return result
    wanted = dict.fromkeys((*question.files, *question.modules))
    if files := [f"`{path}`" for path in wanted if path not in work.files]:
        return noted(result, f"Not handed in: {listed(files)}.")
    names = [f"`{named.name}`" for named in lost(notebook, work, question)]
    if names and result.verdict in (Verdict.ERROR, Verdict.NOT_ATTEMPTED):  # or it is inherited
        return noted(result, f"Your code has no {listed(names)}. Keep the given name and place.")
    return result


def _checked(tries: Tries, question: Question) -> Checked:
    run, work = tries.best[question.name].run, tries.match.work
    notebook = tries.examiner.planner.notebook
    outcomes = run.causes(tries.examiner.keys[question.name])
    public = {check.name: outcomes[check.name] for check in question.public().checks}
    modules = [work.source(module.id) for module in notebook.modules if module.id in work.files]
    constants, put_back = tries.examiner.planner.baseline.constants, run.put_back()
    history = run.history(question.name)

    def is_intact(name: str, line: Line) -> bool | None:
        setter = history.setter(name)
        return True if name in put_back and setter and setter.line.key == line.key else None

    return Checked(notebook, question, history, public, modules, constants, is_intact)


def _about_repairs(best: Mapping[str, Try]) -> Iterator[str]:
    titles = defaultdict(list)
    for each in best.values():
        for repair in each.repairs or ():
            titles[repair].append(f"“{each.result.title}”")
    for repair, questions in titles.items():
        yield f"In a second try at {listed(questions)}, {repair}."


def _about_text(unplaced: Sequence[int]) -> Iterator[str]:
    if unplaced:
        yield f"The text in {cells_named(unplaced)} is shown with the written questions left blank."


def _follow_through(
    notebook: Notebook, tries: Tries, results: Mapping[str, QuestionResult]
) -> dict[str, Try]:
    """Tries failed answers again on top of the reference's earlier ones."""
    by_bases: dict[tuple[str, ...], list[str]] = defaultdict(list)
    # A self-check knows only the stub.
    has_reference = any(cell.solution for cell in notebook.cells) and not tries.examiner.public
    for question in notebook.questions if has_reference else ():
        failed = question.name in tries.match.attempted and not passed(results[question.name])
        bases = bases_of(question, notebook.questions) if failed else ()
        if doubtful := tuple(base.name for base in bases if _may_mislead(tries, base)):
            by_bases[doubtful].append(question.name)
    followed: dict[str, Try] = {}
    for replaced, names in by_bases.items():
        followed |= _on_working_answers(notebook, tries, names, replaced)
    return followed


def _may_mislead(tries: Tries, question: Question) -> bool:
    """Whether later answers may have failed because of this one, even if it has its marks."""
    best = tries.best[question.name]
    if best.is_repaired or not passed(best.result) or changing_line(tries, question.name):
        return True
    # A cell's `def sigmoid` may pass, while the rest of the module calls the module's own.
    names = {named.name.partition(".")[0] for named in question.answer if question.modules}
    return any(s.binds & names for s in best.used if not s.is_given)


def _on_working_answers(
    notebook: Notebook, tries: Tries, names: Sequence[str], replaced: Sequence[str]
) -> dict[str, Try]:
    """The reference's `kmeans` may fail on an `assign` that passed. Then that is replaced too."""
    found, keys = tries.on_reference(names, replaced), tries.examiner.keys
    for name, first in found.items():
        bases = (base for base in replaced if not passed(first.result))
        spoilt = (base for base in bases if not passed(first.run.score(keys[base].public())))
        below = {
            q.name for base in spoilt for q in bases_of(keys[base].question, notebook.questions)
        }
        if below.difference(replaced):
            wider = [q.name for q in notebook.questions if q.name in {*below, *replaced}]
            again = tries.on_reference([name], wider)[name]
            found[name] = max(first, again, key=lambda each: each.merit)
    return found


def _bases(notebook: Notebook, question: Question, among: Container[str]) -> list[Question]:
    return [base for base in bases_of(question, notebook.questions) if base.name in among]
