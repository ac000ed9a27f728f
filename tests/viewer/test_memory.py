"""Images are large and few, so the garbage collector seldom runs for their sake: they must not need it."""

import gc
import weakref

import pytest

from core.inference.pipeline import Inference
from core.io import read_image
from core.tasks import task_named
from tests.core.session.running import small_film
from tests.support import save_picture
from tests.viewer.driving import Key, settle


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_an_examined_image_is_freed_at_once(chest, store):
    inference = Inference(read_image(chest), store)
    assert all(each.answered for each in inference.opinions())
    pixels = weakref.ref(inference.image.display)
    del inference
    assert pixels() is None


# The lab asks every member about every image, so it gets a task whose members are light.
@pytest.mark.parametrize(
    ("keys", "task"), [((), None), ((Key.Key_F6,), task_named("chest-covid"))], ids=["reading", "lab"]
)
def test_the_window_keeps_only_a_few_images(keys, task, opened, qtbot, tmp_path):
    files = [save_picture(tmp_path / f"{n}.png", small_film()[n:]) for n in range(7)]
    window, seen = opened(*files, task=task), []
    for key in (*keys, *[Key.Key_Down] * 6):
        seen.append(weakref.ref(window.session.current.image))
        qtbot.keyClick(window, key)
        settle(qtbot, window)
    assert window.session.current.name == "6.png"
    assert [each() is None for each in seen[:2]] == [True] * 2
