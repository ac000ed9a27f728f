import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from core.inference import perceptron
from core.inference.manifest import softmax
from core.tasks.recipe import Perceptron, Variation
from core.training import selection
from core.training.augment import vary
from core.training.evaluation.metrics import Measures, calibration_error
from core.training.perceptrons import fit_perceptron


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_measures_equal_scikit_learn(rng):
    truth = rng.integers(0, 3, 200)
    scores, guesses = (truth + rng.normal(size=200)).round(1), rng.integers(0, 3, 200)
    measures = Measures([str(index // 2) for index in range(200)])
    auc = measures.auc(truth == 2, scores)
    assert auc.value == pytest.approx(roc_auc_score(truth == 2, scores))
    assert auc.low < auc.value < auc.high
    assert measures.balanced_accuracy(truth, guesses).value == pytest.approx(
        balanced_accuracy_score(truth, guesses)
    )
    assert measures.auc(truth > 5, scores) is None


def test_repeated_images_of_one_patient_do_not_narrow_the_interval(rng):
    hits = rng.random(30) < 0.5
    once, repeated = (
        Measures(np.arange(30)).mean(hits),
        Measures(np.arange(30).repeat(10)).mean(hits.repeat(10)),
    )
    assert repeated == pytest.approx(once)


def test_perfect_score_on_few_images_still_has_an_interval():
    assert Measures(np.arange(10)).share(np.ones(10, bool)) == pytest.approx((1, 0.722, 1), abs=0.001)


def test_calibration_undoes_overconfidence_and_class_imbalance(rng):
    labels = (rng.random(6000) < 0.2).astype(int)
    log_ratio = 2 * (rng.normal(size=6000) + 2 * labels) - 2
    logits = np.column_stack([np.zeros(6000), 3 * log_ratio - 4]).astype(np.float32)
    calibrated = selection.calibrate(logits, labels, 2).apply(logits)
    assert calibrated[:, 1] == pytest.approx(1 / (1 + np.exp(-log_ratio)), abs=0.04)
    assert calibration_error(labels, calibrated) < 0.03 < calibration_error(labels, softmax(logits))


def test_threshold_reaches_ninety_percent_and_never_passes_one_half(rng):
    scores = rng.random(57)
    assert 0.9 <= (scores >= selection.threshold(scores)).mean() < 0.95
    assert selection.threshold(scores / 10 + 0.9) == 0.5


@pytest.mark.parametrize("training", ["extreme-learning", "back-propagation"])
def test_stored_perceptron_solves_what_no_line_can(training, rng):
    features = rng.uniform(-1, 1, (400, 2))
    labels = (features.prod(1) > 0).astype(int)
    fitted = fit_perceptron(Perceptron(training, (1, 24)), features[:300], labels[:300], np.arange(300), 0)
    assert fitted.width == 24
    assert (perceptron.logits(fitted.weights, features[300:]).argmax(1) == labels[300:]).mean() > 0.88


def test_mask_moves_with_its_picture(rng):
    mask = np.zeros((128, 128), bool)
    mask[30:70, 20:60] = True
    for _ in range(10):
        picture, moved = vary(mask * np.uint8(200), mask[::2, ::2], Variation(30, (0.8, 1.2)), rng)
        assert ((picture[::2, ::2] > 100) == moved).mean() > 0.98


def test_a_few_patients_never_give_a_narrow_interval():
    truth = np.arange(12) % 2
    estimate = Measures([f"p{number // 4}" for number in range(12)]).balanced_accuracy(truth, truth)
    assert estimate == pytest.approx((1, 12 / (12 + 1.96**2), 1), abs=1e-3)  # Wilson's, for 12 of 12


def test_specificity_at_a_sensitivity_is_a_point_of_the_roc_curve(rng):
    positive = rng.random(300) < 0.3
    scores = positive + rng.normal(size=300)
    false_alarms, found, _ = roc_curve(positive, scores, drop_intermediate=False)
    estimate = Measures(np.arange(300)).specificity_at(0.9, positive, scores)
    assert estimate.value == pytest.approx(1 - false_alarms[np.argmax(found >= 0.9)])
    assert estimate.low < estimate.value < estimate.high


def test_share_by_class_is_one_minus_balanced_accuracy(rng):
    truth, guesses = rng.choice(3, 200, p=[0.8, 0.1, 0.1]), rng.integers(0, 3, 200)
    wrong = Measures(np.arange(200)).by_class(truth != guesses, truth)
    assert wrong.value == pytest.approx(1 - balanced_accuracy_score(truth, guesses))


def test_a_gain_is_paired_image_by_image():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 2
    before = np.where(rng.random(400) < 0.7, truth, 1 - truth)
    after = np.where(np.arange(400) < 80, truth, before)
    measures = Measures(list(map(str, range(400))))
    gain, changes = measures.gain(truth, before, after), (after == truth) * 1.0 - (before == truth)
    margin = 1.96 * changes.std() / 20
    assert gain == pytest.approx(changes.mean() + np.array([0, -margin, margin]), abs=0.006)
    assert measures.gain(truth, after, after).high > 0  # no change seen is not proof of none
