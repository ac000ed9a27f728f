"""`displays-1.sqlite` and `frames-1.consilium` were written by the first release, about `write_inputs`.

Each of its frames has a note with the file's name and the frame's index as that release counted it.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from pydicom import Dataset, dcmread, uid

from core.io import find_images, read_image
from core.io.series import Source, list_series
from core.storage import format1
from core.storage.case_file import import_case
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from tests.support import item, save_dicom, save_picture, save_slide

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR DA")  # a date in the form before 1993

STORED = Path(__file__).parents[2] / "stored"
FRAMES = {
    "descending.dcm": [[0], [1], [2]],
    "descending.nii": [[0], [1], [2]],
    "pages.tif": [[0, 1], [2]],
    "channels.ome.tif": [[0, 1, 2]],
    "coronal.nii": [[0, 1, 2, 3]],
    "mosaic.dcm": [[0], [], [], []],
}
"""For each picture of today's series, the frames that it was. Other files have one."""


def pattern(seed, *shape, levels=256):
    """The same on every platform and in every NumPy, unlike a random generator's."""
    return (np.arange(np.prod(shape)) ** 2 * (2 * seed + 1) // 7).reshape(shape) % levels


def grey(seed, *shape):
    return pattern(seed, *shape or (32, 32)).astype(np.uint8)


def deep(seed, *shape):
    return pattern(seed, *shape or (32, 32), levels=4000).astype(np.uint16)


def table(descriptor, words):
    lookup = Dataset()
    lookup.add_new("LUTDescriptor", "SS" if descriptor[1] < 0 else "US", descriptor)
    lookup.add_new("LUTData", "US", words.tolist())
    return [lookup]


def write_inputs(folder):
    """Files whose display or frames have changed since, and one for each other branch of that display."""
    who = {"PatientName": "Test^Case=試験", "PatientID": "7", "StudyDate": "2020.01.31"}
    who |= {"SpecificCharacterSet": "ISO_IR 192"}
    profile, ramp = imagecodecs.cms_profile("adobergb"), np.arange(256, dtype="u1")
    marked = deep(1)
    marked[0, :3] = 65535
    save_picture(folder / "marker.png", marked)
    save_dicom(folder / "marker.dcm", marked, **who)
    save_dicom(
        folder / "packed.dcm", grey(2), bits=8, ModalityLUTSequence=table([256, 0, 8], ramp.view("<u2"))
    )
    curve = table([256, -100, 16], ramp * np.uint16(257))
    rescaled = {"RescaleSlope": 1, "RescaleIntercept": -100, "VOILUTSequence": curve}
    tags = dcmread(save_dicom(folder / "below-zero.dcm", grey(3).astype(np.uint16), **rescaled))
    tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    tags.save_as(folder / "below-zero.dcm")
    save_dicom(folder / "profile.dcm", grey(4, 16, 16, 3), "RGB", 8, ICCProfile=profile, **who)
    tifffile.imwrite(folder / "profile.tif", deep(5, 16, 16, 3) * 9, iccprofile=profile)
    save_picture(folder / "transparent.png", grey(6, 16, 16, 4), icc_profile=profile)
    tifffile.imwrite(folder / "float.tif", deep(7) / np.float32(3), photometric="miniswhite")
    window = {"WindowCenter": 900, "WindowWidth": 1500, "PixelPaddingValue": 64}
    circle = {
        "ShutterShape": "CIRCULAR",
        "CenterOfCircularShutter": [150, 150],
        "RadiusOfCircularShutter": 99,
    }
    save_dicom(folder / "shutter.dcm", deep(8, 300, 300), "MONOCHROME1", **window, **circle)
    save_slide(folder / "slide.tif", grey(9, 300, 1700, 3))

    axial = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    groups = [item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])]) for z in (9, 0, 4)]
    save_dicom(folder / "descending.dcm", deep(10, 3, 8, 8), PerFrameFunctionalGroupsSequence=groups, **axial)
    nibabel.save(nibabel.Nifti1Image(deep(11, 8, 9, 3), np.diag([1, 1, -1, 1])), folder / "descending.nii")
    nibabel.save(nibabel.Nifti1Image(deep(12, 8, 1, 4), np.eye(4)), folder / "coronal.nii")
    with tifffile.TiffWriter(folder / "pages.tif") as file:
        for pixels, reduced in [(grey(13), 0), (grey(14, 8, 8), 1), (grey(15), 0)]:
            file.write(pixels, subfiletype=reduced)
    channels = {"axes": "CYX", "Channel": {"Name": ["Red", "Green", "Blue"]}}
    tifffile.imwrite(
        folder / "channels.ome.tif", grey(16, 3, 9, 9), photometric="minisblack", metadata=channels
    )
    tags = dcmread(save_dicom(folder / "mosaic.dcm", deep(17), ImageType=["ORIGINAL", "MOSAIC"]))
    tags.private_block(0x0019, "SIEMENS MR HEADER", create=True).add_new(0x0A, "US", 4)
    tags.save_as(folder / "mosaic.dcm")
    return folder


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


def notes(store, source):
    return sorted(note.text for note in store.read(Key.of(read_image(*source)), source).notes)


def test_every_note_is_found_on_its_picture_after_the_files_have_moved(inputs, tmp_path):
    store = ReadingStore(Path(shutil.copy(STORED / "displays-1.sqlite", tmp_path)))
    for series in list_series(find_images([str(inputs)])):
        expected = [[f"{series.name} {frame}" for frame in each] for each in FRAMES.get(series.name, [[0]])]
        assert [notes(store, source) for source in series.sources] == expected


def test_files_that_have_stayed_are_found_unopened_and_then_format_1_is_done_with(
    inputs, tmp_path, monkeypatch
):
    path = Path(shutil.copy(STORED / "displays-1.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE images SET path = CAST(? || path AS BLOB)", [f"{inputs}/"])
    store = ReadingStore(path)
    for entry in store.entries():
        assert Key.of(read_image(*entry.source)).whole in entry.keys
    monkeypatch.delattr(format1, "keys")
    assert notes(store, Source(str(save_picture(tmp_path / "new.png", grey(99))))) == []


def test_case_file_notes_land_on_their_frames():
    store = ReadingStore()
    received = import_case(path := str(STORED / "frames-1.consilium"), store)
    assert [source.frame for _, source in received.images] == [1, 2, 0, 2, 1, 0]
    for series in list_series(find_images([path])):
        assert [notes(store, source) for source in series.sources] == [
            [f"{series.name} {n}"] for n in range(3)
        ]


def test_a_file_that_format_1_could_not_read_has_no_key(tmp_path):
    (tmp_path / "a.png").write_text("a note")
    for path in (str(tmp_path / "a.png"), str(tmp_path / "absent")):
        assert (format1.keys(Source(path)), format1.source(path, 3)) == ([], Source(path, 3))
