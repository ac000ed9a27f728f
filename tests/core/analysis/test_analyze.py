from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

import consilium
from core.analysis import Group, Request, analyze, recall
from core.inference.pipeline import Inference
from core.inference.thresholds import SiteThreshold, reset_site_thresholds, set_site_threshold
from core.io import read_image
from core.io.series import Source, list_series
from core.processing.methods import geometry
from core.storage.results import ResultStore
from core.tasks import task_named
from tests.support import save_dicom, save_picture

OPACITY = task_named("chest-covid")


@pytest.fixture(scope="module")
def small(film):
    return geometry.fit(read_image(film).display, 300)


@pytest.fixture
def scorings(monkeypatch):
    counted, opinions = [], Inference.opinions
    monkeypatch.setattr(Inference, "opinions", lambda *given: counted.append(1) or opinions(*given))
    return counted


def test_same_pixels_are_scored_once_and_recalled_whole(small, store, scorings, tmp_path):
    source, copy = (Source(str(save_picture(tmp_path / name, small))) for name in ("a.png", "b.bmp"))
    request = Request(store, results=ResultStore())
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda each: analyze(each, request), [source, copy, source]))
    (recalled,) = recall([source], Request(store, results=ResultStore()))
    assert len(scorings) == 1
    assert all(each.opinions == analyze(source, Request(store)).opinions for each in (*results, recalled))


def test_stored_result_is_not_given_for_a_changed_file_or_threshold(small, store, tmp_path):
    source, request = (
        Source(str(save_picture(tmp_path / "a.png", small))),
        Request(store, OPACITY, results=ResultStore()),
    )
    assert analyze(source, request).opinions[0].finding.name == "opacity"
    set_site_threshold(store, OPACITY, "opacity", SiteThreshold(0.99999, date(2027, 1, 1), 20, 20, 0.5, 1))
    assert analyze(source, request).opinions[0].finding.name == "normal"
    reset_site_thresholds(OPACITY)
    save_picture(tmp_path / "a.png", 255 - small)
    assert analyze(source, request).opinions[0].status == "refused"


def test_group_keeps_a_finding_and_counts_what_was_not_assessed(small, store, tmp_path):
    (tmp_path / "broken.png").touch()
    members = [
        save_picture(tmp_path / "a.png", small),
        save_picture(tmp_path / "b.png", small * 0),
        tmp_path / "broken.png",
    ]
    result = analyze(Group(tuple(Source(str(each)) for each in members)), Request(store, OPACITY))
    assert (result.count, result.key_part, result.failed) == (3, 0, True)
    assert result.summary.endswith("(1 of 3 images; 2 not assessed)")


def test_progress_can_cancel(small, store, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([small, small[:, ::-1]]), photometric="minisblack")
    with pytest.raises(ZeroDivisionError):
        analyze(
            *list_series([str(tmp_path / "a.tif")]), Request(store), lambda partial: 1 / len(partial.opinions)
        )


def test_tuberculosis_alone_is_silent_on_a_child(small, store, tmp_path):
    def statuses(age):
        image = read_image(save_dicom(tmp_path / age, small, bits=8, PatientAge=age))
        return {each.task.name: each for each in analyze(image, Request(store)).opinions}

    child, adult = statuses("014Y"), statuses("015Y")
    assert (child["chest-tb"].status, child["chest-tb"].probabilities) == ("refused", None)
    assert "under 15" in child["chest-tb"].reason
    assert child["chest-covid"].answered
    assert adult["chest-tb"].answered


def test_python_gives_the_answer_of_the_same_file_for_any_form_of_pixels(small, tmp_path):
    rgb = np.dstack([small] * 3)
    for task in ("chest-covid", "endometrium"):
        (expected,) = consilium.opinions(save_picture(tmp_path / "a.png", rgb), task)
        for pixels in (rgb, Pillow.fromarray(rgb), small.tolist()):
            assert consilium.opinions(pixels, task) == [expected | {"path": ""}]


def test_python_takes_every_frame_or_asks_for_one(small, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([small, small * 0]), photometric="minisblack")
    assert [each["frame"] for each in consilium.opinions(path, "chest-covid")] == [1, 2]
    assert not consilium.read(path, frame=2).any()
    for wrong in (
        lambda: consilium.view(path, "clahe"),
        lambda: consilium.opinions(np.zeros((9, 70, 70))),
        lambda: consilium.read(None),
    ):
        with pytest.raises(consilium.UsageError):
            wrong()
    with pytest.raises(consilium.ConsiliumError, match=r"(?i)no such file|does not exist"):
        consilium.opinions(tmp_path / "missing.png")
