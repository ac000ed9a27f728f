"""`consilium train`: rebuild a task's models."""

from argparse import Namespace
from pathlib import Path

from core.support.paths import home
from core.tasks import built_in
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
    add("--out", type=Path, default=Path("consilium-models"), metavar="DIR", help="(default: %(default)s)")


def run(options: Namespace) -> int:
    """Train, and say what to do next."""
    folder = train(read_dataset(built_in(options.task), options.data), options.out, training_run(options))
    print(
        f"Wrote {folder}. Give `--models {options.out}` to `consilium evaluate`, "
        "then to any command that should use them."
    )
    return 0
