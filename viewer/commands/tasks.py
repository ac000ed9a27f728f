"""`consilium tasks`: list the tasks, and pass learned ones on."""

from argparse import Namespace
from pathlib import Path

from core.learning import library
from core.tasks import all_tasks, learned_tasks
from viewer.commands.common import printable


def run(options: Namespace) -> int:
    """Do what the options ask, then list the tasks."""
    if options.export:
        library.export_task(options.export[0], Path(options.export[1]), options.overwrite)
    if options.source:
        library.import_task(options.source, options.overwrite)
    if options.remove:
        library.remove(options.remove)
    for task in (*all_tasks(), *learned_tasks()):
        print(printable(f"{task.name:16} {task.title}: {', '.join(task.labels)}"))
    return 0
