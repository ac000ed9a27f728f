from core.annotations.markup import Mark
from core.session.reading.rows import Place
from core.storage.readings import ReadingStore
from core.support.errors import StoreError
from tests.core.session.reading.support import column, do, shown, stored
from tests.stand_ins import SIGNS, TB, film, photo
from tests.support import save_slices


def test_one_action_a_film_records_every_task_with_what_the_models_said(start, morning):
    room = start(morning)
    do(room, *[room.form.finish] * 3)
    assert (column(room, "state"), [room.rows[n].dispute for n in range(3)]) == (
        ["Read"] * 3,
        ["", "Models differ", ""],
    )
    tb, signs = stored(room)
    assert (tb.task, tb.diagnosis, tb.ensemble, tb.score, tb.threshold) == (
        "chest-tb",
        "normal",
        "normal",
        0.3,
        0.5,
    )
    assert (signs.task, signs.diagnosis, tb.model_version) == (
        "signs",
        "normal",
        room.session.store.manifest(TB.name).version,
    )


def test_a_key_pressed_twice_never_records_a_film_that_was_not_shown(start, morning):
    (room := start()).scoring.pause(True)
    do(room, lambda: room.navigator.open([str(morning)]))
    room.session.image_cache.ready = lambda source: None
    do(room, lambda: (room.form.finish(), room.form.finish()))
    assert column(room, "state") == ["Read", "Unread", "Unread"]


def test_a_reading_waits_for_the_models_and_still_lands_on_its_own_patient(start, morning):
    (room := start()).scoring.pause(True)
    do(room, lambda: room.navigator.open([str(morning)]))
    do(room, lambda: (room.navigator.step(1), room.form.finish(), room.navigator.step(-1)))
    assert (column(room, "state"), room.session.current.name) == (["Unread", "Read", "Unread"], "a")


def test_a_finding_leaves_a_film_partly_read_and_the_rest_never_overwrites_it(start, morning):
    room = start(morning)
    do(room, lambda: room.form.choose(TB, "tuberculosis"))
    assert (column(room, "state")[0], shown(room).finish) == ("Partly read", "Nothing else; next")
    do(room, room.form.finish, lambda: room.navigator.step(-1))
    assert [(each.task, each.diagnosis) for each in stored(room)] == [
        ("chest-tb", "tuberculosis"),
        ("signs", "normal"),
    ]


def test_independent_findings_are_ticked_and_unticked(start, morning):
    room, ticks = start(morning), []
    for code in ("nodule", "effusion", "nodule", "effusion"):
        do(room, lambda code=code: room.form.choose(SIGNS, code))
        ticks.append(sorted(shown(room).questions[1].chosen))
    assert ticks == [["nodule"], ["effusion", "nodule"], ["effusion"], []]
    assert [each.number for question in shown(room).questions for each in question.choices] == [
        None,
        0,
        None,
        1,
        2,
    ]


def test_a_slip_is_withdrawn_from_the_next_film_and_the_record_keeps_both(start, morning):
    room = start(morning)
    do(room, room.form.finish, room.form.finish, room.form.withdraw)
    assert (room.session.current.name, column(room, "state")) == ("b", ["Read", "Unread", "Unread"])
    do(room, lambda: room.form.choose(TB, "tuberculosis"))
    assert [(each.diagnosis, each.withdrawn) for each in stored(room)] == [
        *[("normal", True)] * 2,
        ("tuberculosis", False),
    ]


def test_free_text_alone_is_never_a_disagreement_and_joins_a_later_code(start, morning):
    room = start(morning / "b")
    do(room, lambda: room.form.draft(TB, "Active  pulmonary TB"), room.form.commit)
    assert (shown(room).questions[0].remarks, room.rows[0].dispute) == (
        [("The models cannot be compared with this. Abnormal, could be tuberculosis", False)],
        "",
    )
    do(room, lambda: room.form.choose(TB, "tuberculosis"))
    assert (stored(room)[-1].diagnosis, stored(room)[-1].text) == ("tuberculosis", "Active pulmonary TB")
    room.session.privacy.hide_identity = True
    assert "Active" not in str(shown(room))


def test_text_that_is_still_being_typed_stays_with_its_patient(start, morning):
    room = start(morning)
    room.form.draft(TB, "old scar")
    do(room, lambda: room.navigator.step(1))
    assert (stored(room), column(room, "state")[0]) == ([], "Partly read")


