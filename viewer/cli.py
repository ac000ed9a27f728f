"""The `consilium` command: parse the arguments and hand over to one command's module."""

import importlib
import io
import os
import sys
from collections.abc import Sequence

from core.errors import ConsiliumError, UsageError, describe
from core.faults import log_path
from viewer.arguments import parse
from viewer.system import tune_process

_EXTRAS = dict.fromkeys(("torch", "timm", "onnx", "onnxscript"), "train") | {"matplotlib": "evaluate"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 after a failure, or 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if arguments is None else arguments)
    tune_process(window=options.command == "window")
    try:
        status: int = importlib.import_module(f"viewer.commands.{options.command}").run(options)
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
        extra = "train" if options.command == "train" else extra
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
