from pathlib import Path

import numpy as np
import pytest

from core.annotations import geojson
from core.annotations.markup import Mark
from core.io import read_image
from core.io.series import Source
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Case, Reader, Reading, Record
from core.support.errors import DatasetError
from core.tasks import task_named
from core.training.custom.labelled_images import read_labelled
from tests.support import save_picture, save_slide, speckled

TASK = task_named("endometrium")


@pytest.fixture
def folder(tmp_path):
    for number, label in enumerate(("Grade 1", "Grade 1", "Lesión", "腺癌")):
        save_picture(tmp_path / "data" / label / f"p{number // 2}" / f"f{number}.png", speckled(9, number))
    return tmp_path / "data"


def test_a_departments_table_gives_what_the_folders_do(folder):
    expected = read_labelled(str(folder), TASK)
    assert {(each.label, each.patient) for each in expected} == {
        ("grade 1", "p0"),
        ("lesión", "p1"),
        ("腺癌", "p1"),
    }
    rows = [f"{Path(each.source.path).stem.upper()};{each.label.upper()};{each.patient}" for each in expected]
    (table := folder / "audit.csv").write_text("\n".join(["File name;Grade;Patient ID", *rows]), "utf-8")
    assert read_labelled(str(table), TASK) == expected
    save_picture(folder / "old" / "f0.jpg", speckled(9, 0))
    with pytest.raises(DatasetError, match="line 2: F0 could be any of"):
        read_labelled(str(table), TASK)


def test_readings_follow_a_folder_that_has_moved_and_been_opened(folder):
    store = ReadingStore()
    for each in read_labelled(str(folder), TASK):
        readings = [Reading("A", TASK.name, words) for words in ("first thought", each.label)]
        record = Record(readings=readings, case=Case(each.patient, id=each.patient))
        store.add(Key.of(read_image(each.source.path)), each.source, record)
    expected = read_labelled(str(folder.rename(folder.with_name("moved"))), TASK)
    store.locate([(Key.of(read_image(each.source.path)), each.source) for each in expected])
    assert [each[:3] for each in read_labelled("readings", TASK)] == [each[:3] for each in expected]


def test_regions_of_a_slide_give_the_fields_inside_them(tmp_path):
    (tmp_path / "slides").mkdir()
    path = save_slide(tmp_path / "slides" / "a.tif", np.full((768, 1024, 3), (200, 100, 170), np.uint8), 2.8)
    whole, hole = ((0, 0), (0.75, 0), (0.75, 1), (0, 1)), ((0.25, 0.25), (0.5, 0.25), (0.5, 0.5), (0.25, 0.5))
    marks = [
        Mark("freehand", whole, "Tumor", rings=(hole,)),
        Mark("ellipse", ((0.85, 0.5), (0.9, 0.55)), "Stroma"),
        Mark("rectangle", ((0.75, 0), (1, 1))),
    ]
    overview = read_image(path)
    ReadingStore().draw(Key.of(overview), Source(str(path)), Reader("A"), marks)
    path.with_suffix(".geojson").write_bytes(
        b"".join(geojson.encoded(geojson.region_features(marks, overview)))
    )
    for data in ("regions", str(path.parent)):
        found = read_labelled(data, TASK)
        assert [each.label for each in found] == ["stroma"] + ["tumor"] * 11
        assert found[0].box == pytest.approx((0.4, 0.75, 0.65, 1), abs=0.01)
