"""`consilium train`: rebuild a task's models, or a model that belongs to no task."""

import pkgutil
from argparse import Namespace
from pathlib import Path

from core.support.paths import home
from core.tasks import built_in
from core.training import STANDALONE
from core.training.dataset import read_dataset
from core.training.networks.fitting import Run
from core.training.train import train
from viewer.cli.arguments import Add, add_training


def training_run(options: Namespace) -> Run:
    """The settings that the options give."""
    return Run(options.checkpoints or home() / "checkpoints", options.seed, options.epochs)


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_training(add)
    add(
        "--only",
        nargs="*",
        metavar="PART",
        help="train only these, copy the other parts, and calibrate again",
    )
    add("--out", type=Path, default=Path("consilium-models"), metavar="DIR", help="(default: %(default)s)")


def run(options: Namespace) -> int:
    """Train, and say what to do next."""
    settings = training_run(options)
    if package := STANDALONE.get(options.task.lower()):
        train_model = pkgutil.resolve_name(f"{package}.train:train")
        folder = train_model(options.data, options.out, settings.checkpoints, settings.seed)
    else:
        folder = train(
            read_dataset(built_in(options.task), options.data), options.out, settings, options.only
        )
    print(
        f"Wrote {folder}. Give `--models {options.out}` to `consilium evaluate`, "
        "then to any command that should use them."
    )
    return 0
