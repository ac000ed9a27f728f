import nibabel
import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from core.inference.pipeline import Inference
from core.storage.outlines import OutlineStore
from core.support.errors import StoreError
from core.support.jobs import Stamp
from tests import volumes
from tests.viewer.driving import Button, Key, Modifier, click, settle, texts
from tests.volumes import LEFT_LESION, LESION, RIGHT_LESION, save_nifti, save_series
from viewer.widgets import theme


class Reader:
    """Works the three planes with the mouse and the keys."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.viewer = qtbot, window, window.volumes.viewer

    @property
    def page(self):
        return self.window.volumes.page

    def wait(self):
        self.qtbot.waitUntil(lambda: not (self.page and self.page.resting.isActive()))
        settle(self.qtbot, self.window)
        for _ in range(4):
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def press(self, key, modifier=Modifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)
        self.wait()

    def click(self, button):
        click(self.qtbot, button)
        self.wait()

    def drag(self, plane, *points, button=Button.LeftButton):
        places = [plane.to_widget(np.array(each, float)).toPoint() for each in points]
        self.qtbot.mousePress(plane, button, pos=places[0])
        for place in places[1:]:
            self.qtbot.mouseMove(plane, place)
        self.qtbot.mouseRelease(plane, button, pos=places[-1])
        self.wait()

    def wheel(self, plane, notches):
        at, phase = QPointF(20, 20), Qt.ScrollPhase.NoScrollPhase
        turn = QPoint(0, -120 * notches)
        event = QWheelEvent(at, at, QPoint(), turn, Button.NoButton, Modifier.NoModifier, phase, False)
        QApplication.sendEvent(plane, event)
        self.wait()

    def shown_at(self, plane, point):
        plane.grab()
        place = plane.to_widget(np.array(point, float)).toPoint()
        return np.broadcast_to(plane.picture[place.y(), place.x()], 3).astype(int)


@pytest.fixture
def read(opened, qtbot, monkeypatch):
    volumes.stand_in(monkeypatch)

    def run(*paths, planes=True):
        reader = Reader(qtbot, opened(*paths))
        if planes:
            reader.press(Key.Key_V, Modifier.ShiftModifier)
        return reader

    return run


def test_the_planes_share_one_crosshair_and_the_slice_follows(read, tmp_path):
    reader = read(save_series(tmp_path / "a"))
    axial, coronal, sagittal = reader.page.planes
    reader.drag(axial, (0, 0, 0), (30, -10, 0))
    reader.drag(coronal, (30, -10, 10))
    assert reader.viewer.point == pytest.approx(LEFT_LESION[0], abs=1)
    for plane in (axial, coronal, sagittal):
        red, _, blue = reader.shown_at(plane, LEFT_LESION[0])
        assert red > 200 and blue > red, "bright, and tinted as outlined"
    assert axial.to_widget(reader.viewer.point).x() > axial.width() / 2
    assert reader.window.session.current.index == 17
    reader.wheel(axial, 2)
    assert reader.window.session.current.index == 19
    assert reader.page.slice_view.picker.currentData() == "clahe"
    assert reader.window.session.current.views["clahe"] is not None
    reader.press(Key.Key_End)
    assert axial.cut.level == 29
    reader.press(Key.Key_V, Modifier.ShiftModifier)
    assert reader.window.images.isVisible() and not reader.page.isVisible()


def test_one_key_goes_from_lesion_to_lesion(read, tmp_path):
    reader = read(save_series(tmp_path / "a"), planes=False)
    for lesion in (LEFT_LESION, RIGHT_LESION, LEFT_LESION):
        reader.press(Key.Key_0)
        assert -58 + 4 * reader.window.session.current.index == pytest.approx(lesion[0][2], abs=4)


def test_corrections_change_the_figures_are_kept_and_can_be_undone(read, tmp_path):
    reader = read(path := save_series(tmp_path / "a"), planes=False)
    reader.press(Key.Key_B)
    page, viewer, modelled = reader.page, reader.viewer, reader.viewer.findings
    axial = page.planes[0]
    reader.drag(axial, (-30, -40, 0), (-30, -25, 0))
    dab = viewer.lesions[-1]
    assert (len(viewer.lesions), dab.side, dab.slices) == (3, "right", (15,))
    reader.wheel(axial, 5)
    reader.drag(axial, (-26, -40, 0), (-26, -25, 0))
    reader.click(page.lesions.fill)
    [filled] = [each for each in viewer.lesions if each.slices == tuple(range(15, 21))]
    assert filled.volume_ml == pytest.approx(6 * dab.volume_ml, rel=0.15)
    reader.press(Key.Key_0)
    reader.press(Key.Key_Delete)
    assert {each.side for each in viewer.lesions} == {"right"}
    assert "Your outline" in texts(page) and page.lesions.list.count() == 2
    assert reader.window.session.current.overall.details is viewer.findings
    corrected = viewer.findings
    (reported,) = reader.window.reports.reports.analysis(reader.window.navigator.study, Stamp())()
    assert reported.result.details == modelled, (
        "a report must not pass the reader's outline off as the model's"
    )
    for _ in range(4):
        reader.press(Key.Key_Z, Modifier.ControlModifier)
    assert viewer.findings is modelled and OutlineStore().get(viewer.main.key) is None
    for _ in range(4):
        reader.click(page.lesions.redo)
    reader.window.close()

    again = read(path)
    assert again.viewer.findings == corrected
    again.click(again.page.lesions.revert)
    assert again.viewer.findings == modelled


def test_the_eraser_works_across_the_slices(read, tmp_path):
    reader = read(save_series(tmp_path / "a", tilt=0.25, lesions=[LEFT_LESION]))
    reader.press(Key.Key_0)
    reader.press(Key.Key_X)
    before, coronal = reader.viewer.main.editor.mask.copy(), reader.page.planes[1]
    reader.drag(coronal, (30, -10, -10), (30, -10, 30))
    erased = np.argwhere(before & ~reader.viewer.main.editor.mask)
    points = np.array([reader.viewer.main.sections.point(tuple(each)) for each in erased])
    assert len(set(erased[:, 0])) >= 7
    assert abs(points[:, 1] - reader.viewer.point[1]).max() < 2.9 and abs(points[:, 0] - 30).max() < 9


def test_an_outline_that_cannot_be_saved_says_so(read, tmp_path, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    monkeypatch.setattr(OutlineStore, "put", full)
    reader = read(save_series(tmp_path / "a"))
    reader.press(Key.Key_0)
    reader.click(reader.page.lesions.drop)
    assert "NOT SAVED: the disk is full" in texts(reader.window.banner)


def test_a_mask_file_opens_as_the_outline(read, tmp_path, monkeypatch):
    image = nibabel.load(save_nifti(tmp_path / "b.nii", lesions=[RIGHT_LESION]))
    nibabel.Nifti1Image((image.get_fdata() == LESION) * np.uint8(1), image.affine).to_filename(
        tmp_path / "m.nii"
    )
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "m.nii"), ""))
    reader = read(save_nifti(tmp_path / "a.nii"))
    reader.click(reader.page.lesions.open)
    assert [each.side for each in reader.viewer.lesions] == ["right"]


def test_sequences_scroll_together_by_position_and_have_one_opinion(read, tmp_path):
    save_series(tmp_path / "study" / "a", SeriesNumber=1)
    save_series(
        tmp_path / "study" / "b", range(-50, 51, 10), lesions=[], SeriesNumber=2, SeriesDescription="T1"
    )
    save_series(tmp_path / "study" / "c", range(9), PatientName="Zed", StudyInstanceUID="1.9")
    reader = read(tmp_path / "study")
    theme.step_choice(reader.page.arrangement, 1)
    reader.wait()
    flair, t1 = reader.page.planes
    reader.wheel(flair, 7)
    assert (flair.cut.level, t1.cut.level) == (22, 8)
    assert "Outlined on FLAIR, but not on T1" in texts(reader.page)
    reader.press(Key.Key_N)
    assert "Case" not in flair.title


def test_files_named_for_their_sequences_make_a_study(read, tmp_path):
    for name in ("p1_t2.nii", "p2_t1.nii"):
        save_nifti(tmp_path / name)
    reader = read(save_nifti(tmp_path / "p1_flair.nii"))
    assert [each.series.name for each in reader.viewer.others] == ["p1_t2.nii"]
    assert "Outlined on FLAIR and T2" in texts(reader.page)


def test_a_prior_is_aligned_by_hand_and_gives_the_change(read, tmp_path):
    save_nifti(tmp_path / "a.nii", shift=(0, 40, 100), lesions=[LEFT_LESION])
    save_nifti(tmp_path / "b.nii")
    reader = read(tmp_path / "a.nii", tmp_path / "b.nii")
    reader.press(Key.Key_K)
    reader.press(Key.Key_PageDown)
    now, prior = reader.page.planes[::3]
    assert now.cut.level == prior.cut.level and "PRIOR" in prior.title
    assert "From 16 ml in the prior to 19 ml" in texts(reader.page)
    reader.press(Key.Key_K, Modifier.ShiftModifier)
    reader.wheel(prior, 3)
    reader.press(Key.Key_K, Modifier.ShiftModifier)
    reader.wheel(now, 2)
    assert (now.cut.level, prior.cut.level) == (22, 25)


def test_two_patients_are_never_compared(read, tmp_path):
    save_series(tmp_path / "all" / "a")
    save_series(tmp_path / "all" / "b", PatientID="ID78", StudyInstanceUID="1.9")
    reader = read(tmp_path / "all")
    reader.press(Key.Key_K)
    reader.press(Key.Key_PageDown)
    assert reader.viewer.change is None and "ANOTHER PATIENT" in reader.page.planes[3].title


def test_a_blind_reader_sees_no_outline(read, tmp_path):
    reader = read(save_series(tmp_path / "a"))
    reader.press(Key.Key_0)
    reader.press(Key.Key_B, Modifier.ControlModifier)
    assert np.ptp(reader.shown_at(reader.page.planes[0], LEFT_LESION[0])) == 0
    assert " ml" not in texts(reader.page) and reader.page.lesions.list.count() == 0


def test_ct_has_windows_and_slabs_and_no_opinion(read, tmp_path, monkeypatch):
    monkeypatch.setattr(Inference, "triage", lambda self, task: ((), "this is a CT"))
    reader = read(save_series(tmp_path / "a", Modality="CT", RescaleIntercept=-1000, RescaleSlope=1))
    page, axial = reader.page, reader.page.planes[0]
    assert not reader.viewer.lesions and "Nothing is outlined" in texts(page)
    reader.press(str(page.preset.findText("Lung") + 1))
    assert reader.shown_at(axial, (0, 0, 0))[0] == pytest.approx(127.5, abs=1)
    assert reader.shown_at(axial, (-35, 30, 0))[0] < 130
    page.slab.textActivated.emit("Maximum of 40 mm")
    assert reader.shown_at(axial, (-35, 30, 0))[0] == pytest.approx(255 * 0.9, abs=1)
    reader.drag(axial, (0, 0, 0), (40, 0, 0), button=Button.RightButton)
    assert axial.opened.contrast.width > 1500
