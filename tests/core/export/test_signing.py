import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pydicom
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from core.analysis import Result
from core.export.bundle import Exporter
from core.export.deidentify import Deidentifier
from core.export.dicom.values import encode
from core.export.formats.objects import dicom_results
from core.export.formats.pdf import pdf
from core.export.report import Report
from core.export.report.document import Signature
from core.storage.records import Note, Reading
from core.storage.reports import Addendum, Letterhead, ReportStore, Words
from core.support.errors import UsageError
from tests.core.export.support import (
    RAMP,
    analysed,
    faults,
    needs_dicom3tools,
    record,
    text_of,
    texts_in,
    tuberculosis,
)
from tests.support import IDENTITY, save_dicom, stored_picture

WORDS = Words("Clinic 2", "Night sweats", "A cavity.\nNo effusion.", "Active disease.", "Sputum test.")


@pytest.fixture
def path(tmp_path):
    return save_dicom(tmp_path / "a", RAMP, bits=8, **IDENTITY)


def report_on(*paths, **options):
    return Report([analysed(each, **options) for each in paths], ReportStore())


def sign(*paths):
    ReportStore().save_draft(report_on(*paths).keys, WORDS)
    report = report_on(*paths)
    return report.sign(report.illustrated, "Reader A")


def test_a_signed_report_never_changes(path, tmp_path):
    signed = sign(path)
    record(path, readings=[Reading("B", "chest-tb", "normal")], notes=[Note("B", "later")])
    ReportStore().set_letterhead(Letterhead("Another name"))
    later = report_on(path.rename(tmp_path / "moved"), result=Result((tuberculosis(0.9),)))
    assert pdf(later.illustrated) == pdf(signed)
    for change in (lambda: ReportStore().save_draft(later.keys, WORDS), lambda: later.sign(signed, "B")):
        with pytest.raises(UsageError, match="addendum"):
            change()
    with closing(sqlite3.connect(tmp_path / "home" / "reports.sqlite")) as store:
        for statement in ("DELETE FROM signed", "UPDATE signed SET document = ''"):
            with pytest.raises(sqlite3.IntegrityError):
                store.execute(statement)
    assert ReportStore().signed() == {later.subjects[0].analysed.keys[0].whole}


def test_a_report_that_format_1_stored_opens_whole(tmp_path):
    store = ReportStore(
        shutil.copyfile(Path(__file__).parents[2] / "stored" / "reports-1.sqlite", tmp_path / "r")
    )
    document = Report([analysed(stored_picture(tmp_path))], store).illustrated
    said = ("Test Ramp", "District clinic", "A cavity.", "Signed by Reader A", "Culture positive.", "0.90")
    assert [each for each in said if each not in text_of(pdf(document))] == []
    assert document.parts[0].outline.mask().shape == (1, 64, 64)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(min_size=1))
@example(text='#import "x" $a$ \\ ^=^= \x00\x1b\u202e' + "y" * 70)
def test_any_typed_text_can_be_written(text, path):
    report = report_on(path)
    words, head = Words(*[text] * 5), Letterhead(text, text)
    signed = {
        "signature": Signature(text, "2026-01-02T03:04:05+01:00", "id"),
        "addenda": [Addendum(text, text)],
    }
    report.document = replace(report.document, words=words, letterhead=head, **signed)
    assert pdf(report.document).startswith(b"%PDF")
    with pydicom.config.strict_reading():
        for tags in dicom_results(report).values():
            assert texts_in(pydicom.dcmread(io.BytesIO(encode(tags)))) == texts_in(tags)


def test_nothing_is_signed_without_a_conclusion_a_name_and_the_patients_identity(path):
    report = report_on(path)
    with pytest.raises(UsageError, match="impression"):
        report.sign(report.illustrated, "A")
    ReportStore().save_draft(report.keys, WORDS)
    with pytest.raises(UsageError, match="name"):
        report.sign(report_on(path).illustrated, " ")
    with pytest.raises(UsageError, match="hidden"):
        report.sign(Report([analysed(path)], ReportStore(), Deidentifier()).illustrated, "A")
    assert ReportStore().signed() == set()


def test_the_institution_is_the_files_unless_one_is_set(path):
    assert report_on(path).document.institution == "Secretplace"
    ReportStore().set_letterhead(Letterhead("District clinic", "1 Long Road"))
    text = text_of(pdf(report_on(path).document))
    assert ("District clinic" in text, "1 Long Road" in text, "Secretplace" in text) == (True, True, False)


@needs_dicom3tools
def test_every_form_has_the_signature_the_words_and_the_addenda(path, tmp_path):
    def export():
        files = Exporter(tmp_path / "out", ["pdf", "dicom", "dicom_pdf"]).write(report_on(path), "a").paths
        return files, list(map(pydicom.dcmread, files[1:]))

    signed = sign(path)
    (first, before), (again, _) = export(), export()
    assert [each.read_bytes() for each in first] == [each.read_bytes() for each in again]

    amended = report_on(path).add(signed, Addendum("Reader B", "Culture positive."))
    files, after = export()
    picture, _, structured, wrapped = after
    for text in text_of(files[0]), amended.text(), texts_in(structured), picture.ImageComments:
        said = ("Signed by Reader A", "Active disease.", "Sputum test.", "Culture positive.")
        assert ([each for each in said if each not in text], "Draft" in text) == ([], False)
    assert all(each in text_of(files[0]) for each in ("Clinic 2", "Night sweats", "A cavity. No effusion."))
    assert (structured.VerificationFlag, wrapped.VerificationFlag) == ("VERIFIED", "VERIFIED")
    assert [each.VerifyingObserverName for each in structured.VerifyingObserverSequence] == [
        "Reader A",
        "Reader B",
    ]
    replaced = structured.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert replaced.ReferencedSOPInstanceUID == before[2].SOPInstanceUID
    assert not {each.SOPInstanceUID for each in before} & {each.SOPInstanceUID for each in after}
    assert faults(*files[1:]) == []


def test_one_image_of_a_signed_study_gives_the_signed_report(path, tmp_path):
    second = save_dicom(tmp_path / "b", RAMP + 1, bits=8, **IDENTITY)
    signed = sign(path, second)
    assert report_on(second).document == signed
    assert Exporter(tmp_path, ["dicom"]).write(report_on(second), "b").failures == []
    hidden = Report([analysed(second)], ReportStore(), Deidentifier()).illustrated
    assert [len(part.pictures) for part in hidden.parts] == [0, 1]
    late = save_dicom(tmp_path / "c", RAMP + 2, bits=8, **IDENTITY)
    assert report_on(path, second, late).document.signature is None
