"""The readers' final readings, which lead a report."""

from collections.abc import Mapping, Sequence

from core.export.report.document import Conclusion
from core.storage.records import (
    NORMAL,
    Reader,
    Reading,
    final,
    first,
    in_time_order,
    in_words,
    installed_task,
)
from core.tasks.rules import Severity


def conclusions(readings: Mapping[str, Sequence[Reading]]) -> list[Conclusion]:
    """One for each reader and place, from the readings of each place: a picture, or a whole stack.

    Places are named only where a reader has not said the same of them all.
    """
    by_reader: dict[Reader, list[Conclusion]] = {}
    for place, own in readings.items():
        own = in_time_order(own)
        for reader in dict.fromkeys(reader for reader, _ in final(own)):
            by_reader.setdefault(reader, []).append(_conclusion(place, [e for e in own if e.by == reader]))
    found = []
    for own_conclusions in by_reader.values():
        wordings = {(e.diagnosis, e.text, e.action, e.first, e.blind) for e in own_conclusions}
        covers_all = len(own_conclusions) == len(readings) or all(each.joint for each in own_conclusions)
        if len(wordings) == 1 and covers_all:
            own_conclusions = [own_conclusions[-1].everywhere()]
        found += own_conclusions
    return sorted(found, key=lambda each: each.harmless)


def severity(reading: Reading) -> Severity:
    """How serious a reading is. Free text is never taken to be harmless."""
    task = installed_task(reading.task)
    coded = (each for each in (task.findings if task else ()) if each.name == reading.diagnosis)
    uncoded = Severity.HARMLESS if reading.diagnosis == NORMAL else Severity.UNGRADED
    return next((each.severity for each in coded), uncoded)


def diagnosis(readings: Sequence[Reading]) -> str:
    """Some readings' codes in words, the most serious first."""
    words = (
        in_words(installed_task(reading.task), code)
        for reading in sorted(readings, key=severity, reverse=True)
        for code in reading.findings or (reading.diagnosis,)
    )
    return ". ".join(dict.fromkeys(each[:1].upper() + each[1:] for each in words if each))


def _conclusion(place: str, readings: Sequence[Reading]) -> Conclusion:
    last, earliest = final(readings), first(readings)
    changed = [
        began
        for key, began in earliest.items()
        if (began.diagnosis, began.findings) != (last[key].diagnosis, last[key].findings)
    ]
    ending = list(last.values())
    return Conclusion(
        reader=str(ending[0].by),
        place=place,
        diagnosis=diagnosis(ending),
        text="\n".join(dict.fromkeys(each.text for each in ending if each.text)),
        action="; ".join(dict.fromkeys(each.action for each in ending if each.action)),
        blind=all(each.blind for each in ending),
        time=in_time_order(ending)[-1].time,
        first=f"First reading{', blind' * all(e.blind for e in changed)}: {diagnosis(changed)}."
        * bool(changed),
        joint=all(each.joint for each in ending),
        harmless=all(severity(each) is Severity.HARMLESS for each in ending),
    )
