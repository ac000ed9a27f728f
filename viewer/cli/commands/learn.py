"""`consilium learn`: make a task from a user's labelled images."""

from argparse import Namespace

from tqdm import tqdm

from core.inference.store import ModelStore
from core.support.errors import ConsiliumError, DatasetError, UsageError
from core.tasks import built_in
from core.training.custom.learn import Plan, learn
from core.training.labels import HEADINGS, UnclearColumnError
from viewer.cli.arguments import TASKS, Add, add_flags
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("name", metavar="NAME", help="what to call the task: letters, digits and hyphens")
    add("data", metavar="DATA", help="a folder for each label, a table, or the word `readings` or `regions`")
    add("--like", metavar="T", required=True, help=f"the task whose kind of image it reads: {TASKS}")
    listing = {"nargs": "+", "action": "extend", "metavar": "LABEL"}
    add(
        "--serious",
        **listing,
        help="the labels that are serious, or `none` (default: none counts as harmless)",
    )
    add("--order", **listing, help="every label, from the lowest grade up (default: by their numbers)")
    add(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=HEADING",
        help="the table's file, label or patient",
    )
    add("--um-per-pixel", type=float, metavar="X", help="the fields' scale, at which slides are then scored")
    add_flags(add, overwrite="replace a learned task of this name")


def run(options: Namespace) -> int:
    """Learn, and print the figures, the mistakes and what was noticed."""
    columns = {
        role.strip().lower(): heading for role, _, heading in (each.partition("=") for each in options.column)
    }
    if set(columns) - set(HEADINGS) or not all(columns.values()):
        raise UsageError(f"--column takes ROLE=HEADING, where the role is one of {', '.join(HEADINGS)}")
    plan = Plan(
        *(options.name, options.data, built_in(options.like)),
        serious=options.serious,
        order=options.order,
        columns=columns,
        um_per_pixel=options.um_per_pixel,
        overwrite=options.overwrite,
    )
    with tqdm(unit="image", delay=1, leave=False) as bar:

        def advanced(_: int, total: int) -> None:
            bar.total = total
            bar.update()

        try:
            outcome = learn(plan, ModelStore(), advanced)
        except UnclearColumnError as error:
            raise DatasetError(f"{error}. Or pick one with --column {error.role}=HEADING") from error
    print("\n".join(map(printable, (outcome.card + outcome.details()).splitlines())))
    if not outcome.kept:
        raise ConsiliumError(outcome.verdict)
    name = outcome.task.name
    print(f"\nUse it with `--task {name}`, or choose it in the window's Task box.")
    if options.serious is None:
        print("No label is shown as harmless until you say which are serious:")
        print(f"  consilium tasks --serious {name} LABEL...")
    return 0
