import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from core.io import read_image
from core.tasks.rules import Alarm
from core.training.calibration.curve import Curve
from tests.support import site_films

SCORES = st.lists(st.floats(0.002, 0.998), min_size=20, max_size=60).map(np.array)


@given(SCORES, SCORES, st.floats(0.5, 0.99))
def test_chosen_point_keeps_its_promise_and_its_figures_match_scikit_learn(positives, negatives, wanted):
    curve = Curve(Alarm("a", ("a",)), positives, negatives)
    point = curve.at(curve.for_sensitivity(wanted))
    truth = np.r_[np.ones_like(positives), np.zeros_like(negatives)]
    flagged = np.r_[positives, negatives] >= point.threshold
    assert [point.specificity.value, point.sensitivity.value] == pytest.approx(
        recall_score(truth, flagged, average=None)
    )
    assert point.referred.value == pytest.approx(flagged.mean())
    assert point.sensitivity.value >= wanted - 1e-9
    assert curve.at(curve.for_specificity(wanted)).specificity.value >= wanted - 1e-9


def test_interval_is_wilsons():
    point = Curve(Alarm("a", ("a",)), np.r_[np.ones(18), 0, 0], np.zeros(20)).at(0.5)
    assert point.sensitivity == pytest.approx((0.9, 0.699, 0.972), abs=0.001)


def test_site_threshold_decides_is_named_and_can_be_reset(cli, data, tmp_path):
    films = site_films(data, tmp_path / "films", {"normal": "Clear", "tuberculosis": "TB"})
    command = ("calibrate", "chest-tb", films, "--means", "clear=normal")

    def flagged():
        (line,) = cli("analyze", min((films / "TB").iterdir()), "--task", "chest-tb", "--json")[1]
        return line["thresholds"]["tuberculosis"]

    shipped = flagged()
    status, _, error = cli(*command)
    assert (status, "--means 'tb=tuberculosis'" in error) == (1, True)
    command += ("--means", "tb=tuberculosis")
    assert cli(*command, "--dry-run", "--plot", tmp_path / "plot.png")[0] == 0
    assert (flagged(), read_image(tmp_path / "plot.png").is_colour) == (shipped, True)
    status, out, _ = cli(*command, "--threshold", "0.123")
    assert (status, flagged(), "from 0.123, this site's threshold" in out) == (0, 0.123, True)
    assert cli("calibrate", "chest-tb", "--reset")[0] == 0
    assert flagged() == shipped
    for extra in sorted((films / "TB").iterdir())[5:]:
        extra.unlink()
    status, _, error = cli(*command)
    assert (status, "add 15 more with it" in error, flagged()) == (1, True, shipped)
