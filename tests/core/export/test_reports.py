import csv
import json
from dataclasses import replace

import numpy as np
import pydicom
import pypdfium2
import pytest

from core.analysis import Result
from core.annotations.markup import Mark
from core.export import bundle
from core.export.bundle import Exporter
from core.export.formats.pdf import pdf
from core.export.report import Report
from core.export.report.answers import answers
from core.inference.opinion import DISCLAIMER, Opinion
from core.io import find_images, read_image
from core.processing.methods import geometry
from core.storage.records import Assignment, Note, Reading
from core.support.errors import UsageError
from tests.core.export.support import (
    RAMP,
    STORE,
    analysed,
    pages_of,
    read_segmentation,
    record,
    text_of,
    texts_in,
    tuberculosis,
)
from tests.stand_ins import SIGNS, SKIN
from tests.support import IDENTITY, pydicom_file, save_dicom, save_picture, save_slices

EVERY_FORMAT = ("--pdf", "--dicom", "--dicom-pdf", "--csv", "--json", "--mask")


def test_every_format_of_a_film_says_what_analyze_says(cli, film, tmp_path, store):
    pixels = geometry.fit(read_image(film).display, 600)
    path = save_dicom(tmp_path / "a", pixels, bits=8, Modality="CR", **IDENTITY)
    readings = [Reading("A", "chest-tb", each, blind=each == "normal") for each in ("normal", "tuberculosis")]
    ratio = Mark("ratio", ((0.3, 0.6), (0.6, 0.6), (0.2, 0.7), (0.8, 0.7)))
    record(
        path, readings=readings, marks={ratio: readings[0].by}, notes=[Note("A", '#panic("x") *not bold*')]
    )
    out = tmp_path / "out"
    assert cli("report", path, "--out", out, *EVERY_FORMAT)[0] == 0
    lines = cli("analyze", path, "--json", "--all-models")[1]

    findings = [line["finding"] for line in lines if line["finding"]]
    both = [*findings, "CTR 0.50", "First reading, blind: No signs of tuberculosis", '#panic("x") *not bold*']
    both += ["Not assessed", "sensitivity", DISCLAIMER, store.manifest("chest-tb").version]
    assert [each for each in both if each not in text_of(out / "a.pdf")] == []
    assert [each for each in both if each not in texts_in(pydicom.dcmread(out / "a.sr.dcm"))] == []
    assert all(each in pydicom.dcmread(out / "a.sc.dcm").ImageComments for each in findings)
    assert text_of(pydicom.dcmread(out / "a.pdf.dcm").EncapsulatedDocument) == text_of(out / "a.pdf")

    written = json.loads((out / "a.json").read_text("ascii"))
    assert written["opinions"] == [line | {"path": "a"} for line in lines]
    assert {"features", "marks", "notes", "model_versions", "disclaimer"} < set(written)
    assert {"reader", "task", "diagnosis", "panel", "panel_status", "blind"} < set(written["readings"][0])

    mask = read_image(out / "a.mask.png").display > 0
    assert 0.1 < mask.mean() < 0.6
    assert list(find_images([str(out)])) == []

    highdicom = pytest.importorskip("highdicom")
    uid = pydicom.dcmread(path).SOPInstanceUID
    with read_segmentation(out / "a.seg.dcm") as outline:
        assert np.array_equal(outline.get_pixels_by_source_instance([uid])[0, ..., 0] > 0, mask)
    assert outline.get_segment_description(1).segmented_property_type == pydicom.sr.codes.SCT.Lung
    groups = highdicom.sr.srread(out / "a.sr.dcm").content.get_image_measurement_groups()
    numbers = {each.name.meaning: each.value for group in groups for each in group.get_measurements()}
    (line,) = (each for each in lines if each["task"] == "chest-tb")
    assert numbers["Ensemble: tuberculosis"] == pytest.approx(line["probabilities"]["tuberculosis"], abs=1e-5)
    assert numbers["Threshold: tuberculosis"] == pytest.approx(line["thresholds"]["tuberculosis"], abs=1e-5)


def test_the_readers_conclusion_leads_and_the_models_are_named_as_such(tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, bits=8, **IDENTITY, PatientSex="F", ReasonForStudy="Cough")
    slip = Reading("Reader A", "chest-tb", "tuberculosis", withdrawn=True)
    record(path, readings=[slip, Reading("Reader A", "chest-tb", "normal", text="Old scar")])
    opinion = tuberculosis(0.9, threshold=0.37)
    Exporter(tmp_path, ["pdf", "dicom"]).write(Report([analysed(path, result=Result((opinion,)))]), "a")
    comments = pydicom.dcmread(tmp_path / "a.sc.dcm").ImageComments
    for text in text_of(tmp_path / "a.pdf"), comments, texts_in(pydicom.dcmread(tmp_path / "a.sr.dcm")):
        order = ["Draft", "No signs of tuberculosis", "Old scar", "The models' results", opinion.headline]
        places = [text.index(each) for each in order]
        assert (places, "flagged from 0.37" in text, "First reading" in text) == (sorted(places), True, False)
    header = ("Secretplace", "Secretname Given", "Secretid", "1952-06-07", "Sex F", "1987-04-03", "Cough")
    assert [each for each in (*header, "Secretaccession") if each not in text_of(tmp_path / "a.pdf")] == []


