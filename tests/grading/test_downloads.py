"""What a reference fetches, from a loopback server of the test's own."""

import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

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

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue() if self.path.endswith(".tar") else numbers)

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
