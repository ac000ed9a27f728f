import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.export.deidentify import Deidentifier
from core.io import read_image
from core.session.lab.lesson_file import LONGEST_TITLE, read_lesson, write_lesson
from core.support.errors import UsageError

STORED = Path(__file__).parents[3] / "stored" / "lesson-1.lesson"


def test_a_lesson_of_format_1_opens_whole():
    first, second = read_lesson(str(STORED))
    assert (first.title, first.caption, first.stage) == ("Contrast", "Noise grows too.", "clahe")
    assert (second.views, second.blend) == (("lab-canny", "lab-ceed-canny"), "wipe")
    assert [link.settings["sigma"] for link in second.chain.links if "sigma" in link.settings] == [3]
    assert np.array_equal(read_image(*first.source).values.ravel(), np.arange(64 * 64) % 256)


@given(titles=st.lists(st.text(max_size=LONGEST_TITLE), min_size=1, max_size=4))
def test_any_words_survive_and_a_picture_is_stored_once(titles, tmp_path_factory):
    page, path = read_lesson(str(STORED))[0], tmp_path_factory.mktemp("lesson") / "a.lesson"
    pages = [replace(page, title=title, caption=title[::-1]) for title in titles]
    places = write_lesson(path, pages, Deidentifier())
    assert read_lesson(str(path)) == [replace(each, source=places[page.source]) for each in pages]
    with zipfile.ZipFile(path) as archive:
        assert len(archive.namelist()) == 2


@pytest.mark.parametrize(
    ("index", "page", "cause"),
    [
        ({"format": 2}, {}, "newer release"),
        ({"pages": []}, {}, "damaged"),
        ({}, {"picture": "elsewhere.png"}, "damaged"),
        ({}, {"views": []}, "damaged"),
        ({}, {"views": ["lab-unheard-of"]}, "there is no view"),
        ({}, {"preset": {"format": 1, "task": "local", "view": "clahe", "steps": []}}, "local"),
    ],
)
def test_a_lesson_that_cannot_be_used_is_refused_with_the_cause(index, page, cause, tmp_path):
    with zipfile.ZipFile(STORED) as stored, zipfile.ZipFile(tmp_path / "a.lesson", "w") as altered:
        files = {name: stored.read(name) for name in stored.namelist()}
        fields = json.loads(files["lesson.json"])
        fields["pages"][0] |= page
        for name, content in (files | {"lesson.json": json.dumps(fields | index)}).items():
            altered.writestr(name, content)
    with pytest.raises(UsageError, match=cause):
        read_lesson(str(tmp_path / "a.lesson"))
