"""A chain as a labelled figure, and a sweep as an animation."""

from collections.abc import Collection
from pathlib import Path

from PIL import Image as Pillow

from core.export.pages import embedded, typeset
from core.export.pictures import captioned
from core.inference.opinion import DISCLAIMER
from core.processing.methods import geometry
from core.processing.steps import Parameter
from core.rendering.catalogue import views_of
from core.session.lab.chain import Chain, Link
from core.session.lab.predictions import sweep
from core.session.lab.runner import ChainRunner
from core.support.files import replacing, write_files

_SIDE, _FRAMES, _FRAME_MILLISECONDS = 720, 16, 220


def write_figure(
    path: Path, runner: ChainRunner, chain: Chain, chosen: Collection[str] | None = None
) -> None:
    """The `chosen` stages, or else all, with their parameters, as a PDF or else a PNG file."""
    image = runner.inference.image
    small = geometry.fit(image.display, _SIDE)
    panels = [
        {
            "title": stage.step.title,
            "settings": _settings(chain[stage.id]) if stage.id == stage.link else "",
            "picture": embedded(stage.picture(small), image.pixel_aspect, lossless=True),
        }
        for stage in runner.run(chain)
        if stage.visible and chain[stage.link].on and (chosen is None or stage.id in chosen)
    ]
    data = {"title": views_of(chain.task)[chain.view].title + ", step by step", "panels": panels}
    write_files(
        path.parent, {path.name: typeset("figure", data, "pdf" if path.suffix.lower() == ".pdf" else "png")}
    )


def write_animation(
    path: Path, runner: ChainRunner, chain: Chain, link: str, parameter: Parameter, shown: str
) -> None:
    """The stage `shown` as one parameter runs through its range and back, as a GIF file."""
    small, frames = geometry.fit(runner.inference.image.display, _SIDE), []
    for value, varied in sweep(chain, link, parameter, _FRAMES):
        stage = next(each for each in runner.run(varied, shown) if each.id == shown)
        words = f"{chain[link].step.title}: {parameter.title.lower()} ({parameter.unit}) = {value:g}"
        frames.append(
            Pillow.fromarray(captioned(geometry.fit(stage.picture(small), _SIDE), words, DISCLAIMER))
        )
    frames = [frame.resize(frames[0].size) for frame in frames + frames[-2:0:-1]]
    with replacing(path) as temporary:
        frames[0].save(
            temporary, "GIF", append_images=frames[1:], save_all=True, duration=_FRAME_MILLISECONDS, loop=0
        )


def _settings(link: Link) -> str:
    return "; ".join(
        f"{each.title.lower()} ({each.unit}): {link.settings[each.name]:g}" for each in link.step.parameters
    )
