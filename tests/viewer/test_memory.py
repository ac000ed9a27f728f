"""Images are large and few, so the garbage collector seldom runs for their sake: they must not need it."""

import gc
import weakref

import pytest

from core.inference.pipeline import Inference
from core.io import read_image
from core.processing.methods import geometry
from core.tasks import task_named
from tests.support import save_picture
from tests.viewer.driving import Key, settle


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_an_examined_image_is_freed_at_once(film, store):
    inference = Inference(read_image(film), store)
    assert [each.status for each in inference.opinions()] == ["ok", "ok"]
    pixels = weakref.ref(inference.image.display)
    del inference
    assert pixels() is None


# The lab asks every member about every image, so it gets a task whose members are light.
@pytest.mark.parametrize(
    ("keys", "task"), [((), None), ((Key.Key_F6,), task_named("chest-covid"))], ids=["reading", "lab"]
)
def test_the_window_keeps_only_a_few_images(keys, task, opened, qtbot, film, tmp_path):
    small = geometry.fit(read_image(film).display, 300)
    files = [save_picture(tmp_path / f"{n}.png", small[n:]) for n in range(9)]
    window, seen = opened(*files, task=task), []
    window.session.opinions.all_members = False
    for key in (*keys, *[Key.Key_Down] * 8):
        seen.append(weakref.ref(window.session.current.image))
        qtbot.keyClick(window, key)
        settle(qtbot, window)
    assert window.session.current.name == "8.png"
    assert [each() is None for each in seen[:4]] == [True] * 4
