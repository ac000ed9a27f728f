"""How a chest task does at other hospitals, beside a control that sees no lungs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import contrast, geometry, regions
from core.tasks import all_tasks
from core.tasks.rules import Independent
from core.training.dataset import NORMAL, Dataset, Sample
from core.training.evaluation.figures import Figures, of_alarm, offered
from core.training.evaluation.scoring import Scored, Scores, opinion_of
from core.training.evaluation.table import Table
from core.training.progress import each

_UNSEEN = "hospitals never seen"
_MOST_IN_CONTROL, _MOST_OTHER_DISEASE = 40, 30
_MARGIN = 0.05


@dataclass(frozen=True)
class Hospitals:
    """The test and external films of every chest data set, as they are and with their lungs hidden.

    `other` has a disease that is not among the task's labels.
    """

    films: Scores
    control: Scores
    other: Scores

    @classmethod
    def score(cls, dataset: Dataset, store: ModelStore, known: Iterable[Scored]) -> Hospitals:
        """Score the films that are not among those `known`."""
        done = {row.sample: row for row in known}
        samples = [*done, *dataset.of_kind("test"), *dataset.of_kind("external")]
        # A source's films are taken from one data set, as another may hold copies of them.
        own = {sample.source for sample in done}
        samples = [s for s in dict.fromkeys(samples) if s in done or s.source not in own]
        named = [s for s in samples if dataset.named(s) or s in done]

        def whole(sample: Sample) -> Scored:
            return done.get(sample) or Scored(
                sample, opinion_of(Inference(sample.image(), store), dataset.task)
            )

        def hidden(sample: Sample) -> Scored:
            picture = _without_lungs(Inference(sample.image(), store), dataset)
            return Scored(sample, opinion_of(Inference(picture, store), dataset.task))

        other = _thinned([s for s in samples if not dataset.named(s) and s not in done], _MOST_OTHER_DISEASE)
        return cls(
            Scores(dataset, each("other hospitals", whole, named)),
            Scores(dataset, each("without lungs", hidden, _thinned(named, _MOST_IN_CONTROL))),
            Scores(dataset, each("other disease", whole, other)),
        )

    def unseen(self) -> dict[str, Figures]:
        """For each alarm, how it did at hospitals that gave training no film."""
        part, found = self.films.where(lambda row: row.sample.split == "external"), {}
        for alarm in offered(part) if len(part) else ():
            figures, count = of_alarm(part, alarm), int(part.alarm(alarm.labels)[0].sum())
            found[alarm.name] = {key: figures[key] for key in ("sensitivity", "specificity")} | {
                "positives": count,
                "negatives": len(part) - count,
            }
        return found

    def tables(self) -> list[Table]:
        """The share flagged at each hospital, and the AUC within and between hospitals."""
        whole, control = _flagged(self.films), _flagged(self.control)
        rows = {
            name: row | {"flagged without lungs": control[name]["flagged"]} for name, row in whole.items()
        }
        aucs, blind = _aucs(self.films), _aucs(self.control)
        return [
            Table(
                "Other hospitals",
                "The test and external films of every chest data set, all at the shipped threshold. "
                "External films come from hospitals that gave training no film. The control greys out a box "
                f"around both lungs, on up to {_MOST_IN_CONTROL} films of each row.",
                rows,
            ),
            Table(
                "AUC within and between hospitals",
                "What the control earns above 0.5 comes from outside the lungs: "
                "the hospital, the framing or the patient's build.",
                {name: {"AUC": auc, "without lungs": blind.get(name)} for name, auc in aucs.items()},
            ),
            Table(
                "Other disease",
                f"Up to {_MOST_OTHER_DISEASE} films of each kind that this task has no label for.",
                _flagged(self.other),
            ),
        ]


def _site(sample: Sample) -> str:
    return _UNSEEN if sample.split == "external" else sample.source


def _cell(sample: Sample) -> str:
    """Films are grouped by site, and by their label where it is a whole task's."""
    labels = {label for task in all_tasks() if task.decision is not Independent for label in task.labels}
    return f"{next((each for each in sample.labels if each in labels), 'other finding')}, {_site(sample)}"


def _thinned(samples: Sequence[Sample], most: int) -> list[Sample]:
    cells: dict[str, list[Sample]] = {}
    for sample in samples:
        cells.setdefault(_cell(sample), []).append(sample)
    picks = ((own, np.linspace(0, len(own) - 1, min(most, len(own)), dtype=int)) for own in cells.values())
    return [own[index] for own, indices in picks for index in indices]


def _without_lungs(inference: Inference, dataset: Dataset) -> Image:
    """The film with the box around its lungs in one grey. The box always spans the middle of the film."""
    assert dataset.task.kind.scores is not None
    picture = contrast.grey(inference.image.display).copy()
    box = geometry.mask_box(regions.largest(inference.stages[dataset.task.kind.scores] > 0, 2), _MARGIN)
    inside = geometry.cut(picture, np.r_[np.minimum(box[:2], 0.2), np.maximum(box[2:], (0.7, 0.8))])
    inside[:] = 128
    return Image.of(picture)


def _flagged(scores: Scores) -> dict[str, Figures]:
    return {
        name: {
            "images": len(part),
            "flagged": part.measures.share(
                part.column(lambda r: r.opinion.finding and r.opinion.finding.serious)
            ),
            "uncertain": part.measures.share(part.column(lambda row: row.opinion.status == "uncertain")),
        }
        for name, part in scores.by(_cell).items()
    }


def _aucs(scores: Scores) -> dict[str, object]:
    """Each alarm within each site. With one alarm, also unseen hospitals' cases against others' normals."""
    aucs: dict[str, object] = {}
    sites, independent = scores.by(_site), isinstance(scores.task.rule, Independent)
    for alarm in offered(scores):
        parts = {f"{alarm.name}, {site}": part for site, part in sites.items()}
        if _UNSEEN in sites and not independent:
            cases = [row for row in sites[_UNSEEN].rows if row.sample.label != NORMAL]
            for site in sorted(sites.keys() - {_UNSEEN}):
                normals = [row for row in sites[site].rows if row.sample.label == NORMAL]
                parts[f"cases of {_UNSEEN} against normals of {site}"] = Scores(
                    scores.dataset, cases + normals
                )
        aucs |= {
            name: part.measures.auc(*part.alarm(alarm.labels)) for name, part in parts.items() if len(part)
        }
    return {name: auc for name, auc in aucs.items() if auc}
