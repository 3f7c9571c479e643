"""Students whose answers are alike, and who are therefore marked together."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cache

from grader.gradebook import Answer, QuestionStanding
from grader.results.record import Text, Verdict


@cache
def alias(assignment: str, student: str) -> str:
    """Stands for a student in pages and addresses, since an id is often a name."""
    return hashlib.sha256(f"{assignment}/{student}".encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class Group:
    members: dict[str, Answer]  # by alias

    @property
    def first(self) -> str:
        return next(iter(self.members))

    @property
    def answer(self) -> Answer:
        return next(iter(self.members.values()))

    @property
    def standing(self) -> QuestionStanding:
        return self.answer.standing

    @property
    def marked(self) -> bool:
        return self.standing.counted_mark.score is not None or bool(self.standing.comments)

    @property
    def unread(self) -> bool:
        """Whether points were lost on a real attempt that no person has looked at."""
        settled = self.standing.verdict in (Verdict.CORRECT, Verdict.NOT_ATTEMPTED)
        return (not settled or bool(self.answer.problem)) and not self.marked

    @property
    def to_read(self) -> bool:
        """Whether its files could not all be graded, and nothing else shows that it waits."""
        return bool(self.answer.problem) and not (self.marked or self.standing.held)

    def is_like(self, answer: Answer) -> bool:
        """Whether that answer would be in this group, but for its mark or a split."""
        own = self.answer
        alike = (own.likeness, own.problem) == (answer.likeness, answer.problem)
        return alike and bool(own.likeness) and not own.split

    def wordings(self) -> list[list[str]]:
        """The members by the exact text of their answer, the commonest first."""
        by_text: dict[tuple[Text, ...], list[str]] = defaultdict(list)
        for member, answer in self.members.items():
            by_text[answer.text].append(member)
        return sorted(by_text.values(), key=len, reverse=True)


def grouped(assignment: str, answers: Iterable[Answer]) -> list[Group]:
    """Largest first. A group has one mark, so marking it cannot overwrite a member's own."""
    groups: dict[Hashable, dict[str, Answer]] = defaultdict(dict)
    by_alias = {alias(assignment, answer.student.id): answer for answer in answers}
    for member in sorted(by_alias):
        answer = by_alias[member]
        standing = answer.standing
        work = (answer.likeness or member, answer.problem)
        groups[work, answer.split, standing.mark, standing.stale][member] = answer
    return [Group(members) for members in sorted(groups.values(), key=len, reverse=True)]


def position(groups: list[Group], member: str) -> int:
    """Of the member's group, or -1."""
    return next((n for n, group in enumerate(groups) if member in group.members), -1)


def next_unmarked(groups: list[Group], after: int, taken: Collection[str]) -> Group | None:
    """What holds back grades comes first, and a group that another TA has open comes last."""
    onward = groups[after + 1 :] + groups[: max(after, 0)]
    waiting = [group for group in onward if group.standing.held]
    unread = [group for group in onward if group.unread]
    waiting = waiting or [group for group in unread if group.answer.problem] or unread
    free = (group for group in waiting if group.members.keys().isdisjoint(taken))
    return next(free, waiting[0] if waiting else None)


def marked_twin(groups: list[Group], group: Group) -> Group | None:
    """The same answer, already marked: as when a student is graded after the others."""
    if group.marked or group.answer.split:
        return None
    twins = (twin for twin in groups if twin.is_like(group.answer) and twin.marked)
    return next((twin for twin in twins if not twin.standing.doubted), None)
