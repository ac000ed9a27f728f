"""The File menu's commands for learned tasks. What they need is loaded only when one is given."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from core.session.controller import Session
from core.support.jobs import Priority, Stamp
from core.tasks import learned, learned_tasks, task_named
from core.tasks.declaration import Task
from viewer.dialogs.common import ask_for_file
from viewer.dialogs.learning.labels import SeriousDialog
from viewer.shell import Shell

_FILES = f"Task (*{learned.SUFFIX})"


def install(shell: Shell, session: Session) -> None:
    """Add the commands."""

    def of_chosen(act: Callable[[Shell, Session, Task], None]) -> None:
        if (task := session.task) is None or task not in learned_tasks():
            session.notices.say("Choose a learned task in the Task box first.")
        else:
            act(shell, session, task)

    add = partial(shell.menus.add, "File")
    shell.menus.separate("File")
    add("Learn from my cases…", partial(_learn, shell, session), "Ctrl+L")
    add("Serious labels of the learned task…", partial(of_chosen, _ask_what_is_serious))
    add("Import a learned task…", partial(_import, shell, session), "Ctrl+Shift+I")
    add("Export the learned task…", partial(of_chosen, _export), "Ctrl+Shift+L")


def _learn(shell: Shell, session: Session) -> None:
    from viewer.dialogs.learning.form import LearnDialog

    dialog = LearnDialog(shell.parent, session)
    dialog.mistakes.opened.connect(shell.opening)
    dialog.show()


def _ask_what_is_serious(shell: Shell, session: Session, task: Task) -> None:
    from core.training.custom import library

    def store() -> None:
        if (serious := dialog.labels.serious) is not None:
            _then_choose(session, lambda: library.set_serious(task.name, serious).name)

    dialog = SeriousDialog(shell.parent, task)
    dialog.accepted.connect(store)
    dialog.open()


def _export(shell: Shell, session: Session, task: Task) -> None:
    from core.training.custom import library

    if path := ask_for_file(shell.parent, "Export the task", task.name + learned.SUFFIX, _FILES):
        session.exports.run(lambda: [library.export_task(task.name, path, overwrite=True)])


def _import(shell: Shell, session: Session) -> None:
    from core.training.custom import library

    def ask_if_unsaid(task: Task) -> None:
        if task.findings[0].serious is None:
            _ask_what_is_serious(shell, session, task)

    if path := QFileDialog.getOpenFileName(shell.parent, "Import a task", "", _FILES)[0]:
        _then_choose(session, partial(library.import_task, Path(path), overwrite=False), ask_if_unsaid)


def _then_choose(
    session: Session, write: Callable[[], str], then: Callable[[Task], None] = lambda task: None
) -> None:
    def choose(name: str) -> None:
        session.store.forget(name)
        session.choose_task(task := task_named(name))
        then(task)

    session.workers.submit(Stamp(), Priority.RESULT, write, choose, session.notices.failed)
