"""The session without a window: opinions, blinding, hidden identity and notices."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from core.analysis import Request, analyze
from core.annotations.measurements import Group
from core.inference.pipeline import Inference
from core.io.series import Series, Source, list_series
from core.session.controller import Session
from core.session.relation import Relation, relation
from core.support.errors import StoreError
from core.tasks import task_named
from tests.core.session.running import finish, show, small_film
from tests.support import IDENTITY, save_dicom, save_picture, speckled

TB = task_named("chest-tb")


@pytest.fixture
def session(store):
    running = Session(store, all_members=False)
    yield running
    running.close()


@pytest.fixture
def film(tmp_path):
    return str(save_picture(tmp_path / "film.png", small_film()))


def test_the_session_needs_no_qt():
    code = "import sys, core.session.controller; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_opinions_are_those_of_analyze_and_are_stored_for_the_list(session, film, store, monkeypatch):
    heard = []
    for name in ("opened", "loaded", "recognised", "opinion_given"):
        getattr(session.events, name).connect(lambda name=name: heard.append(name))
    image = show(session, film)
    assert list(dict.fromkeys(heard)) == ["opened", "loaded", "recognised", "opinion_given"]
    assert tuple(image.opinions.values()) == analyze(Source(film), Request(store)).opinions
    monkeypatch.delattr(Inference, "opinions")
    assert session.analyzer.analyze(image.series).opinions == tuple(image.opinions.values())


def test_the_default_heat_map_is_the_most_urgent_opinions(session, film):
    image = show(session, film)
    urgent = max(image.opinions.values(), key=lambda each: each.urgency)
    steps = image.steps()
    assert steps["heatmap"].task == urgent.task.name
    assert [steps[f"{task.name}/heatmap"].task for task in image.asked] == [task.name for task in image.asked]


def test_a_result_never_reaches_the_image_that_took_its_place(session, film, tmp_path):
    session.open(Series((Source(film),)))
    first = session.current
    blank = show(session, save_picture(tmp_path / "blank.png", np.zeros((99, 99), np.uint8)))
    assert (first.opinions, blank.opinions, bool(blank.objection)) == ({}, {}, True)


def test_a_blinded_image_holds_nothing_from_a_model_that_a_widget_could_show(session, film):
    session.read_as("A", blind=True)
    image = show(session, film)
    session.main.measure()
    finish(session)
    assert all(map(image.answered, image.asked))
    assert (image.opinions, image.members_of(TB), image.overall, image.measurements) == ({}, [], None, [])
    assert not any(step.from_model for step in image.steps().values())
    session.read_as("A", blind=False)
    assert set(image.opinions) == set(image.asked)
    assert {"heatmap", "segmentation"} <= set(image.steps())


def test_hidden_identity_is_applied_before_any_widget(session, tmp_path):
    tags = IDENTITY | {"SeriesDescription": "Secret series"}
    image = show(session, save_dicom(tmp_path / "Secret.dcm", np.eye(16, dtype=np.uint16), **tags))

    def texts():
        return [image.name, image.patient, " ".join(image.identity), image.description]

    assert all("Secret" in text for text in texts())
    session.privacy.hide_identity = True
    assert "Secret" not in " ".join(texts())
    assert "Secret" not in show(session, tmp_path / "Secret missing.dcm").problem


def test_tissue_gets_no_opinion_until_its_organ_is_named_for_the_folder(session, samples, tmp_path, film):
    first, second = (shutil.copy(each, tmp_path) for each in samples.glob("histology-endometrium-*"))
    image = show(session, first)
    assert (image.question.name, image.opinions, image.objection) == ("endometrium", {}, None)
    assert not session.analyzer.analyze(Source(second)).answered
    session.opinions.answer(False)
    assert (image.declined, image.opinions) == (True, {})
    session.opinions.answer(True)
    finish(session)
    assert [each.answered for each in session.current.opinions.values()] == [True]
    assert tuple(show(session, second).opinions.values()) == session.analyzer.analyze(Source(second)).opinions
    assert TB in show(session, film).opinions


def test_a_refused_image_is_scored_by_the_task_that_the_user_names_and_stays_refused(session, tmp_path):
    assert show(session, save_picture(tmp_path / "dots.png", speckled(5, 0))).objection
    session.opinions.force(skin := task_named("skin-lesion"))
    finish(session)
    assert (list(session.current.opinions), session.current.question) == ([skin], None)
    assert session.current.opinions[skin].headline.startswith("Refused")


def test_a_series_can_be_stopped_and_resumed_and_gives_the_result_of_analyze(session, samples):
    files = sorted(next(samples.glob("*-dicom")).iterdir())
    whole = list_series(map(str, files))[0]
    assert session.opening_index(whole) == len(whole.sources) // 2
    analysis = session.series_analysis
    session.events.recognised.connect(analysis.stop)
    image = show(session, *(source.path for source in whole.sources[11:14]), index=1)
    assert (image.overall.complete, analysis.running) == (False, False)
    analysis.resume()
    finish(session)
    assert image.overall.summary == session.analyzer.analyze(image.series).summary
    session.events.recognised.disconnect(analysis.stop)
    session.open(image.series, 2)
    assert session.current.overall is image.overall
    session.open(None)
    finish(session)


def test_not_saved_outranks_every_other_message_until_it_is_saved(session, tmp_path, monkeypatch):
    def full(*_, **__):
        raise StoreError("the disk is full")

    show(session, save_picture(tmp_path / "a.png", np.eye(16, dtype=np.uint8)))
    session.notices.say("Open a folder first.")
    with monkeypatch.context() as patch:
        patch.setattr("core.storage.database.Database.transaction", full)
        session.main.edit(lambda markup: markup.calibrate(0.2))
        finish(session)
        session.notices.say("Another message.")
        assert session.notices.text.startswith("Your latest changes are NOT SAVED: the disk is full.")
        session.notices.acknowledge()
        finish(session)
        assert "NOT SAVED" in session.notices.text
    session.notices.acknowledge()
    finish(session)
    assert session.notices.text == ""


def test_a_series_outline_replaces_the_slices_own_in_the_view_and_the_measurements(session, film):
    class Square:
        def mask_of(self, index):
            mask = np.zeros(small_film().shape, bool)
            mask[100:200, 50:100] = True
            return mask

        def measurements(self):
            return [Group("lesion-1", "Lesion 1", ())]

    session.open(Series((Source(film), Source(film))))
    finish(session)
    session.main.request_view("mask")
    session.series_analysis.amend(Square())
    session.main.measure()
    finish(session)
    image = session.current
    assert np.array_equal(image.views["mask"].layer.pixels > 0, Square().mask_of(0))
    assert (image.measurements[0].title, image.measurements[1].measurements[0].value) == ("Lesion 1", 5000)


@pytest.mark.parametrize("place", ["Doe Jane.dcm", "/films/Doe, Jane", "C:\\Doe"])
def test_a_message_that_names_a_file_waits_while_identity_is_hidden(session, place):
    session.notices.failed(StoreError(f"cannot write {place}"))
    session.privacy.hide_identity = True
    assert "names a file" in session.notices.text
    session.privacy.hide_identity = False
    assert place in session.notices.text
    session.privacy.hide_identity = True
    session.notices.say("The limit is 0.5 mm. Open an image first.")
    assert session.notices.text == "The limit is 0.5 mm. Open an image first."


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PatientName": "DOE^JANE"}, Relation.PRIOR),
        ({"PatientName": "Roe^Jane"}, Relation.ANOTHER_PATIENT),
        ({"IssuerOfPatientID": "South"}, Relation.ANOTHER_PATIENT),
        ({"PatientID": ""}, Relation.UNKNOWN),
    ],
)
def test_an_image_is_called_a_prior_only_on_good_evidence(session, tmp_path, tags, expected):
    patient = {"PatientName": "Doe^Jane", "PatientID": "7", "IssuerOfPatientID": "North"}
    show(session, save_dicom(tmp_path / "a", np.eye(8, dtype=np.uint16), **patient))
    session.toggle_prior()
    show(session, save_dicom(tmp_path / "b", np.eye(8, dtype=np.uint16), **patient | tags))
    assert relation(session.prior, session.main) is expected
    session.prior.vouched = session.prior.image.series
    assert relation(session.prior, session.main) is Relation.PRIOR
