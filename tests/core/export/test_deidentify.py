import io

import nibabel
import numpy as np
import pydicom
import pypdfium2
import pytest
from PIL import Image as Pillow
from pydicom import uid
from pydicom.encaps import encapsulate

from core.analysis import Result
from core.annotations.markup import Mark
from core.export.bundle import FORMATS, Exporter
from core.export.deidentify import BurntInIdentityError, Deidentifier
from core.export.report import Report
from core.io import read_image
from core.io.series import Source
from core.storage.records import Case, Note, Reading
from core.storage.reports import Addendum, Letterhead, ReportStore, Words
from tests.core.export.support import RAMP, analysed, faults, needs_dicom3tools, record, text_of, tuberculosis
from tests.support import IDENTITY, SECRETS, pydicom_file, save_dicom, save_picture

BANNER = np.pad(np.full((12, 60), 255, np.uint8), ((0, 84), (0, 68)), constant_values=20)


def copy(path, folder, deidentifier=None, frame=0):
    suffix, content = (deidentifier or Deidentifier()).copy(Source(str(path), frame), read_image(path, frame))
    (copied := folder / f"copy{suffix}").write_bytes(content)
    return copied


@pytest.mark.parametrize("signed", [False, True])
def test_hidden_identity_is_in_no_format(signed, tmp_path):
    more = {"ReferringPhysicianName": "Secretdoctor", "StudyDescription": "Secretstudy"}
    path = save_dicom(tmp_path / "Secretfile.dcm", RAMP, bits=8, **IDENTITY | more)
    reading = Reading(
        "A", "chest-tb", "normal", time="1987-04-03T10:00", text="Secrettext", action="Secretplan"
    )
    marks = {Mark("text", ((0.5, 0.5),), "Secretmark"): reading.by}
    record(path, readings=[reading], notes=[Note("A", "Secretnote")], marks=marks)
    subject, reports = analysed(path, result=Result((tuberculosis(0.9),))), ReportStore()
    subject.readings.group([(subject.keys[0], subject.series.sources[0])], Case("Secretcase"))
    reports.set_letterhead(Letterhead("Secretsite", "Secretstreet"))
    reports.save_draft(Report([subject]).keys, Words(*["Secretwords"] * 5))
    if signed:
        report = Report([subject], reports)
        report.add(report.sign(report.illustrated, "A"), Addendum("A", "Secretaddendum"))
    assert "Secretwords" in Report([subject], reports).document.text()

    report = Report([subject], reports, Deidentifier())
    files, failures = Exporter(tmp_path / "out", FORMATS).write(report, "image")
    content = b"".join(file.read_bytes() for file in files) + report.document.text().encode()
    content += text_of(files[0]).encode()
    private = (*SECRETS, b"1987-04", str(tmp_path).encode(), pydicom.dcmread(path).SOPInstanceUID.encode())
    assert (len(files), failures, [each for each in private if each in content]) == (8, [], [])
    assert "No signs of tuberculosis" in text_of(files[0])
    for tags in (pydicom.dcmread(file) for file in files if file.suffix == ".dcm"):
        dates = {str(each.value or "")[:8] for each in tags.iterall() if each.VR in ("DA", "DT")}
        assert (tags.PatientIdentityRemoved, dates - {"", "19000101"}) == ("YES", set())


