import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import consilium
from core.io import read_image
from core.processing.methods import contrast
from core.tasks import task_named, tasks_for
from tests.support import pydicom_file, save_dicom, save_picture

KEYS = {
    "path",
    "frame",
    "task",
    "status",
    "reason",
    "label",
    "probabilities",
    "members",
    "finding",
    "subtype",
    "notes",
    "not_assessed",
    "severity",
    "possible",
    "flagged",
    "locations",
    "thresholds",
}
RAMP = np.tile(np.arange(100, dtype=np.uint8), (80, 1))


def test_batch_gives_every_file_its_line_and_carries_on(cli, film, tmp_path):
    (broken := tmp_path / "broken.dcm").write_text("a note")
    status, lines, _ = cli("analyze", broken, film, pydicom_file("RG3_UNCR.dcm"), "--json")
    assert status == 1
    assert [(line["task"], line["status"] in ("error", "refused")) for line in lines] == [
        (None, True),
        *((task.name, False) for task in tasks_for(task_named("chest-tb").kind)),
        (None, True),
    ]
    assert all(set(line) == KEYS and (line["reason"] is None) == (line["status"] == "ok") for line in lines)
    assert (lines[1]["path"], lines[1]["task"], lines[2]["label"]) == (film, "chest-tb", "opacity")
    assert list(lines[2]["probabilities"]) == ["normal", "covid-19", "pneumonia"]


def test_ensemble_is_the_mean_of_its_members_with_or_without_the_others(cli, film):
    (short,), (full,) = (
        cli("analyze", film, "--task", "chest-tb", "--json", *more)[1] for more in ([], ["--all-models"])
    )
    votes = [member["probabilities"]["normal"] for member in full["members"] if member["in_ensemble"]]
    assert (len(short["members"]), len(full["members"])) == (len(votes), len(task_named("chest-tb").members))
    assert short["probabilities"] == full["probabilities"]
    assert full["probabilities"]["normal"] == pytest.approx(np.mean(votes))


def test_force_scores_a_refused_image_and_leaves_it_refused(cli, film):
    status, (line,), _ = cli("analyze", film, "--task", "endometrium", "--json", "--force")
    assert (status, line["status"]) == (0, "refused")
    assert sum(line["probabilities"].values()) == pytest.approx(1)
    assert "Assumes that this field is endometrium" in line["notes"][0]


def test_names_stay_text_in_the_table_and_the_spreadsheet(cli, film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(film, name := "=1+1 胸\x1b[2J.dcm")
    _, out, _ = cli("analyze", name, "--task", "chest-tb", "--csv", "out.csv")
    assert "\x1b" not in out
    assert "tuberculosis" in out
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["path"], row["score"]) == (f"'{name}", row["p_tuberculosis"])


@pytest.mark.parametrize("options", [["analyze", "--overwrite", "--csv"], ["--screenshot"]])
def test_output_never_replaces_a_source(options, cli, tmp_path):
    image = save_picture(tmp_path / "a.png", RAMP)
    assert cli(*options, image, tmp_path)[0] == 2
    assert np.array_equal(read_image(image).display, RAMP)


def test_table_replaces_nothing_unasked(cli, tmp_path):
    image, table = save_picture(tmp_path / "a.png", RAMP), tmp_path / "labels.csv"
    table.write_text("file,label\n")
    status, _, error = cli("analyze", image, "--csv", table)
    assert (status, "--overwrite" in error, table.read_text()) == (2, True, "file,label\n")
    assert cli("analyze", image, "--csv", table, "--overwrite")[0] == 0
    assert cli("analyze", image, image, "--csv", table)[0] == 2
    assert len(table.read_text("utf-8-sig").splitlines()) == 2


def test_output_that_cannot_be_a_file_is_an_error(cli, tmp_path):
    image = save_picture(tmp_path / "a.png", RAMP)
    assert cli("analyze", image, "--csv", tmp_path)[0] == 2
    assert cli(image, "--screenshot", tmp_path / "a.png" / "window.png")[0] == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyze"],
        ["analyze", "a.png", "--task", "knee"],
        ["render", "a.png", "--view", "clahe"],
        ["render", "a.png", "--view", "x-ray-specs", "--out", "out"],
        ["render", "a.png", "--view", "clahe", "--out", "out", "--set", "sigma=1"],
    ],
)
def test_wrong_usage_exits_2(arguments, cli):
    status, out, errors = cli(*arguments)
    assert (status, out) == (2, "")
    assert errors


def test_render_draws_on_the_own_grid_and_takes_settings(cli, film, tmp_path):
    display = read_image(film).display
    for view, more in (("original", []), ("mask", []), ("clahe", ["--set", "clip_limit=5"])):
        assert cli("render", film, "--view", view, "--out", tmp_path / view, *more)[0] == 0
    original, mask, clahe = (
        read_image(tmp_path / v / "RG1_UNCR.dcm.png").display for v in ("original", "mask", "clahe")
    )
    assert np.array_equal(original, display)
    assert np.array_equal(clahe, contrast.clahe(display, 5, 8))
    assert (mask.shape, np.unique(mask).tolist()) == (display.shape, [0, 255])


