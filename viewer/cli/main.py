"""The `consilium` command: parse the arguments and hand over to one command's module."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from core.support.error_log import log_path
from core.support.errors import ConsiliumError, UsageError, describe
from viewer.cli.system import expanded, tune_process

_COMMANDS = {
    "analyze": "Print the models' opinion of each image or series.",
    "render": "Write a view of each image as a PNG file.",
    "features": "Print the measured features of each image.",
    "report": "Write each image's report as PDF, DICOM, tables or a mask.",
    "learn": "Make a new task from your own labelled images.",
    "tasks": "List the tasks; export, import or remove a learned one.",
    "nuclei": "Count and outline the nuclei in histology images.",
    "calibrate": "Set this site's threshold for a task, from your own labelled images.",
    "find": "List the studies in an archive.",
    "retrieve": "Fetch a study from an archive.",
    "send": "Store DICOM files in an archive.",
    "archives": "List, save, test or remove the archives that you use.",
    "serve": "Receive images, score them and send the results on; or show what is waiting.",
    "train": "Rebuild a task's models from labelled images.",
    "evaluate": "Score a task's models on labelled images and write its card.",
}
"""Each has a module in `commands`, with `add_arguments` and `run`. Without a name, `window` runs."""

_EXTRAS = dict.fromkeys(("torch", "timm", "onnx", "onnxscript"), "train") | {"matplotlib": "evaluate"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 after a failure, or 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe would get the local code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words.pop(0) if words and words[0] in _COMMANDS else "window"
    tune_process(window=command == "window")
    try:
        module = importlib.import_module(f"viewer.cli.commands.{command}")
        parser = _parser(command)
        module.add_arguments(parser.add_argument)
        options = parser.parse_intermixed_args(words)
        if sys.platform == "win32" and "paths" in options:
            options.paths = expanded(options.paths)
        status: int = module.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ConsiliumError, OSError) as error:
        print(f"consilium: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(str(error.name).partition(".")[0])) is None:
            raise
        extra = "train" if command == "train" else extra
        print(
            f"consilium: this needs {error.name}; run `pip install '.[{extra}]'` in the source folder",
            file=sys.stderr,
        )
        return 1
    except Exception as error:
        print(f"consilium: {describe(error)}; {log_path()} has the details", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _parser(command: str) -> argparse.ArgumentParser:
    if command in _COMMANDS:
        return argparse.ArgumentParser(f"consilium {command}", description=_COMMANDS[command])
    listing = "\n".join(f"  {name:10}{text}" for name, text in _COMMANDS.items())
    return argparse.ArgumentParser(
        "consilium",
        description="A second opinion on a medical image, for research and teaching.",
        epilog=f"other commands, each with its own --help:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
