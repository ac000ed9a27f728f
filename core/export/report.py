"""What a report says about one image, whatever its format."""

import os
from dataclasses import dataclass

from core.annotations.markup import STROKES, Corrections, Mark
from core.annotations.measurements import Group, measure_all
from core.annotations.rulers import Scale, caption
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.io import Image
from core.io.series import Source
from core.processing.methods import geometry
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Record, final, first, in_words, when
from core.support.errors import ModelError
from core.support.types import Array
from core.tasks.declaration import Task


@dataclass(frozen=True)
class Report:
    """An `anonymous` one has lost its notes, text marks and times, and its `name` is a number."""

    source: Source
    name: str
    inference: Inference
    opinions: list[Opinion]
    record: Record
    anonymous: bool

    @classmethod
    def of(
        cls,
        source: Source,
        inference: Inference,
        task: Task | None,
        alias: str | None = None,
        objection: str | None = None,
    ) -> Report:
        """Ask every member and read the store. An `alias` hides identity; an `objection` refuses."""
        opinions = [Opinion(task, "refused", objection)] if objection else inference.opinions(task, True)
        if failed := [each.reason for each in opinions if each.status == "error"]:
            raise ModelError(failed[0])
        record = ReadingStore().read(Key.of(inference.image), source)
        if alias:
            return cls(source, alias, inference, opinions, record.anonymous(), True)
        return cls(source, os.path.basename(source.path), inference, opinions, record, False)

    @property
    def image(self) -> Image:
        """The image."""
        return self.inference.image

    @property
    def tasks(self) -> list[Task]:
        """The tasks that answered; none if the image was refused."""
        return [each.task for each in self.opinions if each.task and each.finding]

    @property
    def corrections(self) -> Corrections:
        """The reader's changes to the outline."""
        return Corrections(tuple(m for m in self.record.marks if m.shape in STROKES), self.record.outline)

    @property
    def scale(self) -> Scale:
        """The scale of measurements."""
        return Scale.of(self.image, self.record.millimetres)

    def mask(self) -> Array | None:
        """The outline on the image's own grid, with the reader's corrections; None if it was refused."""
        if not self.tasks:
            return None
        mask = self.corrections.applied_to(self.inference.stages[self.tasks[0].kind.mask])
        return geometry.resize(mask, *self.image.shape)

    def measurements(self) -> list[Group]:
        """The outline's sizes and the features."""
        return measure_all(self.inference, self.tasks, geometry.WHOLE, self.scale, self.corrections)

    def marks(self) -> list[tuple[Mark, str]]:
        """The reader's drawings, each with its numbers."""
        drawn = (mark for mark in self.record.marks if mark.shape not in STROKES)
        return [(mark, caption(mark, self.image, self.scale).replace("\n", ", ")) for mark in drawn]

    def versions(self) -> dict[str, str]:
        """The model version of each task that answered."""
        return {task.name: self.inference.store.manifest(task.name).version for task in self.tasks}

    def readings(self) -> list[str]:
        """Each reader's final reading, and the first if it differs, as sentences."""
        tasks, earliest, lines = {task.name: task for task in self.tasks}, first(self.record.readings), []
        for key, last in final(self.record.readings).items():
            task = tasks.get(last.task)
            details = ", ".join(
                filter(None, (task.title if task else last.task, when(last.time), "blind" * last.blind))
            )
            line = f"{last.reader}{f' ({details})' * bool(details)}: {in_words(task, last.diagnosis)}."
            if (began := earliest[key]).diagnosis != last.diagnosis:
                line += f" First reading{', blind' * began.blind}: {in_words(task, began.diagnosis)}."
            lines.append(line)
        return lines

    def notes(self) -> list[str]:
        """The readers' notes."""
        return [f"Note by {each.reader}, {when(each.time)}: {each.text}" for each in self.record.notes]
