import csv
import json
import shutil
import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pypdfium2
import pytest

from core.annotations.markup import Mark
from core.io import read_image
from core.io.series import Source
from core.processing.methods import geometry
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Case, Note, Reading, Record
from tests.support import IDENTITY, SECRETS, pydicom_file, save_dicom, save_picture

UNTIDY = {
    "PatientSex": "female",
    "PatientName": "A^B^C^D^E^F^" + "G" * 70,
    "PatientID": "two\\values",
    "StudyDate": "2020-01-31",
    "StudyTime": "25:61",
    "PatientBirthDate": "unknown",
    "AccessionNumber": "far too long for a short string",
    "StudyID": "tab\tbed",
    "Modality": "CR",
    "SeriesInstanceUID": "1.2.3",
    "StudyInstanceUID": "1.2",
}


@pytest.fixture(scope="module")
def small(film):
    return geometry.fit(read_image(film).display, 400)


def text_of(path):
    (page,) = pypdfium2.PdfDocument(path)
    return " ".join(page.get_textpage().get_text_range().split())


def record(path, **fields):
    ReadingStore().add(Key.of(read_image(path)), Source(str(path)), Record(**fields))


def test_pdf_is_one_page_with_everything_a_clinician_files(cli, film, tmp_path, store):
    readings = [
        Reading("Reader A", "chest-tb", each, blind=each == "normal") for each in ("normal", "tuberculosis")
    ]
    notes = [Note("Reader A", '#panic("x") *not bold* ' + "word\n" * 300)]
    record(
        film,
        readings=readings,
        notes=notes,
        marks={Mark("ratio", ((0.3, 0.6), (0.6, 0.6), (0.2, 0.7), (0.8, 0.7))): ""},
    )
    assert cli("report", film, "--out", tmp_path, "--pdf")[0] == 0
    text, (_, lines, _) = text_of(tmp_path / "RG1_UNCR.dcm.pdf"), cli("analyze", film, "--json")
    expected = [
        *(line["finding"] for line in lines),
        *("Inception edge", "CNN-LSTM", "sensitivity", "Not assessed", "not the patient's risk", "CTR 0.50"),
        *("First reading, blind: No signs of tuberculosis", '#panic("x") *not bold*', "Not a medical device"),
        store.manifest("chest-tb").version,
    ]
    assert [each for each in expected if each not in text] == []


@pytest.mark.parametrize("name", ["山田太郎", "홍길동", "Ёжиков", "Διονύσιος", "สมชาย", "Łęcka"])
def test_names_in_any_script_print(name, cli, tmp_path):
    path = save_dicom(
        tmp_path / "a", np.zeros((9, 9), np.uint16), SpecificCharacterSet="ISO_IR 192", PatientName=name
    )
    assert cli("report", path, "--out", tmp_path)[0] == 0
    assert name in text_of(tmp_path / "a.pdf")
    assert pydicom.dcmread(tmp_path / "a.sr.dcm").PatientName == name


def test_refused_image_gets_the_reason_and_no_opinion(cli, tmp_path):
    assert cli("report", pydicom_file("CT_small.dcm"), "--task", "chest-tb", "--out", tmp_path)[0] == 0
    text = text_of(tmp_path / "CT_small.dcm.pdf")
    assert ("modality is CT" in text, "No opinion" in text, "tuberculosis" in text.lower()) == (
        True,
        True,
        False,
    )
    assert not pydicom.dcmread(tmp_path / "CT_small.dcm.seg.dcm").pixel_array.any()


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
@pytest.mark.parametrize("hide", [[], ["--hide-identity"]])
def test_dciodvfy_finds_no_error(hide, cli, film, small, tmp_path):
    with pydicom.config.disable_value_validation():
        sources = [
            save_dicom(tmp_path / "untidy", small, bits=8, **UNTIDY),
            save_dicom(tmp_path / "bad-uid", small, bits=8, **IDENTITY | {"StudyInstanceUID": "1.02.x"}),
            save_picture(tmp_path / "plain.png", small),
            *(film, pydicom_file("MR_small.dcm"), pydicom_file("SC_rgb_rle_2frame.dcm")),
        ]
    record(
        film, readings=[Reading("Читатель", "chest-tb", "normal")], notes=[Note("A", "two\nlines \\ here")]
    )
    status, _, errors = cli("report", *sources, "--dicom", "--out", tmp_path / "out", *hide)
    assert status == 0, errors
    files = list((tmp_path / "out").iterdir())
    said = {
        file.name: subprocess.run(["dciodvfy", file], capture_output=True, text=True).stderr for file in files
    }
    assert len(files) == 3 * (len(sources) + 1)
    assert [
        (name, line) for name, text in said.items() for line in text.splitlines() if "Error" in line
    ] == []


