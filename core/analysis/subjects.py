"""What can be analysed."""

from dataclasses import dataclass

from core.inference.pipeline import Inference
from core.io import Image
from core.io.series import Series, Source
from core.support.types import Array


@dataclass(frozen=True, eq=False)
class Picture:
    """A file's picture that is decoded already, with whatever has been computed on it."""

    source: Source
    inference: Inference


@dataclass(frozen=True, eq=False)
class SlideRegion:
    """A box of a slide, in fractions of it. `spacing_mm` is the overview's, and overrules the file's."""

    source: Source
    overview: Image
    box: Array
    spacing_mm: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Group:
    """Subjects that are read together, as a study's series or a specimen's slides and fields."""

    members: tuple[Subject, ...]


type Subject = Source | Picture | Image | Series | SlideRegion | Group
"""A `Source` or a `Picture` is one picture, even a slide's overview. A `Series` is taken whole."""
