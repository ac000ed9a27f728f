import cv2
import numpy as np
import pytest

from core.inference.pipeline import Inference
from core.tasks import task_named
from tests.lesions import photographed, scene
from tests.support import save_dicom
from tests.viewer.driving import Key, settle, texts, trace
from viewer.dialogs.lesion_change import LesionChangeDialog

SKIN = task_named("skin-lesion")


@pytest.fixture
def visits(tmp_path, monkeypatch):
    """Writes drawn photos. A threshold stands in for the segmenter, and nothing is scored."""

    def dark(inference, step):
        return 130 - cv2.GaussianBlur(inference.image.display[..., 1], (0, 0), 1).astype(np.float32)

    monkeypatch.setattr(Inference, "_ask_models", dark)
    monkeypatch.setattr(Inference, "triage", lambda *_: ((SKIN,), None))
    monkeypatch.setattr(Inference, "ensemble", lambda *_: [])

    def write(name, pictures, patient="1", day="20260101", **camera):
        tags = {"PatientID": patient, "StudyDate": day, "StudyInstanceUID": f"1.2.{ord(name)}"}
        return save_dicom(tmp_path / name, photographed(pictures, **camera)[0], "RGB", 8, **tags)

    return write


def compared(qtbot, opened, prior, current):
    window = opened(prior)
    qtbot.keyClick(window, Key.Key_K)
    window.open_paths([str(current)])
    settle(qtbot, window)
    next(
        each for each in window.shell.menus.actions if each.text().startswith("Compare the lesion")
    ).trigger()
    return window, window.findChild(LesionChangeDialog)


def test_the_comparison_the_views_and_the_measurements_follow_the_brush(opened, qtbot, visits):
    later = visits("b", scene(0, 1.1), day="20260601", degrees=40, zoom=0.8)
    window, dialog = compared(qtbot, opened, visits("a", scene(0)), later)
    main = window.session.main
    window.shell.panels.show(window.measurements)
    main.request_view("lesion-border")

    def state():
        settle(qtbot, window)
        border = next(e.value for e in main.image.measurements[1].measurements if "border" in e.name)
        area = int(dialog.headline.text().removeprefix("Area ").removesuffix("%"))
        return area, border, main.image.views["lesion-border"].layer.pixels

    area, border, view = state()
    assert area == pytest.approx(21, abs=2)
    assert "Colour asymmetry" in window.measurements.text.toPlainText()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, Key.Key_B)
    trace(qtbot, window.grid.panes[0].canvas, (0.5, 0.5), (0.8, 0.5))
    assert dialog.model.comparison is None
    assert not dialog.photos.pixmaps
    painted = state()
    assert painted[0] > area + 3
    assert painted[1] > border + 3
    assert (painted[2] != view).any()

    window.session.read_as("reader", blind=True)
    settle(qtbot, window)
    assert texts(dialog) == "Hidden until you record your reading of both photos."
    assert "lesion-border" not in main.image.steps()
    window.session.toggle_prior()
    assert "keep it as the prior" in texts(dialog)
    dialog.close()


@pytest.mark.parametrize(
    ("tags", "words"), [({"patient": "2"}, "different patients"), ({"day": "20250101"}, "is the later photo")]
)
def test_the_files_own_account_is_heeded(opened, qtbot, visits, tags, words):
    window, dialog = compared(qtbot, opened, visits("a", scene(0)), visits("b", scene(0), zoom=0.9, **tags))
    settle(qtbot, window)
    assert words in texts(dialog)
    dialog.close()
