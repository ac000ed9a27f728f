"""Train, export, evaluate and use networks on tiny drawn data sets, with nothing downloaded."""

import json
import logging
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from core.inference.pipeline import Inference
from core.inference.store import SHIPPED, ModelStore
from core.tasks import all_tasks, task_named
from core.tasks.declaration import Head, Network
from core.tasks.recipe import Question
from core.training.dataset import read_dataset
from tests.support import save_picture

torch = pytest.importorskip("torch", reason="needs the train extra")

FINDINGS = task_named("chest-findings")


def without_torch_trace(monkeypatch):
    """Torch writes out every graph that it meets once pytest listens to this log, which takes a minute."""
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "handlers", [])


def tiny_set(folder, labels, counts, unreadable=()):
    """Drawn films. Those of the second label have a striped spot, with a box around it."""
    rng, rows, boxes = np.random.default_rng(0), ["file,label,split"], ["file,label,left,top,width,height"]
    for split, count in zip(("train", "val", "test"), counts, strict=True):
        for index in range(count):
            name, label = f"{split}-{index}.png", labels[index % len(labels)]
            picture = rng.integers(165, 170, (96, 96), np.uint8)
            for column in (28, 68):
                cv2.ellipse(picture, (column, 48), (13, int(rng.integers(26, 34))), 0, 0, 360, 40, -1)
            if label == labels[1]:
                x, y = int(rng.choice([28, 68])), int(rng.integers(35, 60))
                picture[y - 8 : y + 8, x - 8 : x + 8] = [40, 40, 170, 170] * 4
                boxes.append(f"{name},{label.split('|')[0]},{x - 10},{y - 10},20,20")
            save_picture(folder / name, picture)
            if split in unreadable:
                (folder / name).write_bytes(b"")
            rows.append(f"{name},{label},{split}")
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "boxes.csv").write_text("\n".join(boxes))
    return folder


