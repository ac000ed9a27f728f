"""`consilium tasks`: list the tasks, and pass learned ones on."""

from argparse import Namespace
from pathlib import Path

from core.support.errors import UsageError
from core.tasks import all_tasks, learned_tasks
from core.training.custom import library
from viewer.cli.arguments import Add, add_flags
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("--export", nargs=2, metavar=("NAME", "FILE"), help="write a learned task to one file")
    add("--import", dest="source", type=Path, metavar="FILE", help="install a task from such a file")
    add(
        "--serious",
        nargs="+",
        metavar=("NAME", "LABEL"),
        help="say which of its labels are serious, or `none`",
    )
    add("--remove", metavar="NAME", help="delete a learned task")
    add_flags(add, overwrite="replace the file, or a learned task of the same name")


def run(options: Namespace) -> int:
    """Do what the options ask, then list the tasks."""
    if options.serious and len(options.serious) < 2:
        raise UsageError("--serious takes a task's name, then its serious labels or `none`")
    if options.export:
        library.export_task(options.export[0], Path(options.export[1]), options.overwrite)
    if options.source:
        library.import_task(options.source, options.overwrite)
    if options.serious:
        library.set_serious(options.serious[0], options.serious[1:])
    if options.remove:
        library.remove(options.remove)
    for task in (*all_tasks(), *learned_tasks()):
        print(printable(f"{task.name:16} {task.title}: {', '.join(task.labels)}"))
        if task not in all_tasks():
            print(printable(f"{'':16} {library.seriousness(task)}"))
    return 0
