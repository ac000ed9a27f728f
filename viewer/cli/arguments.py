"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from core.support.release import release

Add = Callable[..., object]

TASKS = "chest-tb, chest-covid, chest-findings, skin-lesion, brain-tumor or endometrium"


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"consilium {release()}")
        parser.exit()


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return whole_number


def add_images(add: Add, count: str = "+") -> None:
    add("paths", metavar="PATH", nargs=count, help="a file or a folder")
    add("--task", metavar="T", help=f"{TASKS}, or a learned task (default: by the kind of image)")
    add_models(add)


def add_models(add: Add) -> None:
    add(
        "--models", type=Path, metavar="DIR", help="use the tasks that `consilium train` wrote to this folder"
    )


def add_flags(add: Add, **helps: str) -> None:
    for name, text in helps.items():
        add(f"--{name.replace('_', '-')}", action="store_true", help=text)


def add_training(add: Add) -> None:
    add("task", metavar="TASK", help=TASKS)
    add("data", metavar="DATA", type=Path, help="the folder with labels.csv")
    add("--seed", type=at_least(0), default=0)
    add("--epochs", type=at_least(1), help="train every network this long, instead of by its recipe")
    add("--checkpoints", type=Path, metavar="DIR", help="to resume from (default: in the per-user folder)")