def test_dicom_objects_join_the_study_and_hold_the_mask_and_the_scores(cli, film, tmp_path):
    cli("report", film, "--dicom", "--mask", "--json", "--out", tmp_path)
    cli("render", film, "--view", "mask", "--out", tmp_path)
    source, mask = pydicom.dcmread(film), read_image(tmp_path / "RG1_UNCR.dcm.png").display
    for kind in ("sc", "seg", "sr"):
        made = pydicom.dcmread(tmp_path / f"RG1_UNCR.dcm.{kind}.dcm")
        assert (made.StudyInstanceUID, made.PatientID) == (source.StudyInstanceUID, source.PatientID)
    segmentation = hd.seg.segread(tmp_path / "RG1_UNCR.dcm.seg.dcm")
    assert segmentation.get_source_image_uids()[0][2] == source.SOPInstanceUID
    assert np.array_equal(segmentation.pixel_array > 0, mask > 0)
    assert np.array_equal(read_image(tmp_path / "RG1_UNCR.dcm.mask.png").display, mask)
    group = hd.sr.srread(tmp_path / "RG1_UNCR.dcm.sr.dcm").content.get_image_measurement_groups()[0]
    scores = {each.name.meaning: each.value for each in group.get_measurements()}
    opinion = json.loads((tmp_path / "RG1_UNCR.dcm.json").read_text())["opinions"][0]
    assert scores["Ensemble: tuberculosis"] == pytest.approx(
        opinion["probabilities"]["tuberculosis"], abs=1e-5
    )


def test_hidden_identity_is_in_no_export(cli, small, tmp_path):
    path = save_dicom(tmp_path / "Secretfile.dcm", small, bits=8, **IDENTITY)
    marks = {Mark("text", ((0.5, 0.5),), "Secrettext"): "A"}
    readings = [Reading("A", "chest-tb", "normal", time="1987-04-03T10:00")]
    record(path, readings=readings, notes=[Note("A", "Secretnote")], marks=marks, case=Case("Secretgroup"))
    formats = ("--pdf", "--dicom", "--csv", "--json", "--mask")
    status, _, errors = cli("report", path, "--out", tmp_path / "out", "--hide-identity", *formats)
    assert (status, "burnt into the pixels" in errors) == (0, True)
    files = list((tmp_path / "out").iterdir())
    content = b"".join(file.name.encode() + file.read_bytes() for file in files)
    content += text_of(tmp_path / "out" / "image-001.pdf").encode()
    private = (*SECRETS, b"1987-04", str(tmp_path).encode(), pydicom.dcmread(path).SOPInstanceUID.encode())
    assert (len(files), [each for each in private if each in content]) == (7, [])
    for file in (file for file in files if file.suffix == ".dcm"):
        tags = pydicom.dcmread(file)
        assert tags.PatientIdentityRemoved == "YES"
        assert {str(each.value) for each in tags.iterall() if each.VR in ("DA", "DT")} <= {
            "",
            "None",
            "19000101",
        }


def test_no_file_is_replaced_unasked_and_cells_stay_text(cli, tmp_path):
    path = save_picture(tmp_path / "=1+1.png", np.zeros((9, 9), np.uint8))
    (first := tmp_path / "out" / "=1+1.png.csv").parent.mkdir()
    first.write_text("mine")
    cli("report", path, "--csv", "--out", first.parent)
    assert first.read_text() == "mine"
    rows = list(csv.reader(first.with_name("=1+1.png (2).csv").read_text("utf-8-sig").splitlines()))
    assert {row[0] for row in rows[1:]} == {"'=1+1.png"}
    cli("report", path, "--csv", "--out", first.parent, "--overwrite")
    assert first.read_text("utf-8-sig").startswith("image,")
