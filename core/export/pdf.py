"""The one-page PDF report."""

import re
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from core.annotations.markup import AREAS
from core.annotations.measurements import corrected_stages, outline_sizes
from core.export.pages import embedded, typeset
from core.export.report import Report
from core.inference import wording
from core.inference.opinion import Opinion, printed, summary
from core.inference.store import ModelStore
from core.inference.verdict import member_answer
from core.processing.methods import contrast, geometry
from core.processing.steps import Outline, Step
from core.processing.steps.common import CEED_CANNY, CLAHE, TEXTURE
from core.rendering.catalogue import views_of
from core.rendering.layers import blend, draw
from core.storage.records import now, when
from core.support.errors import sentence
from core.support.release import release
from core.support.types import Array

_SIDE, _INK = 720, (240, 228, 66)
_MOST_MARKS, _LONGEST_NOTES = 20, 2500


def pdf(report: Report) -> bytes:
    """The file's content."""
    image, tasks = report.image, report.tasks
    versions = "".join(f"; {name} {version}" for name, version in report.versions().items())
    about = (
        image.acquisition.modality,
        image.acquisition.view_position,
        "{1} x {0} pixels".format(*image.shape),
    )
    facts = [
        (
            "Patient",
            "Identity hidden. Text burnt into the pixels stays."
            if report.anonymous
            else " · ".join(image.acquisition.identity),
        ),
        ("Case", report.record.group),
        ("Image", " · ".join(filter(None, (report.name, *about)))),
        ("Made", "" if report.anonymous else when(now())),
        ("Notice", " ".join(image.notices)),
    ]
    notes = "\n".join(report.notes())
    notes = notes if len(notes) <= _LONGEST_NOTES else f"{notes[:_LONGEST_NOTES]}… (continued in Consilium)"
    return typeset(
        "report",
        {
            "facts": [(name, value) for name, value in facts if value],
            "views": _views(report),
            "summary": summary(report.opinions),
            "opinions": [_opinion(each, report.inference.store) for each in report.opinions],
            "meaning": wording.NOT_A_RISK if tasks else "",
            "sections": [
                ("Measurements", _measurements(report) or ["None."]),
                ("The reader's opinion", (report.readings() or ["None recorded."]) + notes.splitlines()),
            ],
            "made_by": f"Consilium {release()}{versions}",
        },
    )


def _views(report: Report) -> list[dict[str, str]]:
    inference, display = report.inference, report.image.display
    small = geometry.fit(display, _SIDE)

    def view(step: Step) -> tuple[str, Array]:
        corrections = report.corrections if isinstance(step.look, Outline) else None
        layer = draw(step, corrected_stages(inference, step, corrections), _SIDE)
        title = f"{step.title}: {step.look.legend}" if isinstance(step.look, Outline) else step.title
        pixels = geometry.resize(layer.pixels, *small.shape[:2])
        return title + ", corrected" * bool(corrections), blend(
            small, pixels, 0.7
        ) if layer.is_overlay else pixels

    own = [views_of(task)["segmentation"] for task in report.tasks[:1]]
    own += [views_of(task)["heatmap"] for task in report.tasks]
    steps = [CLAHE, CEED_CANNY, *[TEXTURE] * (len(own) == 2), *own]
    views = [("Original", _marked(small, report)), *map(view, steps)]
    return [
        {"title": title, "picture": embedded(pixels, report.image.pixel_aspect)} for title, pixels in views
    ]


def _marked(picture: Array, report: Report) -> Array:
    marked = contrast.rgb(picture).copy()
    for number, (mark, _) in enumerate(report.marks()[:_MOST_MARKS], 1):
        line = (mark.outline() * picture.shape[1::-1]).astype(np.int32)
        parts = [line[:2], line[2:]] if mark.shape == "ratio" else [line]
        cv2.polylines(marked, parts, mark.shape in AREAS, _INK, 3, cv2.LINE_AA)
        cv2.putText(
            marked, str(number), (line[-1] + 8).tolist(), cv2.FONT_HERSHEY_SIMPLEX, 1, _INK, 2, cv2.LINE_AA
        )
    return marked


def _measurements(report: Report) -> list[str]:
    lines = []
    for task in report.tasks[:1]:
        sizes = outline_sizes(report.inference, task, report.scale, report.corrections)
        for region, each in groupby(
            sizes.measurements, lambda one: "".join(re.findall(r"^Region \d+ ", one.title))
        ):
            values = ", ".join(f"{one.title.removeprefix(region).lower()} {one.text}" for one in each)
            lines.append(f"{sizes.title}{f', {region.lower().strip()}' * bool(region)}: {values}")
        lines += filter(None, [sizes.note])
    marks = report.marks()
    lines += [
        f"{n}. {mark.shape.capitalize()} {words}" for n, (mark, words) in enumerate(marks[:_MOST_MARKS], 1)
    ]
    return lines + [f"{len(marks) - _MOST_MARKS} more marks are not shown."] * (len(marks) > _MOST_MARKS)


def _opinion(opinion: Opinion, store: ModelStore) -> dict[str, Any]:
    task, finding, lines = opinion.task, opinion.finding, [sentence(opinion.reason)] if opinion.reason else []
    if task is None or finding is None:
        return {
            "title": "Refused",
            "headline": "No opinion",
            "score": "",
            "tone": "",
            "lines": lines,
            "tables": [],
            "notes": [],
        }

    def members(inside: bool) -> list[tuple[str, float, str, str]]:
        rows = []
        for each in (each for each in opinion.members if each.in_ensemble == inside):
            accuracy = wording.accuracy(store, task, each.member)
            if each.probabilities is None:
                rows.append((f"{each.member.title} failed", 0.0, "", ""))
                continue
            _, share, words = member_answer(task, store.manifest(task.name).thresholds, each.probabilities)
            name = ": ".join(filter(None, (each.member.title, words)))
            rows.append((name, share, printed(share), f"{accuracy:.0%}" if accuracy else ""))
        return rows

    shares = [
        (task.labels[label], share, printed(share), "")
        for label, share in (opinion.probabilities or {}).items()
    ]
    tables = [
        ("The ensemble", shares if len(shares) > 2 else []),
        ("Its members, with their balanced accuracy", members(True)),
        ("For comparison, not counted", members(False)),
    ]
    return {
        "title": task.title,
        "headline": opinion.headline,
        "score": printed(opinion.headline_score),
        "tone": "" if opinion.status != "ok" else "serious" if finding.serious else "calm",
        "lines": lines + [f"Type most like: {opinion.subtype}."] * bool(opinion.subtype),
        "tables": [table for table in tables if table[1]],
        "notes": wording.footnotes(store, task),
    }
