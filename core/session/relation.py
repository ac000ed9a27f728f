"""Whether the image beside the open one is the same patient's."""

from enum import Enum

from core.session.viewport import Viewport
from core.storage.studies import folded, name_parts


class Relation(Enum):
    """The value is its label on screen."""

    PRIOR, ANOTHER_PATIENT, UNKNOWN = "PRIOR", "ANOTHER PATIENT", "COMPARISON"


def relation(prior: Viewport, opened: Viewport) -> Relation:
    """A prior is vouched for by the patient's history, or has the same id and disagrees on nothing."""
    if prior.image is None or opened.image is None:
        return Relation.UNKNOWN
    if prior.image.series is prior.vouched:
        return Relation.PRIOR
    if prior.image.image is None or opened.image.image is None:
        return Relation.UNKNOWN
    ours, theirs = (
        (folded(each.patient_id.strip()), folded(each.issuer), name_parts(each.patient_name), each.birth_date)
        for each in (prior.image.image.acquisition, opened.image.image.acquisition)
    )
    if any(one and other and one != other for one, other in zip(ours, theirs, strict=True)):
        return Relation.ANOTHER_PATIENT
    return Relation.PRIOR if ours[0] and theirs[0] else Relation.UNKNOWN
