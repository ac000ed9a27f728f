"""What the DICOM objects of a report say, as plain data that can travel to another process."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from core.annotations.measurements import corrected_stages, outline_sizes
from core.export.dicom.source import read_source, text
from core.export.pictures import captioned
from core.export.report import Report
from core.inference import wording
from core.inference.opinion import DISCLAIMER, Opinion, printed
from core.rendering.catalogue import views_of
from core.rendering.layers import draw, flatten
from core.support.errors import sentence
from core.support.release import release
from core.support.types import Array


@dataclass(frozen=True)
class Section:
    """A group of the structured report. Each number has a name and a unit."""

    title: str
    numbers: list[tuple[str, float, str]]
    remarks: list[str]


@dataclass(frozen=True)
class Content:
    """`source` stands in for the image, if an export can refer to it. `spacing` is in millimetres."""

    study: Dataset
    source: Dataset | None
    anonymous: bool
    version: str
    picture: Array
    caption: str
    directions: tuple[str, str] | None
    spacing: tuple[float, ...] | None
    mask: Array
    legend: str
    corrected: bool
    sections: list[Section]

    @classmethod
    def of(cls, report: Report, salt: str) -> Content:
        """`salt` keeps the images of one anonymous study together."""
        picture, mask, tasks = report.image.display, report.mask(), report.tasks
        for task in tasks[:1]:
            view = views_of(task)["segmentation"]
            picture = flatten(
                draw(view, corrected_stages(report.inference, view, report.corrections)), picture
            )
        lines = [*map(_said, report.opinions), *filter(None, (task.assumption for task in tasks)), DISCLAIMER]
        look = tasks[0].kind.mask.look if tasks else None
        return cls(
            *read_source(report, salt),
            anonymous=report.anonymous,
            version=text(" ".join([release(), *report.versions().values()]), 64),
            picture=captioned(picture, *lines),
            caption=" ".join(lines),
            directions=report.image.directions,
            spacing=tuple(report.scale.spacing) if report.scale.unit == "mm" else None,
            mask=np.zeros(report.image.shape, bool) if mask is None else mask,
            legend=getattr(look, "legend", "Not assessed: the image was refused"),
            corrected=bool(report.corrections),
            sections=list(_sections(report)),
        )

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its suffix."""
        from core.export.dicom.objects import dicom_files  # only the process that encodes loads highdicom

        return dicom_files(self)


def _said(opinion: Opinion) -> str:
    if opinion.task is None or opinion.finding is None:
        return f"Refused, no opinion. {sentence(opinion.reason or '')}"
    return f"{opinion.task.title}: {opinion.headline} ({printed(opinion.headline_score)})"


def _sections(report: Report) -> Iterator[Section]:
    for opinion in report.opinions:
        scores = {"Ensemble": opinion.probabilities} | {
            each.member.title: each.probabilities for each in opinion.members
        }
        numbers = [
            (f"{who}: {label}", share, "")
            for who, shares in scores.items()
            for label, share in (shares or {}).items()
        ]
        title, notes = "Refused", []
        if opinion.task and opinion.finding:
            title, notes = opinion.task.title, [sentence(opinion.reason)] if opinion.reason else []
            notes += [*wording.footnotes(report.inference.store, opinion.task), wording.NOT_A_RISK]
        yield Section(title, numbers, [_said(opinion), *notes, DISCLAIMER])
    for task in report.tasks[:1]:
        sizes = outline_sizes(report.inference, task, report.scale, report.corrections)
        numbers = [(each.title, each.value, each.unit) for each in sizes.measurements]
        yield Section(sizes.title, numbers, list(filter(None, [sizes.note])))
    marks = [f"{mark.shape} {words}" for mark, words in report.marks()]
    if own := report.readings() + report.notes() + marks:
        yield Section("The reader's opinion", [], own)
