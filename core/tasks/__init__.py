"""The clinical questions. Each public module here that defines `TASK` adds one."""

import importlib
import pkgutil
from functools import cache

from core.support.errors import UsageError
from core.tasks import learned
from core.tasks.declaration import Kind, Task


@cache
def all_tasks() -> tuple[Task, ...]:
    """Every built-in task, each kind's home task before the others of its kind."""
    modules = (importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    tasks: list[Task] = [module.TASK for module in modules if hasattr(module, "TASK")]
    return tuple(sorted(tasks, key=lambda task: (task.kind.title, task.name != task.kind.home)))


def learned_tasks() -> tuple[Task, ...]:
    """The user's own tasks. They answer only when they are named."""
    return learned.installed(all_tasks())


def task_named(name: str) -> Task:
    """The built-in or learned task with this name, in any letter case."""
    for task in all_tasks():
        if task.name == name.lower():
            return task
    if (own := learned.named(name.lower(), all_tasks())) is not None:
        return own
    names = ", ".join(task.name for task in (*all_tasks(), *learned_tasks()))
    raise UsageError(f"there is no task {name!r}; choose from {names}")


def built_in(name: str) -> Task:
    """The task with this name, which may not be a learned one."""
    if (task := task_named(name)) not in all_tasks():
        raise UsageError(f"{task.name} is a learned task, and this needs a built-in one")
    return task


def all_kinds() -> tuple[Kind, ...]:
    """Every kind of image that some task reads."""
    return tuple(dict.fromkeys(task.kind for task in all_tasks()))


def tasks_for(kind: Kind) -> tuple[Task, ...]:
    """The tasks that read a kind of image."""
    return tuple(task for task in all_tasks() if task.kind is kind)
