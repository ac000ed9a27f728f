import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import uid

from core.analysis import Result
from core.export.bundle import Exporter
from core.export.deidentify import Deidentifier
from core.export.formats.objects import dicom_results
from core.export.report import Analysed, Report, subject
from core.export.report.additions import Additions
from core.io import read_image
from core.io.series import list_series
from core.io.volume import read_volume
from core.storage.records import Note, Reading
from tests.core.export.support import (
    RAMP,
    REFUSED,
    STORE,
    analysed,
    faults,
    needs_dicom3tools,
    read_segmentation,
    record,
    tuberculosis,
)
from tests.support import IDENTITY, pydicom_file, save_dicom, save_picture, save_slices

UNTIDY = {
    "PatientSex": "female",
    "PatientName": "A^B^C^D^E^F^" + "G" * 70,
    "PatientID": "two\\values",
    "StudyDate": "2020-01-31",
    "StudyTime": "25:61",
    "PatientBirthDate": "unknown",
    "AccessionNumber": "far too long for a short string",
    "StudyID": "tab\tbed",
    "SeriesInstanceUID": "1.2.3",
    "StudyInstanceUID": "1.2",
}
PLACED = {"FrameOfReferenceUID": "1.2.9", "PixelSpacing": [2, 3]}


def write(folder, *subjects, deidentifier=None):
    written = Exporter(folder, ["dicom", "dicom_pdf"]).write(Report(subjects, None, deidentifier), "a")
    assert written.failures == []
    return written.paths


@needs_dicom3tools
@pytest.mark.parametrize("hidden", [False, True])
def test_dciodvfy_finds_no_error(hidden, tmp_path):
    with pydicom.config.disable_value_validation():
        sources = [
            save_dicom(tmp_path / "untidy", RAMP, bits=8, **UNTIDY),
            save_dicom(tmp_path / "bad-uid", RAMP + 1, bits=8, **IDENTITY | {"StudyInstanceUID": "1.02.x"}),
            save_picture(tmp_path / "lossy.jpg", RAMP),
            *save_slices(tmp_path / "no-thickness", [1], SliceThickness=None, **PLACED),
            *map(pydicom_file, ("MR_small.dcm", "SC_rgb_rle_2frame.dcm")),
        ]
        record(
            sources[0], readings=[Reading("Читатель", "chest-tb", "normal")], notes=[Note("A", "a\nb \\ c")]
        )
        files = [
            path
            for each in sources
            for path in write(tmp_path, analysed(each), deidentifier=Deidentifier() if hidden else None)
        ]
    assert (len(files), faults(*files)) == (4 * len(sources), [])


