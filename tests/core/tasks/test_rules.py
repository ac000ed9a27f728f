from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.inference.opinion import Opinion, printed, summary
from core.tasks import task_named
from core.tasks.rules import Alarm, Finding, Independent, OneOf, Severity

SKIN = task_named("skin-lesion")
SKIN_THRESHOLDS = {"melanoma": 0.1, "other skin cancer": 0.2}
WORDS = {"pneumothorax": "Pneumothorax", "effusion": "Pleural effusion", "nodule": "Nodule"}
FINDINGS = replace(
    task_named("chest-tb"),
    labels=WORDS,
    findings=(
        Finding("normal", "None of the assessed findings", ()),
        Finding("abnormal", "Abnormal", tuple(WORDS), True),
    ),
    alarms=tuple(Alarm(label, (label,)) for label in WORDS),
    decision=Independent,
)


def decide(task, *arguments):
    return task.rule.decide(*arguments)


def opinion(task, thresholds, shares, confident_from=0.7):
    verdict = decide(task, thresholds, confident_from, [np.array(shares)])
    scores = dict(zip(task.labels, shares, strict=True))
    return Opinion(
        task,
        "uncertain" if verdict.doubt else "ok",
        verdict.doubt,
        verdict.finding,
        {label: scores[label] for label in task.rule.assessed(thresholds)},
        thresholds=thresholds,
        possible=verdict.possible,
        flagged=verdict.flagged,
    )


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


def test_each_independent_finding_has_its_own_threshold_and_one_without_is_not_assessed():
    thresholds = {"pneumothorax": 0.1, "effusion": 0.6}
    both, neither = (opinion(FINDINGS, thresholds, each) for each in ([0.5, 0.7, 0.99], [0.01, 0.2, 0.99]))
    assert (both.headline, both.leading.labels) == ("Pneumothorax; Pleural effusion", ("pneumothorax",))
    assert (neither.headline, neither.leading.labels) == ("None of the assessed findings", ("effusion",))
    assert (list(neither.probabilities), neither.not_assessed[:7]) == (
        ["pneumothorax", "effusion"],
        "Nodule.",
    )
    assert (both.severity, neither.severity) == (Severity.SERIOUS, Severity.HARMLESS)


@given(st.lists(st.floats(0.001, 0.999), min_size=6, max_size=6))
def test_independent_findings_are_flagged_exactly_from_their_thresholds(values):
    thresholds = dict(zip(WORDS, values[3:], strict=True))
    found = opinion(FINDINGS, thresholds, values[:3])
    reached = tuple(label for label, score in zip(WORDS, values, strict=False) if score >= thresholds[label])
    assert (found.flagged, found.finding.name) == (reached, "abnormal" if reached else "normal")


def test_only_doubt_about_a_cancer_alarms():
    harmless = opinion(SKIN, SKIN_THRESHOLDS, [0.01, 0.01, 0.45, 0.01, 0.01, 0.5, 0.01])
    cancer = opinion(SKIN, SKIN_THRESHOLDS, [0.01, 0.01, 0.01, 0.01, 0.15, 0.8, 0.01])
    assert (harmless.headline, harmless.severity) == (
        "Uncertain: melanocytic naevus or benign keratosis",
        Severity.HARMLESS,
    )
    assert (cancer.headline, cancer.severity) == (
        "Uncertain: melanocytic naevus or melanoma",
        Severity.POSSIBLY_SERIOUS,
    )


def test_finding_that_nobody_has_graded_is_never_harmless():
    findings = tuple(Finding(label, label, (label,), None) for label in "abc")
    rule = OneOf(dict(zip("abc", "ABC", strict=True)), findings, ())
    assert rule.severity(findings[0], ()) == rule.severity(findings[0], findings) == Severity.UNGRADED


def test_possible_answers_hold_each_class_nine_times_in_ten():
    rng, labels = np.random.default_rng(0), list(SKIN.labels)

    def draw(count):
        truth = np.arange(count) % 7
        weights = rng.gamma(1 + np.eye(7)[truth] * (1 + truth[:, None]))  # some classes are far harder
        return weights / weights.sum(1, keepdims=True), truth

    shares, truth = draw(7000)
    thresholds = SKIN_THRESHOLDS | SKIN.rule.possible_thresholds(shares, [labels[each] for each in truth])
    shares, truth = draw(3000)
    held = np.array(
        [
            SKIN.findings[t] in decide(SKIN, thresholds, 1, [s]).possible
            for s, t in zip(shares, truth, strict=True)
        ]
    )
    assert min(held[truth == each].mean() for each in range(7)) > 0.85


def test_summary_leads_with_the_most_urgent_and_never_words_doubt_as_absence():
    doubted = opinion(task_named("chest-tb"), {"tuberculosis": 0.5}, [0.6, 0.4])
    clear = opinion(task_named("chest-covid"), {"opacity": 0.5}, [0.98, 0.01, 0.01])
    found = opinion(FINDINGS, {"effusion": 0.2}, [0, 0.9, 0])
    assert summary([doubted, clear, found]) == "Pleural effusion. Uncertain: tuberculosis is not ruled out."
