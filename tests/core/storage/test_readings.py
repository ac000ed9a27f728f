import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from core.annotations.markup import Corrections, Mark, encode_mask
from core.io.series import Source
from core.storage.agreement import Agreement, agreements
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.migrations import MIGRATIONS
from core.storage.readings import ReadingStore
from core.storage.records import Assignment, Case, Note, Reader, Record
from core.support.errors import StoreError
from tests.core.storage.support import located, photo, reading
from tests.support import save_dicom

KEY, SOURCE = Key("whole", "pixels"), Source("a.png")


@pytest.fixture
def path(tmp_path):
    ReadingStore(path := tmp_path / "store" / "cases.sqlite").add(KEY, SOURCE, reading())
    return path


def test_store_is_private_and_reading_creates_none(path, tmp_path):
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert ReadingStore().read(KEY).readings == []
    assert not (tmp_path / "home").exists()


def test_record_follows_the_image_but_never_another_patient(tmp_path):
    pixels = np.arange(64, dtype=np.uint16).reshape(8, 8)
    own, other = (save_dicom(tmp_path / name, pixels, PatientID=name) for name in ("one", "two"))
    ReadingStore().add(*located(own), reading())
    assert len(ReadingStore().read(*located(own.rename(tmp_path / "moved.dcm"))).readings) == 1
    assert ReadingStore().read(*located(other)).readings == []


def test_kill_in_mid_write_keeps_what_was_stored(path):
    code = """
import os, sys, pathlib
from core.storage.migrations import MIGRATIONS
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
            marks = {Mark("text", ((0.5, 0.5),), f"{reader}{number}"): Reader(reader)}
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


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=2))
def test_kappa_matches_scikit_learn(pairs):
    assume(len({each for pair in pairs for each in pair}) > 1)
    assert Agreement("", "", "", Counter(pairs)).kappa == pytest.approx(
        cohen_kappa_score(*zip(*pairs, strict=True))
    )


def test_agreement_keeps_first_and_final_readings_apart_and_counts_only_codes_that_stand():
    store, models = ReadingStore(), {"ensemble": "normal", "ensemble_status": "ok"}
    for record in (
        reading("tuberculosis", **models),
        reading("normal", text="old scar", **models),
        reading("tuberculosis", withdrawn=True, **models),
        reading("normal", "B"),
        reading("Active pulmonary TB", "C", **models),
    ):
        store.add(KEY, SOURCE, record)
    assert [(each.rows, each.columns, each.share) for each in agreements(store.entries())] == [
        ("A, first reading", "the models", 0),
        ("A, final reading", "the models", 1),
        ("A", "B", 0),
    ]


def test_commits_are_synced_as_far_as_sqlite_can(path):
    with Database(path, MIGRATIONS).transaction(write=True) as store:
        settings = [store.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "fullfsync")]
    assert settings == [3, 1]


def test_cases_of_one_name_stay_apart_and_a_deleted_one_leaves_no_name(tmp_path):
    store, photos = ReadingStore(), [photo(tmp_path / f"{n}.png", n) for n in range(4)]
    store.group(photos[:2], Case("left arm", "Secretnumber"))
    store.assign(photos[:2], Assignment("Secretname", "7"))
    store.group(photos[2:], kept := Case("left arm"))
    assert len({each.patient for each in store.entries()}) == 2
    store.delete(key for key, _ in photos[:2])
    assert [each.case for each in store.entries()] == [kept, kept]
    assert b"Secret" not in (tmp_path / "home" / "cases.sqlite").read_bytes()


def test_stored_paths_follow_a_moved_folder(tmp_path):
    (store := ReadingStore()).add(*photo(tmp_path / "old" / "a.png"), reading())
    moved = located((tmp_path / "old").rename(tmp_path / "new") / "a.png")
    assert (store.locate([moved]), store.locate([moved])) == (True, False)
    assert store.entries()[0].source == moved[1]


def test_latest_reading_is_found_across_time_zones():
    store = ReadingStore()
    store.add(KEY, SOURCE, reading("tuberculosis", time="2027-01-04T09:00:00-05:00"))
    store.add(KEY, SOURCE, reading("normal", time="2027-01-04T18:00:00+09:00"))
    assert (
        store.read(KEY).standing[-1].diagnosis == store.entries()[0].standing[-1].diagnosis == "tuberculosis"
    )
