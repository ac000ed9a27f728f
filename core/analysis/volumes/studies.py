"""One opinion on a study's sequences, and the change since a prior study."""

import os
from collections.abc import Mapping
from dataclasses import replace

from core.analysis.result import Result
from core.analysis.volumes import sequences
from core.analysis.volumes.findings import VolumeFindings, millilitres
from core.io.series import Series, list_series


def same_study(one: Series, other: Series) -> bool:
    """Whether two series are of one study. Files without DICOM's ids must differ only in their sequence."""
    if one.study_uid or other.study_uid:
        return (one.study_uid, one.patient) == (other.study_uid, other.patient)
    first, second = (os.path.split(each.sources[0].path) for each in (one, other))
    return (
        first[0] == second[0] and len({sequences.without_sequence(each[1]) for each in (first, second)}) == 1
    )


def sequences_beside(series: Series) -> list[Series]:
    """The other files in a volume file's folder whose names differ from its own only in the sequence."""
    folder, name = os.path.split(series.sources[0].path)
    stem = sequences.without_sequence(name)
    names = (each for each in os.listdir(folder or ".") if each != name)
    return list_series(
        os.path.join(folder, n) for n in sorted(names) if sequences.without_sequence(n) == stem
    )


def of_study(parts: Mapping[int, Result]) -> Result | None:
    """The study's result, or None unless every series that got an opinion was outlined.

    The most serious answer stands, since a tumour that one sequence shows is not outweighed by those that
    hide it. Its figures come from the sequence that is outlined best among those that give it.
    """
    read = [(part, part.details) for part in parts.values() if isinstance(part.details, VolumeFindings)]
    if not read or len(read) != sum(part.answered for part in parts.values()):
        return None
    read.sort(key=lambda each: sequences.rank(each[1].sequence))
    leading, findings = max(read, key=lambda each: each[0].severity)
    opinion = leading.opinions[0]
    found, clear = (_named([each for _, each in read if bool(each.lesions) is has]) for has in (True, False))
    words = f"No tumour seen on {clear}"
    if found:
        words = f"{opinion.headline}, measured on {_named([findings])}"
        words += f". Outlined on {found}" * (len(read) > 1) + f", but not on {clear}" * bool(clear)
    if passed := len(parts) - len(read):
        words += f". {passed} of {len(parts)} series {'were' if passed > 1 else 'was'} not assessed"
    untested = [each for _, each in read if each.sequence not in sequences.TESTED]
    notices = (*opinion.notices, *[f"The model has not been tested on {_named(untested)}."] * bool(untested))
    count = sum(part.count for part in parts.values())
    return Result(
        (replace(opinion, words=words, notices=notices),), parts=parts, count=count, details=findings
    )


def change(prior: VolumeFindings, current: VolumeFindings) -> str:
    """How what is outlined differs from a prior study's, in sentences."""
    before, now = prior.volume_ml, current.volume_ml
    if not (before and now):
        amounts = (millilitres(each) if each else "nothing" for each in (before, now))
        words = "Outlined in the prior: {}. Now: {}.".format(*amounts)
    else:
        old, new = prior.lesions[0], current.lesions[0]
        words = (
            f"From {millilitres(before)} in the prior to {millilitres(now)} ({now / before - 1:+.0%}). "
            f"The largest lesion went from {old.longest_mm:.0f} x {old.perpendicular_mm:.0f} mm "
            f"to {new.longest_mm:.0f} x {new.perpendicular_mm:.0f} mm."
        )
        if len(prior.lesions) != len(current.lesions):
            words += f" The number of lesions went from {len(prior.lesions)} to {len(current.lesions)}."
    if prior.sequence != current.sequence:
        words += f" The prior is {_named([prior])} and this is {_named([current])}, so sizes may not compare."
    return words


def _named(series: list[VolumeFindings]) -> str:
    *others, last = dict.fromkeys(each.sequence or "an unnamed sequence" for each in series) or [""]
    return f"{', '.join(others)} and {last}" if others else last
