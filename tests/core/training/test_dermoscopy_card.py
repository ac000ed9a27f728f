import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from core.inference.pipeline import Inference
from core.tasks import task_named
from core.training.dataset import Sample
from core.training.evaluation import dermoscopy
from tests.lesions import photographed, scene
from tests.support import save_picture


def test_the_card_has_each_measures_auc_and_tells_one_lesion_from_two(tmp_path, store, monkeypatch):
    monkeypatch.setattr(Inference, "_ask_models", lambda self, _: 130.0 - self.image.display[..., 1])
    values = {}
    for number, seed in enumerate((0, 0, 1, 1, 2, 3)):
        photo = photographed(scene(seed), degrees=25 * number, zoom=1 - number / 20)[0]
        path = save_picture(tmp_path / f"{number}.png", photo)
        sample = Sample(path, "mel" if seed % 2 else "nv", str(seed), "drawn", "test", None, "")
        values[sample] = dermoscopy.measured(
            task_named("skin-lesion"), sample, Inference(sample.image(), store)
        )
    aucs, pairs = (table.rows for table in dermoscopy.tables(values, store))
    expected = roc_auc_score(
        [sample.label == "mel" for sample in values], [own["border_irregularity"] for own in values.values()]
    )
    assert aucs["border irregularity"]["AUC against all others"].value == pytest.approx(expected)
    assert "diameter" not in aucs
    assert np.allclose([pairs[name]["aligned"].value for name in ("one lesion", "two lesions")], [1, 0])
    assert float(pairs["one lesion"]["median area difference, %"]) < 2
    assert dermoscopy.tables({sample: {} for sample in values}, store) == []
