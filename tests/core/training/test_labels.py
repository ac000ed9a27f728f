import openpyxl
import pytest

from core.support.errors import DatasetError
from core.training.labels import UnclearColumnError, read_headings, read_table

ROWS = [("a.png", "lesión", "Müller"), ("b.png", "nævus", "7")]
CHINESE = [("甲.png", "腺癌", "王"), ("b.png", "正常", "7")]


def cells(path, **options):
    return [(row["file"], row["label"], row["patient"]) for _, row in read_table(path, **options)]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("encoding", "rows"),
    [("cp1252", ROWS), ("utf-8", ROWS), ("utf-8", CHINESE), ("utf-8-sig", CHINESE), ("utf-16", CHINESE)],
)
def test_text_tables_as_spreadsheets_save_them(encoding, rows, separator, tmp_path):
    lines = [("Our grades",), (), ("File name", "Grade", "Patient ID"), *rows, ("", "", "")]
    (path := tmp_path / "a.csv").write_bytes("\r\n".join(map(separator.join, lines)).encode(encoding))
    assert cells(path) == rows


def test_workbook_with_a_cover_sheet_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Audit 2026"])
    sheet = book.create_sheet()
    for row in (
        ["Grades"],
        ["File name", "Grade", "Patient ID"],
        ["a.png", 2.0, 1234],
        [],
        ["甲.png", 3, None],
    ):
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert cells(path) == [("a.png", "2", "1234"), ("甲.png", "3", "")]


def test_an_unclear_column_is_picked_and_never_guessed(tmp_path):
    (path := tmp_path / "a.csv").write_text("Image,Diagnosis,Grade,Pat-Nr\na.png,carcinoma,2,p1\n")
    with pytest.raises(UnclearColumnError, match="'Grade' and 'Diagnosis' could each be the label"):
        read_table(path)
    assert read_headings(path) == (["Image", "Diagnosis", "Grade", "Pat-Nr"], {"file": "Image"})
    assert cells(path, chosen={"label": "grade", "patient": "Pat-Nr"}) == [("a.png", "2", "p1")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old or a locked workbook"),
        (b"", "no column is plainly the file"),
        (b"file,label,label\na,b,c", "two columns"),
        ("file,label\na.png,腺癌\nb.png,正常\n".encode("gbk"), "save it as"),
        ("file,label\na.png,рак\nb.png,норма\n".encode("cp1251"), "save it as"),
    ],
)
def test_what_cannot_be_read_names_the_cause(content, cause, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(DatasetError, match=cause):
        read_table(path)
