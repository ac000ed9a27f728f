import itertools
import json
import os
import sys
import zipfile

import numpy as np
import pytest
from msgspec.structs import replace

from core.annotations.markup import Mark
from core.export.deidentify import Deidentifier
from core.io import find_images, read_image
from core.storage.case_file import export_case, import_case
from core.storage.readings import ReadingStore
from core.storage.records import Assignment, Case, Note, Reader, Record, final
from core.support.errors import StoreError
from tests.core.storage.support import located, photo, reading
from tests.support import IDENTITY, SECRETS, save_dicom, save_picture, save_slide, speckled

ARROW, ME = Mark("arrow", ((0.1, 0.1), (0.5, 0.5))), Reader("user")


@pytest.fixture
def mine(tmp_path):
    return ReadingStore(tmp_path / "mine")


@pytest.fixture
def theirs(tmp_path):
    return ReadingStore(tmp_path / "theirs")


@pytest.fixture
def send(tmp_path):
    numbers = itertools.count()

    def run(store, *images, anonymous=False, **more):
        path, copy = tmp_path / f"{next(numbers)}.consilium", Deidentifier().copy if anonymous else None
        return str(export_case(path, [source for _, source in images], store, copy, **more))

    return run


def content_of(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("anonymous", [False, True])
def test_case_goes_to_a_colleague_and_comes_back(anonymous, mine, theirs, send, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 4096, (70, 70), np.uint16)
    film = located(
        save_dicom(tmp_path / "Secretfile.dcm", pixels, WindowCenter=900, WindowWidth=1500, **IDENTITY)
    )
    mine.add(*film, reading(time="2021-05-06T10:00:00", text="Secrettext", action="Secretaction"))
    mine.write_note(*film, Note("A", "Secretnote"))
    mine.draw(*film, ME, [Mark("text", ((0.5, 0.5),), "Secretmark")])
    mine.group([film], case := Case("Secretcase", "Secretnumber", question="Secretquestion"))
    mine.assign([film], Assignment("Secretperson", "1"))

    sent = send(mine, film, anonymous=anonymous)
    secrets = [*SECRETS, b"2021-"]
    assert [each for each in secrets if each in content_of(sent)] == ([] if anonymous else secrets)
    (received,) = import_case(sent, theirs).images
    assert np.array_equal(read_image(*received[1]).values, pixels)
    theirs.add(*received, reading("tuberculosis", "A"))
    back = send(theirs, received)
    for _ in range(2):
        import_case(back, mine)
    record = mine.read(*film)
    assert [(each.by == Reader("A"), each.diagnosis, each.text) for each in record.readings] == [
        (True, "normal", "Secrettext"),
        (False, "tuberculosis", ""),
    ]
    assert (len(final(record.readings)), record.case, mine.entries()[0].source) == (2, case, film[1])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_case_files_merge_alike_in_any_order(order, mine, theirs, send, tmp_path):
    image, note, slip = photo(tmp_path / "a.png"), Note("user", "left"), reading("tuberculosis")
    mine.add(*image, slip)
    mine.draw(*image, ME, [ARROW])
    mine.write_note(*image, note)
    mine.calibrate(*image, 0.1)
    mine.group([image], case := Case("first name"))
    files = [send(mine, image)]
    mine.add(*image, Record(readings=[replace(slip.readings[0], withdrawn=True)]))
    mine.draw(*image, ME, [], [ARROW])
    mine.write_note(*image, replace(note, text="right"))
    mine.describe(Case("second name", id=case.id))
    files.append(send(mine, image))
    mine.add(*image, reading("normal"))
    mine.calibrate(*image, 0.2)
    files.append(send(mine, image))
    for store, number in itertools.product((mine, theirs), order):
        import_case(files[number], store)
    for record in (mine.read(*image), theirs.read(*image)):
        assert ([each.diagnosis for each in record.standing], len(record.readings)) == (["normal"], 2)
        assert (record.marks, [each.text for each in record.notes]) == ({}, ["right"])
        assert (record.millimetres, record.case.name) == (0.2, "second name")


def test_older_reading_from_another_computer_is_not_the_latest(mine, theirs, send, tmp_path):
    image = photo(tmp_path / "a.png")
    theirs.add(*image, reading("normal", time="2027-01-04T10:00:00+00:00"))
    mine.add(*image, reading("tuberculosis", time="2027-01-05T10:00:00+00:00"))
    import_case(send(theirs, image), mine)
    assert [each.diagnosis for each in mine.read(*image).readings] == ["normal", "tuberculosis"]


def test_deletions_hold_against_an_old_case_file(mine, send, tmp_path):
    image, note = photo(tmp_path / "a.png"), Note("user", "a remark")
    mine.add(*image, reading())
    mine.write_note(*image, note)
    mine.draw(*image, ME, [ARROW])
    mine.calibrate(*image, 0.1)
    mine.group([image], Case("left arm"))
    old = send(mine, image)
    mine.write_note(*image, replace(note, text=""))
    mine.calibrate(*image, None)
    mine.group([image], None)
    import_case(old, mine)
    record = mine.read(*image)
    assert (record.notes, record.millimetres, record.case) == ([], None, None)
    mine.delete([image[0]])
    import_case(old, mine)
    assert (record := mine.read(*image)) == Record(record.id)


def test_mark_that_is_drawn_again_outlives_its_deletion(mine, send, tmp_path):
    mine.draw(*(image := photo(tmp_path / "a.png")), ME, [ARROW])
    mine.draw(*image, ME, [], [ARROW])
    without = send(mine, image)
    mine.draw(*image, ME, [ARROW])
    import_case(without, mine)
    assert mine.read(*image).marks == {ARROW: ME}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow these names")
def test_any_file_name_travels_in_the_senders_order(mine, theirs, send, tmp_path):
    names = ["scan 10:30.png", "a\\b.png", os.fsdecode(b"caf\xe9.png"), ".png", "DICOMDIR.png", "右.png"] * 2
    images = [photo(tmp_path / str(n) / name, n) for n, name in enumerate(names)]
    received = import_case(sent := send(mine, *images), theirs).images
    assert [key for key, _ in received] == [key for key, _ in images]
    assert list(find_images([sent])) == [source.path for _, source in received]


@pytest.mark.parametrize("anonymous", [False, True])
def test_organ_and_question_travel_and_a_slide_goes_by_reference(anonymous, mine, theirs, send, tmp_path):
    field, slide = (
        photo(tmp_path / "a.png"),
        located(save_slide(tmp_path / "s.tif", speckled(4, 0).repeat(8, 0).repeat(8, 1), 0.5)),
    )
    mine.draw(*slide, ME, [ARROW])
    sent = send(mine, field, slide, anonymous=anonymous, organ="endometrium", question="Atypia?")
    moved = located((tmp_path / "s.tif").rename(tmp_path / "other.tif"))
    received = import_case(sent, theirs)
    assert (len(received.images), received.missing) == (1, ["slide 2" if anonymous else "s.tif"])
    record = theirs.read(*moved)
    assert (list(record.marks), record.case.organ, record.case.question) == (
        [ARROW],
        "endometrium",
        "Atypia?",
    )


def test_case_file_of_a_photo_loses_its_metadata(mine, send, tmp_path):
    image = located(save_picture(tmp_path / "a.jpg", np.zeros((9, 9), np.uint8), comment="Secretcomment"))
    assert b"Secret" not in content_of(send(mine, image, anonymous=True))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda index: index.update(format=99), "newer release"),
        (lambda index: index.update(images=7), "damaged"),
        (lambda index: index["images"][1].update(file="9/none.png"), "does not hold"),
        (lambda index: index["images"][1]["state"]["readings"][0].update(time="noon"), "damaged"),
        (lambda index: index["images"][1]["state"].update(millimetres=-1), "damaged"),
        (lambda index: index["images"][1]["state"]["marks"][0]["mark"].update(points=[]), "damaged"),
    ],
)
def test_bad_case_file_adds_nothing(spoil, message, mine, theirs, send, tmp_path):
    images = [photo(tmp_path / f"{n}.png", n) for n in range(2)]
    for image in images:
        mine.add(*image, replace(reading(), marks={ARROW: ME}))
    with zipfile.ZipFile(send(mine, *images)) as good, zipfile.ZipFile(tmp_path / "b.consilium", "w") as bad:
        spoil(index := json.loads(good.read("case.json")))
        for name in good.namelist():
            bad.writestr(name, json.dumps(index) if name == "case.json" else good.read(name))
    with pytest.raises(StoreError, match=message):
        import_case(str(tmp_path / "b.consilium"), theirs)
    assert theirs.entries() == []
