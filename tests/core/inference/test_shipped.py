"""The shipped files, on real images."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data

from core.inference.pipeline import Inference
from core.inference.store import SHIPPED, ModelStore
from core.io import Image, find_images, read_image
from core.processing.methods import geometry, regions
from core.rendering.catalogue import views_of
from core.tasks import all_tasks, task_named
from core.training.dataset import read_dataset
from tests.support import pydicom_file, save_dicom

TB = task_named("chest-tb")
RNG = np.random.default_rng(0)


def page():
    sheet = np.full((900, 700), 255, np.uint8)
    for line in range(60, 860, 30):
        cv2.putText(sheet, "Referral: cough for three weeks", (40, line), cv2.FONT_HERSHEY_SIMPLEX, 1, 0)
    return sheet


WRONG = {
    "blank": lambda: np.full((300, 300), 128, np.uint8),
    "noise": lambda: RNG.integers(0, 256, (300, 300), np.uint8),
    "colour noise": lambda: RNG.integers(0, 256, (300, 300, 3), np.uint8),
    "tiny": lambda: RNG.integers(0, 256, (20, 20), np.uint8),
    "document": page,
    "portrait": skimage.data.astronaut,
    "grey photograph": skimage.data.camera,
    "retina": skimage.data.retina,
    "leg": lambda: read_image(pydicom_file("RG3_UNCR.dcm")).display,
}


@pytest.mark.parametrize("task", all_tasks(), ids=lambda task: task.name)
def test_card_belongs_to_the_shipped_files(task, store):
    assert set(store.card(task.name)["members"]) == {member.name for member in task.members}


def test_weights_are_within_their_limits_and_hold_no_paths():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    sizes = [path.stat().st_size for path in files]
    assert max(sizes) < 50e6
    assert sum(sizes) < 200e6
    assert not [path for path in files if b"site-packages" in path.read_bytes()]


@pytest.mark.parametrize("name", WRONG)
def test_wrong_images_are_refused_by_every_task(name, store):
    inference = Inference(Image.of(WRONG[name]()), store)
    for task in (None, *all_tasks()):
        (opinion,) = inference.opinions(task)
        assert (opinion.status, opinion.probabilities) == ("refused", None)


@pytest.mark.parametrize(
    ("change", "reason"), [(np.invert, "negative"), (np.rot90, "sideways"), (np.flipud, "upside down")]
)
def test_misplaced_film_is_refused_with_the_cause(change, reason, film, store):
    picture = np.ascontiguousarray(change(read_image(film).display))
    assert reason in Inference(Image.of(picture), store).opinions(TB)[0].reason


def test_heart_on_the_right_is_accepted(film, store):
    assert Inference(Image.of(read_image(film).display[:, ::-1].copy()), store).triage(None)[1] is None


@pytest.mark.parametrize(("tag", "value"), [("Modality", "CT"), ("ViewPosition", "LL")])
def test_tags_overrule_pixels(tag, value, film, store, tmp_path):
    path = save_dicom(tmp_path / "a", read_image(film).display, bits=8, **{tag: value})
    assert f"is {value}" in Inference(read_image(path), store).opinions()[0].reason


def test_damaged_member_is_named_and_the_other_still_answers(film, models_copy):
    broken, working = ModelStore().manifest(TB.name).ensemble[:2]
    (models_copy / TB.name / f"{broken}.onnx").write_bytes(b"damaged")
    opinion = Inference(read_image(film), ModelStore(models_copy)).opinion(TB)
    assert opinion.status == "uncertain"
    assert f"{broken}.onnx is missing or damaged" in opinion.reason
    assert next(each for each in opinion.members if each.member.name == working).probabilities


def test_every_encoding_looks_and_scores_alike(data, film, store, tmp_path):
    cv2.imwrite(str(tmp_path / "film.png"), geometry.fit(read_image(film).display, 700))
    script = data.parent / "tools" / "make_encodings.py"
    subprocess.run([sys.executable, script, tmp_path / "film.png", tmp_path / "set"], check=True)
    expected = Inference(read_image(tmp_path / "set" / "expected.png"), store)
    files = list(find_images([str(tmp_path / "set" / "same")]))
    assert len(files) == 39
    for path in files:
        inference = Inference(read_image(path), store)
        assert cv2.absdiff(inference.image.display, expected.image.display).mean() < 2, path
        for found, wanted in zip(inference.opinions(), expected.opinions(), strict=True):
            assert found.probabilities == pytest.approx(wanted.probabilities, abs=0.05), path


@pytest.mark.parametrize(
    ("pattern", "tasks"),
    [
        ("chest-xray-*", ["chest-tb", "chest-covid"]),
        ("dermoscopy-*", ["skin-lesion"]),
        ("histology-endometrium-*", ["endometrium"]),
        ("*-dicom/N2D_025*", ["brain-tumor"]),
    ],
)
def test_full_size_samples_are_recognised(pattern, tasks, samples, store):
    found = [Inference(read_image(path), store).triage(None) for path in samples.glob(pattern)]
    assert found
    assert all(([task.name for task in asked], objection) == (tasks, None) for asked, objection in found)


def test_healthy_slice_gets_no_outline(samples, store):
    task = task_named("brain-tumor")
    inference = Inference(read_image(next(samples.glob("*-dicom/N2D_0255.dcm"))), store)
    assert inference.opinion(task).finding.name == "normal"
    assert not inference.stages[task.kind.mask].any()


@pytest.mark.parametrize(
    ("name", "least_dice"), [("chest-tb", 0.94), ("skin-lesion", 0.88), ("brain-tumor", 0.65)]
)
def test_outlines_and_heat_maps_land_on_the_reference_masks(name, least_dice, data, store):
    task, dice, inside, chance = task_named(name), [], [], []
    masked = [sample for sample in read_dataset(task, data).split("val") if sample.mask_path]
    for sample in masked[:: len(masked) // 16]:
        stages, mask = Inference(sample.image(), store).stages, sample.mask()
        heat = geometry.resize(stages[views_of(task)["heatmap"]], *mask.shape)
        dice.append(regions.dice(stages[task.kind.mask], mask))
        inside.append(mask.flat[heat.argmax()])
        chance.append(mask.mean())
    assert np.mean(dice) > least_dice
    assert np.mean(inside) > max(2 * np.mean(chance), 0.5)


def test_heat_map_changes_when_the_weights_are_scrambled(film, store, models_copy):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    from core.inference.manifest import Manifest
    from core.support.files import sha256

    manifest = Manifest.read(models_copy / TB.name)
    for name in manifest.ensemble:
        model = onnx.load(path := models_copy / TB.name / f"{name}.onnx", load_external_data=False)
        for tensor in model.graph.initializer:
            if "head" in tensor.name and tensor.raw_data:
                tensor.raw_data = RNG.permutation(onnx.numpy_helper.to_array(tensor).ravel()).tobytes()
        path.write_bytes(model.SerializeToString())
        manifest.parts[name][f"{TB.name}/{name}.onnx"] = sha256(path)
    manifest.write(models_copy / TB.name)
    maps = [
        Inference(read_image(film), each).stages[views_of(TB)["heatmap"]]
        for each in (store, ModelStore(models_copy))
    ]
    assert np.corrcoef(maps[0].ravel(), maps[1].ravel())[0, 1] < 0.7
