"""A brain volume's share of its report: its lesions, key images in three planes, and the mask as NIfTI."""

import gzip
from functools import partial

import cv2
import numpy as np

from core.analysis.volumes.findings import OEDEMA, VolumeFindings, millilitres, place, size
from core.export.report.additions import Additions, Analysed, KeyImage
from core.export.report.document import Measured, Number
from core.inference.volume import MODEL
from core.io.formats import EXPORT_MARK
from core.io.volume import Volume, read_volume
from core.processing.planes import Orientation
from core.rendering.sections import Sections, Slab, outlined, projection
from core.storage.outlines import OutlineStore, volume_key
from core.support.types import Array

_SIDE = 560


def additions(subject: Analysed) -> Additions | None:
    """None unless the subject was outlined as a volume. A reader's outline stands in for the model's."""
    if not isinstance(findings := subject.result.details, VolumeFindings):
        return None
    volume, lines = read_volume(subject.series), []
    if subject.readings and (own := OutlineStore().get(volume_key(volume))):
        before = millilitres(findings.volume_ml) if findings.lesions else "nothing"
        findings = VolumeFindings.of(own.unpacked(), volume, findings.sequence, corrected=True)
        lines = [
            f"A reader corrected the outline to {millilitres(findings.volume_ml)}, and the measurements "
            f"follow it. The model outlined {before}."
        ]
    mask, sections = findings.mask.unpacked(), Sections(volume)
    point = sections.point(findings.lesions[0].centre) if findings.lesions else sections.centre
    voxel = " x ".join(f"{each:.3g}" for each in volume.spacing_mm[::-1])
    return Additions(
        about="{2} x {1} x {0} voxels".format(*volume.shape) + f" of {voxel} mm",
        key_index=sections.cut(sections.acquired, point).level,
        pictures=lambda: [_key_image(sections, each, point, mask) for each in Orientation],
        lines=lines,
        measured=_measured(findings),
        mask=mask,
        legend="tumour",
        corrected=findings.corrected,
        models=[MODEL],
        files={"mask": {".mask.nii.gz": partial(nifti_mask, mask, volume)}},
    )


def nifti_mask(mask: Array, volume: Volume, anonymous: bool = False) -> bytes:
    """A compressed NIfTI file on the source's own grid. It never names the patient."""
    import nibabel

    image = nibabel.Nifti1Image(volume.grid.to_source(mask.view(np.uint8)), volume.grid.affine)
    image.set_sform(volume.grid.affine, "scanner")
    image.set_qform(volume.grid.affine, "scanner")  # it drops any shear, which the sform keeps
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = f"{EXPORT_MARK} tumour mask, not for diagnosis".encode()
    return gzip.compress(image.to_bytes(), 6, mtime=0)


def _measured(findings: VolumeFindings) -> list[Measured]:
    found = [
        Measured(
            group.title,
            [f"{group.title}: {size(lesion)}, {place(lesion)}"],
            [Number(each.title, each.value, each.unit) for each in group.measurements],
        )
        for group, lesion in zip(findings.measurements(), findings.lesions, strict=True)
    ]
    if not found:
        return []
    total = f"In all: {millilitres(findings.volume_ml)}. {OEDEMA} Diameters are axial."
    return [*found, Measured("All lesions", [total], [Number("Total volume", findings.volume_ml, "ml")])]


def _key_image(sections: Sections, orientation: Orientation, point: Array, mask: Array) -> KeyImage:
    """All three planes have one scale."""
    cut, square = sections.cut(orientation, point), (_SIDE, _SIDE)
    scale = _SIDE / max(sections.extent_mm(each).max() for each in Orientation)
    mapping = projection(sections.screen(orientation), sections.centre, scale, square)
    grey = cut.placed(cut.grey(sections.contrast, Slab()), mapping, square)
    picture = outlined(grey, cut.placed(cut.take(mask) * np.uint8(255), mapping, square))
    for letters, (x, y) in sections.edges(orientation):
        (width, height), _ = cv2.getTextSize(letters, cv2.FONT_HERSHEY_SIMPLEX, 1, 2)
        corner = round(10 + x * (_SIDE - 20 - width)), round(10 + height + y * (_SIDE - 20 - height))
        cv2.putText(picture, letters, corner, cv2.FONT_HERSHEY_SIMPLEX, 1, (230, 230, 230), 2, cv2.LINE_AA)
    title = orientation.capitalize() if sections.volume.oriented else "Orientation unknown"
    return KeyImage(title + f", slice {cut.level + 1}" * (cut.axis == 0), picture, whole=False)
