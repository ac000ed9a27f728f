import json

import numpy as np
import pypdfium2
import pytest

from core.analysis import Request, SlideRegion, slide_map, slides
from core.io import read_image
from core.io.series import Source
from core.processing.methods import geometry
from core.storage.results import ResultStore
from core.tasks import learned, task_named
from tests.slide_stand_in import slide, stand_in_for_field_models

TASK = task_named("endometrium")
WORDS = "Unvalidated slide result. Of 12 fields: adenocarcinoma in 2, no lesion seen in 10"


@pytest.fixture
def asked(monkeypatch):
    monkeypatch.setattr(slides, "in_order", map)
    monkeypatch.setattr(slides, "_PROGRESS_SECONDS", -1)
    return stand_in_for_field_models(monkeypatch)


def region(path, box=geometry.WHOLE):
    return SlideRegion(Source(str(path)), read_image(path), np.array(box))


def test_visible_fields_come_first_and_a_pause_loses_nothing(asked, store, tmp_path):
    def pause(result):
        if len(result.parts) == 2:
            raise InterruptedError

    whole, request = region(slide(tmp_path / "a.tif")), Request(store, TASK, results=ResultStore())
    with pytest.raises(InterruptedError):
        slides.of_slide(whole, request, pause, lambda: np.array([0.75, 0.25, 1, 0.75]))
    assert sorted(asked) == [0.1, 0.9]
    paused = slides.recall_slide(whole.source, whole.overview, request)
    assert (paused.complete, len(paused.parts), paused.count) == (False, 2, 12)
    result = slides.of_slide(whole, request, lambda _: None)
    assert (len(asked), result.summary) == (12, WORDS)
    assert result.details.fields.cells[slide_map.suspicious(result)].tolist() == [[3, 2], [0, 1]]
    assert (slide_map.colours(result)[..., 3] > 0).tolist() == [[True] * 3 + [False]] * 4


def test_a_regions_map_follows_the_file_and_counts_towards_the_whole(asked, store, tmp_path):
    path, request = slide(tmp_path / "a.tif"), Request(store, TASK, results=ResultStore())
    words = slides.of_slide(region(path, (0, 0, 0.25, 0.5)), request, lambda _: None).summary
    assert words.startswith("Unvalidated result for part of the slide. Of 2 fields: adenocarcinoma in 1")
    moved = region(path.rename(tmp_path / "b.tif"))
    assert slides.recall_slide(moved.source, moved.overview, request.naming(None)).summary == words
    assert slides.recall_slide(moved.source, moved.overview, request.naming(task_named("chest-tb"))) is None
    assert (slides.of_slide(moved, request, lambda _: None).summary, len(asked)) == (WORDS, 12)


def test_fields_cover_the_whole_slide_at_the_tasks_own_scale(tmp_path):
    description = learned.Description(2, TASK.name, ("a", "b"), field_um=430)
    overview = read_image(slide(tmp_path / "a.tif"))
    fields = slides.cut_fields(
        overview, learned.declare("own", TASK, description).kind.field, overview.spacing_mm
    )
    assert fields.size * (768, 1024) * 2.8 == pytest.approx([430 * 0.75, 430], rel=1e-3)
    assert (fields.boxes[:, 0].min(), fields.boxes[:, 2].max()) == pytest.approx((0, 1))


@pytest.mark.parametrize(
    ("microns", "options", "reason"),
    [(1.4, (), "cannot tell the organ"), (None, ("--task", TASK.name), "no scale")],
)
def test_no_opinion_without_the_organ_or_the_scale(microns, options, reason, asked, cli, tmp_path):
    (line,) = cli("analyze", slide(tmp_path / "a.tif", microns), "--per", "series", "--json", *options)[1]
    assert (line["status"], reason in line["reason"], asked) == ("refused", True, [])


def test_report_has_the_map_and_the_most_suspicious_fields(asked, cli, tmp_path):
    options = ("--per", "series", "--task", TASK.name, "--pdf", "--geojson", "--out", tmp_path / "out")
    status, _, errors = cli("report", slide(tmp_path / "a.tif"), *options)
    assert status == 0, errors
    with pypdfium2.PdfDocument(next((tmp_path / "out").glob("*.pdf"))) as document:
        text = " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())
    for words in (WORDS, "1,024 x 768", "Map of the fields", "Field A. Most like", "Field B. Most like"):
        assert words in text
    fields = json.loads(next((tmp_path / "out").glob("*.geojson")).read_bytes())["features"]
    malignant = [each for each in fields if each["properties"]["classification"]["name"] == "Adenocarcinoma"]
    assert [each["geometry"]["coordinates"][0][0] for each in malignant] == [[256, 0], [512, 576]]
