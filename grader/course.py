"""A course's folder, and where each thing lies in it."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GraderError, choices, nearest
from grader.settings import Settings, read_settings
from grader.solution_files import notebooks_in


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings = field(default_factory=Settings)

    @classmethod
    def find(cls, start: Path) -> "Course":
        """The course in or above `start`."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / "course.toml").is_file():
                course = cls(folder, read_settings(folder / "course.toml"))
                course._refuse_misspelt_assignments()
                return course
            if (folder / "solutions").is_dir():
                return cls(folder)
        raise GraderError(
            f"There is no course in or above {start}: no folder has a course.toml or solutions/. "
            "Change to your course's folder, or make one with `grader init DIR`."
        )

    def _refuse_misspelt_assignments(self) -> None:
        """A table may precede its notebook, but a misspelt one would drop a deadline unseen."""
        written, listed = set(self.assignments()), set(self.settings.assignments)
        for name in sorted(listed - written):
            if match := nearest(name, sorted(written - listed)):
                raise GraderError(
                    f"{self.root / 'course.toml'}, at `assignments.{name}`: solutions/ has no "
                    f"`{name}`. Did you mean `{match}`? If `{name}` is still to be written, "
                    f"add a line [assignments.{match}] as well."
                )

    @property
    def gradebook(self) -> Path:
        return self.root / "gradebook.db"

    @property
    def cache(self) -> Path:
        """Holds only what can be computed again."""
        return self.root / ".grader"

    def assignments(self) -> list[str]:
        folders = filter(Path.is_dir, self.root.glob("solutions/[!.]*"))
        return sorted(folder.name for folder in folders if notebooks_in(folder))

    def name_of(self, typed: str) -> str:
        """The assignment's name, from that or from a path into its solution."""
        path, solutions = Path(typed).resolve(), self.root / "solutions"
        inside = typed not in self.assignments() and path.exists() and solutions in path.parents
        return path.relative_to(solutions).parts[0] if inside else typed

    def solution(self, name: str) -> Path:
        if name not in (names := self.assignments()):
            stem = Path(name).name.removesuffix(".ipynb").removesuffix(".py")
            for loose in (f"{stem}.ipynb", f"{stem}.py"):
                if (self.root / "solutions" / loose).is_file():
                    raise GraderError(
                        f"Each assignment needs a folder of its own. Move solutions/{loose}, "
                        f"with any data files, into solutions/{stem}/."
                    )
            raise GraderError(
                f"There is no assignment `{name}` in solutions/. {choices(name, names)}"
            )
        return self.root / "solutions" / name

    def exercise(self, name: str) -> Path:
        return self.root / "exercises" / name

    def worked(self, name: str) -> Path:
        return self.root / "worked" / name

    def reports(self, name: str) -> Path:
        return self.root / "reports" / name
