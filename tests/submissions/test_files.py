import os
import stat
import zipfile

import pytest

from grader.errors import GraderError
from grader.limits import MB, Limits
from grader.submissions import Contents, by_folder, open_files
from tests.planning.lesson import zipped


@pytest.fixture(params=["folder", "zip"])
def hand_in(request, tmp_path):
    def make(files):
        if request.param == "zip":
            return write(tmp_path / "class.zip", zipped(files))
        for name, content in files.items():
            if name.endswith("/"):
                (tmp_path / name).mkdir()
            else:
                write(tmp_path / name, content)
        return tmp_path

    return make


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def students(path):
    with open_files(path, Limits()) as entries:
        return {who: dict(Contents(files)) for who, files in by_folder(entries).items()}


def error_reading(path, name, **limits):
    with pytest.raises(GraderError) as raised, open_files(path, Limits(**limits)) as entries:
        entries[name]()
    return str(raised.value)


def test_each_plain_layout_is_a_student(hand_in):
    files = {"ann.ipynb": b"1", "ann/util.py": b"2", "bo.li.zip": b"3", "cy.py": b"4"}
    files |= {"di/week/a.ipynb": b"5", "ed.pdf": b"6", "flo/": b"", "gus.ipynb.txt": b"7"}
    assert students(hand_in(files | {"README.md": b"", "class.csv": b""})) == {
        "ann": {"ann.ipynb": b"1", "util.py": b"2"},
        "bo.li": {"bo.li.zip": b"3"},
        "cy": {"cy.py": b"4"},
        "di": {"week/a.ipynb": b"5"},
        "ed": {"ed.pdf": b"6"},
        "flo": {},
        "gus": {"gus.ipynb.txt": b"7"},
    }


def test_a_file_and_a_folder_of_one_name_lose_nothing(hand_in):
    found = students(hand_in({"ann.ipynb": b"1", "ann/ann.ipynb": b"2"}))
    assert sorted(found["ann"].values()) == [b"1", b"2"]


def test_litter_is_skipped(hand_in):
    litter = ["__MACOSX/ann/._a.ipynb", ".ipynb_checkpoints/a.ipynb", "ann/.git/HEAD"]
    litter += [".DS_Store", "ann/pyvenv.cfg", "ann/bin/x.py", "env/v/pyvenv.cfg", "env/v/Lib/y.py"]
    work = {"ann/a.ipynb": b"1", "env/lib/own.py": b"2"}
    assert students(hand_in(dict.fromkeys(litter, b"") | work)) == {
        "ann": {"a.ipynb": b"1"},
        "env": {"lib/own.py": b"2"},
    }


def test_a_backup_is_no_student_of_its_own(hand_in):
    files = {"ann.ipynb": b"1", "ann-checkpoint.ipynb": b"2"}
    assert students(hand_in(files | {"class.csv~": b""})) == {"ann": files}


def test_a_backup_that_was_handed_in_is_kept(hand_in):
    found = students(hand_in({"ann/hw-checkpoint.ipynb": b"1", "bo.ipynb~": b"2"}))
    assert found == {"ann": {"hw-checkpoint.ipynb": b"1"}, "bo": {"bo.ipynb~": b"2"}}


def test_a_checkpoint_beside_the_class_goes_with_its_notebook(hand_in):
    backups = {f".ipynb_checkpoints/{who}-checkpoint.ipynb": b"" for who in ("ann", "Untitled")}
    with open_files(hand_in({"ann.ipynb": b"1"} | backups), Limits()) as entries:
        found = {who: sorted(files) for who, files in by_folder(entries).items()}
    assert found == {"ann": [".ipynb_checkpoints/ann-checkpoint.ipynb", "ann.ipynb"]}