def test_normal_on_a_task_without_that_code_guesses_none(start, tmp_path):
    room = start(photo(tmp_path / "mole.png", 90))
    do(room, room.form.finish)
    assert ([each.diagnosis for each in stored(room)], room.rows[0].dispute) == (["normal"], "Models differ")


def test_images_not_yet_shown_are_counted_and_a_lateral_view_needs_no_reading(start, tmp_path):
    film(tmp_path / "in" / "1")
    film(tmp_path / "in" / "2", width=30)
    room = start(tmp_path / "in")
    assert room.form.unseen == 1
    do(room, lambda: room.navigator.step(1))
    assert room.form.unseen == 0
    do(room, room.form.finish)
    assert (column(room, "state"), stored(room)) == (["Read"], [])


def test_a_stack_is_read_once_from_any_slice(start, tmp_path):
    save_slices(tmp_path / "mr", range(1, 10))
    room = start(tmp_path / "mr", blind=True)
    assert (room.session.current.index, room.form.unseen <= 8) == (4, True)
    do(room, lambda: room.navigator.show_picture(8), room.form.finish, room.close)
    room = start(blind=True)
    do(room, lambda: room.navigator.go_to(Place(int(room.worklist.ids[0]), 0, 1)))
    assert (column(room, "state"), room.session.current.blinded) == (["Read"], False)


def test_blind_means_that_this_reader_never_saw_it(start, morning):
    room = start(morning / "a")
    room.session.read_as("A", True)
    do(room, lambda: room.navigator.open([str(morning / "b")]), lambda: room.form.choose(TB, "normal"))
    assert (room.session.current.blinded, shown(room).questions[0].remarks) == (True, [])
    do(room, lambda: room.form.choose(SIGNS, "normal"), lambda: room.form.choose(TB, "tuberculosis"))
    assert [each.blind for each in stored(room)] == [True, True, False]
    do(room, lambda: room.navigator.step(-1), room.form.finish)
    do(room, lambda: room.session.read_as("B", True))
    assert (column(room, "state"), shown(room).questions[0].history) == (["Unread"] * 2, [])
    do(room, room.form.finish)
    assert [(each.reader, each.blind) for each in ReadingStore().entries()[1].readings[::2]] == [
        ("A", False),
        ("B", True),
    ]


def test_a_note_is_corrected_and_deleted_only_by_its_writer(start, morning):
    room = start(morning)
    away_and_back = lambda: room.navigator.step(1), lambda: room.navigator.step(-1)
    do(room, lambda: room.form.write_note("left apex"), *away_and_back)
    do(
        room,
        lambda: room.form.correct_note(shown(room).notes[0][2]),
        lambda: room.form.write_note("right apex"),
    )
    do(room, lambda: room.form.read_as("B", False))
    assert [each[1:] for each in shown(room).notes] == [("right apex", None)]
    do(room, lambda: room.form.read_as("A", False), lambda: room.form.correct_note(shown(room).notes[0][2]))
    do(room, lambda: room.form.write_note(""), *away_and_back)
    assert shown(room).notes == ()


def test_readings_that_cannot_be_saved_are_announced_kept_and_saved_later(start, morning, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    room = start(morning)
    with monkeypatch.context() as patch:
        patch.setattr(ReadingStore, "add", full)
        do(room, room.form.finish, room.form.finish, lambda: room.session.notices.say("A lesser message"))
        assert "NOT SAVED: the disk is full" in room.session.notices.text.splitlines()[0]
        assert column(room, "state") == ["Read", "Read", "Unread"]
    do(room, room.session.notices.acknowledge)
    assert (room.session.notices.text, len(ReadingStore().entries())) == ("", 2)


def test_marks_and_scale_come_back_after_a_rename_but_not_to_a_blind_colleague(start, morning):
    room, mark = start(morning / "a"), Mark("length", ((0.1, 0.1), (0.5, 0.5)))
    for change in (lambda markup: markup.put(mark), lambda markup: markup.calibrate(0.2)):
        do(room, lambda change=change: room.session.main.edit(change))
    room.close()
    room = start((morning / "a").rename(morning / "renamed"), reader="B", blind=True)
    assert room.session.current.markup.marks == ()
    do(room, room.form.finish)
    markup = room.session.current.markup
    assert (markup.marks, markup.millimetres) == ((mark,), 0.2)
