"""The lesson that is being written, and the pages of a chain that has none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from core.io.series import Source
from core.session.exports import Ask, Batch, Exports
from core.session.lab.chain import Chain
from core.session.lab.lesson_file import MOST_PAGES, Page, read_lesson, write_lesson
from core.support.errors import UsageError


class Lesson:
    """Pages in order, of which one is chosen.

    Attributes
    ----------
    chosen
        The index of the page in hand; -1 while there are none.
    path
        The file that it was opened from or last saved to.
    """

    changed = Signal()

    def __init__(self, exports: Exports) -> None:
        self._exports = exports
        self.pages: tuple[Page, ...] = ()
        self._saved: tuple[Page, ...] = ()
        self.chosen = -1
        self.path: Path | None = None
        self._before: list[tuple[tuple[Page, ...], int]] = []

    @property
    def page(self) -> Page | None:
        """The chosen page."""
        return self.pages[self.chosen] if self.pages else None

    @property
    def unsaved(self) -> bool:
        """Whether quitting would lose any work."""
        return bool(self.pages) and self.pages != self._saved

    @property
    def can_undo(self) -> bool:
        """Whether a page has been removed or replaced, with nothing else changed since."""
        return bool(self._before)

    def undo(self) -> None:
        """Bring back the page that was last removed or replaced."""
        if self._before:
            self._become(*self._before.pop(), undoable=True)

    def update(self, shown: Page) -> None:
        """Give the chosen page another picture and settings. It keeps its words."""
        self._before.append((self.pages, self.chosen))
        self.revise(lambda page: replace(shown, title=page.title, caption=page.caption), undoable=True)

    def choose(self, index: int) -> None:
        """Take up a page, or the nearest that there is."""
        self._become(self.pages, index, undoable=True)

    def add(self, page: Page) -> None:
        """Put a page after the chosen one."""
        if len(self.pages) >= MOST_PAGES:
            raise UsageError(f"a lesson has at most {MOST_PAGES} pages")
        place = self.chosen + 1
        self._become((*self.pages[:place], page, *self.pages[place:]), place)

    def revise(self, change: Callable[[Page], Page], undoable: bool = False) -> None:
        """Alter the chosen page."""
        pages = [change(page) if index == self.chosen else page for index, page in enumerate(self.pages)]
        self._become(pages, self.chosen, undoable)

    def remove(self) -> None:
        """Take out the chosen page."""
        self._before.append((self.pages, self.chosen))
        others = [page for index, page in enumerate(self.pages) if index != self.chosen]
        self._become(others, self.chosen, undoable=True)

    def move(self, by: int) -> None:
        """Move the chosen page earlier or later."""
        if 0 <= (place := self.chosen + by) < len(pages := list(self.pages)):
            pages.insert(place, pages.pop(self.chosen))
            self._become(pages, place)

    def open(self, path: str | None) -> None:
        """Take up a lesson file, or with None an empty lesson. A file that is refused changes nothing."""
        self._saved = tuple(read_lesson(path)) if path else ()
        self.path = Path(path).absolute() if path else None
        self._become(self._saved, 0)

    def save(self, path: Path, ask: Ask) -> None:
        """Write the file in the background. From then on the pages show the pictures that it holds."""
        pages, places = self.pages, dict[Source, Source]()

        def write(batch: Batch) -> None:
            assert batch.deidentifier is not None
            places.update(write_lesson(path, pages, batch.deidentifier))
            batch.paths.append(path)

        batch = self._exports.run_each([write], ask, anonymous=True)
        batch.ended.connect(partial(self._written, path, pages, places))

    def _written(self, path: Path, pages: Sequence[Page], places: dict[Source, Source]) -> None:
        def moved(page: Page) -> Page:
            return replace(page, source=places[page.source]) if page.source in places else page

        if places:
            self.path, self._saved = path, tuple(map(moved, pages))
            self._become(tuple(map(moved, self.pages)), self.chosen)

    def _become(self, pages: Sequence[Page], chosen: int, undoable: bool = False) -> None:
        if not undoable:  # going back past this change would lose it
            self._before = []
        self.pages, self.chosen = tuple(pages), min(max(chosen, 0), len(pages) - 1)
        self.changed.emit()


def step_by_step(chain: Chain) -> list[Page]:
    """A page for each stage of a chain that is a picture, on whichever image is open."""
    return [
        Page(None, chain, name, step.title, step.explanation)
        for name, step in chain.stages.items()
        if step.form != "numbers" and chain[name.partition("/")[0]].on
    ]
