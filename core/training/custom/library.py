"""Install, remove, export and import learned tasks. A task's file holds JSON, Markdown and plain arrays."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from core.inference.manifest import Manifest
from core.inference.store import CARD, ModelStore
from core.support.errors import ConsiliumError, ModelError, UsageError
from core.support.files import check_name, replacing, write_files
from core.support.paths import home
from core.tasks import all_tasks, learned
from core.tasks.declaration import Task
from core.training.custom import corrections

_MEMBER = re.compile(r"[a-z0-9_-]+/[a-z0-9-]+\.(json|md|npz)")
_MOST_BYTES = 32 * 1024**2


def free_name(name: str, overwrite: bool) -> str:
    """A name that a new task may take."""
    name = learned.checked_name(name, all_tasks())
    check_name(Path(name))
    if (learned.folder() / name).exists() and not overwrite:
        raise UsageError(f"there is already a learned task named {name}; remove it, or ask to overwrite it")
    return name


@contextmanager
def staging(name: str) -> Iterator[Path]:
    """Yield an empty folder, which becomes the task once the block has succeeded."""
    home().mkdir(0o700, parents=True, exist_ok=True)
    learned.folder().mkdir(0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=learned.folder(), prefix=".partial-") as scratch:
        yield Path(scratch, name)
        if (target := learned.folder() / name).exists():
            target.rename(Path(scratch, ".replaced"))
        Path(scratch, name).rename(target)


def among(words: Sequence[str], labels: Collection[str]) -> list[str]:
    """The labels that some words name, in any letter case. One word may list several, with commas."""
    named: list[str] = []
    for word in map(learned.plain_label, words):
        named += [word] if word in labels else filter(None, map(str.strip, word.split(",")))
    if unknown := [each for each in named if each not in labels]:
        raise UsageError(f"there is no label {unknown[0]!r}; the labels are {', '.join(sorted(labels))}")
    return list(dict.fromkeys(named))


def serious_among(words: Sequence[str], labels: Sequence[str]) -> tuple[str, ...]:
    """The labels that some words call serious. The word `none` says that no label is."""
    nothing = [learned.plain_label(each) for each in words] == ["none"] and "none" not in labels
    if not nothing and words and not among(words, labels):
        raise UsageError("name the serious labels, or say `none`")
    return () if nothing else tuple(label for label in labels if label in among(words, labels))


def seriousness(task: Task) -> str:
    """What has been said of a learned task's labels."""
    if task.findings[0].serious is None:
        return "Nobody has said which labels are serious, so none is shown as harmless."
    return f"Serious: {', '.join(each.name for each in task.findings if each.serious) or 'none'}."


def set_serious(name: str, words: Sequence[str]) -> Task:
    """Say which labels of a learned task are serious. Its scores and answers stay as they are."""
    source = _installed(name)
    name, content = source.name, (source / learned.FILE).read_bytes()
    description = learned.decode(name, content)
    changed = msgspec.json.encode(
        msgspec.structs.replace(description, serious=serious_among(words, description.labels))
    )
    before, task = (learned.parse(name, each, all_tasks()) for each in (content, changed))
    with staging(name) as folder:
        shutil.copytree(source, folder)
        write_files(folder, {learned.FILE: changed})
        if task.alarms != before.alarms:
            _score_the_other(folder, before.alarms[0].name, task.alarms[0].name)
    return task


def _score_the_other(folder: Path, old: str, new: str) -> None:
    """Restate a threshold and its figures for the other of two labels."""
    manifest, card = Manifest.read(folder), ModelStore(folder.parent).card(folder.name)
    manifest.thresholds = {new: 1 - manifest.thresholds[old]}
    manifest.write(folder)
    if card is not None:
        own = card["ensemble"]["test"]
        for was, now in (("sensitivity", "specificity"), ("specificity", "sensitivity"), ("AUC", "AUC")):
            own[f"{new} {now}"] = own.pop(f"{old} {was}")
        write_files(folder, {CARD: msgspec.json.encode(card | {"version": manifest.version})})


def remove(name: str) -> None:
    """Delete a learned task."""
    shutil.rmtree(folder := _installed(name))
    corrections.forget(folder.name)


def export_task(name: str, path: Path, overwrite: bool) -> Path:
    """Write a learned task to one file."""
    folder = _installed(name)
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists; choose another name, or ask to overwrite it")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.iterdir()):
            archive.writestr(zipfile.ZipInfo(f"{folder.name}/{file.name}"), file.read_bytes())
    return path


def import_task(path: Path, overwrite: bool) -> str:
    """Check a task's file, install it and give its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            (name,) = {each.partition("/")[0] for each in archive.namelist()}
            if not all(map(_MEMBER.fullmatch, archive.namelist())):
                raise ValueError("it holds other files")
            files = {each: archive.read(each) for each in _bounded(archive)}
        with staging(free_name(name, overwrite)) as folder:
            write_files(folder.parent, files)
            _check(folder)
    except ConsiliumError, OSError:
        raise
    except Exception as error:
        raise ModelError(f"{path} is damaged, or is not a task that Consilium exported") from error
    return name


def _bounded(archive: zipfile.ZipFile) -> list[str]:
    if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
        raise ModelError(f"the task is too large: the limit is {_MOST_BYTES >> 20} MiB unpacked")
    return archive.namelist()


def _check(folder: Path) -> None:
    task = learned.parse(folder.name, (folder / learned.FILE).read_bytes(), all_tasks())
    manifest = (store := ModelStore(folder.parent)).manifest(task.name)
    parts = ["gate", *(each.name for each in task.members), *(each.name for each in task.feature_sets)]
    if {name: list(files) for name, files in manifest.parts.items()} != {
        n: [f"{task.name}/{n}.npz"] for n in parts
    }:
        raise ValueError("its parts are not a learned task's")
    for name in parts:
        with zipfile.ZipFile(folder / f"{name}.npz") as arrays:
            _bounded(arrays)
        store.arrays(task.name, name)


def _installed(name: str) -> Path:
    if not (folder := learned.folder() / learned.checked_name(name, all_tasks())).is_dir():
        raise UsageError(f"there is no learned task named {name}")
    return folder