def test_every_alarm_and_every_independent_finding_has_its_score_and_threshold(monkeypatch):
    shares = dict.fromkeys(SKIN.labels, 0.0) | {"nv": 0.8, "mel": 0.2}
    lines = {each.name: 0.125 for each in SKIN.alarms}
    skin = Opinion(SKIN, "uncertain", "doubt", SKIN.finding_of("nv"), shares, thresholds=lines)
    shares, lines = {"effusion": 0.3, "nodule": 0.3}, {"effusion": 0.2, "nodule": 0.4}
    signs = Opinion(SIGNS, "ok", None, SIGNS.findings[1], shares, thresholds=lines, flagged=("effusion",))
    monkeypatch.setattr("core.inference.wording.footnotes", lambda *_: [])
    first, second = answers(Result((skin, signs)), STORE)
    assert second.score.endswith("0.80. Score for melanoma: 0.20, flagged from 0.125")
    rows = [(each.name, each.value, each.aside) for each in first.tables[0].rows]
    assert rows == [("Pleural effusion: flagged", "0.30", "0.2"), ("Nodule", "0.30", "0.4")]


def test_long_notes_run_to_more_pages_at_the_same_size(tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, bits=8, **IDENTITY)
    record(path, notes=[Note("A", "\n".join(f"Line {n} here" for n in range(200)) + " " + "x" * 400)])
    content = pdf(Report([analysed(path)]).illustrated)
    pages = pages_of(content)
    assert len(pages) > 2
    assert all("Secretname" in page and DISCLAIMER in page and "Draft" in page for page in pages)
    assert all(f"Line {n} here" in " ".join(pages) for n in range(200))
    with pypdfium2.PdfDocument(content) as document:
        text = document[1].get_textpage()
        boxes = np.array([text.get_charbox(index) for index in range(text.count_chars())])
        assert np.median(boxes[:, 3] - boxes[:, 1]) > 5


def test_a_study_has_one_report_that_says_which_image_each_reading_is_of(tmp_path):
    paths = [
        save_dicom(tmp_path / name, RAMP + n, bits=8, **IDENTITY) for n, name in enumerate(("pa", "side"))
    ]
    for path, code in zip(paths, ("normal", "tuberculosis"), strict=True):
        record(path, readings=[Reading("A", "chest-tb", code)])
    report = Report(list(map(analysed, paths)))
    assert [(each.place, each.harmless) for each in report.document.conclusions] == [
        ("side", False),
        ("pa", True),
    ]
    written = Exporter(tmp_path / "out", ["pdf", "dicom"]).write(report, "study")
    suffixes = {each.name.removeprefix("study") for each in written.paths}
    assert suffixes == {".pdf", ".sc.dcm", ".seg.dcm", ".2.sc.dcm", ".2.seg.dcm", ".sr.dcm"}
    other = save_dicom(tmp_path / "other", RAMP, bits=8, **IDENTITY | {"PatientID": "2"})
    with pytest.raises(UsageError, match="same patient"):
        Report([analysed(paths[0]), analysed(other)])


def test_a_series_is_reported_by_its_own_finding_and_marks_on_any_slice_are_listed(tmp_path):
    paths = save_slices(tmp_path / "mr", range(1, 6))
    arrow = Mark("arrow", ((0.1, 0.1), (0.6, 0.6)))
    record(paths[4], marks={arrow: Reading("A", "", "").by})
    whole = replace(tuberculosis(0.9), words="A finding in slices 2 to 3")
    document = Report([analysed(*paths, result=Result((whole,), count=5))]).illustrated
    (part,) = document.parts
    assert (part.answers[0].headline, part.answers[0].score) == ("A finding in slices 2 to 3", "")
    assert part.mark_lines() == ["1. Arrow in image 5"]
    assert [each.title for each in part.pictures] == ["Image 3", "Image 5, with the reader's marks"]


def test_per_series_writes_one_report_for_a_stack_and_one_for_each_other_file(cli, tmp_path):
    save_slices(tmp_path / "in" / "mr", range(1, 4))
    save_picture(tmp_path / "in" / "b.png", RAMP)
    status, printed, _ = cli(
        "report", tmp_path / "in", "--per", "series", "--json", "--out", tmp_path / "out"
    )
    names = sorted(
        each.removeprefix(f"{tmp_path / 'out'}")[1:].replace("\\", "/") for each in printed.splitlines()
    )
    assert (status, names) == (0, ["b.png.json", "mr/IM0.series.json"])
    assert json.loads((tmp_path / "out" / names[1]).read_text())["opinions"][0]["images"] == 3


