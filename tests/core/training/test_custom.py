import csv
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from core.io import read_image
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Case, Reading, Record
from core.tasks import learned_tasks, task_named
from core.training.custom.labelled_images import find_lessons
from tests.support import save_picture, speckled

LIKE = ("--like", "skin-lesion")


@pytest.fixture
def folders(tmp_path):
    for label, radius in (("Fine", 2), ("coarse", 9)):
        for number in range(6):
            save_picture(
                tmp_path / "data" / label / f"p{radius}{number // 2}" / f"{number}.png",
                speckled(radius, number),
            )
    return tmp_path / "data"


def test_learned_task_works_like_a_built_in_one_and_travels(cli, folders, tmp_path, film):
    shutil.copy(folders / "Fine/p20/0.png", folders / "Fine/p20/copy.png")
    save_picture(folders / "Fine/p29/mirrored.jpg", speckled(2, 1)[:, ::-1], quality=95)
    status, out, errors = cli("learn", "Grain", folders, *LIKE)
    assert status == 0, errors
    assert [each in out for each in ("by patient", "Duplicates, counted once", "mirrored.jpg")] == [True] * 3
    assert "13 images in 6 independent groups" in out

    unseen = [save_picture(tmp_path / f"{radius}.png", speckled(radius, 50)) for radius in (2, 9)]
    before = cli("analyze", *unseen, film, "--task", "grain", "--json", "--all-models")[1]
    assert [line["label"] for line in before] == ["fine", "coarse", None]
    assert [member["name"] for member in before[0]["members"]] == [
        "dinov2-head",
        "elm-glrlm",
        "elm-lbp-glrlm",
    ]
    assert "cross-validated images" in cli("analyze", unseen[0], "--task", "grain")[1]
    assert cli("render", unseen[0], "--task", "grain", "--view", "heatmap", "--out", tmp_path / "out")[0] == 0
    assert cli("report", unseen[0], "--task", "grain", "--out", tmp_path / "out")[0] == 0
    assert cli("learn", "grain", folders, *LIKE)[0] == 2

    assert cli("tasks", "--export", "grain", file := tmp_path / "grain.zip", "--remove", "grain")[0] == 0
    assert (learned_tasks(), b"copy.png" in file.read_bytes()) == ((), False)
    assert cli("tasks", "--import", file)[0] == 0
    assert cli("analyze", *unseen, film, "--task", "grain", "--json", "--all-models")[1] == before


def test_released_task_file_still_answers(cli, tmp_path):
    assert cli("tasks", "--import", Path(__file__).parents[2] / "stored" / "task-1.consilium-task")[0] == 0
    unseen = [save_picture(tmp_path / f"{radius}.png", speckled(radius, 50)) for radius in (2, 9)]
    lines = cli("analyze", *unseen, "--task", "grain", "--json")[1]
    assert [(line["status"], line["label"]) for line in lines] == [("ok", "fine"), ("ok", "coarse")]


@pytest.mark.parametrize(
    "name", ["../x/task.json", "x/run.py", "x/model.onnx", "chest-tb/task.json", "x/task.json"]
)
def test_other_archives_are_not_imported(name, cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "{}")
    assert cli("tasks", "--import", tmp_path / "a.zip")[0] != 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "a.zip"]


def test_chance_is_not_offered(cli, tmp_path):
    for number in range(16):
        save_picture(tmp_path / "data" / "ab"[number % 2] / f"{number}.png", speckled(4, number))
    status, _, errors = cli("learn", "luck", tmp_path / "data", *LIKE)
    assert (status, "not clearly better than chance" in errors, learned_tasks()) == (1, True, ())


def test_too_few_and_unreadable_images_are_named(cli, folders):
    (folders / "Fine" / "broken.png").write_bytes(b"\x89PNG")
    assert "broken.png" in cli("learn", "grain", folders, *LIKE)[2]
    save_picture(folders / "rare" / "only.png", speckled(5, 0))
    assert "'rare' has 1" in cli("learn", "grain", folders, *LIKE)[2]


def test_table_and_readings_give_the_folders_lessons(folders):
    like = task_named("skin-lesion")
    expected = find_lessons(str(folders), like)
    rows = [
        f"{Path(each.source.path).relative_to(folders)};{each.label.upper()};{each.patient}"
        for each in expected
    ]
    (folders / "sheet.csv").write_text(
        "\r\n".join(["Our grades", "", "File;Label;Patient", *rows, ";;"]), "utf-16"
    )
    assert find_lessons(str(folders / "sheet.csv"), like) == expected
    for each in expected:
        readings = [Reading("A", like.name, words) for words in ("first thought", each.label)]
        ReadingStore().add(
            Key.of(read_image(each.source.path)),
            each.source,
            Record(readings=readings, case=Case(each.patient, id=each.patient)),
        )
    assert [each[:3] for each in find_lessons("readings", like)] == [each[:3] for each in expected]


def test_learning_needs_no_torch():
    code = (
        "import sys, core.training.custom.learn; sys.exit(bool({'torch', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_thirty_fields_each_tell_carcinoma_from_normal(cli, data, tmp_path):
    with (data / "endometrium" / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] in ("normal", "adenocarcinoma")]
    for label in ("normal", "adenocarcinoma"):
        (tmp_path / "data" / label).mkdir(parents=True)
        for row in [row for row in rows if (row["label"], row["split"]) == (label, "train")][::10][:30]:
            shutil.copy(data / "endometrium" / row["file"], tmp_path / "data" / label)
    assert cli("learn", "carcinoma", tmp_path / "data", "--like", "endometrium")[0] == 0
    unseen = [row for row in rows if row["split"] == "val"]
    lines = cli(
        "analyze",
        *(data / "endometrium" / row["file"] for row in unseen),
        "--task",
        "carcinoma",
        "--json",
        "--force",
    )[1]
    assert np.mean([line["label"] == row["label"] for line, row in zip(lines, unseen, strict=True)]) >= 0.9
