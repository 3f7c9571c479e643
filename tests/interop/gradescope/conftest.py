"""A scratch copy of Gradescope's layout, set up by the zip's own script."""

import errno
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from grader.assignment.notebook_file import write_cells
from tests.support import TINY, Sample, answered

LATER_QUESTIONS = """# ---
def quadruple(x):
    ### BEGIN SOLUTION
    return double(double(x))
    ### END SOLUTION
# ---
q = grader.question("quadruple", points=2, builds_on="double")

@q.check
def on_five():
    return quadruple(xs + 4)
# --- markdown
### BEGIN SOLUTION
It is linear.
### END SOLUTION
# ---
q = grader.question("why", points=3, manual=True)
"""
HELD_OUT = 'np.loadtxt("hidden/inputs/more.txt")'
ASSIGNMENT = TINY.replace("rng.normal(size=5)", HELD_OUT) + LATER_QUESTIONS
FILES = {"hidden/inputs/more.txt": "31337\n4242\n", "hidden/labels.txt": "secret"}


def refuse_landlock(seccomp=True):
    """As a container without it does, or without filters either."""
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
    if not seccomp:
        rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "seccomp")
        set_seccomp = pyseccomp.Arg(0, pyseccomp.EQ, 22)
        rules.add_rule(pyseccomp.ERRNO(errno.EINVAL), "prctl", set_seccomp)
    rules.load()


@dataclass
class Site:
    sample: Sample
    archive: Path
    root: Path
    exported: str  # what the command printed
    variables: dict
    log: str = ""

    def upload(self, work):
        """`work` is answers, as for `answered`, or the bytes of a file."""
        shutil.rmtree(self.root / "submission", ignore_errors=True)
        (self.root / "submission").mkdir()
        path = self.root / "submission" / "my work.ipynb"
        if isinstance(work, bytes):
            path.write_bytes(work)
        else:
            write_cells(path, answered(self.sample.stub(), work))

    def start(self, landlock=True, seccomp=True):
        return subprocess.Popen(
            ["./run_autograder"],
            cwd=self.root,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=None if landlock else partial(refuse_landlock, seccomp),
        )

    def finish(self, process):
        self.log = process.communicate()[0]
        assert process.returncode == 0, self.log
        return json.loads((self.root / "results" / "results.json").read_text())

    def grade(self, work, landlock=True, seccomp=True):
        self.upload(work)
        return self.finish(self.start(landlock, seccomp))


def public_python(folder):
    """A folder with this Python in it. Another user cannot read one in a private home folder."""
    home, name = Path(sys.base_prefix).resolve(), "python{}.{}".format(*sys.version_info)
    if all(parent.stat().st_mode & 1 for parent in (home, *home.parents)):
        return home / "bin"
    system = f"/usr/bin/{name} -c 'import ensurepip'"
    if subprocess.run(system, shell=True, capture_output=True).returncode == 0:
        return Path("/usr/bin")
    unused = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "idlelib")
    shutil.copytree(home / "lib" / name, folder / "lib" / name, ignore=unused)
    (folder / "bin").mkdir()
    shutil.copy(home / "bin" / name, folder / "bin")
    return folder / "bin"


@pytest.fixture(scope="session")
def site():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        sample = Sample.make(scratch / "course", ASSIGNMENT, files=FILES).build()
        archive, root = scratch / "hw.zip", scratch / "autograder"
        done = sample.run("export", "hw", "--to", "gradescope", "--output", archive)
        with zipfile.ZipFile(archive) as file:
            for entry in file.infolist():
                Path(file.extract(entry, root / "source")).chmod(entry.external_attr >> 16)
        shutil.copy(root / "source" / "run_autograder", root)
        (root / "results").mkdir()
        (root / "submission_metadata.json").write_text('{"users": [{"name": "Mira Tolvane"}]}')
        # pip finds every pin already met by these packages, so it needs no index.
        variables = os.environ | {
            "AUTOGRADER_ROOT": str(root),
            "PATH": f"{public_python(scratch / 'python')}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "PIP_NO_INDEX": "1",
        }
        subprocess.run(["bash", root / "source" / "setup.sh"], env=variables, check=True)
        yield Site(sample, archive, root, done.stdout, variables)
