from dataclasses import replace

import numpy as np
import pytest

from core.analysis.survey import cut_fields, series_summary, slide_summary
from core.annotations.markup import Mark, Markup
from core.annotations.rulers import Scale, caption, values_inside
from core.inference.opinion import Opinion
from core.io import Image, read_image
from core.processing.methods import stains
from core.tasks import task_named
from core.training.dataset import read_dataset

RAMP = Image.of(np.tile(np.arange(200, dtype=np.uint16), (100, 1)))
SCALED = replace(RAMP, spacing_mm=(2, 0.5), pixel_aspect=4)


@pytest.mark.parametrize(
    ("image", "mark", "words"),
    [
        (RAMP, Mark("length", ((0, 0), (0.15, 0.4))), "50.0 px"),
        (SCALED, Mark("length", ((0, 0), (0.3, 0.2))), "50.0 mm"),
        (
            replace(SCALED, spacing_at_detector=True),
            Mark("length", ((0, 0), (0.3, 0.2))),
            "50.0 mm at detector",
        ),
        (SCALED, Mark("angle", ((0.5, 0), (0, 0), (0.5, 0.25))), "45.0°"),
        (SCALED, Mark("ratio", ((0.3, 0.5), (0.7, 0.7), (0.1, 0.8), (0.9, 0.8))), "CTR 0.50"),
        (
            SCALED,
            Mark("rectangle", ((0.1, 0.1), (0.2, 0.6))),
            "1,000 mm²\nmean 29.5, SD 5.766\nmin 20, max 39",
        ),
    ],
)
def test_captions(image, mark, words):
    assert caption(mark, image, Scale.of(image)) == words


def test_ellipse_holds_the_pixels_that_it_should():
    values = values_inside(Mark("ellipse", ((0.1, 0.1), (0.5, 0.9))), RAMP)
    assert values.size == pytest.approx(np.pi * 40 * 40, rel=0.03)
    assert values.mean() == pytest.approx(59.5, abs=0.2)


def test_undo_covers_marks_and_calibration_and_a_new_mark_ends_redo():
    markup, line, dab = Markup(), Mark("length", ((0, 0), (1, 1))), Mark("brush", ((0.5, 0.5),), radius=0.1)
    markup.put(line)
    markup.calibrate(0.2)
    markup.step(-1)
    assert (markup.marks, markup.millimetres) == ((line,), None)
    markup.put(dab, line)
    markup.step(1)
    assert (markup.marks, markup.millimetres) == ((dab,), None)
    assert markup.corrections.applied_to(np.zeros((100, 100), bool)).sum() == pytest.approx(
        np.pi * 100, rel=0.1
    )


@pytest.mark.parametrize(
    ("slices", "summary"),
    [
        (".....", "No tumour seen in the 5 slices judged."),
        ("..T..", "Uncertain: review slice 3."),
        (".tt..", "Uncertain: review slices 2 to 3."),
        ("Tt..T", "Looks like a tumour in slices 1 to 2. Also review slice 5."),
        (".?...", "No tumour seen in the 5 slices judged. Least sure of slice 2."),
    ],
)
def test_series_summary(slices, summary):
    task = task_named("brain-tumor")
    opinions = {
        n: Opinion(task, "ok" if c in ".T" else "uncertain", finding=task.findings[c in "Tt"])
        for n, c in enumerate(slices)
    }
    assert series_summary(task, opinions) == summary


def test_one_malignant_field_leads_a_slides_summary():
    task = task_named("endometrium")
    opinions = [Opinion(task, "ok", finding=task.findings[0])] * 99 + [
        Opinion(task, "ok", finding=task.findings[-1])
    ]
    assert slide_summary(task, opinions) == "Of 100 fields: adenocarcinoma in 1, no lesion seen in 99."


def test_fields_have_the_asked_size_and_skip_glass():
    overview = np.full((100, 200, 3), 245, np.uint8)
    overview[:, :100] = (200, 100, 170)
    fields = cut_fields(Image.of(overview), np.array([0, 0, 1, 1.0]), (0.25, 0.5), (0.01, 0.01))
    assert (fields.shape, {column for _, column in fields.cells}) == ((4, 4), {0, 1})
    assert fields.box_of(3) == pytest.approx([0.25, 0.25, 0.5, 0.5])


def test_field_scale_follows_from_nuclei_of_known_size(data):
    def width(paths):
        return np.median(
            [stains.nucleus_width(read_image(path).display) for path in paths[:: len(paths) // 20]]
        )

    task = task_named("endometrium")
    microns = 0.62 * width(sorted((data / "colon-grade" / "images").iterdir()))  # that set records its scale
    assert microns / width(
        [sample.path for sample in read_dataset(task, data).split("train")]
    ) == pytest.approx(task.kind.field.microns, rel=0.3)
