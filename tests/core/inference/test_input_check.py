import cv2
import numpy as np
import pytest
import skimage.data

from core.inference.pipeline import Inference
from core.io import Image, read_image
from core.processing.methods import geometry
from core.tasks import all_tasks, task_named
from tests.support import pydicom_file, save_dicom

RNG = np.random.default_rng(0)


def page():
    sheet = np.full((900, 700), 255, np.uint8)
    for line in range(60, 860, 30):
        cv2.putText(sheet, "Referral: cough for three weeks", (40, line), cv2.FONT_HERSHEY_SIMPLEX, 1, 0)
    return sheet


def untagged(name):
    return lambda: read_image(pydicom_file(f"{name}.dcm")).display


WRONG = {
    "blank": (lambda: np.full((300, 300), 128, np.uint8), "blank"),
    "noise": (lambda: RNG.integers(0, 256, (300, 300), np.uint8), "looks like"),
    "colour noise": (lambda: RNG.integers(0, 256, (300, 300, 3), np.uint8), "looks like"),
    "tiny": (lambda: RNG.integers(0, 256, (20, 20), np.uint8), "20 x 20"),
    "document": (page, "looks like"),
    "banner": (
        lambda: np.pad(np.full((12, 60), 255, np.uint8), ((0, 84), (0, 68)), constant_values=20),
        "looks like",
    ),
    "portrait": (skimage.data.astronaut, "colour picture"),
    "retina": (skimage.data.retina, "retina"),
    "leg": (untagged("RG3_UNCR"), "grey picture"),
    "shoulder MR": (untagged("MR2_UNCR"), "grey picture"),
    "head CT": (untagged("693_UNCR"), "a head CT"),
    "ultrasound": (untagged("gdcm-US-ALOKA-16"), "ultrasound"),
}


@pytest.fixture(scope="module")
def chest(film):
    return geometry.fit(read_image(film).display, 600)


def judged(picture, store, task=None):
    return Inference(Image.of(np.ascontiguousarray(picture)), store).triage(task)[1]


@pytest.mark.parametrize("name", WRONG)
def test_wrong_images_are_refused_by_every_task_as_what_they_seem(name, store):
    make, seems = WRONG[name]
    inference = Inference(Image.of(make()), store)
    for task in (None, *all_tasks()):
        (opinion,) = inference.opinions(task)
        assert (opinion.status, opinion.probabilities, seems in opinion.reason) == ("refused", None, True)


def test_refusal_says_what_the_picture_is_and_what_the_task_needs(chest, store):
    reason = judged(chest, store, task_named("brain-tumor"))
    assert reason == "this looks like a frontal chest film; this task needs a brain MR slice"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (np.invert, "negative"),
        (np.rot90, "sideways"),
        (np.flipud, "upside down"),
        (lambda film: film[:300], "outside the frame"),
        (lambda film: film[300:], "outside the frame"),
        (lambda film: film[:, :280], "outside the frame"),
        (lambda film: film[:, 150:], "outside the frame"),
        (lambda film: geometry.fit(film, 100), "too small"),
    ],
)
def test_misplaced_or_partial_film_is_refused_with_the_cause(change, reason, chest, store):
    assert reason in judged(change(chest), store)


def test_heart_on_the_right_and_a_hidden_lung_are_accepted(chest, store):
    fluid = np.zeros(chest.shape, np.float32)
    fluid[90:, 290:] = 0.9
    hidden = chest + cv2.GaussianBlur(fluid, (0, 0), 12) * (np.quantile(chest, 0.8) - chest).clip(0)
    assert (judged(chest[:, ::-1], store), judged(hidden.astype(np.uint8), store)) == (None, None)


@pytest.mark.parametrize(("tag", "value"), [("Modality", "CT"), ("ViewPosition", "LL")])
def test_tags_overrule_pixels(tag, value, chest, store, tmp_path):
    path = save_dicom(tmp_path / "a", chest, bits=8, **{"Modality": "DX", tag: value})
    assert f"is {value}" in Inference(read_image(path), store).opinions()[0].reason


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        ("chest-xray-normal*", "chest-tb"),
        ("dermoscopy-*", "skin-lesion"),
        ("histology-*0.jpg", "endometrium"),
        ("*-dicom/N2D_025*", "brain-tumor"),
    ],
)
def test_full_size_samples_are_recognised(pattern, home, samples, store):
    checks = [Inference(read_image(path), store).input_check for path in samples.glob(pattern)]
    assert {(each.nearest().home, each.objection(each.nearest())) for each in checks} == {(home, None)}
