"""Reports on made-up results, so that no model has to run, and independent readers of what is written."""

import shutil
import subprocess
from contextlib import closing, contextmanager

import numpy as np
import pypdfium2
import pytest

from core.analysis import Result
from core.export.report import Analysed
from core.inference.opinion import Opinion
from core.inference.store import ModelStore
from core.io import read_image
from core.io.series import Source, list_series
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Record
from core.tasks import task_named

STORE = ModelStore()
REFUSED = Result((Opinion(None, "refused", "no model knows this"),))
RAMP = np.add.outer(np.arange(96), np.arange(128)).astype(np.uint8)

needs_dicom3tools = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")


def tuberculosis(score, threshold=0.4):
    task = task_named("chest-tb")
    shares = {"normal": 1 - score, "tuberculosis": score}
    finding = task.findings[score >= threshold]
    return Opinion(task, "ok", None, finding, shares, thresholds={task.alarms[0].name: threshold})


def analysed(*paths, result=REFUSED):
    (series,) = list_series(map(str, paths))
    return Analysed(series, result, STORE, ReadingStore())


def record(path, frame=0, **fields):
    ReadingStore().add(Key.of(read_image(path, frame)), Source(str(path), frame), Record(**fields))


def pages_of(source):
    with pypdfium2.PdfDocument(source) as document:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def text_of(source):
    return " ".join(pages_of(source))


def texts_in(tags):
    return " ".join(" ".join(str(each.value).split()) for each in tags.iterall() if each.VR in ("UT", "LT"))


@contextmanager
def read_segmentation(path):
    """highdicom leaves its database of the frames open, and Python would warn in a later test."""
    segmentation = pytest.importorskip("highdicom").seg.segread(path)
    with closing(segmentation._db_con):
        yield segmentation


def faults(*paths, tool="dciodvfy"):
    """What dicom3tools calls an error in each file, or between them."""
    runs = [[each] for each in paths] if tool == "dciodvfy" else [paths]
    said = ((run[0].name, subprocess.run([tool, *run], capture_output=True).stderr) for run in runs)
    return [(name, line) for name, text in said for line in text.splitlines() if b"Error" in line]
