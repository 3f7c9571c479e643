"""Real libraries, in a fresh Python that preloads, forks and confines as the runner does."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path

import pytest

from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import Sandbox, environment, grants
from grader.sandbox.trials import attempt

SERVER = """
import os, sys
from pathlib import Path
from grader.limits import Limits
from grader.sandbox import Sandbox

preload, code, course = sys.argv[1:]
exec(preload)
sandbox = Sandbox(Limits(), [Path(course)])
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
os.setsid()
sandbox.confine([], [Path.cwd()])
exec(code)
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@pytest.fixture
def confined(tmp_path):
    def run(code, preload="", python=sys.executable):
        scratch = tmp_path / "scratch"
        scratch.mkdir()
        result = subprocess.run(
            [python, "-P", "-c", SERVER, preload, code, tmp_path / "course"],
            env=environment(scratch) | ONE_THREAD,
            cwd=scratch,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return result

    return run


def test_scikit_learn_and_matplotlib(confined):
    result = confined("""
import matplotlib.pyplot as plt
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

forest = RandomForestClassifier(5, n_jobs=2, random_state=0)
scores = cross_val_score(forest, *load_iris(return_X_y=True), n_jobs=2)
plt.plot(scores)
plt.title("accuracy")
plt.savefig("plot.png")
print(scores.mean() > 0.9, Path("plot.png").read_bytes()[1:4])
""")
    assert result.stdout == "True b'PNG'\n"
    assert "Warning" not in result.stderr


def test_pytorch_workers_need_no_shared_memory_or_socket(confined):
    preload = """
import torch
from grader.libraries.torch import Torch
Torch("torch").prepare(False)
Sandbox = __import__("functools").partial(Sandbox, abi=4)  # where every `connect` fails
"""
    code = """
from torch.utils.data import DataLoader, get_worker_info

class Numbers:
    def __len__(self):
        return 4
    def __getitem__(self, n):
        return torch.tensor(n).bfloat16(), {"by": get_worker_info().id, "none": torch.ones(0)}

for x, about in DataLoader(Numbers(), 2, num_workers=2, timeout=60):
    print(x.add_(1).tolist(), about["by"].tolist())
"""
    assert confined(code, preload).stdout == "[1.0, 2.0] [0, 0]\n[3.0, 4.0] [1, 1]\n"


def test_zeromq_serves_a_client_outside(confined):
    client = """
import subprocess
ask = "import zmq; s = zmq.Context().socket(zmq.REQ); s.connect('ipc://door'); s.send(b'hi')"
subprocess.Popen([sys.executable, "-c", ask + "; s.poll(60_000)"])
"""
    server = """
import zmq
with zmq.Context() as context, context.socket(zmq.REP) as door:
    door.bind("ipc://door")
    print(door.recv())
    door.send(b"bye")
"""
    assert confined(server, preload=client).stdout == "b'hi'\n"


def test_multiprocessing(confined):
    result = confined("""
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.shared_memory import SharedMemory

with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.map(abs, [-1]))
fork = multiprocessing.get_context("fork")
with ProcessPoolExecutor(2, fork) as pool:
    print(list(pool.map(abs, [-2])))

total = fork.Value("i", 0)
def count():
    for _ in range(2000):
        with total.get_lock():
            total.value += 1
workers = [fork.Process(target=count) for _ in range(2)]
[worker.start() for worker in workers]
[worker.join() for worker in workers]
print(total.value)

memory = SharedMemory(create=True, size=8)
memory.buf[0] = 7
again = SharedMemory(memory.name)
print(again.buf[:1].tolist())
memory.unlink()
""")
    assert (result.stdout, result.stderr) == ("[1]\n[2]\n4000\n[7]\n", "")


def test_an_editable_install_inside_the_course(confined, tmp_path):
    course = tmp_path / "course"
    shutil.copytree(grants.PACKAGE, course / "grader")
    (course / "solutions").mkdir()
    for name in ("solutions/__init__.py", "answers.py", "gradebook.db"):
        (course / name).write_text("ANSWER = 42")
    venv.create(course / ".venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": course / ".venv"}))
    (packages / "editable.pth").write_text(f"{course}\n{Path(pytest.__file__).parents[1]}\n")
    (packages / "installed.py").write_text("NAME = 'installed'")
    code = """
import grader.roster, installed
print(grader.roster.__file__.startswith(course), installed.NAME)
for name in ("solutions/__init__.py", "answers.py", "gradebook.db", "."):
    try:
        os.open(Path(course, name), os.O_RDONLY)
    except PermissionError:
        print("closed")
"""
    output = confined(code, python=course / ".venv/bin/python").stdout
    assert output.split() == ["True", "installed", *["closed"] * 4]


