"""Train, export, evaluate and use every network of a task, on a tiny drawn data set."""

import json

import cv2
import numpy as np
import pytest

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.tasks import task_named
from core.training.dataset import read_dataset
from tests.support import save_picture

torch = pytest.importorskip("torch", reason="needs the train extra")


def tiny_set(folder, task, unreadable=()):
    rng, rows = np.random.default_rng(0), ["file,label,group,source,split,mask"]
    for index, split in enumerate(["train"] * 6 + ["val"] * 4 + ["test"] * 4):
        mask = np.zeros((96, 96), np.uint8)
        for column in (28, 68):
            cv2.ellipse(mask, (column, 48), (13, int(rng.integers(22, 34))), 0, 0, 360, 255, -1)
        picture = (170 - mask // 2 + rng.integers(0, 30, mask.shape)).astype(np.uint8)
        save_picture(
            folder / f"{index}.png", cv2.circle(picture, (28, 36), 9, 255, -1) if index % 2 else picture
        )
        save_picture(folder / f"{index}-mask.png", mask)
        if split in unreadable:
            (folder / f"{index}.png").write_bytes(b"")
        rows.append(f"{index}.png,{list(task.labels)[index % 2]},p{index},site,{split},{index}-mask.png")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("name", ["chest-tb", "brain-tumor"])
def test_train_then_evaluate_then_analyze(name, cli, tmp_path):
    task, models = task_named(name), tmp_path / "models"
    data = tiny_set(tmp_path / "data", task, unreadable=["test"])  # training must not open them
    status, _, progress = cli("train", name, data, "--epochs", 1, "--out", models)
    assert status == 0, progress
    assert "100%" in progress

    status, _, errors = cli("evaluate", name, tiny_set(data, task), "--models", models)
    assert status == 0, errors
    card = json.loads((models / name / "card.json").read_text())
    assert (card["version"], card["ensemble"]["test"]["images"]) == (
        ModelStore(models).manifest(name).version,
        4,
    )
    assert (models / name / "card.md").read_text().count(" + inception-edge |") == (
        7 if name == "chest-tb" else 0
    )
    assert cv2.imread(str(models / name / "roc.png")).std() > 0

    _, (line,), _ = cli(
        "analyze", data / "13.png", "--task", name, "--models", models, "--json", "--all-models", "--force"
    )
    assert [member["name"] for member in line["members"] if member["probabilities"]] == [
        m.name for m in task.members
    ]


def test_interrupted_training_resumes_to_the_same_weights_and_exports_them(tmp_path, store, monkeypatch):
    from core.inference.runtime import Session
    from core.support.files import write_files
    from core.training.networks import fitting, losses
    from core.training.networks.export import export

    task = task_named("chest-tb")
    network, samples = (
        task.kind.segmenter,
        read_dataset(task, tiny_set(tmp_path / "data", task)).split("train"),
    )

    def stages(sample):
        return Inference(sample.image(), store).stages

    def fit(folder):
        return fitting.fit(
            task, network, samples, stages, fitting.Run(tmp_path / folder, epochs=6, loaders=0)
        )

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

    picture = stages(samples[0])[network.input]
    write_files(tmp_path, {"a.onnx": export(resumed, [picture], flips=1, integer=False)[0]})
    expected = resumed(torch.tensor(picture)[None, ..., None])["map"][0].detach().numpy()
    assert Session(tmp_path / "a.onnx", tmp_path).run(picture)["map"] == pytest.approx(expected, abs=0.02)
