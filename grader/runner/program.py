"""What the runner takes and what it gives back. Both are plain data."""

from dataclasses import dataclass, field
from typing import Literal

from grader.checks.calling import Call
from grader.checks.randomness import USUAL_SEEDS, Seeds
from grader.limits import Limits
from grader.results.observation import Outcome
from grader.results.record import Output

CRASHED = "It crashed the kernel."


@dataclass(frozen=True)
class Draws:
    """How to set the random streams before a cell."""

    identity: str | None = None  # seeds Python and NumPy; None lets them run on
    framework_identity: str | None = None  # likewise for Keras, TensorFlow and PyTorch
    states: dict[str, str] = field(default_factory=dict)  # where the reference's streams stood
    generators: bool = False  # the identity seeds the given generators too


@dataclass(frozen=True)
class RunCell:
    source: str
    seconds: float
    draws: Draws = field(default_factory=Draws)
    role: Literal["given", "answer", "added"] = "added"  # a given cell runs on after an error
    quiet: bool = False  # nobody will see its output
    provides: tuple[str, ...] = ()  # names that are to stay as this given cell leaves them
    uses: tuple[str, ...] = ()  # such names that it reads
    changing: dict[str, str] = field(default_factory=dict)  # its code that alters each of those
    fallback: str = ""  # runs in its place once it has gone over a limit
    kind: Literal["cell"] = "cell"


@dataclass(frozen=True)
class Snapshot:
    """Remembers the names as they are bound at a question."""

    question: str
    frozen: tuple[str, ...] = ()  # names whose objects must also stay as they are
    kind: Literal["snapshot"] = "snapshot"


@dataclass(frozen=True)
class RunCheck:
    call: Call
    seconds: float
    # In place; again at the end, for a missing name; or after all that the student will see.
    phase: Literal["public", "retry", "hidden"] = "public"
    draws: Draws = field(default_factory=Draws)  # an assertion draws as a cell does
    kind: Literal["check"] = "check"


Step = RunCell | Snapshot | RunCheck


@dataclass(frozen=True)
class Request:
    """One message from the runner."""

    number: int
    step: RunCell | RunCheck
    snapshots: tuple[Snapshot, ...] = ()  # to take first; they are too quick to need a message


@dataclass(frozen=True)
class Preload:
    """What is imported and set before a kernel starts. One fork server serves each."""

    modules: tuple[str, ...] = ()
    small_models: bool = False  # TensorFlow's graph optimisers would cost more than they save


@dataclass(frozen=True)
class Settings:
    """What a kernel is told before its first step."""

    limits: Limits
    seeds: Seeds = USUAL_SEEDS
    reference: bool = False  # also record random states, and which given data gets changed
    changeable: tuple[str, ...] = ()  # given data that the reference changes in place
    builtins: tuple[str, ...] = ()  # that given code must find, whatever the student rebinds


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]  # hidden checks last
    settings: Settings
    preload: Preload = field(default_factory=Preload)
    files: dict[str, str] = field(default_factory=dict)  # digests, by path beside the notebook
    hidden_files: dict[str, str] = field(default_factory=dict)  # there for hidden checks only
    modules: dict[str, str] = field(default_factory=dict)  # the student's helpers' text, by path


@dataclass(frozen=True)
class Skipped:
    """A statement that failed or was left out without ending its cell."""

    line: int
    kind: Literal["import", "colab", "install", "shell", "magic", "input", "folder", "dependent"]
    reason: str


@dataclass(frozen=True)
class Observation:
    """Of one step."""

    outcome: Outcome = field(default_factory=Outcome)
    outputs: tuple[Output, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    seconds: float = 0.0
    states: dict[str, str] = field(default_factory=dict)  # at its start, of streams it drew from
    changed: tuple[str, ...] = ()  # given data that has been changed in place
    made: tuple[str, ...] = ()  # files of the assignment that it wrote without reading them


@dataclass(frozen=True)
class Observations:
    steps: tuple[Observation, ...] = ()  # one for each of the program's steps
    fault: str = ""  # why the grader itself could not run the program

    @property
    def repeatable(self) -> bool:
        return not self.fault and not any(step.outcome.over_limit for step in self.steps)


def cell_file(step: int) -> str:
    """The file name that a step's code runs under, and so has in tracebacks."""
    return f"<cell {step}>"
