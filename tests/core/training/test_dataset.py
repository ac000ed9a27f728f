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
        ("label", "remark", "no column is plainly the label"),
    ],
)
def test_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(DatasetError, match=message):
        read(CLEAN.replace(old, new))


def write_sets(root, **tables):
    for name, rows in tables.items():
        (folder := root / name.replace("_", "-")).mkdir()
        for row in rows:
            (folder / row.split(",")[0]).touch()
        (folder / "labels.csv").write_text("\n".join(["file,label,source,split", *rows]))


def test_each_chest_task_is_judged_only_on_films_that_were_read_for_it(tmp_path):
    write_sets(
        tmp_path,
        chest_tb=["tb,tuberculosis,clinic,val", "clear,normal,clinic,val"],
        chest_covid=["copy,pneumonia,nih,val", "covid,covid-19,ward,val"],
        chest_findings=[
            "a,Effusion | pneumonia,nih,val",
            "b,normal,nih,val",
            "c,hernia,nih,val",
            "d,normal,kids,val",
        ],
    )

    def judging(name):
        dataset = read_dataset(task_named(name), tmp_path)
        films = dataset.of_kind("val")
        return sorted(films[index].path.name for index in dataset.judging(films))

    assert judging("chest-findings") == ["a", "b", "c"]
    assert judging("chest-tb") == ["b", "clear", "tb"]
    assert judging("chest-covid") == ["a", "b", "clear", "covid"]


def test_boxes_join_their_films_and_a_bad_one_is_named(tmp_path):
    write_sets(tmp_path, chest_findings=["a.png,mass,nih,train"])
    boxes, task = tmp_path / "chest-findings" / "boxes.csv", task_named("chest-findings")
    boxes.write_text("file,label,left,top,width,height\nimages/a.png,Mass,10,20,30,40\n")
    (box,) = read_dataset(task, tmp_path).samples[0].boxes
    assert (box.finding, box.fractions((200, 100)).tolist()) == ("mass", [0.1, 0.1, 0.3, 0.4])
    boxes.write_text("file,label,left,top,width,height\na.png,mass,10,20,wide,40\n")
    with pytest.raises(DatasetError, match="line 2: left, top, width and height must be numbers"):
        read_dataset(task, tmp_path)
