import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

from core.session.reading.rows import Place
from core.storage.readings import ReadingStore
from tests.core.session.reading.support import column, do, shown, stored
from tests.core.storage.support import photo as stored_photo
from tests.stand_ins import TB, film, photo
from tests.support import save_slices

NAMES = ["Adams Ann", "Müller Bo", "Zhou Cy"]


def look(room):
    do(room, lambda: room.intake.look_again(now=True))


def test_a_row_says_who_what_and_how_far_and_each_film_is_scored_once(start, morning, scored):
    room = start(morning)
    row = ("Müller Bo", "4", "26 y", "M", "2026-03-03", "CR", "Abnormal, could be tuberculosis", "Unread")
    assert (room.rows[1].cells, room.rows[1].severity.name, room.rows[0].severity.name) == (
        row,
        "SERIOUS",
        "HARMLESS",
    )
    do(room, *[lambda: room.navigator.step(1)] * 2)
    assert scored == {10: 1, 90: 1, 30: 1}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "MULLER"}, [1]),
        ({"text": "cy, zh"}, [2]),
        ({"text": "%"}, []),
        ({"text": "2026-03-01"}, [0]),
        ({"since": "2026-03-02", "until": "2026-03-02"}, [2]),
        ({"until": "2026-03-02"}, [0, 2]),
        ({"order": "number"}, [1, 0, 2]),
        ({"order": "moment", "descending": True}, [1, 2, 0]),
        ({"order": "age"}, [1, 0, 2]),
        ({"order": "finding"}, [1, 2, 0]),
        ({"only": "Serious findings"}, [1]),
        ({"only": "Not read yet", "text": "o", "order": "name", "descending": True}, [2, 1]),
    ],
)
def test_search_order_and_filter(query, expected, start, morning):
    (room := start(morning)).worklist.ask(**query)
    assert column(room) == [NAMES[each] for each in expected]


def test_a_study_opens_into_series_and_images(start, tmp_path):
    save_slices(tmp_path / "mr", [1, 2])
    save_slices(tmp_path / "mr" / "second", [5, 6, 7], SeriesInstanceUID="1.2.4", SeriesNumber=2)
    room = start(tmp_path / "mr")
    assert column(room) == ["Test Case"]
    room.rows.toggle(0)
    room.rows.toggle(2)
    assert column(room, "number") == ["ID77", "2 images", "3 images", "IM0", "IM1", "IM2"]
    do(room, lambda: room.navigator.go_to(room.rows.place(4)))
    assert room.session.current.image.values[0, 0] == 6


def test_opening_more_adds_and_the_list_is_back_after_a_restart(start, morning, tmp_path, scored):
    room = start(morning)
    do(
        room,
        room.form.finish,
        lambda: room.navigator.open([str(photo(tmp_path / "mole.png", 20)), str(morning / "a")]),
    )
    assert (column(room), room.session.current.name) == ([*NAMES, "mole.png"], "mole.png")
    before = [room.rows[line] for line in range(4)]
    room.close()
    scored.clear()
    again = start()
    assert ([again.rows[line] for line in range(4)], before[0].cells[-1], scored) == (before, "Read", {})


def test_an_open_folder_is_followed_but_a_removed_study_stays_away(start, morning):
    room = start(morning)
    do(room, lambda: room.worklist.remove(room.worklist.ids[1:2].tolist()))
    film(morning / "later" / "d", 80, "New^Ned", "5")
    film(morning / "c", 70, "Zhou^Cy", "200", "20260302")
    look(room)
    assert (column(room), room.session.current.name) == (["Adams Ann", "Zhou Cy", "New Ned"], "a")
    assert [each.startswith("Abnormal") for each in column(room, "finding")] == [False, True, True]
    (morning / "c").unlink()
    look(room)
    assert column(room) == ["Adams Ann", "New Ned"]


def test_slices_that_arrive_later_join_the_open_stack(start, tmp_path):
    paths = save_slices(tmp_path / "all", [1, 2, 3])
    (inbox := tmp_path / "inbox").mkdir()
    shutil.copy(paths[2], inbox)
    room = start(inbox)
    do(room, lambda: room.navigator.add([shutil.copy(each, inbox) for each in paths[:2]]))
    image = room.session.current
    assert (len(room.rows), len(image.series.sources), image.index) == (1, 3, 2)


def test_a_moved_folder_keeps_its_readings_and_the_store_follows_it(start, morning, tmp_path):
    room = start(morning)
    do(room, room.form.finish, room.form.finish)
    room.close()
    room = start(morning.rename(tmp_path / "moved"))
    look(room)
    assert column(room, "state") == ["Read", "Read", "Unread"]
    assert all(os.path.isfile(each.source.path) for each in ReadingStore().entries())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow these names")
def test_odd_names_and_broken_files_are_listed(start, tmp_path):
    photo(tmp_path / "in" / os.fsdecode(b"caf\xe9.png"))
    (tmp_path / "in" / "empty.png").write_bytes(b"")
    film(tmp_path / "in" / "lateral", width=30)
    room = start(tmp_path / "in")
    assert column(room, "finding") == ["Refused", "Most like: melanocytic naevus", "Unreadable"]


