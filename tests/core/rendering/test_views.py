import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings

from core.annotations.measurements import feature_groups, outline_sizes
from core.inference.pipeline import Inference
from core.io import Image
from core.processing.methods import geometry
from core.rendering.catalogue import parse_settings, views_of
from core.rendering.layers import draw, flatten
from core.rendering.pyramid import Pyramid
from core.support.errors import UsageError
from core.tasks import all_tasks, task_named
from core.tasks.rules import Independent
from tests.support import any_pictures


@pytest.mark.parametrize("task", all_tasks(), ids=lambda task: task.name)
@settings(max_examples=3)
@example(picture=np.zeros((1, 1), np.uint8))
@example(picture=np.full((70, 3, 3), (255, 0, 9), np.uint8))
@example(picture=np.random.default_rng(0).integers(0, 4096, (40, 90), np.uint16))
@given(picture=any_pictures)
def test_any_picture_gives_finite_views_features_and_scores(task, store, picture):
    inference = Inference(Image.of(picture), store)
    for step in views_of(task).values():
        layer = draw(step, inference.stages)
        drawn = flatten(layer, inference.image.display)
        assert np.isfinite(inference.stages[step]).all()
        assert drawn.dtype == np.uint8
        assert drawn.shape[:2] == picture.shape[:2] or not layer.aligned
    groups = [outline_sizes(inference, task), *feature_groups(inference, task, geometry.WHOLE, task)]
    assert np.isfinite([each.value for group in groups for each in group.measurements]).all()
    scores = inference.opinion(task).probabilities.values()
    assert all(0 <= each <= 1 for each in scores)
    assert isinstance(task.rule, Independent) or sum(scores) == pytest.approx(1)


@pytest.mark.parametrize("side", [90, 256, 2000])
def test_a_disc_has_one_unbroken_edge_at_any_size(side, store):
    disc = cv2.circle(np.full((side, side), 40, np.uint8), (side // 2,) * 2, side // 3, 200, cv2.FILLED)
    lines = Inference(Image.of(disc), store).stages[views_of(None)["ceed-canny"]]
    assert cv2.connectedComponents(lines)[0] == 2


@pytest.mark.parametrize("text", ["tiles=0", "tiles=2.5", "tiles=nan", "tiles=many", "tiles"])
def test_bad_value_is_refused_with_the_range(text):
    with pytest.raises(UsageError, match="whole number from 1 to 64"):
        parse_settings(views_of(None)["clahe"].parameters, [text])


def test_features_of_a_region_see_only_that_region(store):
    picture = np.random.default_rng(0).integers(0, 256, (384, 512), np.uint8)
    picture[:, :256] = 200
    inference, task = Inference(Image.of(picture), store), task_named("endometrium")

    def run_percentage(box):
        return feature_groups(inference, task, np.array(box), task)[0].measurements[2].value

    assert run_percentage([0, 0, 1, 0.4]) < 0.02
    assert run_percentage([0, 0.6, 1, 1]) > 0.7


@pytest.mark.parametrize("scale", [1, 8])
def test_pyramid_puts_each_pixel_in_its_place(scale):
    picture = np.random.default_rng(0).integers(0, 4096, (30, 40), np.uint16)
    placement = np.array([[40, 0, -5], [0, 30, -7]]) * float(scale)
    expected = picture[7:27, 5:25].repeat(scale, 0).repeat(scale, 1)
    assert np.array_equal(Pyramid(picture).sample(placement, 20 * scale, 20 * scale), expected)
