"""What differs on Windows, as far as Linux can show it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from core.io import archives
from core.support.errors import UsageError
from core.support.files import write_files
from tests.support import save_picture
from tests.viewer.driving import RAMP
from viewer.cli.system import expanded


def test_wildcards_are_matched_and_brackets_stay_letters(tmp_path):
    for name in ("a [1].png", "b [1].png", "c 1.png"):
        (tmp_path / name).touch()
    found = expanded([str(tmp_path / "* [1].png"), "missing?.png"])
    assert [Path(each).name for each in found] == ["a [1].png", "b [1].png", "missing?.png"]


@pytest.mark.parametrize("name", ["aux.json", "Nul", "a:b.pdf", "ends in a dot."])
def test_a_reserved_name_is_refused_on_windows(name, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="Windows does not allow"):
        patch.setattr(sys, "platform", "win32")
        write_files(tmp_path, {name: b""})
    assert not os.listdir(tmp_path)


def test_a_file_that_another_program_holds_is_named_and_kept(tmp_path, monkeypatch):
    def held(*_):
        raise PermissionError(13, "Access is denied")

    (tmp_path / "report.pdf").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", held)
    with pytest.raises(PermissionError, match=r"report\.pdf cannot be replaced: it is open in another"):
        write_files(tmp_path, {"report.pdf": b"new"})
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of open files in /proc")
def test_an_archive_is_not_held_open_once_it_has_been_read(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "disc.zip", "w") as archive:
        archive.writestr("a", b"content")
    with archives.open_file(archives.members(str(path))[0]) as file:
        assert file.read() == b"content"
    assert path not in [each.resolve() for each in Path("/proc/self/fd").iterdir()]


def test_piped_output_is_utf_8_whatever_the_code_page(tmp_path):
    save_picture(tmp_path / "Łódź.png", RAMP)
    command = [
        sys.executable,
        "-m",
        "viewer",
        "render",
        tmp_path,
        "--view",
        "clahe",
        "--out",
        tmp_path / "out",
    ]
    run = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, timeout=60
    )
    assert "Łódź" in run.stdout.decode()
