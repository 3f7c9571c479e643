"""What a reference fetches, from a loopback server of the test's own."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grader.grading import downloads
from tests.support import Sample

QUESTION = """
# ---
TOTAL = sum(map(int, text.split()))  # SOLUTION
# ---
q = grader.question("total")

@q.check
def value():
    return TOTAL
"""


@pytest.fixture
def server():
    numbers = b"1 2 3" + b" 0" * 600_000
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        member = tarfile.TarInfo("numbers.txt")
        member.size = len(numbers)
        tar.addfile(member, io.BytesIO(numbers))
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as file:
        file.writestr("set/", "")
        file.writestr("set/hubconf.py", "def read(): return open(__file__[:-10] + 'n/n').read()")
        file.writestr("set/n.md", "")
        file.writestr("set/n/n", numbers)
    archives = {".tar": archive.getvalue(), ".zip": zipped.getvalue()}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = archives.get(self.path[-4:], numbers)
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", "e" * 40)
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            server.requests.append(self.path)
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_librarys_download_is_fetched_once_for_everyone(tmp_path, server):
    given = f"""
import grader, keras, pathlib
from sklearn.datasets import fetch_file
folder = keras.utils.get_file("set.tar", "{server.url}/set.tar", extract=True)
text = pathlib.Path(folder, "numbers.txt").read_text()
text += " " + fetch_file("{server.url}/more.txt").read_text()"""
    sample = Sample.make(tmp_path, given + QUESTION).build()
    sample.submit("ann", {"TOTAL =": "TOTAL = sum(int(word) for word in text.split())"})
    sample.grade()
    assert sample.export()["ann"]["score"] == 1
    assert server.requests == ["/set.tar", "/more.txt"]


def test_reading_an_address_directly_is_explained(tmp_path, server):
    given = (
        f"import grader, urllib.request as r\ntext = r.urlopen('{server.url}/n').read().decode()"
    )
    error = Sample.make(tmp_path, given + QUESTION).run("build", status=1).stderr
    assert "cell 1: the reference raised URLError" in error
    assert "there is no network there" in error
    assert "Save the data in solutions/hw/" in error
    assert "only in a given cell above the first answer" in error


def stored(sample):
    return set(downloads.kept(sample.root / ".grader" / "fetched" / "hw"))


def test_what_the_reference_makes_is_not_shared(tmp_path, server):
    text = f"""
import grader, joblib, os, pathlib, pickle, urllib.request
from sklearn.datasets import fetch_file
cache = pathlib.Path.home() / ".cache"
memory = joblib.Memory(cache / "memo", verbose=0)

def with_data(function):
    return memory.cache(function)(fetch_file("{server.url}/helper").read_text())

def keep_late():
    (cache / "late").write_text(str(TOTAL))
# ---
if not (cache / "by-hand").exists():
    (cache / "by-hand").write_bytes(urllib.request.urlopen("{server.url}/by-hand").read())
# ---
### BEGIN SOLUTION
@memory.cache
def secret_total():
    return sum(map(int, fetch_file("{server.url}/inner").read_text().split()))

def secret_length(text):
    return len(text)

pickle.dump((fetch_file("{server.url}/line"), secret_total()), open(cache / "secret", "wb"))
with_data(secret_length)
TOTAL = secret_total()
### END SOLUTION
# ---
fetch_file("{server.url}/later")
keep_late()
!cp .cache/secret .cache/copy
# ---
%%writefile model.py
def length(text):
    ### BEGIN SOLUTION
    return len(text)
    ### END SOLUTION
# ---
import model
joblib.Memory(cache / "own", verbose=0).cache(model.length)(fetch_file("{server.url}/m").name)
# ---
q = grader.question("total")

@q.check
def value():
    (cache / "checked").write_text(str(TOTAL))
    return TOTAL
"""
    sample = Sample.make(tmp_path, text).build()
    fetched = [name.rpartition("/")[2] for name in stored(sample)]
    assert sorted(fetched) == ["by-hand", "helper", "inner", "later", "line", "m"]
    assert len(server.requests) == 6


def test_a_store_that_0_1_0_filled_is_not_offered(tmp_path, server):
    given = f"""
