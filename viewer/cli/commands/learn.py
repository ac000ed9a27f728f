"""`consilium learn`: make a task from a user's labelled images."""

from argparse import Namespace

from tqdm import tqdm

from core.inference.store import ModelStore
from core.support.errors import ConsiliumError
from core.tasks import built_in
from core.training.custom.learn import learn
from viewer.cli.arguments import TASKS, Add, add_flags
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("name", metavar="NAME", help="what to call the task: letters, digits and hyphens")
    add("data", metavar="DATA", help="a folder for each label, a labels table, or the word `readings`")
    add("--like", metavar="T", required=True, help=f"the task whose kind of image it reads: {TASKS}")
    add_flags(add, overwrite="replace a learned task of this name")


def run(options: Namespace) -> int:
    """Learn, and print the figures, the mistakes and what was noticed."""
    with tqdm(unit="image", delay=1, leave=False) as bar:

        def advanced(_: int, total: int) -> None:
            bar.total = total
            bar.update()

        outcome = learn(
            options.name, options.data, built_in(options.like), ModelStore(), options.overwrite, advanced
        )
    print("\n".join(map(printable, (outcome.card + outcome.details()).splitlines())))
    if outcome.task is None:
        raise ConsiliumError(outcome.verdict)
    print(f"\nUse it with `--task {outcome.task.name}`, or choose it in the window's Task box.")
    return 0
