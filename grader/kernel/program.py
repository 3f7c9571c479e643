"""What the runner takes and what it gives back. Both are plain data."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import ConfigDict

from grader.kernel.calling import Call
from grader.kernel.figures import CellRole
from grader.kernel.randomness import USUAL_SEEDS, Seeds
from grader.limits import Limits
from grader.results.observation import Outcome
from grader.results.record import Output

CELL_FILE = "<ipython-input-"  # Numba, for one, knows a notebook's code by this
CRASHED = "It crashed the kernel."


@dataclass(frozen=True)
class RunCell:
    source: str
    seconds: float = 0
    role: CellRole = "added"  # with `question`, it says whose figures these are
    question: str = ""
    count: int = 0  # the N of `Out[N]`
    quiet: bool = False  # nobody will see its output
    unfinished: bool = False  # the next step carries on the same cell
    states: dict[str, str] = field(default_factory=dict)  # of random streams, to set first
    reseed: str = ""  # seeds every stream first, whatever the notebook has seeded
    corrects_paths: bool = False
    missing: tuple[str, ...] = ()  # modules that a block imports but can do without
    undoes: tuple[str, ...] = ()  # given data that is put back, if the step changes it
    shares_time: str = ""  # cells with the same text here share one `seconds`
    kind: Literal["cell"] = "cell"


@dataclass(frozen=True)
class Snapshot:
    """Remembers the names and figures as they are where a question is checked."""

    question: str
    frozen: tuple[str, ...] = ()  # names whose objects must also stay as they are
    plots: int = 1  # how many the reference's answer drew
    kind: Literal["snapshot"] = "snapshot"


@dataclass(frozen=True)
class RunCheck:
    call: Call
    seconds: float
    snapshot: int  # the step that says where it stands
    hidden: bool = False  # it then runs after all that the student will see
    states: dict[str, str] = field(default_factory=dict)  # an assertion draws as a cell does
    undoes: tuple[str, ...] = ()  # as for a cell
    kind: Literal["check"] = "check"


Step = RunCell | Snapshot | RunCheck


@dataclass(frozen=True)
class Request:
    """One message from the runner."""

    number: int
    step: RunCell | RunCheck
    # To take first, by step. They are too quick to need a message each.
    snapshots: dict[int, Snapshot] = field(default_factory=dict)


@dataclass(frozen=True)
class Preload:
    """What is imported and set before a kernel starts. One fork server serves each."""

    modules: tuple[str, ...] = ()
    small_models: bool = False  # optimising them would take longer than running them


@dataclass(frozen=True)
class KernelSettings:
    """What a kernel is told before its first step."""

    limits: Limits
    seeds: Seeds = USUAL_SEEDS
    reference: bool = False  # record whole random states, and which files get written
    constants: tuple[str, ...] = ()  # given data that the reference never changes
    watched: tuple[str, ...] = ()  # given data whose changes are noted
    modules: tuple[str, ...] = ()  # the paths of those with answers, which tracebacks show
    handed_in: tuple[str, ...] = ()  # the paths of the files that `files=` asks for
    shortcuts: bool = False  # whether libraries use their fast paths
    fetching: tuple[int, ...] | None = None  # to note downloads: the steps that use no answer


@dataclass(frozen=True)
class Program:
    __pydantic_config__ = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    steps: tuple[Step, ...]  # hidden checks last
    settings: KernelSettings
    preload: Preload = field(default_factory=Preload)
    files: dict[str, str] = field(default_factory=dict)  # digests, by path beside the notebook
    hidden_files: dict[str, str] = field(default_factory=dict)  # there for hidden checks only
    own_files: dict[str, bytes] = field(default_factory=dict)  # the student's, likewise
    set_up: int = 0  # how many leading steps are the author's alone, and may run once for everyone
    is_notebook: bool = True  # and not a chore of the grader's, such as converting pictures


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
    done: int = 0  # if the cell raised: how many of its statements had finished
    rebound: tuple[str, ...] = ()  # and the names that the next one had set by then
    # The starting state of each random stream that it used: a digest, except for the reference.
    states: dict[str, str] = field(default_factory=dict)
    plots: int = 0  # how many it drew
    paths: dict[str, str] = field(default_factory=dict)  # what it asked for, and what it got
    made: tuple[str, ...] = ()  # files of the assignment that it wrote without reading them
    changed: tuple[str, ...] = ()  # watched data that it changed; globals that a check changed
    wanted_gpu: bool = False  # whether it, or an earlier step, asked for one


@dataclass(frozen=True)
class Observations:
    steps: tuple[Observation, ...] = ()  # one for each of the program's steps
    fault: str = ""  # why the grader itself could not run the program


def cell_file(step: int) -> str:
    """The file name that a step's code runs under, and so has in tracebacks."""
    return f"{CELL_FILE}{step}>"
