import csv
from dataclasses import replace

import pytest

from core.export.register import Screened, write_register
from core.export.tables import opinion_table
from core.io.acquisition import Acquisition
from core.storage.records import Reading
from core.support.errors import UsageError
from tests.core.export.support import RAMP, REFUSED, tuberculosis
from tests.support import save_picture


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_a_table_replaces_nothing_unasked_and_never_an_image(tmp_path):
    def write(path, overwrite):
        with opinion_table(path, None, False, overwrite, per_series=True) as add:
            add("@a", None, tuberculosis(0.9), {"images": 3, "slices": [1, 2]})

    write(path := tmp_path / "a.csv", False)
    row = dict(zip(*rows_of(path), strict=True))
    assert (row["path"], row["slices"], row["thresholds"]) == ("'@a", "1; 2", "tuberculosis: 0.4")
    with pytest.raises(UsageError, match="--overwrite"):
        write(path, False)
    write(path, True)
    with pytest.raises(UsageError, match="is an image"):
        write(save_picture(tmp_path / "b.csv", RAMP, format="PNG"), True)


@pytest.fixture
def morning():
    def study(number, code, opinions, day="2026-05-04", **fields):
        known = Acquisition(patient_name=f"=Secret {number}", patient_id=f"Secret{number}", study_date=day)
        readings = [Reading("A", "chest-tb", code, **fields)] if code else []
        return Screened(known, "Secretfile", readings, opinions, signed=number == 1 and bool(code))

    namesake = study(1, None, None)
    return [
        study(1, "normal", [tuberculosis(0.1)]),
        study(2, "normal", [tuberculosis(0.2)]),
        study(2, "tuberculosis", [tuberculosis(0.8)], action="Secret sputum", text="Secret"),
        namesake._replace(acquisition=replace(namesake.acquisition, issuer="Elsewhere")),
        study(3, "tuberculosis", REFUSED.opinions, day="2026-05-05", withdrawn=True),
    ]


def test_the_register_has_a_row_for_each_person_and_each_days_totals(morning, tmp_path):
    header, *rows = rows_of(write_register(tmp_path / "r.csv", morning, anonymous=False))
    people = [dict(zip(header, row, strict=False)) for row in rows[: rows.index([])]]
    assert [(each["patient id"], each["outcome"], each["models"]) for each in people] == [
        ("Secret1", "normal", "not flagged"),
        ("Secret2", "finding", "flagged"),
        ("Secret1", "not read", "hidden"),
        ("Secret3", "not read", "no opinion"),
    ]
    wanted = ("name", "action", "chest-tb score", "chest-tb threshold")
    assert [people[1][each] for each in wanted] == ["'=Secret 2", "Secret sputum", "0.8", "0.4"]
    names, *days = rows[5:8]
    totals = [{name: count for name, count in zip(names, day, strict=True) if count != "0"} for day in days]
    once = ("reader: normal", "reader: finding", "reader: not read", "signed", "action: Secret sputum")
    once += ("models: flagged", "models: not flagged", "models: hidden")
    assert totals[0] == {"totals": "2026-05-04", "people": "3", **dict.fromkeys(once, "1")}
    assert (totals[1]["totals"], totals[1]["people"]) == ("2026-05-05", "1")


def test_an_anonymous_register_names_no_person_and_no_day(morning, tmp_path):
    text = write_register(tmp_path / "r.csv", morning, anonymous=True).read_text("utf-8-sig")
    assert ("Secret" in text, "-0" in text, "Day 2,Person 4" in text) == (False, False, True)
