import numpy as np
import pytest

from core.io.volume import read_volume
from core.storage.agreement import agreements
from core.storage.outlines import OutlineStore, PackedMask, volume_key
from core.storage.readings import ReadingStore
from core.storage.records import Case
from core.support.errors import UsageError
from tests.core.session.reading.support import column, do, everything, shown
from tests.stand_ins import TISSUE, field, photo
from tests.support import save_slices, save_slide, speckled


@pytest.fixture
def specimen(start, tmp_path):
    """Eight fields, of which the third is malignant, grouped from the last to the first."""
    room = start(*(field(tmp_path / "fields" / f"{n}.png", 90 if n == 5 else n) for n in range(8)))
    assert set(column(room, "finding")) == {"Open it to name the organ"}
    do(room, lambda: room.cases.group(everything(room)[::-1], Case("Curettage", "S26-17", TISSUE.name)))
    return room


def test_a_case_has_one_row_one_organ_and_one_diagnosis(specimen):
    room = specimen
    assert (column(room), column(room, "number")) == (["Curettage"], ["S26-17"])
    assert column(room, "finding") == ["Most like: endometrioid adenocarcinoma (1 of 8 images)"]
    assert [each.severity.name == "SERIOUS" for each in room.tray.tiles] == [n == 2 for n in range(8)]
    do(room, room.session.main.reopen, lambda: room.form.choose(TISSUE, "adenocarcinoma"))
    assert (column(room, "state"), room.rows[0].dispute) == (["Read"], "")
    assert [each.counts.total() for each in agreements(ReadingStore().entries())] == [1, 1]


def test_a_colleague_gets_the_question_and_the_order_and_a_disagreement_comes_back_first(
    specimen, start, tmp_path, monkeypatch
):
    mine, sent, back = specimen, tmp_path / "sent.consilium", tmp_path / "back.consilium"
    mine.form.whole = False
    do(mine, lambda: mine.tray.open(2), lambda: mine.form.choose(TISSUE, "hyperplasia"))
    mine.cases.write(mine.navigator.study, sent, "Atypia?", None)
    with monkeypatch.context() as patch:
        patch.setenv("CONSILIUM_HOME", str(tmp_path / "colleague"))
        theirs = start(sent)
        assert [each.name for each in theirs.navigator.study.series] == [f"{7 - n}.png" for n in range(8)]
        do(theirs, lambda: theirs.tray.open(2))
        sheet, image = shown(theirs), theirs.session.current
        assert (image.question, image.blinded, sheet.asked, sheet.questions[0].history) == (
            None,
            True,
            "Atypia?",
            [],
        )
        do(theirs, lambda: theirs.form.choose(TISSUE, "adenocarcinoma"))
        theirs.cases.write(theirs.navigator.study, back, "", None)
    do(mine, lambda: mine.tray.open(0), lambda: mine.navigator.open([str(back)]))
    assert (mine.session.current.path, len(mine.rows)) == (str(tmp_path / "fields" / "5.png"), 1)
    first = shown(mine).questions[0].remarks[0]
    assert (first.differs, first.text.endswith("differs: Adenocarcinoma")) == (True, True)
    mine.worklist.ask(only="We disagree")
    assert (mine.rows[0].dispute, "on part 3" in shown(mine).disputes[0]) == ("Readers differ", True)


def test_cases_of_one_name_are_sent_and_deleted_apart(start, tmp_path):
    room = start(*(photo(tmp_path / f"{n}.png") for n in range(4)))
    studies = everything(room)
    do(
        room,
        lambda: room.cases.group(studies[:2], Case("left arm")),
        lambda: room.cases.group(studies[2:], Case("left arm")),
    )
    do(room, room.form.finish, room.form.finish)
    assert (column(room), column(room, "state")) == (["left arm"] * 2, ["Read"] * 2)
    do(room, lambda: room.cases.delete(everything(room)[0]))
    assert (column(room), len(ReadingStore().entries())) == (["left arm", "0.png", "1.png"], 2)
    do(room, lambda: room.cases.ungroup(everything(room)[:1]))
    assert column(room, "state") == ["Unread", "Unread", "Read", "Read"]


def test_different_patients_cannot_be_one_case(start, morning):
    room = start(morning)
    with pytest.raises(UsageError, match="different patients"):
        room.cases.group(everything(room), Case("x"))


def test_a_damaged_case_file_is_explained(start, tmp_path):
    (path := tmp_path / "a.consilium").write_bytes(b"rubbish")
    room = start(path)
    assert ("damaged" in room.session.notices.text, room.navigator.settled) == (True, True)


@pytest.mark.parametrize("beside", [False, True])
def test_a_slide_travels_apart_and_joins_its_case(beside, start, tmp_path, monkeypatch):
    monkeypatch.setattr("core.session.reading.scoring.Scoring._advance", lambda _: None)
    slide = save_slide(tmp_path / "s.tif", speckled(4, 0).repeat(8, 0).repeat(8, 1), 0.5)
    mine, sent = start(slide), tmp_path / "post" / "sent.consilium"
    do(mine, lambda: mine.cases.group(everything(mine), Case("Curettage", organ=TISSUE.name)))
    do(mine, lambda: mine.form.choose(TISSUE, "polyp"))
    assert shown(mine).questions[0].chosen == {"polyp"}
    sent.parent.mkdir()
    mine.cases.write(mine.navigator.study, sent, "Atypia?", None)
    monkeypatch.setenv("CONSILIUM_HOME", str(tmp_path / "colleague"))
    slide = slide.rename(sent.with_name("s.tif") if beside else tmp_path / "renamed.tif")
    theirs = start(sent)
    assert ("s.tif" in theirs.session.notices.text, theirs.navigator.settled) == (not beside, True)
    if not beside:
        do(theirs, lambda: theirs.navigator.open([str(slide)]))
    assert (column(theirs), shown(theirs).asked) == (["Curettage"], "Atypia?")


def test_deleting_a_stack_takes_every_slices_notes_and_its_outline(start, tmp_path):
    save_slices(tmp_path / "mr", [1, 2, 3], PixelSpacing=[1, 1])
    room = start(tmp_path / "mr")
    key = volume_key(read_volume(room.session.current.series))
    OutlineStore().put(key, PackedMask.of(np.ones((3, 8, 8), bool)))
    do(room, lambda: room.form.write_note("first slice"), lambda: room.navigator.step(2))
    do(room, lambda: room.cases.delete(room.navigator.study))
    assert (ReadingStore().entries(), OutlineStore().get(key), room.session.current.index) == ([], None, 2)
