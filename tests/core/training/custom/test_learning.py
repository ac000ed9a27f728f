import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score

from core.inference import probe
from core.inference.store import ModelStore
from core.tasks import learned_tasks, task_named
from core.training.custom import features, head
from core.training.custom.card import Trial
from core.training.custom.learn import numbered_order
from tests.support import save_picture, speckled

LIKE = ("--like", "skin-lesion")
RELEASED = Path(__file__).parents[3] / "stored" / "task-1.consilium-task"
LOG_ODDS = [15.603, -14.52]  # of fine to coarse, as the release that learned it gave them


@pytest.fixture
def folders(tmp_path):
    for label, radius in (("Proliferative", 2), ("carcinoma", 9)):
        for number in range(5):
            path = tmp_path / "data" / label / f"p{radius}{number // 2}" / f"{number}.png"
            save_picture(path, speckled(radius, number))
    return tmp_path / "data"


@pytest.fixture
def unseen(tmp_path):
    return [save_picture(tmp_path / f"{radius}.png", speckled(radius, 50)) for radius in (2, 9)]


def test_learned_task_works_like_a_built_in_one_and_travels(cli, folders, unseen, tmp_path, monkeypatch):
    def answers():
        return cli("analyze", *unseen, "--task", "grain", "--json", "--all-models")[1]

    shutil.copy(folders / "Proliferative/p20/0.png", folders / "Proliferative/p20/copy.png")
    save_picture(folders / "Proliferative/p29/mirrored.jpg", speckled(2, 1)[:, ::-1], quality=95)
    status, out, errors = cli("learn", "Grain", folders, *LIKE)
    assert status == 0, errors
    for words in (
        "by patient",
        "Duplicates, counted once",
        "mirrored.jpg",
        "11 images in 6 independent groups",
    ):
        assert words in out
    assert "tasks --serious grain" in out
    assert [each.serious for each in task_named("grain").findings] == [None, None]
    assert cli("learn", "grain", folders, *LIKE)[0] == 2

    with monkeypatch.context() as patch:
        patch.delattr(features, "_measure")  # learning again reads no file
        assert cli("learn", "grain", folders, *LIKE, "--overwrite", "--serious", "CARCINOMA")[0] == 0
    before = answers()
    assert [(line["label"], line["severity"]) for line in before] == [
        ("proliferative", "harmless"),
        ("carcinoma", "serious"),
    ]
    assert list(before[0]["thresholds"]) == ["carcinoma"]
    assert [each["name"] for each in before[0]["members"]] == ["dinov2-head", "elm-glrlm", "elm-lbp-glrlm"]
    assert cli("report", unseen[0], "--task", "grain", "--out", tmp_path / "out")[0] == 0

    assert cli("tasks", "--export", "grain", file := tmp_path / "grain.zip", "--remove", "grain")[0] == 0
    assert (learned_tasks(), b"copy.png" in file.read_bytes()) == ((), False)
    assert "Serious: carcinoma." in cli("tasks", "--import", file)[1]
    assert answers() == before


def test_released_task_answers_as_before_and_is_told_what_is_serious(cli, unseen):
    assert "Nobody has said" in cli("tasks", "--import", RELEASED)[1]
    figures = ModelStore().card("grain")["ensemble"]["test"]
    for words, severities in (
        ((), ["ungraded", "ungraded"]),
        (("coarse",), ["harmless", "serious"]),
        (("Fine",), ["serious", "harmless"]),
        (("none",), ["harmless", "harmless"]),
    ):
        assert not words or cli("tasks", "--serious", "grain", *words)[0] == 0
        lines = cli("analyze", *unseen, "--task", "grain", "--json")[1]
        assert [(line["status"], line["label"]) for line in lines] == [("ok", "fine"), ("ok", "coarse")]
        assert [line["severity"] for line in lines] == severities
        shares = [line["probabilities"] for line in lines]
        assert [np.log(each["fine"] / each["coarse"]) for each in shares] == pytest.approx(LOG_ODDS, abs=0.3)
    assert ModelStore().card("grain")["ensemble"]["test"] == figures
    assert "there is no label 'corse'" in cli("tasks", "--serious", "grain", "corse")[2]


@pytest.mark.parametrize(
    "name", ["../x/task.json", "x/run.py", "x/model.onnx", "chest-tb/task.json", "x/task.json"]
)
def test_other_archives_are_not_imported(name, cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "{}")
    assert cli("tasks", "--import", tmp_path / "a.zip")[0] != 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "a.zip"]


def test_chance_is_not_offered(cli, tmp_path):
    for number in range(10):
        save_picture(tmp_path / "data" / "ab"[number % 2] / f"{number}.png", speckled(4, number))
    status, _, errors = cli("learn", "luck", tmp_path / "data", *LIKE)
    assert (status, "not clearly better than chance" in errors, learned_tasks()) == (1, True, ())


def test_wrong_requests_are_refused_before_any_image_is_read(cli, folders, monkeypatch):
    monkeypatch.delattr(features, "_measure")
    assert "there is no label 'cancer'" in cli("learn", "grain", folders, *LIKE, "--serious", "cancer")[2]
    assert "lacks proliferative" in cli("learn", "grain", folders, *LIKE, "--order", "carcinoma")[2]
    save_picture(folders / "rare" / "only.png", speckled(5, 0))
    assert "'rare' has 1" in cli("learn", "grain", folders, *LIKE)[2]


def test_unreadable_images_are_named(cli, folders):
    for path in folders.rglob("*.png"):
        path.write_bytes(b"\x89PNG")
    assert "p91/2.png" in cli("learn", "grain", folders, *LIKE)[2].replace("\\", "/")


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["grade 10", "normal", "grade 2"], ["normal", "grade 2", "grade 10"]),
        (["high grade", "low grade", "normal"], None),
        (["covid-19", "normal"], None),
    ],
)
def test_only_numbers_give_an_order(labels, order):
    assert numbered_order(labels) == order


def test_kappa_is_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=80)
    shares = np.eye(4)[(labels + random.integers(-1, 2, 80)).clip(0, 3)]
    kappa = Trial(labels, np.arange(80) // 4, {"head": shares}, graded=True).kappa("head")
    assert kappa.low < kappa.value < kappa.high
    assert kappa.value == pytest.approx(cohen_kappa_score(labels, shares.argmax(1), weights="quadratic"))


def test_head_is_ridge_regression_in_which_patients_count_alike():
    tiles, labels = np.random.default_rng(0).normal(size=(12, 1, 5)), np.arange(12) % 2
    values = (tiles - tiles.mean(0)) / tiles.std(0)
    reference = Ridge(12 * head._RIDGE).fit(values[:, 0], np.eye(2)[labels])
    again = [*range(12), 0, 0, 0]  # one patient's picture four times over
    fitted = head.fit_head(values[again], labels[again], np.array(again), uniform=False)
    assert fitted["weights"] == pytest.approx(reference.coef_.T, abs=1e-5)


def test_heat_map_has_no_seams(store):
    """A head on the class token alone is flat within each tile, so without fading every step is a seam."""
    head = {"weights": np.random.default_rng(0).normal(size=(768, 1)), "bias": np.zeros(1)}
    head["weights"][384:] = 0
    picture = np.hstack([speckled(2, 0), speckled(9, 0)])
    found = probe.seamless_map(head, store.network("endometrium", "describer"), picture)
    assert abs(np.diff(found)).max() < 0.4 * np.ptp(found)


def test_learning_needs_no_torch():
    code = (
        "import sys, core.training.custom.learn; sys.exit(bool({'torch', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
