"""What a reading is about: the study as it stood, and the pictures on which it is stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.analysis import Result
from core.io.series import Source
from core.session.open_image import OpenImage
from core.session.reading.status import Scored
from core.storage.keys import Key
from core.storage.records import (
    installed_task,
)
from core.storage.studies import Item
from core.tasks.declaration import Task


class Target(NamedTuple):
    """A picture on which readings are stored, with its tasks and what the models say of it."""

    item: Item
    source: Source
    key: Key
    tasks: tuple[Task, ...]
    result: Result | None


@dataclass
class Context:
    """The study as it stood when a key was pressed, so that a reading can never land on the next patient."""

    scored: Scored
    item: Item
    image: OpenImage
    whole: bool
    asked: tuple[Task, ...]
    targets: list[Target] = field(default_factory=list)

    @property
    def joint(self) -> bool:
        """Whether a reading is of several pictures together."""
        return self.whole and self.scored.study.pictures > 1

    @property
    def tasks(self) -> tuple[Task | None, ...]:
        """The tasks to answer; where there is none, None stands for the reader's own words."""
        items = self.scored.study.items if self.whole else ()
        return tuple(dict.fromkeys((*self.asked, *(t for each in items for t in _tasks(each))))) or (None,)


def _tasks(item: Item) -> tuple[Task, ...]:
    return tuple(filter(None, map(installed_task, item.known.tasks or ())))


def _on_screen(context: Context, source: Source) -> Result | None:
    """The open picture's result, if that is the picture and its opinions have arrived."""
    image = context.image
    if source != image.source or image.tasks is None or not all(map(image.answered, image.asked)):
        return None
    return Result(tuple(image.unblinded.opinions.values()), image.key)


def is_known(context: Context, item: Item, source: Source) -> bool:
    """Whether a picture's key, tasks and result are at hand, so that a reading need not wait."""
    listed = context.whole and item.known.tasks is not None and item.key is not None
    ready = listed and (item.id in context.scored.results or len(item.series.sources) > 1)
    return ready or _on_screen(context, source) is not None


def target_of(context: Context, picture: tuple[Item, Source], glance: Result | None) -> Target | None:
    """A picture as a target, with a `glance` at it if it was not known; None if it cannot be read."""
    item, source = picture
    own = _on_screen(context, source) or glance
    if (key := (own and own.key) or dict(item.known.keys).get(source)) is None:
        return None
    tasks = [each.task for each in (own.opinions if own else ()) if each.task and each.finding]
    tasks += context.asked if item.id == context.item.id else ()
    tasks += _tasks(item) if context.whole else ()
    several = context.whole and len(item.series.sources) > 1
    result = context.scored.results.get(item.id) if several or own is None else own
    return Target(item, source, key, tuple(dict.fromkeys(tasks)), result)
