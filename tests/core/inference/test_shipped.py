"""The shipped files, on real images."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from core.inference.manifest import Manifest
from core.inference.pipeline import Inference
from core.inference.store import SHIPPED, ModelStore
from core.io import find_images, read_image
from core.processing.methods import geometry, regions
from core.rendering.catalogue import views_of
from core.support.files import sha256
from core.tasks import all_tasks, task_named
from core.training.dataset import read_dataset

TB = task_named("chest-tb")
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("task", all_tasks(), ids=lambda task: task.name)
def test_card_belongs_to_the_shipped_files(task, store):
    assert set(store.card(task.name)["members"]) == {member.name for member in task.members}


def test_weights_are_within_their_limits_and_hold_no_paths():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    sizes = [path.stat().st_size for path in files]
    assert max(sizes) < 50e6
    assert sum(sizes) < 170e6
    assert not [path for path in files if b"site-packages" in path.read_bytes()]


def test_damaged_member_is_named_and_the_other_still_answers(film, models_copy):
    broken, working = "efficientnet", "mobilenet"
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
    differences = {}
    for path in files:
        differences[path] = cv2.absdiff(read_image(path).display, expected.image.display).mean()
        assert differences[path] < 2, path
    # The same pixels get the same scores, so only the few that differ most are worth running.
    for path in sorted(differences, key=differences.get)[-3:]:
        inference = Inference(read_image(path), store)
        for found, wanted in zip(inference.opinions(), expected.opinions(), strict=True):
            assert found.probabilities == pytest.approx(wanted.probabilities, abs=0.05), path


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
    for sample in masked[:: len(masked) // 8]:
        stages, mask = Inference(sample.image(), store).stages, sample.mask()
        heat = geometry.resize(stages[views_of(task)["heatmap"]], *mask.shape)
        dice.append(regions.dice(stages[task.kind.mask], mask))
        inside.append(mask.flat[heat.argmax()])
        chance.append(mask.mean())
    assert np.mean(dice) > least_dice
    assert np.mean(inside) > max(2 * np.mean(chance), 0.5)


def test_heat_map_changes_when_the_weights_are_scrambled(film, store, models_copy):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    manifest = Manifest.read(models_copy / TB.name)
    for name in ("trunk", "lung-trunk", "efficientnet", "mobilenet"):
        file = next(iter(manifest.parts[name]))
        model = onnx.load(models_copy / file, load_external_data=False)
        for tensor in model.graph.initializer:
            if ".head." in tensor.name and tensor.raw_data:
                tensor.raw_data = RNG.permutation(onnx.numpy_helper.to_array(tensor).ravel()).tobytes()
        (models_copy / file).write_bytes(model.SerializeToString())
        manifest.parts[name][file] = sha256(models_copy / file)
    manifest.write(models_copy / TB.name)
    image = read_image(film)
    maps = [
        Inference(image, each).stages[views_of(TB)["heatmap"]] for each in (store, ModelStore(models_copy))
    ]
    assert np.corrcoef(maps[0].ravel(), maps[1].ravel())[0, 1] < 0.7


def test_one_pass_of_the_trunk_serves_the_three_chest_tasks(film, store, monkeypatch):
    trunk, passes = store.network(TB.name, "trunk"), []
    monkeypatch.setattr(trunk, "run", lambda picture, run=trunk.run: passes.append(1) or run(picture))
    opinions = Inference(read_image(film), store).opinions()
    assert {each.task.name for each in opinions if each.answered} == {
        TB.name,
        "chest-covid",
        "chest-findings",
    }
    assert len(passes) == 1


def test_findings_are_offered_by_their_validation_auc(store):
    manifest = store.manifest("chest-findings")
    aucs = manifest.training["held out"]["AUC"]
    assert set(manifest.thresholds) == {name for name, auc in aucs.items() if auc >= 0.78}
    assert len(manifest.thresholds) >= 4
