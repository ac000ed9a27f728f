"""Chains kept by name: each paper's, and the user's own as JSON files in the per-user folder."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec

from core.session.lab.chain import MOST_LINKS, OPERATIONS, Chain, Link
from core.support.errors import ConsiliumError, UsageError
from core.support.files import write_files
from core.support.paths import home
from core.tasks import all_tasks, task_named
from core.tasks.declaration import Task

FORMAT = 1
_NAME = re.compile(r"\w[\w .,+()-]{0,59}")
_MOST_BYTES = 1 << 20


class _Versioned(msgspec.Struct):
    format: int


class _SavedLink(msgspec.Struct):
    """`added` names the operation of a step that the view does not have of its own."""

    id: str
    added: str | None
    inputs: tuple[str, ...]
    on: bool
    set: dict[str, int | float]


class _Preset(_Versioned):
    task: str | None
    view: str
    steps: list[_SavedLink]


def of_paper(task: Task) -> Chain:
    """The steps of a task's published member that has the most."""
    published = (member for member in task.members if member.published)
    return Chain.of(f"input-{max(published, key=lambda member: len(member.input.chain())).name}", task)


def names() -> list[str]:
    """The papers' presets, then the user's."""
    return [*_papers(), *sorted(path.stem for path in _folder().glob("*.json"))]


def save(name: str, chain: Chain) -> None:
    """Keep a chain in the per-user folder."""
    if not _NAME.fullmatch(name) or name.lower() in _papers():
        raise UsageError(
            "a preset's name has up to 60 letters, digits, spaces and hyphens, and is not a paper's"
        )
    home().mkdir(0o700, parents=True, exist_ok=True)
    write_files(_folder(), {f"{name}.json": msgspec.json.format(encode(chain))})


def encode(chain: Chain) -> bytes:
    """A chain as JSON with every value spelled out, so that a later default cannot change it."""
    steps = [
        _SavedLink(link.id, link.step.name if link.added else None, link.inputs, link.on, link.settings)
        for link in chain.links
    ]
    return msgspec.json.encode(_Preset(FORMAT, chain.task.name if chain.task else None, chain.view, steps))


def load(name: str) -> Chain:
    """A preset by its name, in any letter case, or by its file."""
    if name.lower() in _papers():
        return of_paper(_papers()[name.lower()])
    own = {path.stem.casefold(): path for path in _folder().glob("*.json")}
    path = _folder() / f"{name}.json" if name in names() else own.get(name.casefold(), Path(name))
    if not path.is_file():
        raise UsageError(f"there is no preset {name!r}; choose from {', '.join(names())}")
    try:
        with path.open("rb") as file:
            return decode(file.read(_MOST_BYTES))
    except ConsiliumError as error:
        raise UsageError(f"the preset {name} cannot be used: {error}") from error
    except (msgspec.DecodeError, ValueError, KeyError, StopIteration) as error:
        raise UsageError(f"the preset {name} is damaged, or is not a preset") from error


def decode(content: bytes) -> Chain:
    """The chain that `encode` wrote."""
    if msgspec.json.decode(content, type=_Versioned).format > FORMAT:
        raise UsageError("it is from a newer release of Consilium")
    preset = msgspec.json.decode(content, type=_Preset)
    base = Chain.of(preset.view, task_named(preset.task) if preset.task else None)
    # A view may have been rebuilt since; the steps that it had then stay among the task's other views.
    own = {step.name: step for view in (base.task.views if base.task else ()) for step in view.chain()}
    own |= {link.id: link.step for link in base.links}
    links: dict[str, Link] = {}
    for each in preset.steps:
        step = OPERATIONS[each.added] if each.added else own[each.id]
        if len(each.inputs) != len(step.inputs) or not set(each.inputs) <= set(links) or each.id in links:
            raise ValueError("its steps do not join up")
        values = tuple(p.parse(str(each.set.get(p.name, p.default))) for p in step.parameters)
        links[each.id] = Link(each.id, step, each.inputs, values, each.on, each.added is not None)
    if not 0 < len(links) <= MOST_LINKS:
        raise UsageError(f"a chain has from 1 to {MOST_LINKS} steps")
    return replace(base, links=tuple(links.values()))


def _papers() -> dict[str, Task]:
    return {f"paper-{task.name}": task for task in all_tasks() if task.paper}


def _folder() -> Path:
    return home() / "presets"
