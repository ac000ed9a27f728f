"""Calibration, thresholds and doubt, on scores whose right answers are known."""

import msgspec
import numpy as np
import pytest
from scipy.special import expit

from core.inference.manifest import Calibration, Manifest
from core.support.errors import DatasetError, ModelError
from core.tasks import task_named
from core.training import selection
from core.training.selection import Answers, HeldOut

FINDINGS, TB, SKIN = map(task_named, ("chest-findings", "chest-tb", "skin-lesion"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chosen(task, logits, labels, sources=None, normal=None):
    count, manifest = len(labels), Manifest()
    sources = np.full(count, "site") if sources is None else sources
    normal = np.zeros(count, bool) if normal is None else normal
    selection.choose(task, HeldOut({"one": logits}, labels, sources, normal), manifest)
    return manifest, manifest.calibrations["one"].apply(logits)


def test_findings_are_calibrated_to_their_likelihood_ratios(rng):
    present = rng.random((4000, 2)) < (0.05, 0.4)
    log_ratio = 2 * (rng.normal(size=present.shape) + 2 * present) - 2
    logits = 3 * log_ratio + (5, -2)
    assert selection.calibrate_findings(logits, present).apply(logits) == pytest.approx(
        expit(log_ratio), abs=0.06
    )


def test_a_finding_that_ranks_badly_is_not_offered(rng):
    present = rng.random((600, 8)) < 0.15
    separation = np.array([2, 0.6] * 4)  # AUCs of 0.92 and 0.66
    logits = rng.normal(size=present.shape) + separation * present
    manifest, _ = chosen(FINDINGS, logits, present, normal=~present.any(1))
    assert list(manifest.thresholds) == list(FINDINGS.labels)[::2]
    with pytest.raises(DatasetError, match="no finding reaches"):
        chosen(FINDINGS, rng.normal(size=present.shape), present)


def test_one_threshold_passes_the_normals_of_the_hardest_source(rng):
    labels, sources = np.repeat([1, 0, 0], 200), np.repeat(["home", "home", "away"], 200)
    logits = np.column_stack([np.zeros(600), rng.normal(size=600) + np.repeat([3, 0, 1], 200)])
    manifest, probabilities = chosen(TB, logits, labels, sources, labels == 0)
    passed = probabilities[:, 1] < manifest.thresholds["tuberculosis"]
    assert TB.normals_passed <= passed[sources == "away"].mean() <= TB.normals_passed + 0.02


def test_doubt_cuts_errors_and_its_sets_hold_each_cancer(rng):
    def draw(count):
        labels = rng.choice(7, count, p=[0.05, 0.05, 0.1, 0.05, 0.1, 0.6, 0.05])
        return rng.normal(size=(count, 7)) + 2.6 * np.eye(7)[labels], labels

    manifest, _ = chosen(SKIN, *draw(1500))
    logits, labels = draw(2500)
    rows = manifest.calibrations["one"].apply(logits)
    answers = Answers.of(
        SKIN, manifest.thresholds, [SKIN.rule.decide(manifest.thresholds, 0, [r]) for r in rows], labels
    )
    answered, errors = answers.at(manifest.confident_from)
    assert answered > 0.7
    assert errors < 0.5 * answers.wrong.mean()
    melanoma = SKIN.finding_of("mel")
    doubted = [SKIN.rule.decide(manifest.thresholds, 1, [row]) for row in rows[labels == 4]]
    assert np.mean([melanoma in verdict.possible for verdict in doubted]) > 0.87


def test_manifest_keeps_its_version_through_a_file(tmp_path):
    calibrations = {"a": Calibration(1.5, [0.1, -0.1]), "b": Calibration(1.0, [0.0], independent=True)}
    manifest = Manifest(calibrations=calibrations, thresholds={"x": np.float64(0.25)})
    manifest.write(tmp_path)
    assert Manifest.read(tmp_path) == manifest
    assert Manifest.read(tmp_path).version == manifest.version
    (tmp_path / "model.json").write_bytes(msgspec.json.encode({"thresholds": {"x": "high"}}))
    with pytest.raises(ModelError, match="damaged"):
        Manifest.read(tmp_path)