def test_a_damaged_list_is_reported_and_reading_goes_on(start, morning, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "worklist.sqlite").write_bytes(b"rubbish" * 999)
    room = start(morning)
    do(room, room.form.finish)
    assert ("after a restart" in room.session.notices.text, column(room, "state")[0]) == (True, "Read")


def test_forgetting_the_list_leaves_no_name(start, morning, tmp_path):
    room = start(morning)
    do(room, lambda: room.worklist.clear(history_too=True))
    look(room)
    assert (len(room.rows), any(b"dams" in each.read_bytes() for each in (tmp_path / "home").iterdir())) == (
        0,
        False,
    )


def test_pause_and_a_chosen_task(start, morning):
    (room := start()).scoring.pause(True)
    do(room, lambda: room.navigator.open([str(morning)]))
    assert room.scoring.done == 0
    do(room, lambda: room.scoring.pause(False), lambda: room.session.choose_task(TB))
    assert column(room, "finding")[::2] == ["No signs of tuberculosis"] * 2


def test_no_order_filter_or_export_betrays_a_hidden_result(start, morning, tmp_path):
    room = start(morning, blind=True)
    room.worklist.ask(order="finding")
    assert (column(room), set(column(room, "finding"))) == (NAMES, {"Hidden until you read it"})
    assert room.worklist.offered_findings == []
    do(
        room,
        lambda: room.tables.export_opinions(tmp_path / "o.csv"),
        lambda: room.tables.export_register(tmp_path / "r.csv"),
    )
    assert not any("could be" in (tmp_path / each).read_text() for each in ("o.csv", "r.csv"))
    room.worklist.ask(only="Serious findings")
    assert column(room) == []


def test_a_result_read_off_the_list_ends_blindness_for_good(start, morning):
    room = start(morning)
    assert room.rows[1].severity
    do(room, room.session.recorder.flush, room.close)
    room, blind = start(blind=True), []
    for name in room.worklist.ids.tolist():
        do(room, lambda name=name: room.navigator.go_to(Place(name)), lambda: room.form.choose(TB, "normal"))
        blind += [each.blind for each in stored(room)]
    assert blind == [False, False, True]


def test_register_has_the_reading_the_action_and_no_hidden_name(start, morning, tmp_path):
    room, path = start(morning), tmp_path / "register.csv"
    do(
        room,
        room.form.finish,
        lambda: room.form.choose(TB, "tuberculosis"),
        lambda: room.form.draft_action("Sputum test"),
    )
    do(room, room.form.finish, lambda: room.tables.export_register(path))
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))[:3]
    assert [(each["outcome"], each["action"]) for each in rows] == [
        ("normal", ""),
        ("finding", "Sputum test"),
        ("not read", ""),
    ]
    room.worklist.ask(text="zhou")
    room.session.privacy.hide_identity = True
    do(
        room,
        lambda: room.tables.export_register(path),
        lambda: room.tables.export_opinions(tmp_path / "o.csv"),
    )
    seen = str([room.rows[line] for line in range(3)]) + path.read_text() + (tmp_path / "o.csv").read_text()
    assert [each for each in ("Zhou", "2026", "morning") if each in seen] == []


def test_two_windows_share_the_list_and_keep_their_own_tasks(start, morning):
    one, other = start(morning), start()
    do(other, lambda: other.session.choose_task(TB))
    film(morning / "d", name="New^Ned", number="5")
    for room in (one, other, one):
        look(room)
    assert column(one) == column(other) == [*NAMES, "New Ned"]
    assert ["Nothing flagged" in column(room, "finding")[0] for room in (one, other)] == [True, False]


def test_a_path_that_does_not_exist_is_explained_and_does_not_stay(start, tmp_path):
    room = start(tmp_path / "mistyped.dcm")
    look(room)
    assert ("cannot be opened" in room.session.current.problem, len(room.rows)) == (True, 0)


def test_a_file_that_is_replaced_never_shows_the_earlier_patients_reading(start, morning):
    room = start(morning)
    do(room, room.form.finish)
    film(morning / "a", 80, "Other^Oz", "99")
    do(room, lambda: room.navigator.step(-1))
    assert room.session.current.record.readings == []
    assert "Adams" not in shown(room).patient
    do(room, room.form.finish)
    look(room)
    assert dict(zip(column(room), column(room, "state"), strict=True))["Other Oz"] == "Read"


def test_a_reading_of_the_first_format_shows_in_the_list(start, tmp_path):
    (tmp_path / "home").mkdir()
    shutil.copy(
        Path(__file__).parents[3] / "stored" / "namesakes-1.sqlite", tmp_path / "home" / "cases.sqlite"
    )
    room = start(*(stored_photo(tmp_path / f"{n}.png", n)[1].path for n in range(4)), reader="user")
    assert (column(room), column(room, "state")) == (["left arm"] * 2, ["Read"] * 2)