@needs_dicom3tools
@pytest.mark.parametrize(
    ("terms", "name", "reader"),
    [
        ("ISO_IR 144", "Тестовая^Пациентка^Безымянная-Длинная", "A"),
        ("ISO_IR 144", "Тестовая^Пациентка", "Müller"),
        ("ISO_IR 100", "Buc^Jérôme", "Jérôme"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう", "A"),
        ("GB18030", "Wang^XiaoDong=王^小东", "王"),
    ],
)
def test_identity_stays_whole_in_any_character_set(terms, name, reader, tmp_path):
    number = "РГ-ОГК-2024-0153" if reader == "A" and terms == "ISO_IR 144" else "1"
    identity = IDENTITY | {"SpecificCharacterSet": terms, "PatientName": name, "AccessionNumber": number}
    source = save_dicom(tmp_path / "source", RAMP, bits=8, **identity)
    record(source, readings=[Reading(reader, "chest-tb", "normal")])
    files = write(tmp_path, analysed(source))
    for tags in map(pydicom.dcmread, files):
        assert (tags.PatientName, tags.AccessionNumber) == (name, number)
    assert f"by {reader}:" in pydicom.dcmread(files[0]).ImageComments
    if reader != "Müller":  # no single-byte set holds both, and dcentvfy compares bytes
        assert faults(source, *files, tool="dcentvfy") == []


@pytest.mark.parametrize(
    "scale",
    [{"PixelSpacing": [0.4, 0.2]}, {"ImagerPixelSpacing": [0.1, 0.1]}, {"PixelAspectRatio": [2, 1]}, {}],
)
def test_the_picture_reads_back_with_its_scale_and_shape(scale, tmp_path):
    source = save_dicom(tmp_path / "source", RAMP, bits=8, **scale)
    before, after = read_image(source), read_image(write(tmp_path, analysed(source))[0])
    assert (after.shape, after.spacing_mm) == (before.shape, before.spacing_mm)
    assert (after.pixel_aspect, bool(after.derived)) == (before.pixel_aspect, True)
    assert np.array_equal(after.display[0].reshape(128, -1)[:, 0], before.display[0])


def test_marks_of_lossy_compression_and_burnt_in_text_are_passed_on(tmp_path):
    marks = {"LossyImageCompression": "01", "LossyImageCompressionRatio": 9, "BurnedInAnnotation": "YES"}
    made = dicom_results(Report([analysed(save_dicom(tmp_path / "a", RAMP, bits=8, **marks))]))
    picture, outline = made[".sc.dcm"], made[".seg.dcm"]
    assert {name: picture.get(name) for name in marks} == marks
    assert outline.LossyImageCompression == "01"


@pytest.mark.parametrize(("name", "lossless"), [("a.jpg", False), ("a.webp", False), ("a.webp", True)])
def test_a_plain_pictures_objects_share_a_study_and_say_if_it_was_lossy(name, lossless, tmp_path):
    source = save_picture(tmp_path / name, RAMP, lossless=lossless)
    objects = list(map(pydicom.dcmread, write(tmp_path, analysed(source))))
    assert len({each.StudyInstanceUID for each in objects}) == 1
    assert [each.get("LossyImageCompression") == "01" for each in objects[:2]] == [not lossless] * 2


def test_unattended_results_are_unverified_and_name_what_they_replace(tmp_path):
    (series,) = list_series([str(save_dicom(tmp_path / "Secretfile", RAMP, bits=8, **IDENTITY))])
    report = Report([Analysed(series, REFUSED, STORE)])
    earlier = dicom_results(report)
    later = dicom_results(report, list(earlier.values()))
    for suffix, tags in later.items():
        named = {each.value for each in tags.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
        assert earlier[suffix].SOPInstanceUID in named - {tags.SOPInstanceUID}
        assert ("unverified" in tags.SeriesDescription, "Secretfile" in str(tags)) == (True, False)
    assert later[".sr.dcm"].VerificationFlag == "UNVERIFIED"
    assert not (tmp_path / "home").exists()


@needs_dicom3tools
@pytest.mark.parametrize(("kind", "hidden"), [("DICOM", False), ("DICOM", True), ("NIfTI", False)])
def test_a_volumes_mask_lies_where_its_voxels_do(kind, hidden, tmp_path, monkeypatch):
    if kind == "DICOM":
        paths = save_slices(tmp_path / "mr", [12, 4, 8], SOPClassUID=uid.MRImageStorage, **PLACED)
    else:
        voxels = np.arange(8 * 8 * 3, dtype=np.int16).reshape(8, 8, 3)
        nibabel.Nifti1Image(voxels, np.diag([3, 2, 4, 1])).to_filename(tmp_path / "v.nii")
        paths = [tmp_path / "v.nii"]
    mask = np.zeros((3, 8, 8), bool)
    mask[2, 1, 5] = True
    monkeypatch.setattr(subject, "_SOURCES", [lambda _: Additions(mask=mask, legend="tumour")])
    volume = analysed(*paths, result=Result((tuberculosis(0.9),), count=3))
    files = write(tmp_path, volume, deidentifier=Deidentifier() if hidden else None)
    with read_segmentation(files[1]) as segmentation:
        read = segmentation.get_volume(combine_segments=True)
    expected = read_volume(volume.series).affine @ [2, 1, 5, 1]
    assert read.map_indices_to_reference(np.argwhere(read.array))[0] == pytest.approx(expected[:3])
    assert faults(*files) == []
