"""A real Dask scheduler and worker processes on loopback, over TLS."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from grader.errors import GraderError
from grader.runner.cluster import _on_workers
from tests.support import RIGHT, Sample

DASK = [sys.executable, "-m", "dask"]
SELF_SIGN = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        subprocess.run(
            [*SELF_SIGN.split(), "-keyout", key, "-out", certificate],
            check=True,
            capture_output=True,
        )
        tls = {"CA_FILE": certificate}
        for role in ("SCHEDULER", "WORKER", "CLIENT"):
            tls |= {f"{role}__CERT": certificate, f"{role}__KEY": key}
        self.env = os.environ | {
            f"DASK_DISTRIBUTED__COMM__TLS__{k}": str(v) for k, v in tls.items()
        }
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"tls://127.0.0.1:{self.port}"
        self.start("scheduler", "--host", self.address, "--dashboard-address", "127.0.0.1:0")

    def start(self, *arguments, ready="Scheduler at", **env):
        log = self.folder / f"{len(list(self.folder.iterdir()))}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*DASK, *arguments, "--no-dashboard"],
                cwd=self.folder,
                env=self.env | env,
                stderr=file,
            )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        return process

    def worker(self, **env):
        options = "--nthreads 1 --no-nanny --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        return self.start("worker", self.address, *options.split(), ready="Registered to", **env)


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_scores_equal_a_local_runs_though_a_worker_is_killed(cluster, tmp_path, tmp_path_factory):
    files = {"seven.txt": "7" + " " * 2_000_000}
    there, here = (Sample.make(tmp_path / name, files=files).build() for name in ("there", "here"))
    reach = f"import socket\nsocket.create_connection(('127.0.0.1', {cluster.port}))\nTOTAL = 7"
    for sample in (there, here):
        sample.submit("reaches_out", RIGHT | {"TOTAL =": reach})
        for n in range(12):
            slow = f"import time\nopen('started', 'w')\ntime.sleep(0.2{n})\n"
            sample.submit(
                f"s{n}",
                RIGHT | {"TOTAL =": f"{slow}TOTAL = int(open('seven.txt').read()) + {n % 2}"},
            )
    here.grade()

    doomed_folder = tmp_path_factory.mktemp("w")
    doomed = cluster.worker(TMPDIR=str(doomed_folder))
    cluster.worker(TMPDIR=str(tmp_path_factory.mktemp("w")))
    command = [
        sys.executable,
        "-m",
        "grader",
        "grade",
        "hw",
        "submissions",
        "--cluster",
        cluster.address,
    ]
    with subprocess.Popen(command, cwd=there.root, env=cluster.env) as grading:
        while not any(doomed_folder.glob("*/*/work/started")):
            assert grading.poll() is None
            time.sleep(0.02)
        doomed.kill()
    assert grading.returncode == 0
    assert there.results() == here.results()
    scores = {who: student["score"] for who, student in there.export().items()}
    assert scores == {"reaches_out": 4} | {f"s{n}": 4 if n % 2 else 10 for n in range(12)}


def test_a_killed_grader_leaves_nothing_on_a_worker(cluster, tmp_path, tmp_path_factory):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT | {"TOTAL =": "import time\nopen('started', 'w')\ntime.sleep(9)"})
    cluster.worker(TMPDIR=str(folder := tmp_path_factory.mktemp("w")))
    command = [sys.executable, "-m", "grader", "grade", "hw", "submissions", "--cluster"]
    with subprocess.Popen([*command, cluster.address], cwd=tmp_path, env=cluster.env) as grading:
        while not any(folder.glob("*/*/work/started")):
            assert grading.poll() is None
            time.sleep(0.02)
        grading.kill()
    assert any(not any(folder.glob("grader-*")) or time.sleep(0.1) for _ in range(600))


def test_refusals(cluster, tmp_path):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT)
    (tmp_path / "site/numpy-0.1.dist-info").mkdir(parents=True)
    cluster.worker(PYTHONPATH=str(tmp_path / "site"))
    error = sample.grade("--cluster", cluster.address, env=cluster.env, status=2).stderr
    assert "Only there: numpy-0.1" in error

    impatient = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    error = sample.grade("--cluster", cluster.address, env=impatient, status=2).stderr
    assert "set Dask's TLS settings" in error


@pytest.mark.parametrize("alone", [False, True])
def test_an_unfit_worker_that_joins_later_stops_nothing_unless_alone(
    cluster, tmp_path, tmp_path_factory, alone
):
    sample = Sample.make(tmp_path).build()
    for n in range(4):
        waits = f"import time\nopen('started', 'w')\ntime.sleep(2.{n})\nTOTAL = 7"
        sample.submit(f"s{n}", RIGHT | {"TOTAL =": waits}, {"mine.py": f"n = {n}"})
    (tmp_path / "site/numpy-0.1.dist-info").mkdir(parents=True)
    folder = tmp_path_factory.mktemp("w")  # short, since a socket's path is
    fit = cluster.worker(TMPDIR=str(folder))
    options = {"env": cluster.env, "status": 2 if alone else 0}
    with ThreadPoolExecutor() as pool:
        grading = pool.submit(sample.grade, "--cluster", cluster.address, **options)
        while not (grading.done() or any(folder.glob("*/*/work/started"))):
            time.sleep(0.02)
        if alone:
            fit.kill()
        cluster.worker(PYTHONPATH=str(tmp_path / "site"))
    errors, students = grading.result().stderr, sample.export().values()
    if alone:
        assert "Only there: numpy-0.1" in errors
        assert {student["status"] for student in students} == {"held"}
    else:
        assert [student["score"] for student in students] == [10] * 4


def test_a_worker_whose_mlgrader_cannot_run_the_work_is_explained():
    with pytest.raises(GraderError, match="ModuleNotFoundError: grader"), _on_workers():
        raise ModuleNotFoundError("grader")
