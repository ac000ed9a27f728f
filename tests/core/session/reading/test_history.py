import pytest

from core.annotations.markup import Mark
from core.storage.records import Assignment
from core.support.errors import ConsiliumError, UsageError
from tests.core.session.reading.support import column, do, everything
from tests.stand_ins import TB, film, photo


@pytest.fixture
def years(start, tmp_path, monkeypatch):
    """Two earlier films of one patient were read, and the list cleared. Gives today's."""

    def no_outline(*_):
        raise ConsiliumError

    monkeypatch.setattr("core.session.reading.history.trends.outline_sizes", no_outline)
    room = start(film(tmp_path / "1", 10, day="20240301"), film(tmp_path / "2", 70, day="20250301"))
    do(room, room.form.finish, lambda: room.form.choose(TB, "tuberculosis"))
    do(room, lambda: room.session.main.edit(lambda markup: markup.put(Mark("length", ((0, 0), (0.5, 0))))))
    do(room, lambda: room.worklist.clear(history_too=False), room.close)
    return film(tmp_path / "3", 90)


def trend(room):
    found = []
    do(room, lambda: room.trends.ask(found.append))
    return found[0]


def test_earlier_studies_show_with_their_readings_and_one_action_sets_each_beside(start, years, tmp_path):
    room, beside = start(years, film(tmp_path / "other", name="Zed^Al", number="2")), []
    assert [(each.date, each.reading) for each in room.history.earlier] == [
        ("2025-03-01", "Could be tuberculosis"),
        ("2024-03-01", "Normal"),
    ]
    for _ in range(4):
        do(room, room.history.compare_next)
        beside.append(room.session.prior.image and room.session.prior.image.name)
    assert beside == ["2", "1", None, "2"]
    do(room, room.navigator.next_unread)
    assert (room.history.earlier, room.session.prior.image) == ([], None)


def test_scores_and_measurements_over_time(start, years):
    table = trend(start(years))
    assert table.dates == ["2024-03-01", "2025-03-01", "2026-03-01"]
    assert table.rows["Score: tuberculosis"] == ["0.10", "0.70", "0.90"]
    assert table.rows["Drawn length 1"] == ["", "32.0 px", ""]


def test_blinding_and_hidden_identity_hold(start, years):
    room = start(years, reader="B", blind=True)
    room.session.privacy.hide_identity = True
    expected = [("12 months before", "Not read by you"), ("24 months before", "Not read by you")]
    assert [(each.date, each.reading) for each in room.history.earlier] == expected
    table = trend(room)
    assert (list(table.rows), "Doe" in table.patient, "2026" in str(table)) == (["Reading"], False, False)


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"name": "Roe^Joan"}, "the name differs"),
        ({"PatientBirthDate": "19710601"}, "the birth date differs"),
        ({"PatientBirthDate": ""}, "the birth date is missing"),
        ({"IssuerOfPatientID": "North"}, "issuer is missing"),
        ({"number": "77"}, "the id differs"),
        ({"PatientSex": "M"}, "the sex differs"),
    ],
)
@pytest.mark.parametrize("same", [False, True])
def test_a_doubtful_match_is_asked_about_once_and_never_merged(tags, reason, same, start, tmp_path):
    start(film(tmp_path / "1", day="20240301", **tags)).close()
    room = start(film(tmp_path / "2"))
    assert (room.history.earlier, reason in room.history.question) == ([], True)
    do(room, lambda: room.history.decide(same), room.close)
    room = start(tmp_path / "2")
    assert (len(room.history.earlier), room.history.question, len(room.rows)) == (same, "", 2)


def test_strangers_and_files_without_identity_have_no_history(start, tmp_path):
    film(tmp_path / "in" / "1", name="", number="", day="20240301")
    film(tmp_path / "in" / "2", name="Doe^Jane", number="2", day="20240301", PatientBirthDate="19500101")
    start(tmp_path / "in").close()
    for path in (film(tmp_path / "3"), film(tmp_path / "4", name="", number="")):
        assert ((history := start(path).history).earlier, history.question) == ([], "")


def test_photos_are_assigned_to_a_person_and_the_same_site_comes_first(start, tmp_path):
    room = start(
        *(photo(tmp_path / f"{n}.png") for n in range(3)), film(tmp_path / "x", name="Zed", number="9")
    )
    tagged, *photos = everything(room)
    for study, site, day in zip(
        photos, ("left arm", "left arm", "face"), ("2026", "2024", "2025"), strict=True
    ):
        subject = Assignment("Roe Joan", "7", site=site, date=f"{day}-01-01")
        do(room, lambda study=study, subject=subject: room.cases.assign([study], subject))
    do(room, lambda: room.navigator.open([str(tmp_path / "0.png")]))
    assert (column(room)[1:], room.navigator.person) == (["Roe Joan"] * 3, "Roe Joan  7")
    assert [(each.date, each.about) for each in room.history.earlier] == [
        ("2024-01-01", "left arm"),
        ("2025-01-01", "face"),
    ]
    with pytest.raises(UsageError, match="names its own patient"):
        room.cases.assign([tagged], subject)
