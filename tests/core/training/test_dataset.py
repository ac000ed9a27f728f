import pytest

from core.support.errors import DatasetError
from core.tasks import task_named
from core.training.dataset import read_dataset

CLEAN = "file,label,group,split\nRöntgen größer.png,normal,Müller,train\nb.png,tuberculosis,p2,val\n"


@pytest.fixture
def read(tmp_path):
    for name in ("Röntgen größer.png", "b.png"):
        (tmp_path / name).touch()

    def run(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_dataset(task_named("chest-tb"), tmp_path).samples

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), "utf-8"),
        ("Label file for the study,,,\n\n" + CLEAN + ",,,\n\n", "utf-8"),
        (CLEAN.replace("file,label", "File, LABEL").replace("normal", " Normal "), "utf-8"),
    ],
)
def test_table_reads_alike_however_it_was_saved(read, text, encoding):
    assert [(s.path.name, s.label, s.split) for s in read(text, encoding)] == [
        ("Röntgen größer.png", "normal", "train"),
        ("b.png", "tuberculosis", "val"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p2", "Müller", "line 3: group 'müller' is in both train and val"),
        ("normal", "healthy", "line 2: the label is 'healthy'"),
        ("b.png", "c.png", "line 3: the file 'c.png' does not exist"),
        ("label", "class", "no header row"),
    ],
)
def test_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(DatasetError, match=message):
        read(CLEAN.replace(old, new))
