"""The command line's grammar."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

_COMMANDS = {
    "analyze": "Print the panel's opinion of each image.",
    "render": "Write a view of each image as a PNG file.",
    "features": "Print the measured features of each image.",
    "train": "Rebuild a task's models from labelled images.",
    "evaluate": "Score a task's models on labelled images and write its card.",
}
_TASK = "chest-tb, chest-covid, skin-lesion, brain-tumor or endometrium"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow enough to notice at start-up

        print(f"consilium {version('consilium')}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options, with `command` set. Without a command's name, the window opens."""
    named = bool(arguments) and arguments[0] in _COMMANDS
    command = arguments[0] if named else "window"
    parser = argparse.ArgumentParser(
        f"consilium {command}" if named else "consilium",
        description=_COMMANDS.get(command, "A second opinion on a medical image, for research and teaching."),
        epilog=None
        if named
        else "other commands, each with its own --help:\n"
        + "\n".join(f"  {name:10}{text}" for name, text in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    if command in ("train", "evaluate"):
        add("task", metavar="TASK", help=_TASK)
        add("data", metavar="DATA", type=Path, help="the folder with labels.csv")
        add("--seed", type=_at_least(0), default=0)
        add("--epochs", type=_at_least(1), help="train every network this long, instead of by its recipe")
        add(
            "--checkpoints",
            type=Path,
            metavar="DIR",
            help="where training resumes from (default: in the per-user folder)",
        )
    else:
        add(
            "paths",
            metavar="PATH",
            nargs="*" if command in ("window", "render") else "+",
            help="a file or a folder",
        )
        add("--task", metavar="T", help=f"{_TASK} (default: by the kind of image)")
    if command != "train":
        add(
            "--models",
            type=Path,
            metavar="DIR",
            help="use the tasks that `consilium train` wrote to this folder",
        )

    if command == "window":
        add("--sample", action="store_true", help="open a sample chest film")
        add(
            "--screenshot",
            type=Path,
            metavar="FILE",
            help="save the window once the opinion is drawn, and exit",
        )
        add(
            "--all-models",
            action="store_true",
            help="with --screenshot, wait for the members outside the ensemble too",
        )
        add("--version", action=_Version, nargs=0, help="print the version")
    if command in ("analyze", "features"):
        add("--json", action="store_true", help="print JSON lines")
    if command == "analyze":
        add("--csv", type=Path, metavar="FILE", help="also write a table for spreadsheets")
        add("--all-models", action="store_true", help="also run the members outside the ensemble")
        add("--force", action="store_true", help="score refused images too; they stay marked as refused")
    if command == "features":
        add(
            "--region",
            type=int,
            nargs=4,
            metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
            help="measure in this box, in pixels",
        )
    if command == "render":
        add("--view", metavar="V", help="the view to draw")
        add("--out", type=Path, metavar="DIR", help="a.dcm becomes DIR/a.dcm.png")
        add("--set", action="append", default=[], metavar="NAME=VALUE", help="change a parameter")
        add("--list", action="store_true", help="print the names of the views; with --view, its parameters")
    if command == "train":
        add(
            "--out", type=Path, default=Path("consilium-models"), metavar="DIR", help="(default: %(default)s)"
        )
    if command == "evaluate":
        add(
            "--out",
            type=Path,
            metavar="DIR",
            help="(default: beside the models of --models, or else TASK-card)",
        )
        add(
            "--baselines",
            action="store_true",
            help="also train and score the comparison networks that do not ship",
        )

    options = parser.parse_intermixed_args(arguments[named:], argparse.Namespace(command=command))
    if command == "render" and not (options.list or (options.paths and options.view and options.out)):
        parser.error("give PATH, --view and --out, or --list")
    return options


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return whole_number
