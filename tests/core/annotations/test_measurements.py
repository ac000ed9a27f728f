from dataclasses import replace

import numpy as np
import pytest

from core.annotations.markup import Corrections, Mark, encode_mask
from core.annotations.measurements import measure_for_reader, outline_sizes
from core.inference.pipeline import Inference
from core.io import Image, read_image
from core.processing.methods import geometry
from core.tasks import task_named
from tests.core.session.running import small_film
from tests.support import save_picture

TB = task_named("chest-tb")


def lung_areas(store, boxes, directions=None):
    """The sizes of an outline that the reader has drawn as rectangles."""
    mask = np.zeros(small_film().shape, bool)
    for box in boxes:
        mask[box] = True
    image = replace(Image.of(small_film()), directions=directions)
    drawn = Corrections((Mark("eraser", ((0, 0),)),), encode_mask(mask))
    group = outline_sizes(Inference(image, store), TB, corrections=drawn)
    return {each.name: each.value for each in group.measurements if each.name.endswith("area")}, group.note


def test_lungs_are_named_by_the_patients_side(store):
    near, far = np.s_[100:300, 60:160], np.s_[100:200, 300:400]
    areas, note = lung_areas(store, [near, far])
    assert (areas, "taken to face you" in note) == (
        {"right_lung_area": 20_000, "left_lung_area": 10_000},
        True,
    )
    areas, note = lung_areas(store, [near, far], ("R", "F"))
    assert (areas, "taken to face you" in note) == (
        {"right_lung_area": 10_000, "left_lung_area": 20_000},
        False,
    )
    in_pieces = lung_areas(store, [near, np.s_[320:330, 60:160], far])[0]
    assert in_pieces == {"right_lung_area": 21_000, "left_lung_area": 10_000}
    assert lung_areas(store, [far])[0] == {"left_lung_area": 10_000}
    assert lung_areas(store, [np.s_[100:200, 40:440]])[0] == {"both_lungs_area": 40_000}
    assert lung_areas(store, [])[0] == {}


def test_a_chest_film_is_never_ranked_among_another_kinds_classes(store):
    inference = Inference(Image.of(small_film()), store)
    whole, part = (
        measure_for_reader(inference, TB, box, None, Corrections())
        for box in (geometry.WHOLE, np.array([0.2, 0.2, 0.6, 0.6]))
    )
    assert [group.name for group in whole] == ["outline"]
    assert len(part) > 1
    assert not any(each.percentiles for group in part for each in group.measurements)


def test_the_share_of_nuclei_is_the_regions(cli, samples, tmp_path):
    picture = read_image(next(samples.glob("histology-colon-adeno*"))).display.copy()
    picture[:, 744:] = 240
    path = save_picture(tmp_path / "field.png", picture)

    def share(*region):
        (line,) = cli(
            "features", path, "--json", "--task", "endometrium", *(("--region", *region) if region else ())
        )[1]
        return next(each["value"] for each in line["features"] if each["name"] == "area_share")

    tissue, glass = share(0, 0, 522, 744), share(0, 744, 522, 775)
    assert glass < 1 < tissue
    assert share() == pytest.approx(0.96 * tissue + 0.04 * glass, abs=0.01)
