"""`consilium analyze`: print opinions."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from core.export.tables import opinion_table
from core.inference import wording
from core.inference.opinion import DISCLAIMER, Opinion, printed, summary
from core.inference.store import ModelStore
from core.tasks.declaration import Task
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.commands.common import chosen_files, chosen_store, chosen_task, examine_all, printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add)
    add("--csv", type=Path, metavar="FILE", help="also write a table for spreadsheets")
    add_flags(
        add,
        json="print JSON lines",
        all_models="also run the members outside the ensemble",
        force="score refused images too; they stay marked as refused",
        overwrite="let --csv replace a file that is not an earlier table of opinions",
    )


def run(options: Namespace) -> int:
    """Score each file."""
    task, store, files = chosen_task(options), chosen_store(options), chosen_files(options)
    failed, answered = False, dict[Task, None]()
    table = options.csv and opinion_table(options.csv, task, options.all_models, options.overwrite)
    with table or nullcontext() as add_row:
        for picture, result, error in examine_all(
            files, store, lambda _, each: each.opinions(task, options.all_models, options.force)
        ):
            opinions = result or [Opinion(None, "error", error)]
            for opinion in opinions:
                failed |= opinion.status == "error"
                if opinion.task and opinion.finding:
                    answered[opinion.task] = None
                if add_row:
                    add_row(*picture, opinion)
            lines = (
                (json.dumps(each.record(*picture)) for each in opinions)
                if options.json
                else map(printable, _rows(str(picture), opinions, store, options.all_models))
            )
            print("\n".join(lines), flush=True)
    if not options.json:
        print("\n".join(_footnotes(list(answered), store)))
    return int(failed)


def _rows(path: str, opinions: Sequence[Opinion], store: ModelStore, members: bool) -> Iterator[str]:
    yield path
    for opinion in opinions:
        task, finding = opinion.task, opinion.finding
        answer = (
            f"{printed(opinion.headline_score):>5}  {finding.headline}" if finding else f" {opinion.reason}"
        )
        yield f"  {task.name if task else '-':12} {opinion.status:9} {answer}" + (
            f" (most like {opinion.subtype})" if opinion.subtype else ""
        )
        details = [opinion.reason] if finding and opinion.reason else []
        for each in opinion.members if members and task else ():
            shares = each.error or "  ".join(
                f"{label} {printed(share)}" for label, share in (each.probabilities or {}).items()
            )
            accuracy = task and wording.accuracy(store, task, each.member)
            details.append(
                f"{'*' if each.in_ensemble else ' '} {each.member.name:19} {shares}"
                + (f"  (test {accuracy:.0%})" if accuracy else "")
            )
        yield from (" " * 26 + detail for detail in details)
    yield from (f"  {line}" for line in filter(None, (summary(opinions), *opinions[0].notices)))
    if members and any(opinion.members for opinion in opinions):
        yield "  * in the ensemble; test: balanced accuracy on the test images"


def _footnotes(tasks: Sequence[Task], store: ModelStore) -> Iterator[str]:
    for task in tasks:
        yield f"\n{task.name}\n" + "\n".join(
            f"  {printable(note)}" for note in wording.footnotes(store, task)
        )
    yield f"\n{wording.NOT_A_RISK}\n{DISCLAIMER}" if tasks else f"\n{DISCLAIMER}"