def test_frame_is_the_files_own_number(cli, tmp_path):
    path = pydicom_file("SC_rgb_rle_2frame.dcm")
    cli("report", path, "--json", "--out", tmp_path)
    frames = [
        json.loads(each.read_text())["opinions"][0]["frame"] for each in sorted(tmp_path.glob("*.json"))
    ]
    assert frames == [line["frame"] for line in cli("analyze", path, "--json")[1]] == [1, 2]


def test_an_assigned_photo_is_filed_under_its_person(tmp_path):
    path = save_picture(tmp_path / "photo.png", RAMP)
    subject = analysed(path)
    said = Assignment("Test Person", "P1", "1970-01-02", "left arm", "2026-03-04")
    subject.readings.assign([(subject.keys[0], subject.series.sources[0])], said)
    Exporter(tmp_path, ["pdf", "dicom"]).write(Report([subject]), "a")
    assert all(
        each in text_of(tmp_path / "a.pdf") for each in ("Test Person", "P1", "left arm", "2026-03-04")
    )
    tags = pydicom.dcmread(tmp_path / "a.sr.dcm")
    assert (tags.PatientID, tags.PatientBirthDate, tags.StudyDate) == ("P1", "19700102", "20260304")


@pytest.mark.parametrize("name", ["山田太郎", "홍길동", "Ёжиков", "Διονύσιος", "สมชาย", "Łęcka"])
def test_names_in_any_script_print(name, tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, bits=8, SpecificCharacterSet="ISO_IR 192", PatientName=name)
    assert name in text_of(pdf(Report([analysed(path)]).document))


def test_refused_image_gets_the_reason_and_no_opinion(cli, tmp_path):
    assert cli("report", pydicom_file("CT_small.dcm"), "--task", "chest-tb", "--out", tmp_path)[0] == 0
    text = text_of(tmp_path / "CT_small.dcm.pdf")
    assert ("CT" in text, "No opinion" in text, "tuberculosis" in text.lower()) == (True, True, False)
    outline = pydicom.dcmread(tmp_path / "CT_small.dcm.seg.dcm")
    assert not outline.pixel_array.any()
    assert outline.SegmentSequence[0].SegmentLabel.startswith("Not assessed")


@pytest.mark.parametrize("shape", [(1, 1), (8, 32_000), (32_000, 8)])
def test_any_shape_that_opens_can_be_reported(shape, tmp_path):
    path = save_picture(tmp_path / "a.png", np.resize(RAMP, shape))
    assert Exporter(tmp_path, ["pdf", "dicom"]).write(Report([analysed(path)]), "a").failures == []
    assert read_image(tmp_path / "a.sc.dcm").shape == shape


def test_a_picture_past_the_limit_is_refused_with_the_limit(cli, tmp_path):
    path = save_picture(tmp_path / "a.png", np.zeros((2, 900_000), np.uint8))
    status, _, errors = cli("report", path, "--out", tmp_path)
    assert (status, "the limit is 32,000 a side" in errors) == (1, True)


def test_one_failing_format_never_costs_the_others(tmp_path, monkeypatch):
    def fail(*_):
        raise UsageError("it broke")

    monkeypatch.setattr(bundle, "pdf", fail)
    monkeypatch.setattr("core.export.formats.objects.segmentation", fail)
    (tmp_path / "a.json").mkdir()
    report = Report([analysed(save_picture(tmp_path / "a.png", RAMP))])
    written = Exporter(tmp_path, ["pdf", "dicom", "json", "csv"], overwrite=True).write(report, "a")
    assert [each.name for each in written.paths] == ["a.sc.dcm", "a.sr.dcm", "a.csv"]
    assert [each.split()[1] for each in written.failures] == [".pdf", ".seg.dcm", ".json"]


def test_no_file_is_replaced_unasked_and_cells_stay_text(tmp_path):
    report = Report([analysed(save_picture(tmp_path / "=1+1.png", RAMP))])
    (first := tmp_path / "a.csv").write_text("mine")
    (second,) = Exporter(tmp_path, ["csv"]).write(report, "a").paths
    assert (first.read_text(), second.name) == ("mine", "a (2).csv")
    assert {row[0] for row in csv.reader(second.read_text("utf-8-sig").splitlines()[1:])} == {"'=1+1.png"}
    Exporter(tmp_path, ["csv"], overwrite=True).write(report, "a")
    assert first.read_text("utf-8-sig").startswith("image,")
