"""Inputs that several test modules make."""

import base64
import csv
import shutil

import cv2
import numpy as np
import tifffile
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image as Pillow
from pydicom import Dataset, uid
from pydicom.data import get_testdata_file
from pydicom.dataset import FileMetaDataset

from core.annotations.markup import Mark
from core.storage.records import Note, Reading, Record

grey_pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=1, max_side=24))
any_pictures = grey_pictures | arrays(np.uint8, st.tuples(st.integers(1, 24), st.integers(1, 24), st.just(3)))


def pydicom_file(name):
    return get_testdata_file(name, download=False)


def save_picture(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Pillow.fromarray(pixels).save(path, **options)
    return path


def save_dicom(path, pixels, photometric="MONOCHROME2", bits=16, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, photometric, bits)
    dataset.update(tags)
    dataset.save_as(path, enforce_file_format=True)
    return path


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def save_slices(folder, heights, **tags):
    """One MR series whose pixels give each slice's height, named and numbered in a misleading way."""
    folder.mkdir(parents=True, exist_ok=True)
    common = {
        "Modality": "MR",
        "PatientName": "Test^Case",
        "PatientID": "ID77",
        "StudyDate": "20200131",
        "InstanceNumber": 1,
    }
    common |= {
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.2.3",
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
    }
    return [
        save_dicom(
            folder / f"IM{number}",
            np.full((8, 8), height, np.uint16),
            **common | {"ImagePositionPatient": [0, 0, height]} | tags,
        )
        for number, height in enumerate(heights)
    ]


def save_slide(path, picture, microns=None):
    """A two-level tiled TIFF."""
    scale = {"resolution": (1e4 / microns,) * 2, "resolutionunit": "CENTIMETER"} if microns else {}
    with tifffile.TiffWriter(path) as file:
        file.write(picture, tile=(256, 256), **scale)
        file.write(picture[::4, ::4], tile=(256, 256), subfiletype=1)
    return path


IDENTITY = {
    "PatientName": "Secretname^Given",
    "PatientID": "Secretid",
    "AccessionNumber": "Secretaccession",
    "StudyDate": "19870403",
    "PatientBirthDate": "19520607",
    "InstitutionName": "Secretplace",
    "StudyInstanceUID": "1.2.8642097531",
    "SeriesInstanceUID": "1.2.8642097531.1",
}
SECRETS = (b"Secret", b"19870403", b"19520607", b"8642097531")


def stored_picture(folder):
    """The image that the files of `tests/stored` are about."""
    pixels = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)
    return save_dicom(
        folder / "ramp.dcm", pixels, PatientName="Test^Ramp", PatientID="R1", StudyDate="20200131"
    )


def stored_record():
    time = "2027-01-04T10:00:00+00:00"
    return Record(
        "case-id",
        [Reading("Reader A", "chest-tb", "normal", "tuberculosis", "ok", "abc", True, time, "reading-id")],
        [Note("Reader A", "右上葉 note", time, "note-id")],
        {
            Mark("length", ((0.1, 0.2), (0.3, 0.4))): "Reader A",
            Mark("brush", ((0.5, 0.5),), radius=0.1): "Reader B",
        },
        0.25,
        base64.b64decode(_DOT),
        "Specimen 1",
    )


_DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVQIHWP4DwABAQEANl9ngAAAAABJRU5ErkJggg=="


def speckled(radius, seed):
    """A colour picture of dots."""
    rng, picture = np.random.default_rng([radius, seed]), np.full((126, 126, 3), (230, 180, 170), np.uint8)
    for centre in rng.integers(0, 126, (1500 // radius**2, 2)).tolist():
        cv2.circle(picture, centre, radius, (120, 70, 60), cv2.FILLED)
    return picture


def site_films(data, folder, names):
    """Enough validation films of each label to set a threshold, in folders named by `names`."""
    with (data / "chest-tb" / "labels.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == "val"]
    for label, name in names.items():
        (folder / name).mkdir(parents=True)
        for row in [row for row in rows if row["label"] == label][:21]:
            shutil.copy(data / "chest-tb" / row["file"], folder / name)
    return folder