def test_render_overwrites_neither_a_namesake_nor_a_source(cli, tmp_path):
    sources = [
        save_picture(tmp_path / name, RAMP + shift)
        for shift, name in enumerate(["a.png", "a.png.png", "b/a.png"])
    ]
    _, out, _ = cli("render", *sources, "--view", "original", "--out", tmp_path)
    for shift, pair in enumerate(zip(sources, out.splitlines(), strict=True)):
        assert [read_image(path).display[0, 0] for path in pair] == [shift, shift]


def test_render_keeps_another_patients_picture_of_the_same_name(cli, tmp_path):
    def render(shift, *more):
        source = save_picture(tmp_path / str(shift) / "IM1.png", RAMP + shift)
        return Path(cli("render", source, "--view", "original", "--out", tmp_path / "out", *more)[1].strip())

    first, second, again = render(0), render(1), render(0)
    assert [read_image(each).display[0, 0] for each in (first, second)] == [0, 1]
    assert (second.name, again) == ("IM1.png (2).png", first)
    assert render(2, "--overwrite") == first
    assert read_image(first).display[0, 0] == 2


def test_evidence_is_the_heat_map_alone_on_the_own_grid(cli, film, tmp_path):
    assert cli("render", film, "--view", "evidence", "--task", "chest-covid", "--out", tmp_path)[0] == 0
    evidence = read_image(tmp_path / "RG1_UNCR.dcm.png").values
    (line,) = cli("analyze", film, "--task", "chest-covid", "--json")[1]
    assert evidence.shape == read_image(film).shape
    assert evidence.max() / 255 == pytest.approx(1 - line["probabilities"]["normal"], abs=0.02)


def test_series_gets_one_line_and_the_same_from_python(cli, samples, tmp_path):
    (folder := tmp_path / "series").mkdir()
    for each in sorted((samples / "brain-mr-t1-healthy-dicom").iterdir())[11:14]:
        shutil.copy(each, folder)
    status, (line,), _ = cli("analyze", folder, "--per", "series", "--json", "--csv", tmp_path / "a.csv")
    assert (status, line["task"], line["label"], line["images"]) == (0, "brain-tumor", "normal", 3)
    assert set(line) >= KEYS
    assert consilium.opinions(folder, per="series") == [line]
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert (row["finding"], row["images"]) == (line["finding"], "3")


def test_tissue_gets_no_opinion_by_any_path_until_the_organ_is_named(cli, samples, tmp_path):
    field = next(samples.glob("histology-colon-*"))
    for more in ([], ["--force"], ["--per", "series"]):
        (line,) = cli("analyze", field, "--json", *more)[1]
        assert (line["status"], line["probabilities"], "organ" in line["reason"]) == ("refused", None, True)
    assert consilium.opinions(field)[0]["status"] == "refused"
    assert cli("render", field, "--view", "heatmap", "--out", tmp_path)[0] == 1
    assert cli("analyze", field, "--json", "--task", "endometrium")[1][0]["status"] in ("ok", "uncertain")


def test_render_needs_a_task_for_the_outline_of_a_refused_image(cli, tmp_path):
    command = (
        "render",
        save_picture(tmp_path / "a.png", RAMP),
        "--view",
        "segmentation",
        "--out",
        tmp_path / "out",
    )
    status, _, errors = cli(*command)
    assert (status, "--task" in errors) == (1, True)
    assert cli(*command, "--task", "skin-lesion")[0] == 0


def test_features_lists_all_three_sets_with_meanings(cli, tmp_path):
    _, (line,), _ = cli("features", save_picture(tmp_path / "a.png", RAMP), "--json")
    groups = [feature["group"] for feature in line["features"]]
    assert [groups.count(name) for name in ("wavelet", "glrlm", "lbp-glrlm")] == [13, 8, 8]
    assert all(feature["meaning"] and len(feature["percentiles"]) in (2, 4) for feature in line["features"])


def test_sizes_are_millimetres_only_with_a_scale(cli, film, tmp_path):
    scaled = save_dicom(tmp_path / "a", read_image(film).display, bits=8, PixelSpacing=[0.2, 0.2])
    pixels, millimetres = (line["features"][1] for line in cli("features", film, scaled, "--json")[1])
    assert (pixels["unit"], millimetres["unit"]) == ("px", "mm")
    assert millimetres["value"] == pytest.approx(0.2 * pixels["value"])


def test_analysis_imports_nothing_heavy(film):
    code = "import sys; from viewer.cli.main import main; main(); print(*sys.modules, file=sys.stderr)"
    run = subprocess.run(
        [sys.executable, "-c", code, "analyze", film, "--all-models"], capture_output=True, text=True
    )
    assert "onnxruntime" in run.stderr.split()
    assert not {"PySide6", "torch", "sklearn", "scipy"} & set(run.stderr.split())
