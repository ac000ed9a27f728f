from dataclasses import replace

import numpy as np
import pytest

from core.annotations.markup import Mark, Markup
from core.annotations.rulers import Scale, caption, values_inside
from core.io import Image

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


def test_a_stored_mark_comes_back_and_a_malformed_one_is_refused():
    mark = Mark("ratio", ((0.3, 0.5), (0.7, 0.5), (0.1, 0.8), (0.9, 0.8)))
    assert Mark.from_fields(mark.fields()) == mark
    with pytest.raises(ValueError, match="malformed"):
        Mark.from_fields(mark.fields() | {"shape": "star"})
