"""A volume's outline with its measurements, and the words for them."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, Self

import msgspec

from core.analysis.volumes.lesions import Lesion, lesions_of
from core.annotations.measurements import Group, Measurement
from core.io.volume import Volume
from core.storage.outlines import PackedMask
from core.support.types import Array

OEDEMA = "Volumes include oedema."
_NAMED_RUNS = 6


class VolumeFindings(msgspec.Struct, frozen=True):
    """What is outlined in a volume.

    Attributes
    ----------
    lesions
        The largest first.
    sequence
        The MR sequence, if the series names it.
    corrected
        Whether the outline is a reader's, and no longer the model's.
    """

    mask: PackedMask
    lesions: tuple[Lesion, ...]
    sequence: str | None
    corrected: bool = False

    @classmethod
    def of(cls, mask: Array, volume: Volume, sequence: str | None, corrected: bool = False) -> Self:
        """Measure a mask on the volume's grid."""
        return cls(PackedMask.of(mask), lesions_of(mask, volume), sequence, corrected)

    @property
    def volume_ml(self) -> float:
        """All lesions together."""
        return sum((each.volume_ml for each in self.lesions), 0.0)

    @property
    def slices(self) -> list[int]:
        """The slices that hold a lesion, from 0."""
        return [index for index, packed in enumerate(self.mask.slices) if packed]

    @property
    def extent(self) -> str:
        """The size and place of what is outlined, as the end of a sentence."""
        largest, count = self.lesions[0], len(self.lesions)
        side = {None: "", "midline": ", across the midline"}.get(largest.side, f", on the {largest.side}")
        several = f" in {count} lesions{', the largest' + side[1:] if side else ''}" if count > 1 else side
        return f"in {named_slices(self.slices)}: {millilitres(self.volume_ml)} with any oedema{several}"

    def mask_of(self, index: int) -> Array:
        """The outline in one slice."""
        return self.mask.slice(index)

    def measurements(self) -> list[Group]:
        """The figures of each lesion."""
        return [
            Group(
                f"lesion-{number}",
                f"Lesion {number}",
                (
                    Measurement("volume", each.volume_ml, "The whole lesion, with any oedema.", "ml"),
                    Measurement("longest_diameter", each.longest_mm, "The longest in an axial slice.", "mm"),
                    Measurement(
                        "perpendicular_diameter",
                        each.perpendicular_mm,
                        "The longest at right angles to that, in the same slice.",
                        "mm",
                    ),
                ),
                f"{place(each).capitalize()}.",
            )
            for number, each in enumerate(self.lesions, 1)
        ]

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line. Slices count from 1."""
        lesions = [
            {
                "volume_ml": round(each.volume_ml, 2),
                "longest_mm": round(each.longest_mm, 1),
                "perpendicular_mm": round(each.perpendicular_mm, 1),
                "side": each.side,
                "slices": [index + 1 for index in each.slices],
            }
            for each in self.lesions
        ]
        return {
            "volume_ml": round(self.volume_ml, 2),
            "slices": [index + 1 for index in self.slices],
            "lesions": lesions,
            "sequence": self.sequence,
        }


def millilitres(volume_ml: float) -> str:
    """A volume with its unit, and no more digits than an outline can support."""
    return f"{volume_ml:,.{0 if volume_ml >= 9.95 else 1 if volume_ml >= 0.095 else 2}f} ml"


def size(lesion: Lesion) -> str:
    """A lesion's volume and diameters."""
    return f"{millilitres(lesion.volume_ml)}, {lesion.longest_mm:.0f} x {lesion.perpendicular_mm:.0f} mm"


def place(lesion: Lesion) -> str:
    """A lesion's side and slices."""
    return ", ".join(filter(None, (lesion.side, named_slices(lesion.slices))))


def runs(indices: Iterable[int]) -> list[list[int]]:
    """Ascending indices, split wherever one is skipped."""
    return [[index for _, index in run] for _, run in groupby(enumerate(indices), lambda at: at[1] - at[0])]


def named_slices(indices: Sequence[int]) -> str:
    """Slices as a reader counts them, such as "slices 9 to 14, 17"."""
    spans = [f"{run[0] + 1}" + f" to {run[-1] + 1}" * (len(run) > 1) for run in runs(indices)]
    more = " and more" * (len(spans) > _NAMED_RUNS)
    return f"slice{'s' * (len(indices) > 1)} {', '.join(spans[:_NAMED_RUNS])}{more}"