class SmallLayers(torch.nn.Module):
    """Stands in for DINOv2: each patch is described by fixed random mixtures of its gradients."""

    WIDTH = 40

    def __init__(self, shape):
        super().__init__()
        self.grid = (shape[0] // 14, shape[1] // 14)
        self.mixtures = torch.nn.Linear(14 * 14, self.WIDTH).requires_grad_(False)
        self.mixtures.weight.abs_()

    def forward(self, pictures):
        values = pictures.permute(0, 3, 1, 2).float() / 255
        patches = torch.nn.functional.pixel_unshuffle((values - values.roll(1, 3)).abs(), 14)
        return {"features": self.mixtures(patches.permute(0, 2, 3, 1))}


class SmallMobileNet(SmallLayers):
    """Stands in for MobileNetV3 in the same way, at two scales."""

    def __init__(self, scales):
        super().__init__((0, 0))
        self.model = SimpleNamespace(feature_info=SimpleNamespace(channels=lambda: [self.WIDTH] * 2))

    def forward(self, pictures):
        side = pictures.shape[1] * 14 // 16
        small = torch.nn.functional.interpolate(pictures.permute(0, 3, 1, 2).float(), (side, side))
        fine = super().forward(small.permute(0, 2, 3, 1))["features"].permute(0, 3, 1, 2)
        return [fine, torch.nn.functional.avg_pool2d(fine, 2)]


def test_the_trunks_loss_is_cross_entropy_however_sure_it_is():
    from core.training.networks.losses import of_trunk

    questions = [Question(("a",), {}), Question(("b", "c"), {})]
    logits = torch.tensor([[0.5, -1, 2], [90, 300, -70], [-90, 40, 300]])
    targets, nowhere = torch.tensor([[0.0, 0, 1], [1, 1, 0], [1, 0, 0]]), torch.zeros(3, 3, dtype=torch.bool)
    outputs = {"logits": logits, "map": torch.ones(3, 3, 2, 2)}
    found = of_trunk(questions, outputs, torch.zeros(3), targets, torch.ones(3, 4, 4), nowhere)
    reference = torch.nn.functional
    expected = reference.binary_cross_entropy_with_logits(logits[:, 0], targets[:, 0])
    expected += reference.cross_entropy(reference.pad(logits[:, 1:], (1, 0)), torch.tensor([2, 1, 0]))
    assert float(found) == pytest.approx(float(expected))


def test_findings_are_learned_located_and_offered_by_their_validation_auc(cli, tmp_path, monkeypatch):
    from core.training.networks import trunks

    without_torch_trace(monkeypatch)
    monkeypatch.setattr(trunks, "Layers", SmallLayers)
    monkeypatch.setattr(trunks, "mobilenet_large", SmallMobileNet)
    invisible = "|".join(label for label in FINDINGS.labels if label != "mass")
    labels, counts, models = ("normal", "mass", invisible), (12, 12, 6), tmp_path / "models"
    data = tiny_set(tmp_path / "data", labels, counts, unreadable=["test"])  # training must not open them
    status, _, progress = cli("train", FINDINGS.name, data, "--epochs", 40, "--out", models)
    assert status == 0, progress
    manifest = ModelStore(models).manifest(FINDINGS.name)
    aucs = manifest.training["held out"]["AUC"]
    assert aucs["mass"] == 1
    assert set(manifest.thresholds) == {label for label, auc in aucs.items() if auc >= 0.78} < set(aucs)

    status, _, errors = cli("evaluate", FINDINGS.name, tiny_set(data, labels, counts), "--models", models)
    assert status == 0, errors
    card = json.loads((models / FINDINGS.name / "card.json").read_text())
    assert (card["version"], card["ensemble"]["test"]["images"]) == (manifest.version, 6)
    assert card["ensemble"]["test"]["mass AUC"][0] == 1
    page = (models / FINDINGS.name / "card.md").read_text()
    assert "| mass | 2 | 1.000" in page.partition("## Heat maps")[2]
    assert "not assessed" in page
    assert cv2.imread(str(models / FINDINGS.name / "coverage.png")).std() > 0

    _, (line,), _ = cli(
        "analyze", data / "test-1.png", "--task", FINDINGS.name, "--models", models, "--json", "--force"
    )
    assert (line["label"], set(line["probabilities"])) == ("abnormal", set(manifest.thresholds))


def test_only_the_named_parts_change(cli, tmp_path, store):
    task, models = task_named("chest-covid"), tmp_path / "models"
    data = tiny_set(tmp_path / "data", list(task.labels), (3, 3, 3))
    status, _, errors = cli("train", task.name, data, "--out", models, "--only", "template")
    assert status == 0, errors
    old, new = store.manifest(task.name), ModelStore(models).manifest(task.name)
    assert {name for name in old.parts if old.parts[name] != new.parts[name]} == {"template"}
    assert new.calibrations["cnn-lstm"] == old.calibrations["cnn-lstm"]
    assert new.training["held out"]["images"] == 3
    for file in (file for part in new.parts.values() for file in part if "template" not in file):
        assert (models / file).read_bytes() == (SHIPPED / file).read_bytes()

    status, _, errors = cli("train", task.name, data, "--out", models, "--only", "lstm")
    assert status == 2
    assert "has no part 'lstm'; choose from template" in errors


def test_interrupted_training_resumes_to_the_same_weights_and_exports_them(tmp_path, store, monkeypatch):
    from core.inference.runtime import Session
    from core.support.files import write_files
    from core.training.networks import fitting, losses
    from core.training.networks.export import export

    without_torch_trace(monkeypatch)
    task = task_named("skin-lesion")
    network = task.member("cnn-28")
    samples = read_dataset(task, tiny_set(tmp_path / "data", ("nv", "mel"), (4, 0, 0))).split("train")

    def stages(sample):
        return Inference(sample.image(), store).stages

    def fit(folder):
        run = fitting.Run(tmp_path / folder, epochs=6, loaders=0)
        return fitting.fit(task, network, samples, stages, run)

    straight, loss, steps = fit("straight"), losses.of_network, []

    def interrupting(*arguments):
        steps.append(1)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(losses, "of_network", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit("resumed")
    resumed = fit("resumed")
    assert len(steps) == 7
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), rtol=0, atol=0)

    picture = np.dstack([stages(samples[0])[network.input]] * 3)[..., :3]
    write_files(tmp_path, {"a.onnx": export(resumed, [picture], flips=1, integer=False)[0]})
    expected = resumed(torch.tensor(picture)[None])["logits"][0].detach().numpy()
    assert Session(tmp_path / "a.onnx", tmp_path).run(picture)["logits"] == pytest.approx(expected, abs=0.02)


def declared_architectures():
    networks = (
        each.trunk if isinstance(each, Head) else each
        for task in all_tasks()
        for each in (*task.members, task.kind.segmenter)
    )
    return sorted({each.recipe.architecture for each in networks if isinstance(each, Network)})


@pytest.mark.parametrize("name", declared_architectures())
def test_every_declared_architecture_gives_logits_or_an_outline(name, monkeypatch):
    import timm

    from core.training.networks.architectures import ARCHITECTURES

    def untrained(create, *arguments, **options):
        return create(*arguments, **options | {"pretrained": False, "drop_path_rate": None})

    monkeypatch.setattr(timm, "create_model", partial(untrained, timm.create_model))
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it knows no meta device
    side = 28 if name == "cnn-28" else 224
    with torch.device("meta"):  # shapes are followed without any arithmetic
        outputs = ARCHITECTURES[name](6, (side, side)).eval()(
            torch.zeros(2, side, side, 3, dtype=torch.uint8)
        )
    if name.startswith("u-"):
        assert outputs["map"].shape == (2, 1, side, side)
    else:
        assert outputs["logits"].shape == (2, 6)
