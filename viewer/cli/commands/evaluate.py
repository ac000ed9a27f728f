"""`consilium evaluate`: score a task's models and write its card."""

from argparse import Namespace
from pathlib import Path

from core.tasks import built_in
from core.training.dataset import read_dataset
from core.training.evaluation.card import write_card
from viewer.cli.arguments import Add, add_flags, add_models, add_training
from viewer.cli.commands.common import chosen_store


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_training(add)
    add_models(add)
    add("--out", type=Path, metavar="DIR", help="(default: beside the models of --models, or else TASK-card)")
    add_flags(add, baselines="also train and score the comparison networks that do not ship")


def run(options: Namespace) -> int:
    """Evaluate. The shipped cards are replaced only when their folder is named."""
    task, store = built_in(options.task), chosen_store(options)
    dataset, baselines = read_dataset(task, options.data), None
    if options.baselines:
        from core.training.evaluation.baselines import score_baselines  # only these need torch
        from viewer.cli.commands.train import training_run

        baselines = score_baselines(dataset, store, training_run(options))
    own = store.root(task.name) == options.models
    out = options.out or (options.models / task.name if own else Path(f"{task.name}-card"))
    page = write_card(dataset, store, out, baselines)
    print(page.read_text("utf-8").partition("![")[0] + f"The whole card is in {page}.")
    return 0
