"""What is known so far about one volume on screen."""

from dataclasses import dataclass, field

import numpy as np

from core.analysis import Result
from core.analysis.volumes.findings import VolumeFindings
from core.io.display import Contrast, Window
from core.io.series import Series
from core.rendering.sections import Sections
from core.session.volume.editing import MaskEditor
from core.storage.outlines import PackedMask
from core.support.jobs import Stamp
from core.support.types import Array

CT_WINDOWS = (
    Window(40, 80, name="Brain"),
    Window(75, 215, name="Subdural"),
    Window(50, 400, name="Soft tissue"),
    Window(60, 160, name="Liver"),
    Window(-600, 1500, name="Lung"),
    Window(500, 2000, name="Bone"),
)


@dataclass(eq=False)
class OpenVolume:
    """Filled in as the voxels, the result and the measurements arrive.

    Attributes
    ----------
    share_read
        How much of the series has been read. None until reading starts.
    key, stored
        The volume's name in the store of outlines, and the reader's outline that was there.
    result
        The models' complete result.
    findings
        The measurements of the editor's mask, which lag a change by a moment.
    offset_mm
        From a point of the open study to the same point here. Only a prior has any.
    """

    series: Series
    stamp: Stamp = field(default_factory=Stamp)
    share_read: float | None = None
    error: str | None = None
    sections: Sections | None = None
    contrast: Contrast | None = None
    key: str = ""
    stored: PackedMask | None = None
    result: Result | None = None
    editor: MaskEditor | None = None
    findings: VolumeFindings | None = None
    offset_mm: Array = field(default_factory=lambda: np.zeros(3))

    @property
    def modelled(self) -> VolumeFindings | None:
        """What the model outlined, if it read the volume."""
        details = self.result.details if self.result else None
        return details if isinstance(details, VolumeFindings) else None

    @property
    def presets(self) -> tuple[Contrast, ...]:
        """The file's own windows, and the usual ones for CT."""
        if self.sections is None:
            return ()
        volume = self.sections.volume
        # Formats without a modality are told by air, which only Hounsfield's scale puts near -1000.
        is_ct = volume.acquisition.modality == "CT" or (
            not volume.acquisition.modality and volume.voxels[len(volume.voxels) // 2].min() < -900
        )
        return (self.sections.contrast, *volume.contrasts[1:], *(CT_WINDOWS if is_ct else ()))

    def start_editing(self) -> None:
        """Begin the outline, once the voxels and the result are both there."""
        if self.editor is None and self.result and self.sections and self.sections.volume.scaled:
            count, rows, columns = self.sections.volume.shape
            original = self.modelled.mask if self.modelled else PackedMask(rows, columns, (b"",) * count)
            self.editor = MaskEditor(original, self.stored)