def test_a_wrapper_is_seen_through_but_a_lone_student_is_not(tmp_path):
    wrapped = zipped({"week 1/ann.ipynb": b"", "week 1/bo/a.ipynb": b""})
    assert list(students(write(tmp_path / "a.zip", wrapped))) == ["ann", "bo"]
    lone = zipped({"ann/a.ipynb": b"", "ann/util.py": b""})
    assert list(students(write(tmp_path / "b.zip", lone))) == ["ann"]
    assert list(students(write(tmp_path / "c/ann/a.ipynb", b"").parent.parent)) == ["ann"]
    assert list(students(write(tmp_path / "cy.ipynb", b"{}"))) == ["cy"]


def test_zip_names(tmp_path):
    data = zipped({"Zoe\u0308.ipynb": b"", "REnee.py": b"", "../../up/a.py": b"", "win\\a.py": b""})
    data = data.replace(b"REnee", "Réne".encode())  # UTF-8 without its flag
    assert list(students(write(tmp_path / "a.zip", data))) == ["Réne", "Zoë", "up", "win"]


def test_links_and_pipes_are_not_followed(tmp_path):
    target = write(tmp_path / "class/bo/a.ipynb", b"{}")
    (tmp_path / "class/ann").mkdir()
    (tmp_path / "class/ann/a.ipynb").symlink_to(target)
    (tmp_path / "class/ann/more").symlink_to(target.parent)
    os.mkfifo(tmp_path / "class/ann/pipe.py")
    assert "is a link" in error_reading(tmp_path / "class", "ann/a.ipynb")
    assert "is a link" in error_reading(tmp_path / "class", "ann/more")
    assert "not an ordinary file" in error_reading(tmp_path / "class", "ann/pipe.py")
    link = zipfile.ZipInfo("a.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "is a link" in error_reading(write(tmp_path / "a.zip", zipped({link: "b"})), "a.ipynb")


def test_a_large_file_is_refused_only_when_it_is_read(hand_in):
    path = hand_in({"ann/a.ipynb": b"{}", "ann/big.bin": bytes(MB + 1), "bo.py": b""})
    with open_files(path, Limits(file_mb=1)) as entries:
        assert by_folder(entries)["ann"]["a.ipynb"]() == b"{}"
    assert "larger than 1 MB, the limit set by `file_mb`" in error_reading(
        path, "ann/big.bin", file_mb=1
    )


def test_archive_limits(tmp_path):
    path = write(tmp_path / "a.zip", zipped({"a": bytes(MB), "b": b"1"}))
    assert "`archive_mb`" in error_reading(path, "b", archive_mb=1)
    assert "`archive_files`" in error_reading(path, "b", archive_files=1)


def test_a_member_cannot_outgrow_its_declared_size(tmp_path):
    data = zipped({"a": bytes(2 * MB)}).replace((2 * MB).to_bytes(4, "little"), b"\x09\0\0\0")
    assert "damaged" in error_reading(write(tmp_path / "a.zip", data), "a", file_mb=1)


def test_zips_that_cannot_be_read_say_why(tmp_path):
    data = zipped({"a": b"1"})
    assert "cut short" in error_reading(write(tmp_path / "a.zip", data[:-9]), "a")
    odd = zipped({"a": b"1"}, zipfile.ZIP_BZIP2)
    assert "with Deflate" in error_reading(write(tmp_path / "a.zip", odd), "a")
    locked = bytearray(data)
    locked[data.index(b"PK\x01\x02") + 8] |= 1
    assert "password" in error_reading(write(tmp_path / "a.zip", locked), "a")
    assert "There is no folder or zip" in error_reading(tmp_path / "nowhere", "a")


def test_one_locked_folder_does_not_stop_the_class(tmp_path, monkeypatch):
    write(tmp_path / "ann/a.ipynb", b"")
    write(tmp_path / "bo/a.ipynb", b"")
    scandir = os.scandir

    def locked(folder):  # permissions do not stop root, who may be running the tests
        if str(folder).endswith("ann"):
            raise PermissionError(13, "Permission denied", str(folder))
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", locked)
    with open_files(tmp_path, Limits()) as entries:
        assert list(by_folder(entries)) == ["ann", "bo"]
    assert "check its permissions" in error_reading(tmp_path, "ann")
    assert "Cannot read the folder" in error_reading(tmp_path / "ann", "a.ipynb")
