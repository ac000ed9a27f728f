"""`consilium features`: print what is measured on each image."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from core.annotations.measurements import Group, feature_groups, feature_records, outline_groups
from core.inference.pipeline import Inference, unnamed
from core.processing.methods import geometry
from core.support.errors import ConsiliumError
from core.tasks.declaration import Task
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.inputs import Picture, chosen_files, chosen_store, chosen_task, examine_all
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add)
    add_flags(add, json="print JSON lines")
    corners = ("TOP", "LEFT", "BOTTOM", "RIGHT")
    add("--region", type=int, nargs=4, metavar=corners, help="measure in this box, in pixels")


def run(options: Namespace) -> int:
    """Measure each file."""
    named = chosen_task(options)

    def measure(_: Picture, inference: Inference) -> tuple[Task | None, list[Group]]:
        rows, columns = inference.image.shape
        box = geometry.WHOLE if options.region is None else np.divide(options.region, (rows, columns) * 2)
        if box.min() < 0 or box.max() > 1 or (box[2:] <= box[:2]).any():
            raise ConsiliumError(
                f"the region is empty or leaves the image, which has {rows} rows and {columns} columns"
            )
        tasks, objection = inference.triage(named)
        # Nuclei are outlined and features measured whatever the organ.
        task = tasks[0] if tasks and objection in (None, unnamed(tasks[0])) else None
        sizes = outline_groups(inference, task, region=box) if task else []
        return named or task, sizes + feature_groups(inference, named, box, task)

    failed = False
    for picture, result, error in examine_all(chosen_files(options), chosen_store(options), measure):
        failed |= error is not None
        task, groups = result or (None, [])
        lines = (
            [json.dumps(_record(picture, task, groups, error))]
            if options.json
            else map(printable, _rows(str(picture), groups, error))
        )
        print("\n".join(lines), flush=True)
    return int(failed)


def _record(picture: Picture, task: Task | None, groups: list[Group], error: str | None) -> dict[str, Any]:
    return {
        "path": picture.path,
        "frame": picture.number,
        "task": task and task.name,
        "status": "error" if error else "ok",
        "reason": error,
        "features": feature_records(groups) or None,
        "notes": {group.name: group.note for group in groups if group.note} or None,
    }


def _rows(path: str, groups: list[Group], error: str | None) -> Iterator[str]:
    yield f"{path}: {error}" if error else path
    for group in groups:
        yield ""
        yield f"  {group.title}" + (f". {group.note}" if group.note else "")
        for each in group.measurements:
            yield f"    {each.title:36}{each.text:>12}  {each.meaning}"
            if each.percentiles:
                yield (
                    " " * 54
                    + "percentile among "
                    + ", ".join(f"{label} {rank:.0f}" for label, rank in each.percentiles.items())
                )
