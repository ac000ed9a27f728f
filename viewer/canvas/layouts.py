"""How the panes are arranged, remembered for each kind of image."""

from dataclasses import dataclass
from enum import IntEnum

from viewer.settings import Settings

DEFAULT_VIEWS = {
    "original": "Original",
    "clahe": "CLAHE",
    "ceed-canny": "CEED-Canny",
    "segmentation": "Segmentation",
    "features": "Texture",
    "heatmap": "Heat map",
}
SLIDE = "slide"


class Arrangement(IntEnum):
    """The value is the digit of its key."""

    ONE, TWO, FOUR, LARGE_AND_FIVE, SIX = 1, 2, 4, 5, 6

    @property
    def panes(self) -> int:
        """How many panes show."""
        return 6 if self is Arrangement.LARGE_AND_FIVE else self.value


@dataclass(frozen=True)
class Layout:
    """An arrangement, and the view in each pane."""

    arrangement: Arrangement = Arrangement.LARGE_AND_FIVE
    views: tuple[str, ...] = tuple(DEFAULT_VIEWS)


class Layouts:
    """The layout that the user last gave each kind of image. Without `settings`, it lasts for this run."""

    def __init__(self, settings: Settings | None) -> None:
        self._settings, self._chosen = settings, dict[str, Layout]()

    def of(self, kind: str) -> Layout:
        """A kind's layout. A slide starts in one pane, because the other views are of its overview."""
        if kind not in self._chosen:
            default = Layout(Arrangement.ONE) if kind == SLIDE else Layout()
            digit, *views = (self._settings and self._settings.texts(f"layouts/{kind}")) or [""]
            sound = digit.isdecimal() and int(digit) in Arrangement and len(views) == len(DEFAULT_VIEWS)
            self._chosen[kind] = Layout(Arrangement(int(digit)), tuple(views)) if sound else default
        return self._chosen[kind]

    def keep(self, kind: str, layout: Layout) -> None:
        """Note the user's choice."""
        self._chosen[kind] = layout
        if self._settings is not None:
            self._settings.write({f"layouts/{kind}": [str(layout.arrangement.value), *layout.views]})
