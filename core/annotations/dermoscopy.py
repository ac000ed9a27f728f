"""What a dermatologist measures in a lesion, and between two photos of it, with names and caveats."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.annotations.markup import Corrections
from core.annotations.rulers import Scale
from core.inference.pipeline import Inference
from core.processing.methods import regions
from core.processing.methods.lesions import shape
from core.processing.methods.lesions.alignment import Photo
from core.processing.methods.lesions.change import Basis, Change, compare
from core.processing.methods.lesions.closeup import CloseUp, close_up
from core.processing.methods.lesions.colours import LEAST_SHARE, colours
from core.support.types import Array
from core.tasks import skin_lesion
from core.tasks.declaration import Task

_SHAPE_ONLY = "The outlines are drawn with one area, so that only their shapes are compared."
_BASES: dict[Basis, str] = {
    "scales": "The size rests on the scale of each photo.",
    "skin": "The size rests on the surrounding skin, which is taken not to have stretched.",
    "no scale": "A difference could be the camera's distance, because too little of the surrounding skin "
    f"matches and the photos do not both have a scale. {_SHAPE_ONLY}",
    "conflict": f"The scales contradict the surrounding skin, so check both calibrations. {_SHAPE_ONLY}",
    "cut off": "An outline runs off its photo, so the two cannot be compared.",
}


class Figure(NamedTuple):
    """One number, with what it means."""

    name: str
    value: float
    meaning: str
    unit: str = ""


class Comparison(NamedTuple):
    """A change in words and numbers. `notes` say what it rests on."""

    change: Change
    headline: str
    figures: list[Figure]
    notes: list[str]


def is_dermoscopy(task: Task) -> bool:
    """Whether a task, built in or learned, reads dermoscopy photos."""
    return task.kind.home == skin_lesion.TASK.name


@dataclass(frozen=True, eq=False)
class Lesion:
    """A photo with its outline as the reader has left it.

    Attributes
    ----------
    clean
        The photo without hair, perhaps smaller.
    aspect
        A pixel's height over its width.
    millimetres
        A pixel's width on the skin, if it is known.
    """

    photo: Array
    clean: Array
    mask: Array
    aspect: float = 1
    millimetres: float | None = None

    @classmethod
    def of(
        cls, inference: Inference, scale: Scale | None = None, corrections: Corrections | None = None
    ) -> Lesion:
        """The lesion in an image. A spacing at the camera's sensor is no scale for the skin."""
        scale, stages = scale or Scale.of(inference.image), inference.stages
        on_skin = scale.unit == "mm" and scale.note != "at detector"
        return cls(
            inference.image.display,
            stages[skin_lesion.HAIR_REMOVED],
            (corrections or Corrections()).applied_to(stages[skin_lesion.TASK.kind.mask]),
            scale.spacing[0] / scale.spacing[1],
            scale.spacing[1] if on_skin else None,
        )

    def measure(self) -> tuple[list[Figure], list[str]]:
        """Asymmetry, border, colours and diameter as far as they can be measured, and notes on them."""
        if (lesion := close_up(self.clean, self.mask, self.aspect)) is None:
            return [], ["No lesion large enough to measure is outlined."]
        found, pieces = colours(lesion), regions.sizes(self.mask, self._spacing)
        figures = _shape_figures(lesion) if lesion.whole else []
        counted = f"Of the six below, those that cover {LEAST_SHARE:.0%} of the lesion or more."
        figures.append(Figure("colours", len(found.present), counted))
        figures += [
            Figure(name.replace(" ", "_").replace("-", "_"), round(100 * share), _COVERED, "%")
            for name, share in found.shares.items()
        ]
        if self.millimetres and lesion.whole:
            longest = max(pieces, key=lambda piece: piece.area).long_axis
            figures.append(Figure("diameter", longest, "The longest diameter.", "mm"))
        notes = {
            "These describe the lesion and diagnose nothing; the model card gives each one's AUC.": True,
            "The outline runs off the photo, so shape and diameter are not measured.": not lesion.whole,
            "There is no diameter without a scale on the skin.": lesion.whole and not self.millimetres,
            "Only the largest piece of the outline is measured.": len(pieces) > 1,
            "The camera's colour cast is not corrected, which needs light skin around the lesion.": (
                not found.balanced
            ),
        }
        return figures, [words for words, applies in notes.items() if applies]

    def since(self, prior: Lesion) -> Comparison:
        """The change from another photo of this lesion.

        Raises
        ------
        ConsiliumError
            If one has no outline, or they do not match.
        """
        old, new = (Photo.of(each.photo, each.mask, each.aspect) for each in (prior, self))
        widths = [
            each.millimetres * each.mask.shape[1] / photo.mask.shape[1]
            for each, photo in ((prior, old), (self, new))
            if each.millimetres
        ]
        change = compare(old, new, (widths[0], widths[1]) if len(widths) == 2 else None)
        ratio, alignment = change.area_ratio, change.alignment
        notes = [
            _BASES[change.basis],
            *["The lesion's own pattern differs in size too, so check both calibrations."] * change.magnified,
            f"Aligned on {alignment.matches} points of the "
            f"{'surrounding skin' if alignment.by_skin else 'lesion and its surroundings'}.",
        ]
        headline = "Change in size not measured" if ratio is None else f"Area {round(100 * ratio - 100):+}%"
        if change.doubtful:
            notes.insert(
                0, f"{headline} between the outlines, which may be an outline's error and no change."
            )
            headline = "Check the outlines: they differ where the photos look alike"
        return Comparison(change, headline, _change_figures(change, widths[-1] if widths else 0), notes)

    @property
    def _spacing(self) -> tuple[float, float]:
        width = self.millimetres or 1
        return width * self.aspect, width


