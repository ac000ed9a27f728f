"""A slide of 4 x 4 fields, and a stand-in for the models that reads a field's score from its green."""

import numpy as np

from core.inference.pipeline import Inference
from tests.stand_ins import TISSUE, _opinion
from tests.support import save_slide

SCORES = {(0, 1): 0.7, (3, 2): 0.9}


def slide(path, microns=2.8):
    """Its last column is glass, and the fields of `SCORES` are malignant."""
    picture = np.full((768, 1024, 3), 245, np.uint8)
    for row, column in np.ndindex(4, 3):
        green = round(100 * SCORES.get((row, column), (3 * row + column) / 100))
        picture[192 * row : 192 * (row + 1), 256 * column : 256 * (column + 1)] = (200, green, 170)
    return save_slide(path, picture, microns)


def stand_in_for_field_models(monkeypatch):
    """Gives the scores of the fields that have been asked about, in order."""
    asked = []

    def opinions(self, task=None, all_models=False, force=False, real=Inference.opinions):
        if self.image.slide:
            return real(self, task, all_models, force)
        asked.append(score := float(np.median(self.image.values[..., 1])) / 100)
        return [_opinion(task or TISSUE, score)]

    monkeypatch.setattr(Inference, "opinions", opinions)
    return asked
