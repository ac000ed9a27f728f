from PySide6.QtCore import Qt

from core.tasks import task_named
from core.training.custom.labelled_images import read_labelled
from tests.support import save_picture, speckled
from tests.viewer.driving import Key, Modifier, click, settle, texts
from viewer.dialogs.learning.form import LearnDialog
from viewer.dialogs.learning.labels import SeriousDialog


def test_columns_are_picked_a_mistake_is_relabelled_and_seriousness_is_said(opened, qtbot, tmp_path):
    rows = ["Image,Diagnosis,Grade"]
    for number, (radius, grade) in enumerate([(2, "low")] * 5 + [(9, "high")] * 5 + [(9, "low")]):
        save_picture(tmp_path / "data" / f"{number}.png", speckled(radius, number))
        rows.append(f"{number},carcinoma,{grade}")
    (table := tmp_path / "data" / "audit.csv").write_text("\n".join(rows))
    window = opened(save_picture(tmp_path / "new.png", speckled(9, 50)))
    qtbot.keyClick(window, Key.Key_L, Modifier.ControlModifier)
    dialog = window.findChild(LearnDialog)
    qtbot.keyClicks(dialog.name, "Dot size")
    dialog.like.setCurrentIndex(dialog.like.findData("skin-lesion"))
    dialog.data.setText(str(table))
    dialog.data.editingFinished.emit()
    settle(qtbot, window)
    assert "could each be the label" in dialog.result_page.toPlainText()
    qtbot.keyClicks(dialog.columns["label"], "G")
    settle(qtbot, window)
    assert (dialog.labels.order, dialog.labels.serious) == (["high", "low"], None)
    click(qtbot, dialog.start)
    settle(qtbot, window)

    pictures = dialog.mistakes.pictures
    assert [pictures.item(row).text() for row in range(pictures.count())] == [
        "10.png\nYours: low\nThe task's: high"
    ]
    assert not pictures.item(0).icon().isNull()
    pictures.setCurrentRow(0)
    qtbot.keyClicks(dialog.mistakes.label, "H")
    click(qtbot, dialog.start)
    settle(qtbot, window)
    assert (pictures.count(), "10.png from low to high" in dialog.result_page.toPlainText()) == (0, True)
    like = task_named("skin-lesion")
    assert [each.label for each in read_labelled(str(table), like, {"label": "Grade"})].count("low") == 6
    click(qtbot, dialog.use)
    settle(qtbot, window)
    assert "Most like: high" in texts(window.opinions)

    next(each for each in window.shell.menus.actions if each.text().startswith("Serious labels")).trigger()
    asking = window.findChild(SeriousDialog)
    asking.labels.list.item(0).setCheckState(Qt.CheckState.Checked)
    click(qtbot, asking.buttons.button(asking.buttons.StandardButton.Save))
    settle(qtbot, window)
    assert [each.severity.name for each in window.session.current.opinions.values()] == ["SERIOUS"]
