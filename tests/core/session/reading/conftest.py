import pytest

from core.session.controller import Session
from core.session.reading.room import ReadingRoom
from tests.core.session.running import finish
from tests.stand_ins import film, stand_in_for_models


@pytest.fixture(autouse=True)
def scored(monkeypatch):
    return stand_in_for_models(monkeypatch)


@pytest.fixture
def start(store):
    """Starts the program, with some paths."""
    rooms = []

    def run(*paths, reader="A", blind=False):
        session = Session(store, None, all_members=False)
        session.read_as(reader, blind)
        rooms.append(room := ReadingRoom(session, remember=True))
        room.navigator.open(list(map(str, paths)))
        finish(session)
        return room

    yield run
    for room in rooms:
        room.close()


@pytest.fixture
def morning(tmp_path):
    """Three patients, of whom the models flag the second."""
    film(tmp_path / "morning" / "a", 10, "Adams^Ann", "30", "20260301")
    film(
        tmp_path / "morning" / "b",
        90,
        "Müller^Bo",
        "4",
        "20260303",
        PatientSex="M",
        PatientBirthDate="20000101",
    )
    film(tmp_path / "morning" / "c", 30, "Zhou^Cy", "200", "20260302")
    return tmp_path / "morning"
