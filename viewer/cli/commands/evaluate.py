"""`consilium evaluate`: score a task's models and write its card."""

import pkgutil
from argparse import Namespace
from pathlib import Path

from core.support.paths import home
from core.tasks import built_in
from core.training import STANDALONE
from core.training.dataset import read_dataset
from core.training.evaluation.card import write_card
from viewer.cli.arguments import Add, add_flags, add_models, add_training
from viewer.cli.inputs import chosen_store


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_training(add)
    add_models(add)
    add("--out", type=Path, metavar="DIR", help="(default: beside the models of --models, or else TASK-card)")
    add_flags(add, baselines="also train and score the comparison networks that do not ship")


def run(options: Namespace) -> int:
    """Evaluate. The shipped cards are replaced only when their folder is named."""
    name, store = options.task.lower(), chosen_store(options)
    own = store.root(name) == options.models
    out = options.out or (options.models / name if own else Path(f"{name}-card"))
    if package := STANDALONE.get(name):
        evaluate = pkgutil.resolve_name(f"{package}.card:evaluate")
        page = evaluate(options.data, store, out, options.checkpoints or home() / "checkpoints")
    else:
        dataset, baselines = read_dataset(built_in(name), options.data), None
        if options.baselines:
            from core.training.evaluation.baselines import score_baselines  # only these need torch
            from viewer.cli.commands.train import training_run

            baselines = score_baselines(dataset, store, training_run(options))
        page = write_card(dataset, store, out, baselines)
    print(page.read_text("utf-8").partition("![")[0] + f"The whole card is in {page}.")
    return 0