@pytest.mark.parametrize(
    ("syntax", "kind"), [(uid.JPEGBaseline8Bit, "JPEG"), (uid.JPEG2000Lossless, "JPEG2000"), (None, "JPEG")]
)
def test_only_pixels_leave_a_compressed_stream(syntax, kind, tmp_path):
    (exif := Pillow.Exif())[270] = "Secretname"
    options = {"exif": exif} if kind == "JPEG" else {"no_jp2": True}
    Pillow.fromarray(RAMP).save(stream := io.BytesIO(), kind, comment=b"Secretcomment", **options)
    (path := tmp_path / "photo").write_bytes(stream.getvalue())
    if syntax:
        tags = pydicom.dcmread(save_dicom(path, RAMP, bits=8))
        tags.file_meta.TransferSyntaxUID, tags.PixelData = syntax, encapsulate([stream.getvalue()])
        tags.save_as(path)
    copied = copy(path, tmp_path)
    assert (b"Secret" in path.read_bytes(), b"Secret" in copied.read_bytes()) == (True, False)
    assert np.array_equal(read_image(copied).display, read_image(path).display)
    if syntax == uid.JPEGBaseline8Bit:
        assert pydicom.dcmread(copied).LossyImageCompression == "01"


@needs_dicom3tools
@pytest.mark.parametrize(
    "name", ["MR_small.dcm", "CT_small.dcm", "SC_rgb_rle_2frame.dcm", "v.nii", "deep.png"]
)
def test_a_copy_is_a_valid_object_with_its_depth_and_geometry(name, tmp_path):
    deep = RAMP.astype(np.uint16) * 200
    nibabel.Nifti1Image(np.dstack([deep] * 2), np.diag([2, 4, 5, 1])).to_filename(tmp_path / "v.nii")
    save_picture(tmp_path / "deep.png", deep)
    path = pydicom_file(name) if name.endswith(".dcm") else tmp_path / name
    before, after = read_image(path), read_image(copied := copy(path, tmp_path))
    assert np.array_equal(after.values, before.values)
    assert np.array_equal(after.display, before.display)
    assert (after.spacing_mm, after.pixel_aspect) == (before.spacing_mm, before.pixel_aspect)
    assert (after.plane, after.directions, after.derived) == (before.plane, before.directions, "")
    if copied.suffix == ".dcm":
        assert faults(copied) == []
        assert Exporter(tmp_path, ["dicom"]).write(Report([analysed(copied)]), "again").failures == []


def test_burnt_in_identity_stops_a_copy_until_the_user_decides(tmp_path):
    path = save_dicom(tmp_path / "a", BANNER, bits=8, BurnedInAnnotation="YES")
    deidentifier = Deidentifier()
    with pytest.raises(BurntInIdentityError) as question:
        copy(path, tmp_path, deidentifier)
    for boxes, brightest, said in (([], 255, ("NO", "YES")), ([(0, 0, 0.125, 0.5)], 20, ("YES", "NO"))):
        deidentifier.decide(question.value, boxes)
        tags = pydicom.dcmread(copy(path, tmp_path, deidentifier))
        assert (tags.pixel_array.max(), (tags.PatientIdentityRemoved, tags.BurnedInAnnotation)) == (
            brightest,
            said,
        )


def test_burnt_in_identity_stops_the_command_until_it_is_blanked_or_accepted(cli, tmp_path):
    path = save_dicom(tmp_path / "a", BANNER, bits=8, BurnedInAnnotation="YES")
    command = ("report", path, "--hide-identity", "--out", out := tmp_path / "out", "--overwrite")
    status, _, errors = cli(*command)
    assert (status, "--blank" in errors, out.exists()) == (1, True, False)
    assert cli(*command, "--blank", "500,0,9,9")[0] == 1
    assert cli(*command, "--blank", "0,0,9")[0] == 2
    for option, shows in (("--accept-burnt-in", True), ("--blank=0,0,60,12", False)):
        assert cli(*command, option)[0] == 0
        tags = pydicom.dcmread(out / "image-001.sc.dcm")
        assert (tags.BurnedInAnnotation == "YES", tags.PatientIdentityRemoved == "NO") == (shows, shows)
        assert (tags.pixel_array[:12].max() > 100) == shows
        with pypdfium2.PdfDocument(out / "image-001.pdf") as document:
            picture = next(document[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE], max_depth=9))
            assert (picture.get_bitmap().to_numpy().max() > 100) == shows
