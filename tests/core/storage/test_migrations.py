"""The files of `tests/stored` were written by the releases of their formats."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from core.annotations.markup import Mark, decode_mask
from core.storage.case_file import FORMAT, import_case
from core.storage.migrations import MIGRATIONS
from core.storage.readings import ReadingStore
from core.storage.records import Reader
from tests.core.storage.support import located, photo, reading
from tests.support import save_dicom

STORED = Path(__file__).parents[2] / "stored"
TIME = "2027-01-04T10:00:00+00:00"


@pytest.fixture
def ramp(tmp_path):
    pixels = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)
    tags = {"PatientName": "Test^Ramp", "PatientID": "R1", "StudyDate": "20200131"}
    return located(save_dicom(tmp_path / "ramp.dcm", pixels, **tags))


def copy_of(name, folder):
    return ReadingStore(Path(shutil.copy(STORED / name, folder)))


def assert_whole(record):
    (one,), (note,) = record.readings, record.notes
    assert (one.reader, one.task, one.diagnosis, one.blind, one.time) == (
        "Reader A",
        "chest-tb",
        "normal",
        True,
        TIME,
    )
    assert (one.ensemble, one.ensemble_status, one.model_version) == ("tuberculosis", "ok", "abc")
    assert (note.reader, note.text, note.time) == ("Reader A", "右上葉 note", TIME)
    assert {mark: by.name for mark, by in record.marks.items()} == {
        Mark("length", ((0.1, 0.2), (0.3, 0.4))): "Reader A",
        Mark("brush", ((0.5, 0.5),), radius=0.1): "Reader B",
    }
    assert (record.id, record.millimetres, record.case.name) == ("case-id", 0.25, "Specimen 1")
    assert decode_mask(record.outline).tolist() == [[True]]


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_every_store_opens_whole(version, ramp, tmp_path):
    store = copy_of(f"cases-{version}.sqlite", tmp_path)
    assert_whole(store.read(*ramp))
    assert store.read(ramp[0]).readings[0].by == Reader("Reader A")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_case_file_opens_whole_as_a_colleagues_work(version, ramp):
    import_case(str(STORED / f"case-{version}.consilium"), store := ReadingStore())
    assert_whole(record := store.read(*ramp))
    assert record.readings[0].by != Reader("Reader A")


def test_old_case_file_rejoins_the_old_store_that_wrote_it(ramp, tmp_path):
    import_case(str(STORED / "case-1.consilium"), store := copy_of("cases-1.sqlite", tmp_path))
    assert_whole(record := store.read(*ramp))
    assert (len(store.entries()), record.readings[0].by) == (1, Reader("Reader A"))


def test_writing_before_reading_adds_to_the_old_record(ramp, tmp_path):
    (store := copy_of("cases-1.sqlite", tmp_path)).add(*ramp, reading("tuberculosis"))
    assert len(store.read(ramp[0]).readings) == 2


def test_two_windows_may_migrate_at_once(tmp_path):
    path = Path(shutil.copy(STORED / "cases-1.sqlite", tmp_path))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: len(ReadingStore(path).entries(False)), range(4))) == [1] * 4


def test_old_cases_of_one_name_are_parted_by_folder_and_found_after_a_move(tmp_path):
    store, photos = (
        copy_of("namesakes-1.sqlite", tmp_path),
        [photo(tmp_path / f"{n}.png", n) for n in range(4)],
    )
    assert store.locate(photos)
    records = [store.read(key) for key, _ in photos]
    a, also_a, b, also_b = (each.case for each in records)
    assert (a == also_a, b == also_b, a.id != b.id, a.name, b.name) == (
        True,
        True,
        True,
        "left arm",
        "left arm",
    )
    assert records[0].readings[0].diagnosis == "an odd mole"
    assert [each.source for each in store.entries()] == [source for _, source in photos]


def test_old_case_file_with_odd_names_opens(tmp_path):
    received = import_case(str(STORED / "odd-names-1.consilium"), store := ReadingStore())
    assert [key for key, _ in received.images] == [photo(tmp_path / "a.png", n)[0] for n in range(2)]
    assert len({store.read(key).case.id for key, _ in received.images}) == 1


def test_old_entries_of_one_picture_under_two_windows_are_both_found(tmp_path):
    store, pixels = (
        copy_of("two-windows-1.sqlite", tmp_path),
        np.arange(4096, dtype=np.uint16).reshape(64, 64),
    )
    films = [
        located(save_dicom(tmp_path / str(n), pixels, WindowCenter=n, WindowWidth=n)) for n in (900, 2000)
    ]
    assert films[0][0] == films[1][0]
    store.locate(films)
    assert sorted(each.diagnosis for each in store.read(*films[0]).readings) == ["normal", "tuberculosis"]
