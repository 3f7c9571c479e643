"""The course folder and its course.toml."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GraderError, choices
from grader.limits import Limits


@dataclass(frozen=True)
class Settings:
    package: str | None = None  # the address that stubs install mlgrader from
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings = field(default_factory=Settings)

    @classmethod
    def find(cls, start: Path) -> "Course":
        """The course in or above `start`."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / "course.toml").is_file() or (folder / "solutions").is_dir():
                return cls(folder)
        raise GraderError(
            f"There is no course in or above {start}: no folder has a course.toml or solutions/. "
            "Change to your course's folder, or make one with `grader init DIR`."
        )

    @property
    def gradebook(self) -> Path:
        return self.root / "gradebook.db"

    @property
    def cache(self) -> Path:
        """Holds only what can be computed again."""
        return self.root / ".grader"

    def assignments(self) -> list[str]:
        notebooks = self.root.glob("solutions/[!.]*/[!.]*.ipynb")
        return sorted({notebook.parent.name for notebook in notebooks})

    def solution(self, name: str) -> Path:
        if name not in (names := self.assignments()):
            raise GraderError(
                f"There is no assignment `{name}` in solutions/. {choices(name, names)}"
            )
        return self.root / "solutions" / name

    def exercise(self, name: str) -> Path:
        return self.root / "exercises" / name

    def reports(self, name: str) -> Path:
        return self.root / "reports" / name
