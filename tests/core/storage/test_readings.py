import shutil
import sqlite3
import subprocess
import sys
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from core.annotations.markup import Corrections, Mark, encode_mask
from core.io import find_images, read_image
from core.io.series import Source
from core.storage.agreement import Agreement, agreements
from core.storage.case_file import export_case, import_case
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.readings import MIGRATIONS, ReadingStore
from core.storage.records import Note, Reading, Record
from core.support.errors import StoreError
from tests.support import IDENTITY, SECRETS, save_dicom, save_picture, stored_picture, stored_record

STORED = Path(__file__).parents[2] / "stored"
KEY, SOURCE = Key("whole", "pixels"), Source("a.png")


def key_of(path):
    return Key.of(read_image(path))


def reading(diagnosis="normal", reader="A", **more):
    return Record(readings=[Reading(reader, "chest-tb", diagnosis, **more)])


@pytest.fixture
def path(tmp_path):
    ReadingStore(path := tmp_path / "store" / "cases.sqlite").add(KEY, SOURCE, reading())
    return path


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_every_released_store_opens_whole(version, tmp_path):
    reading_store = ReadingStore(Path(shutil.copy(STORED / f"cases-{version}.sqlite", tmp_path)))
    assert reading_store.read(key_of(stored_picture(tmp_path))) == stored_record()


def test_released_case_file_opens_whole(tmp_path):
    import_case(str(STORED / "case-1.consilium"), reading_store := ReadingStore())
    assert reading_store.read(key_of(stored_picture(tmp_path))) == stored_record()


def test_store_is_private_and_reading_creates_none(path, tmp_path):
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert ReadingStore().read(KEY).readings == []
    assert not (tmp_path / "home").exists()


def test_record_follows_the_image_but_never_another_patient(tmp_path):
    pixels = np.arange(64, dtype=np.uint16).reshape(8, 8)
    own, other = (save_dicom(tmp_path / name, pixels, PatientID=name) for name in ("one", "two"))
    ReadingStore().add(key_of(own), Source(str(own)), reading())
    assert len(ReadingStore().read(key_of(own.rename(tmp_path / "moved.dcm"))).readings) == 1
    assert ReadingStore().read(key_of(other)).readings == []