_COVERED = "The share of the lesion that has this colour."


def _shape_figures(lesion: CloseUp) -> list[Figure]:
    symmetry, border = shape.symmetry(lesion), shape.border(lesion)
    best, cross = (round(100 * share, 1) for share in symmetry.shape)
    return [
        Figure(
            "asymmetry_on_best_axis", best, "The area with no mirror image in the axis of the best fold.", "%"
        ),
        Figure("asymmetry_on_cross_axis", cross, "The same for the axis at right angles to it.", "%"),
        Figure(
            "colour_asymmetry",
            round(symmetry.colour, 1),
            "The CIELAB distance between mirrored points, over both axes. About 2 is just visible.",
        ),
        Figure(
            "border_irregularity",
            round(100 * border.irregularity, 1),
            "How much longer the outline is than an ellipse of the same area and proportions.",
            "%",
        ),
    ]


def _change_figures(change: Change, millimetres: float) -> list[Figure]:
    """`millimetres` is the width of the current photo's pixels, and counts only if both have a scale."""
    if change.basis == "cut off":
        return []
    area, figures = float(change.after.sum()), []
    shift = "The furthest that one outline reaches beyond the other"
    if change.area_ratio is not None:
        figures.append(Figure("area_change", 100 * change.area_ratio - 100, "Since the prior.", "%"))
    figures.append(Figure("overlap", 100 * change.overlap, "Dice of the two outlines.", "%"))
    if change.basis == "scales" and change.area_ratio:
        return [
            *figures,
            Figure("prior_area", area * millimetres**2 / change.area_ratio, "In the prior.", "mm²"),
            Figure("area", area * millimetres**2, "In the open image.", "mm²"),
            Figure("largest_shift", change.largest_shift * millimetres, f"{shift}.", "mm"),
        ]
    share = 100 * change.largest_shift / float(2 * np.sqrt(area / np.pi))
    return [*figures, Figure("largest_shift", share, f"{shift}, over the lesion's mean diameter.", "%")]
