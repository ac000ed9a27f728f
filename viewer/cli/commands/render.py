"""`consilium render`: write a view of each image."""

import itertools
import os
import sys
from argparse import Namespace
from pathlib import Path

from core.inference.pipeline import Inference
from core.processing.methods import codecs
from core.processing.steps.common import ORIGINAL
from core.rendering.catalogue import parse_settings, task_for_view, view_names, views_of
from core.session.lab import presets
from core.session.lab.chain import Chain
from core.session.lab.runner import ChainRunner
from core.support.errors import UsageError
from core.support.files import write_files
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.inputs import Picture, chosen_files, chosen_store, chosen_task, examine_all, output_names
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add, "*")
    add("--view", metavar="V", help="the view to draw")
    add("--preset", metavar="P", help="draw a preset of the lab instead, by its name or its file")
    add("--out", type=Path, metavar="DIR", help="a.dcm becomes DIR/a.dcm.png")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="change a parameter")
    add_flags(
        add,
        list="print the names of the views; with --view or --preset, its parameters",
        overwrite="replace earlier pictures, instead of numbering the new ones",
    )


def run(options: Namespace) -> int:
    """Draw each file, or list the views."""
    if not options.list and not (
        options.paths and options.out and bool(options.view) != bool(options.preset)
    ):
        raise UsageError("give PATH, --out and either --view or --preset; or --list")
    task, view = chosen_task(options), (options.view or "").lower()
    if options.list and not view and not options.preset:
        print("\n".join(views_of(task) if task else view_names()))
        return 0
    chain = presets.load(options.preset) if options.preset else Chain.of(view, task)
    if options.list:
        for link, each in chain.parameters:
            print(f"{each.name}={link.settings[each.name]:g}  ({each.low:g} to {each.high:g}; {each.unit})")
        return 0
    settings = parse_settings([each for _, each in chain.parameters], options.set)
    targets = _targets(options.paths, chosen_files(options), options.out)
    reserved = {*map(_identity, targets), *map(_identity, targets.values())}

    def render(picture: Picture, inference: Inference) -> Path:
        own = chain if options.preset else Chain.of(view, task_for_view(inference, view, task))
        stage = ChainRunner(inference).run(own.with_settings(settings), inside=False)[-1]
        image, target = inference.image, targets[picture.path]
        pixels = stage.picture(image.display)
        if stage.step is ORIGINAL and image.graphics is not None:
            pixels = pixels.copy()
            pixels[image.graphics] = 255
        if picture.number not in (None, 1):
            target = target.with_suffix(".frames") / f"{picture.number:04}.png"
        return _write(target, codecs.png(pixels), options.overwrite, reserved)

    failed = False
    for picture, target, error in examine_all(list(targets), chosen_store(options), render):
        failed |= error is not None
        print(
            printable(f"{picture}: {error}" if error else str(target)),
            file=sys.stderr if error else sys.stdout,
        )
    return int(failed)


def _targets(paths: list[str], files: list[str], out: Path) -> dict[str, Path]:
    """A file for each source that is no other's and is no source."""
    taken = {_identity(file) for file in files}
    targets: dict[str, Path] = {}
    for file, name in output_names(paths).items():
        choices = (out / (f"{name}.png" if n == 1 else f"{name} ({n}).png") for n in itertools.count(1))
        targets[file] = next(choice for choice in choices if _identity(choice) not in taken)
        taken.add(_identity(targets[file]))
    return targets


def _write(target: Path, content: bytes, overwrite: bool, reserved: set[str]) -> Path:
    """Another picture of the same name, which may be another patient's, is kept unless told otherwise."""
    numbered = (target.with_stem(f"{target.stem} ({n})") for n in itertools.count(2))
    choices = itertools.chain([target], (each for each in numbered if _identity(each) not in reserved))
    path = next(each for each in choices if overwrite or not each.exists() or each.read_bytes() == content)
    write_files(path.parent, {path.name: content})
    return path


def _identity(path: str | Path) -> str:
    return os.path.realpath(path).casefold()