import grader
from sklearn.datasets import fetch_file
text = fetch_file("{server.url}/n").read_text()"""
    sample = Sample.make(tmp_path, given + QUESTION).build()
    (tmp_path / ".grader/fetched").rename(old := tmp_path / ".grader/downloads")
    (old / "hw/.cache").mkdir()
    (old / "hw/.cache/result").write_text("6")
    sample.submit("ann", {"TOTAL =": "TOTAL = sum(int(word) for word in text.split())"})
    sample.submit("bo", {"TOTAL =": "TOTAL = int(open('.cache/result').read())"})
    sample.grade()
    assert {who: row["score"] for who, row in sample.export().items()} == {"ann": 1, "bo": 0}


def test_an_answers_own_downloads_are_shared_but_not_what_it_compiles(tmp_path, server):
    text = f"""
import grader, numba, os, torch, urllib.request
# ---
### BEGIN SOLUTION
os.makedirs(folder := torch.hub.get_dir(), exist_ok=True)
if not os.path.exists(f"{{folder}}/hub"):
    torch.hub.download_url_to_file("{server.url}/hub", f"{{folder}}/hub")
    os.replace(urllib.request.urlretrieve("{server.url}/moved")[0], f"{{folder}}/moved")

@numba.njit(cache=True)
def secret(n):
    return n + 1

torch.save(secret(1), f"{{folder}}/secret.pt")
text = open(f"{{folder}}/hub").read() + open(f"{{folder}}/moved").read()
### END SOLUTION"""
    sample = Sample.make(tmp_path, text + QUESTION).build()
    assert stored(sample) == {".cache/torch/hub/hub", ".cache/torch/hub/moved"}


def test_hugging_face_torch_hub_and_nltk_need_no_setting(tmp_path, server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "for the download only")
    given = f"""
import grader, nltk, os, shutil, torch, urllib.request
from huggingface_hub import hf_hub_download

weights = hf_hub_download("some/model", "onnx/weights")
torch.hub._git_archive_link = lambda *repository: "{server.url}/hub.zip"
text = torch.hub.load("some/set:main", "read", skip_validation=True, trust_repo=True)
if not os.path.exists(corpora := os.path.expanduser("~/nltk_data/corpora")):
    os.makedirs(corpora)  # as `nltk.download` does, which refuses a loopback server
    shutil.unpack_archive(
        urllib.request.urlretrieve("{server.url}/set.zip", corpora + "/set.zip")[0], corpora
    )
reader = nltk.corpus.PlaintextCorpusReader(nltk.data.find("corpora/set"), ".*")
text += " " + reader.raw("n/n") + " " + open(weights).read()"""
    sample = Sample.make(tmp_path, given + QUESTION).build()
    answer = """
        assert os.path.islink(weights) and os.path.islink("nltk_data")
        assert "HF_TOKEN" not in os.environ and not os.path.exists("nltk_data/corpora/set/mine")
        TOTAL = sum(int(word) for word in text.split())"""
    sample.submit("ann", {"TOTAL =": answer}, files={"nltk_data/corpora/set/mine": "1"})
    others = ('hf_hub_download("model", "onnx/weights")', 'nltk.data.find("corpora/other")')
    for number, load in enumerate(others):
        sample.submit(f"other{number}", {"TOTAL =": f"TOTAL = len({load})"})
    sample.grade()
    assert sample.export()["ann"]["score"] == 1
    for number in range(len(others)):
        assert "a model or file that grading does not have" in sample.report(f"other{number}")
    assert sum(path.endswith((".zip", "weights")) for path in server.requests) == 3
    store = downloads.kept(sample.root / ".grader/fetched/hw")
    large = [name for name, path in store.items() if path.stat().st_size > 10**6]
    assert sum("huggingface" in name for name in large) == 1


def test_a_students_check_uses_their_own_cache(tmp_path, server, monkeypatch):
    given = f"""
import grader
from sklearn.datasets import fetch_file
text = fetch_file("{server.url}/n").read_text()"""
    sample = Sample.make(tmp_path / "course", given + QUESTION).build()
    (tmp_path / "home/scikit_learn_data").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    path = sample.submit("ann", {"TOTAL =": "TOTAL = sum(int(word) for word in text.split())"})
    sample.run("check", path)
    sample.run("check", path)
    assert server.requests == ["/n", "/n"]  # the build's, and the first check's