def test_only_modules_are_read_from_pythonpath(confined, tmp_path, monkeypatch):
    (tmp_path / "project/package").mkdir(parents=True)
    for name in ("package/__init__.py", "module.py", ".env"):
        (tmp_path / "project" / name).write_text("NAME = __name__")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "project")
    code = f"""
import module, package
print(module.NAME, package.NAME)
try:
    open({str(tmp_path / "project/.env")!r})
except PermissionError:
    print("closed")
"""
    assert confined(code).stdout.split() == ["module", "package", "closed"]


def test_a_package_behind_an_import_hook_is_granted(tmp_path, monkeypatch):
    record = tmp_path / "site/hooked-1.dist-info"
    record.mkdir(parents=True)
    (record / "direct_url.json").write_text('{"dir_info": {"editable": true}}')
    (record / "top_level.txt").write_text("hooked\n")
    (tmp_path / "project/hooked").mkdir(parents=True)
    (tmp_path / "project/hooked/__init__.py").touch()

    class Hook:
        def find_spec(self, name, path, target=None):
            return PathFinder.find_spec(name, [str(tmp_path / "project")])

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Hook()])
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(record.parent)])
    assert tmp_path / "project/hooked" in grants.libraries([])


def test_a_course_among_the_libraries_is_refused():
    with pytest.raises(GraderError, match="would let it read"):
        Sandbox(Limits(), [Path(sysconfig.get_path("purelib"), "course")])


@pytest.mark.parametrize("grant", [lambda root: root, lambda _: grants.private_folders([])[0]])
def test_a_grant_that_holds_the_course_or_home_is_refused(tmp_path, grant):
    sandbox = Sandbox(Limits(), [tmp_path / "course"])
    confine = partial(sandbox.confine, [grant(tmp_path)], [tmp_path / "scratch"])
    assert "would let it read" in attempt(confine, None, tmp_path)


def test_the_environment_holds_no_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_TOKEN_example", "secret")
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    variables = environment(tmp_path)
    assert variables["KERAS_BACKEND"] == "torch"
    assert "secret" not in variables.values()
    assert variables["OPENBLAS_CORETYPE"] == "Haswell"
    assert shutil.which("python", path=variables["PATH"]).startswith(sys.prefix)
    assert variables["PATH"].endswith(os.environ["PATH"])
    assert variables["HOME"] == variables["TMPDIR"] == str(tmp_path)
    ask = [sys.executable, "-c", "import site; print(site.getusersitepackages())"]
    user_site = subprocess.check_output(ask, env=variables, text=True).strip()
    assert user_site == site.getusersitepackages()


@pytest.mark.parametrize("layout", ["environment", "course", "user", "target"])
def test_packages_read_their_data_but_not_our_solutions(tmp_path, monkeypatch, layout):
    prefix = tmp_path / "prefix"
    packages = prefix if layout == "target" else prefix / "lib/python/site-packages"
    ours, data = "share/mlgrader/solutions/knn.ipynb", ["share/maps/tiles.json", "etc/maps.ini"]
    unlisted = ["share/proj/proj.db", "etc/token"]
    for name in (ours, *data, *unlisted):
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    (prefix / "share/link").symlink_to(prefix / "share/mlgrader")
    for package, names in {"maps": data, "mlgrader": [ours]}.items():
        (record := packages / f"{package}-1.dist-info/RECORD").parent.mkdir(parents=True)
        record.write_text("".join(f"../../../{name},,\n" for name in names))
    if layout == "target":
        monkeypatch.syspath_prepend(prefix)
    else:
        monkeypatch.setattr(site, "getsitepackages", lambda: [str(packages)])
    if layout in ("environment", "course"):
        (prefix / "pyvenv.cfg").touch()
        monkeypatch.setattr(sys, "prefix", str(prefix))
    granted = grants.libraries([prefix if layout == "course" else tmp_path / "course"])
    readable = {
        name
        for name in (ours, *data, *unlisted)
        if any((prefix / name).is_relative_to(grant.resolve()) for grant in granted)
    }
    also = {"environment": unlisted[:1], "target": unlisted}.get(layout, [])
    assert readable == {*data, *also}
