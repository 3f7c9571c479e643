import sqlite3
import time
from contextlib import closing

import pytest

from grader.grading import cache
from grader.grading.cache import Cache
from grader.kernel.program import Observations

RUN = Observations(fault="7" * 10_000)


def put(folder, *keys):
    with closing(Cache(folder)) as opened:
        for key in keys:
            opened.put(key, RUN)


def kept(folder, *keys):
    with closing(Cache(folder)) as opened:
        return [key for key in keys if opened.get(key) == RUN]


DAMAGE = {
    "nonsense": lambda data: b"nonsense" * 999,
    "cut short": lambda data: data[:9000],
    "middle": lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
    "one digit": lambda data: data.replace(b"7777", b"7877"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_never_believed_and_heals(tmp_path, kind):
    put(tmp_path, "a")
    path = tmp_path / "runs.db"
    path.write_bytes(DAMAGE[kind](path.read_bytes()))
    with closing(Cache(tmp_path)) as opened:
        assert opened.get("a") is None
        opened.put("a", RUN)
    assert kept(tmp_path, "a") == ["a"]


def test_an_earlier_releases_cache_is_replaced_by_one_without_a_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "runs.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (key TEXT, seen BLOB)")
    put(tmp_path, "a")
    assert kept(tmp_path, "a") == ["a"]
    with closing(sqlite3.connect(tmp_path / "runs.db")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_without_its_file_it_still_serves_one_command(tmp_path):
    (tmp_path / "runs.db").mkdir()
    with closing(Cache(tmp_path)) as opened:
        opened.put("a", RUN)
        assert opened.get("a") == RUN


def test_a_locked_cache_is_not_taken_for_a_damaged_one(tmp_path, monkeypatch):
    put(tmp_path, "a")
    monkeypatch.setattr(cache, "_connect", lambda path: sqlite3.connect(path, timeout=0))
    with closing(sqlite3.connect(tmp_path / "runs.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert kept(tmp_path, "a") == []
    assert kept(tmp_path, "a") == ["a"]


def test_runs_unused_for_a_term_are_dropped(tmp_path, monkeypatch):
    put(tmp_path, "used", "unused")
    later = time.time() + (cache.KEPT_DAYS + 1) * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert kept(tmp_path, "used") == ["used"]
    assert kept(tmp_path, "used", "unused") == ["used"]


def test_past_its_size_it_keeps_what_was_used_last_and_shrinks(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "KEPT_BYTES", 25_000)
    put(tmp_path, *"abcdefgh")
    assert kept(tmp_path, *"abcdefgh") == list("abcdefgh")  # one command needs them all
    size = (tmp_path / "runs.db").stat().st_size
    kept(tmp_path, "c", "f")
    assert kept(tmp_path, *"abcdefgh") == ["c", "f"]
    assert (tmp_path / "runs.db").stat().st_size < size - 40_000
