"""`consilium analyze`: print opinions."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

from core.analysis import Request
from core.analysis.batches import Line, per_image, per_series
from core.analysis.volumes.findings import VolumeFindings
from core.export.tables import opinion_table
from core.inference import wording
from core.inference.opinion import DISCLAIMER, Opinion, printed, summary
from core.inference.store import ModelStore
from core.tasks.declaration import Task
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.inputs import chosen_files, chosen_store, chosen_task, with_progress
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add)
    add("--per", choices=("image", "series"), default="image", help="what one result covers (default: image)")
    add("--csv", type=Path, metavar="FILE", help="also write a table for spreadsheets")
    add_flags(
        add,
        json="print JSON lines",
        all_models="also run the members outside the ensemble",
        force="score refused images too; they stay marked as refused",
        overwrite="let --csv replace a file",
    )


def run(options: Namespace) -> int:
    """Score each image or series."""
    task, store, files = chosen_task(options), chosen_store(options), chosen_files(options)
    request = Request(store, task, all_models=options.all_models, force=options.force)
    failed, answered = False, dict[Task, bool]()
    table = options.csv and opinion_table(
        options.csv, task, options.all_models, options.overwrite, options.per == "series"
    )
    lines = per_series(files, request) if options.per == "series" else per_image(files, request)
    with table or nullcontext() as add_row:
        for line in with_progress(lines, len(files), lambda line: line.files):
            failed |= line.result.failed
            records = line.records()
            for opinion, record in zip(line.result.opinions, records, strict=True):
                if opinion.task and opinion.finding:
                    by_slice = not isinstance(line.result.details, VolumeFindings)
                    answered[opinion.task] = answered.get(opinion.task, False) or by_slice
                if add_row:
                    add_row(line.path, line.frame, opinion, record)
            rows = map(json.dumps, records) if options.json else map(printable, _rows(line, request))
            print("\n".join(rows), flush=True)
    if not options.json:
        print("\n".join(_footnotes(answered, store)))
    return int(failed)


def _rows(line: Line, request: Request) -> Iterator[str]:
    yield str(line)
    opinions = line.result.opinions
    for opinion in opinions:
        answer = (
            f"{printed(opinion.headline_score):>5}  {opinion.headline}"
            if opinion.finding
            else f" {opinion.reason}"
        )
        subtype = f" (most like {opinion.subtype})" if opinion.subtype else ""
        yield f"  {opinion.task.name if opinion.task else '-':14} {opinion.status:9} {answer}{subtype}"
        yield from (" " * 28 + detail for detail in _details(opinion, request))
    yield from (f"  {each}" for each in filter(None, (summary(opinions), *opinions[0].notices)))
    if request.all_models and any(opinion.members for opinion in opinions):
        yield "  * in the ensemble; test: balanced accuracy on the test images"


def _details(opinion: Opinion, request: Request) -> Iterator[str]:
    if opinion.finding and opinion.reason:
        yield opinion.reason
    for each in opinion.members if request.all_models else ():
        shares = "  ".join(f"{label} {printed(share)}" for label, share in (each.probabilities or {}).items())
        accuracy = opinion.task and wording.accuracy(request.store, opinion.task, each.member)
        tested = f"  (test {accuracy:.0%})" if accuracy else ""
        yield f"{'*' if each.in_ensemble else ' '} {each.member.name:19} {each.error or shares}{tested}"


def _footnotes(tasks: Mapping[Task, bool], store: ModelStore) -> Iterator[str]:
    """A task maps to False if it read only volumes, whose lines carry their own test figures."""
    for task, by_slice in tasks.items():
        notes = wording.footnotes(store, task) if by_slice else [f"Not assessed: {task.not_assessed}"]
        yield f"\n{task.name}\n" + "\n".join(f"  {printable(note)}" for note in notes)
    yield f"\n{wording.NOT_A_RISK}\n{DISCLAIMER}" if tasks else f"\n{DISCLAIMER}"
