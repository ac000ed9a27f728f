"""The command line's grammar."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from core.release import release

Add = Callable[..., object]

_COMMANDS = {
    "analyze": "Print the panel's opinion of each image.",
    "render": "Write a view of each image as a PNG file.",
    "features": "Print the measured features of each image.",
    "report": "Write each image's report as PDF, DICOM, tables or a mask.",
    "learn": "Make a new task from your own labelled images.",
    "tasks": "List the tasks; export, import or remove a learned one.",
    "train": "Rebuild a task's models from labelled images.",
    "evaluate": "Score a task's models on labelled images and write its card.",
}
_TASK = "chest-tb, chest-covid, skin-lesion, brain-tumor or endometrium"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"consilium {release()}")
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
    _GRAMMARS[command](parser.add_argument)
    options = parser.parse_intermixed_args(arguments[named:], argparse.Namespace(command=command))
    drawing = command == "render" and not options.list
    if drawing and not (options.paths and options.out and bool(options.view) != bool(options.preset)):
        parser.error("give PATH, --out and either --view or --preset; or --list")
    return options


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return whole_number


def _images(add: Add, count: str = "+") -> None:
    add("paths", metavar="PATH", nargs=count, help="a file or a folder")
    add("--task", metavar="T", help=f"{_TASK}, or a learned task (default: by the kind of image)")
    _models(add)


def _models(add: Add) -> None:
    add(
        "--models", type=Path, metavar="DIR", help="use the tasks that `consilium train` wrote to this folder"
    )


def _flags(add: Add, **helps: str) -> None:
    for name, text in helps.items():
        add(f"--{name.replace('_', '-')}", action="store_true", help=text)


def _window(add: Add) -> None:
    _images(add, "*")
    add("--screenshot", type=Path, metavar="FILE", help="save the window once the opinion is drawn, and exit")
    _flags(
        add,
        sample="open a sample chest film",
        all_models="with --screenshot, wait for the members outside the ensemble too",
        blind="hide the models until you have recorded your own reading",
    )
    add("--version", action=_Version, nargs=0, help="print the version")


def _analyze(add: Add) -> None:
    _images(add)
    add("--csv", type=Path, metavar="FILE", help="also write a table for spreadsheets")
    _flags(
        add,
        json="print JSON lines",
        all_models="also run the members outside the ensemble",
        force="score refused images too; they stay marked as refused",
        overwrite="let --csv replace a file that is not an earlier table of opinions",
    )


def _features(add: Add) -> None:
    _images(add)
    _flags(add, json="print JSON lines")
    corners = ("TOP", "LEFT", "BOTTOM", "RIGHT")
    add("--region", type=int, nargs=4, metavar=corners, help="measure in this box, in pixels")


def _render(add: Add) -> None:
    _images(add, "*")
    add("--view", metavar="V", help="the view to draw")
    add("--preset", metavar="P", help="draw a preset of the lab instead, by its name or its file")
    add("--out", type=Path, metavar="DIR", help="a.dcm becomes DIR/a.dcm.png")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="change a parameter")
    _flags(add, list="print the names of the views; with --view or --preset, its parameters")


def _report(add: Add) -> None:
    _images(add)
    add("--out", type=Path, metavar="DIR", required=True, help="a.dcm becomes DIR/a.dcm.pdf and so on")
    _flags(
        add,
        pdf="a one-page report (with no format named: this and --dicom)",
        dicom="a Secondary Capture, a Segmentation and a Structured Report",
        csv="opinions and features as a table",
        json="opinions, features and readings",
        mask="the outline as a PNG file",
        hide_identity="leave out names, ids, dates, notes and file names",
        overwrite="replace earlier reports, instead of numbering the new ones",
    )


def _learn(add: Add) -> None:
    add("name", metavar="NAME", help="what to call the task: letters, digits and hyphens")
    add("data", metavar="DATA", help="a folder for each label, a labels table, or the word `readings`")
    add("--like", metavar="T", required=True, help=f"the task whose kind of image it reads: {_TASK}")
    _flags(add, overwrite="replace a learned task of this name")


def _tasks(add: Add) -> None:
    add("--export", nargs=2, metavar=("NAME", "FILE"), help="write a learned task to one file")
    add("--import", dest="source", type=Path, metavar="FILE", help="install a task from such a file")
    add("--remove", metavar="NAME", help="delete a learned task")
    _flags(add, overwrite="replace the file, or a learned task of the same name")


def _training(add: Add) -> None:
    add("task", metavar="TASK", help=_TASK)
    add("data", metavar="DATA", type=Path, help="the folder with labels.csv")
    add("--seed", type=_at_least(0), default=0)
    add("--epochs", type=_at_least(1), help="train every network this long, instead of by its recipe")
    add("--checkpoints", type=Path, metavar="DIR", help="to resume from (default: in the per-user folder)")


def _train(add: Add) -> None:
    _training(add)
    add("--out", type=Path, default=Path("consilium-models"), metavar="DIR", help="(default: %(default)s)")


def _evaluate(add: Add) -> None:
    _training(add)
    _models(add)
    add("--out", type=Path, metavar="DIR", help="(default: beside the models of --models, or else TASK-card)")
    _flags(add, baselines="also train and score the comparison networks that do not ship")


_GRAMMARS = {
    grammar.__name__[1:]: grammar
    for grammar in (_window, _analyze, _render, _features, _report, _learn, _tasks, _train, _evaluate)
}
