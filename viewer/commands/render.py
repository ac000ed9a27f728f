"""`consilium render`: write a view of each image."""

import itertools
import os
import sys
from argparse import Namespace
from pathlib import Path

from core.errors import ConsiliumError
from core.export.pictures import write_png
from core.images import find_images
from core.models.examination import Examination
from core.steps.common import ORIGINAL
from core.views.catalogue import find_view, needs_task, parameters_of, parse_settings, view_names, views_of
from core.views.layers import draw, flatten
from viewer.commands.common import Picture, chosen_files, chosen_store, chosen_task, examine_all, printable


def run(options: Namespace) -> int:
    """Draw each file, or list the views."""
    task, view = chosen_task(options), (options.view or "").lower()
    if options.list and not view:
        print("\n".join(views_of(task) if task else view_names()))
        return 0
    recognise = needs_task(view) and task is None
    if options.list:
        for each in parameters_of(view, task).values():
            print(f"{each.name}={each.default:g}  ({each.low:g} to {each.high:g}; {each.unit})")
        return 0
    settings = parse_settings(view, options.set, task)
    targets = _targets(options.paths, chosen_files(options), options.out)

    def render(picture: Picture, examination: Examination) -> Path:
        own = task
        if recognise:
            tasks, objection = examination.triage(None)
            if objection:
                raise ConsiliumError(f"{objection}; name a --task to draw its {view} all the same")
            own = tasks[0]
        step, image, target = find_view(view, own), examination.image, targets[picture.path]
        pixels = flatten(draw(step, examination.experiment(settings)), image.display)
        if step is ORIGINAL and image.graphics is not None:
            pixels = pixels.copy()
            pixels[image.graphics] = 255
        if picture.number not in (None, 1):
            target = target.with_suffix(".frames") / f"{picture.number:04}.png"
        write_png(target, pixels)
        return target

    failed = False
    for picture, target, error in examine_all(list(targets), chosen_store(options), render):
        failed |= error is not None
        print(
            printable(f"{picture}: {error}" if error else str(target)),
            file=sys.stderr if error else sys.stdout,
        )
    return int(failed)


def _targets(paths: list[str], files: list[str], out: Path) -> dict[str, Path]:
    """A file for each source that is no other's and is no source. A folder's subfolders are kept."""
    taken = {os.path.realpath(file).casefold() for file in files}
    targets: dict[str, Path] = {}
    for path in paths:
        for file in (file for file in find_images([path]) if file not in targets):
            name = os.path.relpath(file, path if os.path.isdir(path) else os.path.dirname(path) or ".")
            name = name.replace(f".zip{os.sep}", f".zip.files{os.sep}")  # the archive may lie in `out`
            choices = (out / (f"{name}.png" if n == 1 else f"{name} ({n}).png") for n in itertools.count(1))
            targets[file] = next(
                choice for choice in choices if os.path.realpath(choice).casefold() not in taken
            )
            taken.add(os.path.realpath(targets[file]).casefold())
    return targets
