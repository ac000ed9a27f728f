"""`consilium evaluate input-check`: what is accepted and what is refused, on test and external pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.inference.input_check import NAME
from core.inference.input_check.model import FOREIGN, likenesses
from core.inference.pipeline import Inference
from core.inference.store import PAGE, ModelStore
from core.io import Image
from core.processing.methods import contrast, geometry
from core.support.files import write_files
from core.support.types import Array
from core.tasks import all_kinds, task_named
from core.training import progress
from core.training.evaluation.metrics import Measures
from core.training.input_check.examples import FILM, lungs_of, partial_film, whited_out
from core.training.input_check.fitting import fit_kinds, fit_limits
from core.training.input_check.sources import Item, by_kind, read_items, spread
from core.training.input_check.train import examples_of

_MOST_OF_A_KIND, _ALTERED_FILMS = 200, 100
_INTRODUCTION = """# Model card: the input check

Before any task answers, this check decides which kind of image a picture is, or refuses it.
[Opinions](../../../docs/opinions.md#refused) explains how. These figures are on `test` and `external`
pictures, at most {most} of a kind from each, which neither fitted nor tuned the check. Brackets hold 95%
intervals.
"""
_LIMITS = """## Limits

- Each kind to refuse comes from one source. Its pictures were blurred, resampled and compressed at random
  in training, as were the accepted ones, so that sharpness does not decide. Other sources of the same kind
  have not been measured.
- A kind that is left out of the fit is refused only if it is far from every known kind. Head CT and phone
  photos of skin are not, so a new look-alike of brain MR or of dermoscopy may get an opinion. A DICOM
  modality that contradicts the task is always believed.
- The altered films are made from test films by a program, with the lung outline of `chest-tb`.
- The check of a film's framing was chosen by cross-validation, but after an earlier design had been scored
  on the same test films. Its figures may thus be a little flattering.

## Data

Every task's own images, with the sources and terms on their cards; the chest, skin, nuclei and brain volume
sets named in [Training](../../../docs/training.md); and, to refuse, head CT (Kitamura 2018), abdominal CT
(VQA-RAD), dental films (UFBA-425), ultrasound (BUSI), fundus photos (ODIR), phone photos of skin
(PAD-UFES-20), and lateral films and chest CT (Cohen et al. 2020). Tissue of other organs (LC25000) counts
as histology. All are offered for research; the citations are second-hand and the terms are unverified.
"""


class _Outcome(NamedTuple):
    """`descriptions` are by whether they are in colour, and are kept for pictures to refuse."""

    item: Item
    recognised: bool
    answered: bool
    descriptions: dict[bool, Array]


def evaluate(data: Path, store: ModelStore, out: Path, checkpoints: Path) -> Path:
    """Write the card. Returns its page."""
    items = read_items(data)
    scored = [item for split in ("test", "external") for item in by_kind(items, split, _MOST_OF_A_KIND)]
    scored += [
        item for item in items if (item.folder, item.split) == ("not-ours", "test") and item not in scored
    ]
    outcomes = progress.each("input check", lambda item: _outcome(item, store), scored)
    films = spread([item for item in scored if (item.kind, item.split) == (FILM, "test")], _ALTERED_FILMS)
    lines = [
        _INTRODUCTION.format(most=_MOST_OF_A_KIND),
        *_accepted(outcomes),
        *_refused(outcomes, items, store, checkpoints),
        *_altered(films, store),
        _LIMITS,
    ]
    write_files(out, {PAGE: "\n".join(lines).encode()})
    return out / PAGE


def _outcome(item: Item, store: ModelStore) -> _Outcome:
    inference = Inference(image := item.image(), store)
    check, answered = inference.input_check, inference.triage(None)[1] is None
    if item.kind in FOREIGN:
        return _Outcome(
            item, False, answered, {each: check.described(each) for each in {False, image.is_colour}}
        )
    kind = task_named(item.kind).kind
    return _Outcome(
        item, check.nearest() is kind and check.objection(kind, chosen=False) is None, answered, {}
    )


def _share(hits: Sequence[bool]) -> str:
    estimate = Measures(list(map(str, range(len(hits))))).share(np.array(hits))
    return f"{estimate.value:.1%} ({estimate.low:.0%}-{estimate.high:.0%})" if estimate else ""


def _accepted(outcomes: Sequence[_Outcome]) -> Iterator[str]:
    yield "## Accepted\n\n| Kind | Pictures | Count | Accepted as that kind |\n|---|---|---:|---:|"
    for kind in all_kinds():
        groups: dict[str, list[bool]] = {}
        for item, recognised, *_ in (each for each in outcomes if each.item.kind == kind.home):
            groups.setdefault("test" if item.split == "test" else f"external, `{item.folder}`", []).append(
                recognised
            )
        yield from (
            f"| {kind.title} | {name} | {len(hits)} | {_share(hits)} |" for name, hits in groups.items()
        )
    yield ""


def _refused(
    outcomes: Sequence[_Outcome], items: list[Item], store: ModelStore, checkpoints: Path
) -> Iterator[str]:
    seed = store.manifest(NAME).training["seed"]
    examples = examples_of(items, store, checkpoints, seed)
    limits = fit_limits(examples.train, examples.validation, seed)
    wrong = [each for each in outcomes if each.item.folder == "not-ours"]
    yield "## Refused, with no task named\n"
    yield "| Kind | Count | Refused | When left out of the fit |\n|---|---:|---:|---:|"
    for label in dict.fromkeys(each.item.label for each in wrong):
        own, unseen = [each for each in wrong if each.item.label == label], ""
        if label in FOREIGN:
            model = fit_kinds([each for each in examples.final if each.item.kind != label], limits, seed)
            unseen = _share([not _belongs(model, each.descriptions) for each in own])
        yield f"| {label} | {len(own)} | {_share([not each.answered for each in own])} | {unseen} |"
    yield f"| all | {len(wrong)} | {_share([not each.answered for each in wrong])} | |\n"


def _belongs(model: dict[str, Array], descriptions: dict[bool, Array]) -> bool:
    kinds = (kind for kind in all_kinds() if kind.colour in descriptions)
    return any(likenesses(model, descriptions[kind.colour])[kind.home].belongs for kind in kinds)


def _altered(films: Sequence[Item], store: ModelStore) -> Iterator[str]:
    kind = task_named(FILM).kind

    def judged(item: Item) -> list[tuple[bool, bool]]:
        film, rng = contrast.grey(item.image().display), np.random.default_rng(item.seed)
        lungs = lungs_of(film, store)
        altered = (
            partial_film(film, lungs, rng, True),
            partial_film(film, lungs, rng, False),
            whited_out(film, lungs, rng),
        )
        checks = (
            Inference(Image.of(geometry.resize(each, *(2 * np.array(each.shape)))), store).input_check
            for each in altered
        )
        return [
            (refused := check.objection(kind) is not None, refused or bool(check.doubt(kind)))
            for check in checks
        ]

    names = (
        "One half of the film",
        "A quarter to a half of the lungs cut off",
        "One lung whited out, as by fluid",
    )
    yield "## Altered chest films\n"
    yield "Each is enlarged to twice its size, so that none is refused for being small.\n"
    yield "| Film | Count | Refused | Refused or never confident |\n|---|---:|---:|---:|"
    for name, rows in zip(
        names, zip(*progress.each("altered films", judged, films), strict=True), strict=True
    ):
        yield f"| {name} | {len(rows)} | {' | '.join(map(_share, zip(*rows, strict=True)))} |"
    yield ""
