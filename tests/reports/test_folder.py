import signal
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.cli.report import report
from grader.errors import GraderError
from grader.gradebook import Mark
from grader.reports import write_reports
from grader.reports.file_names import file_names
from tests.gradebook.samples import hand_in
from tests.reports.samples import STAFF, result

# Files may not grow past 2 kB, as on a full disk. With SIGXFSZ restored, the writer dies there.
CUT_SHORT = """
import resource, signal, sys
from pathlib import Path
from grader.course import Course
from grader.reports import write_reports
course = Course.find(Path(sys.argv[1]))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
write_reports(course, "hw")
"""


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def write_cut_short(book, handler):
    command = [sys.executable, "-B", "-c", CUT_SHORT, book.course.root, handler]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_writes_every_page(book, monkeypatch, capsys):
    monkeypatch.chdir(book.course.root)
    report("hw")
    folder = book.course.reports("hw")
    assert str(folder / "index.html") in capsys.readouterr().out
    ids = [standing.student.id for standing in book.standings("hw")]
    assert set(contents(folder)) == {f"{name}.html" for name in [*ids, "index"]}


def test_an_unknown_assignment_makes_no_folder(book):
    with pytest.raises(GraderError, match="Did you mean `hw`"):
        write_reports(book.course, "hw1")
    assert not (book.course.root / "reports").exists()


def test_only_the_named_students_and_the_index_are_rewritten(book):
    folder = write_reports(book.course, "hw")
    before = contents(folder)
    book.set_marks("hw", "essay", {"ada": Mark(1), "zoe": Mark(1)}, STAFF)
    after = contents(write_reports(book.course, "hw", ["ada"]))
    assert {name for name in after if after[name] != before[name]} == {"ada.html", "index.html"}


def test_awkward_ids_get_files_of_their_own(book):
    ids = ["index", "INDEX", "../x", "a/b", "a_b", "CON", "nul.txt", ".", "-", "字" * 300, "Zoe"]
    for who in ids:
        hand_in(book, who, result())
    pages = contents(write_reports(book.course, "hw"))
    assert len({name.lower() for name in pages}) == len(book.standings("hw")) + 1
    assert not {"con.html", "nul.txt.html"} & set(map(str.lower, pages))
    assert b"For staff only" in pages["index.html"]
    assert [path.name for path in (book.course.root / "reports").iterdir()] == ["hw"]


def test_a_newcomer_with_a_like_id_leaves_no_outdated_page(book):
    write_reports(book.course, "hw")
    hand_in(book, "ADA", result())
    pages = contents(write_reports(book.course, "hw", ["ADA"]), "[aA][dD][aA]*")
    assert sorted(name.partition("~")[0] for name in pages) == ["ADA", "ada"]


def test_ordinary_ids_are_kept():
    ids = ["007", "Ada Okafor_123", "o'neil@uni.test", "李雷", "conrad", "index2"]
    assert file_names(ids) == {who: f"{who}.html" for who in ids}


@given(st.sets(st.text('aAsSßıIÅÅ\u030a./\\:*"~ \n', max_size=3), max_size=30))
def test_file_names_never_collide(ids):
    names = file_names(ids).values()
    assert len({unicodedata.normalize("NFD", name).upper() for name in names}) == len(ids)
    assert not any(set(name) & set('/\\:*"\n') or name[0] in ". " for name in names)


def test_a_full_disk_keeps_the_old_reports_and_says_what_to_do(book):
    folder = write_reports(book.course, "hw")
    before = contents(folder)
    assert "then run `grader report hw`" in write_cut_short(book, "SIG_IGN").stderr
    assert contents(folder) == before


def test_death_in_mid_write_leaves_no_half_report(book):
    folder = write_reports(book.course, "hw")
    before = contents(folder)
    assert write_cut_short(book, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert contents(folder, "*.html") == before != contents(folder)
    assert contents(write_reports(book.course, "hw")) == before
