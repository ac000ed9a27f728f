"""Stand-ins for the models, for tests of the list and the form: a picture's first pixel is its score."""

import copy
import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

import core.tasks
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference, unnamed
from core.inference.store import ModelStore
from core.tasks import task_named
from core.tasks.rules import Alarm, Finding, Independent
from tests.support import save_dicom, save_picture

TB, TISSUE, SKIN = map(task_named, ("chest-tb", "endometrium", "skin-lesion"))
_SIGNS = {"effusion": "Pleural effusion", "nodule": "Nodule"}
SIGNS = replace(
    TB,
    name="signs",
    title="Signs",
    labels=_SIGNS,
    decision=Independent,
    findings=(Finding("normal", "No sign", ()), Finding("abnormal", "Abnormal", tuple(_SIGNS), serious=True)),
    alarms=tuple(Alarm(each, (each,)) for each in _SIGNS),
)
_FILM, _FIELD, _PHOTO = 64, 48, 40
_seeds = itertools.count()


def stand_in_for_models(monkeypatch):
    """A picture's width tells its kind. Gives how often each first pixel has been scored."""
    scored, tasks = Counter(), (*core.tasks.all_tasks(), SIGNS)

    def triage(self, task):
        kinds = {_FILM: (TB, SIGNS), _FIELD: (TISSUE,), _PHOTO: (SKIN,)}
        if (own := kinds.get(self.image.shape[1])) is None:
            return (TB,), "this is nothing that the models know"
        return ((task,), None) if task else (own, unnamed(TISSUE) if TISSUE in own else None)

    def opinions(self, task=None, all_models=False, force=False):
        asked, objection = triage(self, task)
        if objection:
            return [Opinion(None, "refused", objection, question=TISSUE if TISSUE in asked else None)]
        scored[first := int(self.image.values.flat[0])] += 1
        return [_opinion(each, first / 100) for each in asked]

    def manifest(self, name, real=ModelStore.manifest):
        lent = name == SIGNS.name
        return (
            copy.replace(real(self, TB.name), thresholds=dict.fromkeys(_SIGNS, 0.5))
            if lent
            else real(self, name)
        )

    monkeypatch.setattr(ModelStore, "manifest", manifest)
    monkeypatch.setattr(core.tasks, "all_tasks", lambda: tasks)
    monkeypatch.setattr(Inference, "triage", triage)
    monkeypatch.setattr(Inference, "opinions", opinions)
    monkeypatch.setattr(Inference, "ensemble", lambda *_: ())
    return scored


def _opinion(task, score):
    thresholds = {each.name: 0.5 for each in task.alarms}
    serious = np.isin(list(task.labels), task.alarms[0].labels) & (task is not SIGNS)
    calm = np.arange(len(task.labels)) == (5 if task is SKIN else 0)
    shares = np.full(2, 0.1) if task is SIGNS else score * serious / serious.sum() + (1 - score) * calm
    verdict = task.rule.decide(thresholds, 0, [shares])
    probabilities = dict(zip(task.labels, shares.tolist(), strict=True))
    return Opinion(task, "ok", None, verdict.finding, probabilities, thresholds=thresholds)


def _pixels(score, *shape):
    pixels = np.random.default_rng(next(_seeds)).integers(0, 256, shape, np.uint8)
    pixels[0, 0] = score
    return pixels


def film(path, score=10, name="Doe^Jane", number="1", day="20260301", width=_FILM, **tags):
    """A chest film whose score for tuberculosis is `score` in a hundred."""
    path.parent.mkdir(parents=True, exist_ok=True)
    about = {"PatientName": name, "PatientID": number, "StudyDate": day, "PatientBirthDate": "19700601"}
    about |= {"Modality": "CR", "PatientSex": "F", "SpecificCharacterSet": "ISO_IR 192"}
    about["StudyInstanceUID"] = f"1.2.{int.from_bytes(number.encode())}.{day or 0}"
    return save_dicom(path, _pixels(score, _FILM, width), bits=8, **about | tags)


def field(path, score=10):
    """A field of tissue, with a score for adenocarcinoma."""
    return save_picture(path, _pixels(score, _FIELD, _FIELD, 3))


def photo(path, score=10):
    """A skin lesion, with a score for melanoma."""
    return save_picture(path, _pixels(score, _PHOTO, _PHOTO, 3))
