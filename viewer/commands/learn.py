"""`consilium learn`: make a task from a user's labelled images."""

from argparse import Namespace

from tqdm import tqdm

from core.errors import ConsiliumError
from core.learning.learn import learn
from core.models.store import ModelStore
from core.tasks import built_in
from viewer.commands.common import printable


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