def test_kill_in_mid_write_keeps_what_was_stored(path):
    code = """
import os, sys, pathlib
from core.storage.readings import MIGRATIONS
from core.storage.database import Database
with Database(pathlib.Path(sys.argv[1]), MIGRATIONS).transaction(write=True) as store:
    store.execute("DELETE FROM readings")
    store.execute("UPDATE images SET outline = randomblob(20000000)")  # spills into the file
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", code, path], check=False).returncode == 9
    assert path.stat().st_size > 10**6
    record = ReadingStore(path).read(KEY)
    assert (len(record.readings), record.outline) == (1, None)


def test_full_disk_is_named_and_loses_nothing(path):
    database = Database(path, MIGRATIONS)
    with pytest.raises(StoreError, match="disk is full"), database.transaction(write=True) as store:
        store.execute("DELETE FROM readings")
        store.execute("PRAGMA max_page_count = 1")
        store.execute("UPDATE images SET outline = randomblob(1000000)")
    assert len(ReadingStore(path).read(KEY).readings) == 1


def test_two_windows_keep_each_others_work(tmp_path):
    def work(reader):
        reading_store = ReadingStore(tmp_path / "cases.sqlite")
        for number in range(10):
            marks = {Mark("text", ((0.5, 0.5),), f"{reader}{number}"): reader}
            reading_store.add(KEY, SOURCE, Record(readings=reading(reader=reader).readings, marks=marks))
            reading_store.write_note(KEY, SOURCE, Note(reader, "x" * number, id=reader))

    list(ThreadPoolExecutor(2).map(work, "AB"))
    record = ReadingStore(tmp_path / "cases.sqlite").read(KEY)
    assert (len(record.readings), len(record.marks)) == (20, 20)
    assert [note.text for note in record.notes] == ["x" * 9] * 2


def scramble(path):
    path.write_bytes((content := path.read_bytes())[:8192] + b"\xa5" * (len(content) - 8192))


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (scramble, "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (execute("PRAGMA user_version = 99"), "newer release"),
        (execute("PRAGMA application_id = 7"), "another program"),
    ],
)
def test_unusable_store_is_explained_and_left_untouched(path, spoil, message):
    spoil(path)
    before, reading_store = path.read_bytes(), ReadingStore(path)
    for attempt in (lambda: reading_store.read(KEY), lambda: reading_store.add(KEY, SOURCE, reading())):
        with pytest.raises(StoreError, match=message):
            attempt()
    assert path.read_bytes() == before


def test_deleted_case_leaves_no_trace(path):
    ReadingStore(path).write_note(KEY, SOURCE, Note("A", "a private remark'); DROP TABLE notes; --"))
    assert b"private remark" in path.read_bytes()
    ReadingStore(path).delete([KEY])
    assert (ReadingStore(path).entries(), b"private remark" in path.read_bytes()) == ([], False)


def test_corrected_mask_outlives_the_model_that_drew_it():
    drawn, dab = np.tri(50, dtype=bool), (Mark("brush", ((0.9, 0.1),), radius=0.05),)
    by_newer_model = Corrections(dab, encode_mask(drawn)).applied_to(~drawn)
    assert np.array_equal(by_newer_model, Corrections(dab).applied_to(drawn))


@pytest.mark.parametrize("anonymous", [False, True])
def test_case_goes_to_a_colleague_and_comes_back(anonymous, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 4096, (70, 70), np.uint16)
    film = save_dicom(tmp_path / "Secretfile.dcm", pixels, WindowCenter=900, WindowWidth=1500, **IDENTITY)
    mine, theirs = ReadingStore(tmp_path / "mine"), ReadingStore(tmp_path / "theirs")
    mine.add(key_of(film), Source(str(film)), reading(time="2031-05-06T10:00:00"))
    mine.write_note(key_of(film), Source(str(film)), Note("A", "Secretnote"))

    sent = export_case(tmp_path / "sent.consilium", [Source(str(film))], mine, anonymous)
    with zipfile.ZipFile(sent) as archive:
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert [each for each in (*SECRETS, b"2031") if each in content] == (
        [] if anonymous else [*SECRETS, b"2031"]
    )

    import_case(str(sent), theirs)
    (received,) = find_images([str(sent)])
    assert np.array_equal(read_image(received).values, pixels)
    theirs.add(key_of(received), Source(received), reading("tuberculosis", "B"))
    back = export_case(tmp_path / "back.consilium", [Source(received)], theirs, False)
    for _ in range(2):
        import_case(str(back), mine)
    assert [(each.reader, each.diagnosis) for each in mine.read(key_of(film)).readings] == [
        ("A", "normal"),
        ("B", "tuberculosis"),
    ]


def test_case_file_of_a_photo_loses_its_metadata(tmp_path):
    photo = save_picture(tmp_path / "a.jpg", np.zeros((9, 9), np.uint8), comment="Secretcomment")
    with zipfile.ZipFile(
        export_case(tmp_path / "a.consilium", [Source(str(photo))], ReadingStore(), True)
    ) as sent:
        assert not any(b"Secret" in sent.read(name) for name in sent.namelist())


@pytest.mark.parametrize(("index", "message"), [("{", "damaged"), ('{"format": 99}', "newer release")])
def test_bad_case_file_adds_nothing(index, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.consilium", "w") as archive:
        archive.writestr("case.json", index)
    with pytest.raises(StoreError, match=message):
        import_case(str(tmp_path / "a.consilium"), ReadingStore())
    assert ReadingStore().entries() == []


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=2))
def test_kappa_matches_scikit_learn(pairs):
    assume(len({each for pair in pairs for each in pair}) > 1)
    assert Agreement("", "", "", Counter(pairs)).kappa == pytest.approx(
        cohen_kappa_score(*zip(*pairs, strict=True))
    )


def test_agreement_keeps_first_and_final_readings_apart():
    reading_store, panel = ReadingStore(), {"panel": "normal", "panel_status": "ok"}
    for record in (reading("tuberculosis", **panel), reading("normal", **panel), reading("normal", "B")):
        reading_store.add(KEY, SOURCE, record)
    assert [(each.rows, each.columns, each.share) for each in agreements(reading_store.entries())] == [
        ("A, first reading", "the panel", 0),
        ("A, final reading", "the panel", 1),
        ("A", "B", 0),
    ]
