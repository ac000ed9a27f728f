import numpy as np
import pytest

import consilium
from core.inference.pipeline import Inference
from core.io import Image
from core.session.controller import Session
from core.session.lab.chain import Chain
from core.session.lab.controller import AFTER, Lab
from core.tasks import task_named
from tests.core.session.running import finish, show, small_film
from tests.support import save_picture

TASK = task_named("chest-covid")


@pytest.fixture
def session(store, tmp_path):
    running = Session(store, TASK, all_members=False)
    show(running, save_picture(tmp_path / "film.png", small_film()))
    yield running
    running.close()


@pytest.fixture
def lab(session):
    opened = Lab(session.main, session.workers)
    opened.activate(True)
    finish(session)
    return opened


def test_the_scores_are_for_the_picture_on_screen(lab, session, store):
    on_screen = session.current.views[AFTER].layer.pixels
    assert np.array_equal(on_screen, consilium.view(session.current.path, "clahe"))
    first = lab.trial.predictions[0]
    shares = Inference(Image.of(on_screen), store).member_opinion(TASK, first.member).probabilities
    assert first.altered == pytest.approx(1 - shares["normal"], abs=1e-4)


def test_compared_views_both_follow_a_slider(lab, session):
    keys = lab.compare(("canny", "ceed-canny"))
    assert lab.selected == "ceed-canny"
    assert lab.adjust("smoothing", lab.chain["smoothing"].step.parameters[0], 3)
    lab.run()
    finish(session)
    for key, view in zip(keys, ("canny", "ceed-canny"), strict=True):
        expected = consilium.view(session.current.path, view, sigma=3)
        assert np.array_equal(session.current.views[key].layer.pixels, expected)
        assert not np.array_equal(expected, consilium.view(session.current.path, view))


def test_a_figure_starts_without_the_stages_that_repeat_the_one_before(lab):
    assert lab.trial.distinct_stages()[:2] == ["original", "clahe"]


@pytest.mark.parametrize(
    ("stage", "parameter"), [("clahe", "clip_limit"), ("smoothing", "sigma"), ("edges/thinning", "low")]
)
def test_a_sweep_starts_on_the_shown_steps_main_parameter(stage, parameter, store):
    session = Session(store)
    (lab := Lab(session.main, session.workers)).choose(Chain.of("ceed-canny"), stage)
    session.close()
    assert lab.swept[1].name == parameter
