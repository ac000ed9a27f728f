import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.inference.opinion import printed
from core.inference.verdict import decide
from core.tasks import task_named


def tuberculosis(*scores):
    return decide(task_named("chest-tb"), {"tuberculosis": 0.25}, 0.7, [np.array([1 - s, s]) for s in scores])


def test_ensemble_is_the_mean_and_the_threshold_decides():
    assert tuberculosis(0.8, 1.0).probabilities == pytest.approx([0.1, 0.9])
    assert [tuberculosis(score).finding.name for score in (0.24, 0.25)] == ["normal", "tuberculosis"]


def test_doubt_says_why():
    assert tuberculosis(0.02, 0.04).doubt is None
    assert tuberculosis(0.26, 0.3).doubt.startswith("low confidence")
    assert tuberculosis(0.05, 0.99).doubt.startswith("split ensemble")


def test_two_causes_of_opacity_count_together():
    verdict = decide(task_named("chest-covid"), {"opacity": 0.5}, 0.5, [np.array([0.4, 0.3, 0.3])])
    assert verdict.finding.name == "opacity"


@given(st.lists(st.floats(0.001, 1), min_size=7, max_size=7))
def test_no_confident_benign_answer_above_a_cancer_threshold(weights):
    shares = np.array(weights) / sum(weights)
    verdict = decide(task_named("skin-lesion"), {"melanoma": 0.1, "other skin cancer": 0.2}, 0, [shares])
    ringing = shares[4] >= 0.1 or shares[0] + shares[1] >= 0.2
    assert (verdict.doubt is not None) == (ringing and not verdict.finding.serious)


def test_no_score_is_printed_as_certain():
    assert list(map(printed, (0, 0.004, 0.5, 0.994, 0.996))) == ["<0.01", "<0.01", "0.50", "0.99", ">0.99"]
