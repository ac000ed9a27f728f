"""One subject's part of a report."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from pydicom import uid

from core.annotations.markup import STROKES, Corrections, Mark
from core.annotations.measurements import Group, Measurement, measure_all, outline_groups
from core.annotations.rulers import Scale, caption
from core.export.dicom.source_tags import SourceTags
from core.export.dicom.values import tidy
from core.export.report import key_images, slides, volumes
from core.export.report.additions import Additions, Analysed, KeyImage
from core.export.report.answers import answers
from core.export.report.document import Drawn, Measured, Number, Outline, Part, Picture, Reference
from core.inference.opinion import Opinion, summary
from core.inference.pipeline import Inference
from core.io import Image
from core.processing.methods import geometry
from core.storage.records import Reading, Record
from core.storage.results import digest
from core.support.types import Array
from core.tasks.declaration import Task

_SOURCES: tuple[Callable[[Analysed], Additions | None], ...] = (volumes.additions, slides.additions)
_MOST_MARKED_PICTURES = 12
_SINGLE_FRAME = (
    uid.SecondaryCaptureImageStorage,
    uid.UltrasoundImageStorage,
    uid.CTImageStorage,
    uid.MRImageStorage,
)


class Subject:
    """Everything that the formats ask about a picture, a stack or a slide, each worked out once."""

    def __init__(self, analysed: Analysed) -> None:
        self.analysed, self.series, self.result = analysed, analysed.series, analysed.result
        self._tags: dict[str, SourceTags] = {}

    @cached_property
    def additions(self) -> Additions | None:
        """What a volume's or a slide's result has of its own."""
        return next(filter(None, (each(self.analysed) for each in _SOURCES)), None)

    @cached_property
    def key(self) -> str:
        """The name under which its report is filed."""
        return digest(*sorted(each.whole for each in self.analysed.keys))

    @property
    def key_index(self) -> int:
        """The picture that stands for the subject."""
        own = self.additions.key_index if self.additions else None
        return self.analysed.key_index if own is None else own

    @property
    def image(self) -> Image:
        """The key picture."""
        return self._inference.image

    @property
    def name(self) -> str:
        """The file's or the folder's name, without bytes that are no text."""
        return os.fsencode(self.series.name).decode(errors="replace")

    @property
    def frame(self) -> int | None:
        """The file's own number for the picture, if the subject is one of several in its file."""
        return self.image.frame_number if len(self.series.sources) == 1 else None

    @property
    def label(self) -> str:
        """What a report calls the subject."""
        described = self.series.description if len(self.series.sources) > 1 else ""
        return ", ".join(filter(None, (self.name, described, f"frame {self.frame}" if self.frame else "")))

    @property
    def tasks(self) -> list[Task]:
        """The tasks that answered."""
        return [each.task for each in self.result.opinions if each.task and each.answered]

    @property
    def versions(self) -> dict[str, str]:
        """The version of each model behind the result, by name."""
        names = [task.name for task in self.tasks] + list(self.additions.models if self.additions else ())
        return {name: self.analysed.store.manifest(name).version for name in names}

    def tags(self, index: int) -> SourceTags:
        """The header of a picture's file."""
        path, frame = source = self.series.sources[index]
        if path not in self._tags:
            self._tags[path] = SourceTags.read(source)
        return replace(self._tags[path], frame=frame)

    def readings(self) -> dict[str, list[Reading]]:
        """The readings of each thing that is read as one: a whole stack, or else each picture."""
        records = self.analysed.records
        if len(records) == 1 or self.series.is_volume or any(task.kind.stacked for task in self.tasks):
            return {self.label: [each for record in records for each in record.readings]}
        return {f"{self.label}, image {n}": record.readings for n, record in enumerate(records, 1)}

    def placed_records(self, several: bool) -> Iterator[tuple[str, Record]]:
        """Each picture's record, with the words that tell it from the others."""
        records = self.analysed.records
        for number, record in enumerate(records, 1):
            words = (self.label * several, f"image {number}" * (len(records) > 1))
            yield ", ".join(filter(None, words)), record

    def marks(self) -> Iterator[tuple[int, Mark, str]]:
        """The readers' drawings, each with its picture's index and its numbers or words."""
        for index, record in enumerate(self.analysed.records):
            for mark in (mark for mark in record.marks if mark.shape not in STROKES):
                image = self.analysed.inference(index).image
                yield (
                    index,
                    mark,
                    caption(mark, image, Scale.of(image, record.millimetres)).replace("\n", ", "),
                )

    @cached_property
    def mask(self) -> Array | None:
        """The outline with the reader's corrections, for every picture or for the key picture alone."""
        if self.additions is not None:
            return self.additions.mask
        if (task := self._outlining) is None:
            return None
        mask = self._corrections.applied_to(self._inference.stages[task.kind.mask])
        return geometry.resize(mask, *self.image.shape)[None]

    def features(self) -> list[Group]:
        """Every number, for tables. The published features are those of a single picture."""
        if self.additions is None and len(self.series.sources) == 1 and self.image.slide is None:
            return measure_all(self._inference, self.tasks, geometry.WHOLE, self._scale, self._corrections)
        return [
            Group(
                each.title, each.title, tuple(Measurement(n.name, n.value, "", n.unit) for n in each.numbers)
            )
            for each in self._measured()
        ]

    def part(self) -> Part:
        """What the report says of the subject, without its pictures."""
        own, image, count = self.additions or Additions(), self.image, len(self.series.sources)
        size = "{1} x {0} pixels".format(
            *((image.slide.rows, image.slide.columns) if image.slide else image.shape)
        )
        size = own.about or f"{count:,} images of " * (count > 1) + size
        return Part(
            subject=self.key if self.analysed.readings else "",
            key_picture=self.key_index,
            name=self.label,
            about=" · ".join(
                filter(None, (image.acquisition.modality, image.acquisition.view_position, size))
            ),
            notices=list(image.notices),
            summary=summary(self.result.opinions) or "",
            answers=answers(self.result, self.analysed.store),
            lines=list(own.lines),
            tables=list(own.tables),
            measured=self._measured(),
            marks=[
                Drawn(mark.shape, "" if mark.text else words, mark.text, index + 1 if count > 1 else None)
                for index, mark, words in self.marks()
            ],
            outline=self._outline(),
            calibration_mm=self.analysed.record(self.key_index).millimetres,
            references=self._references(),
        )

    def pictures(self) -> list[Picture]:
        """The key images."""
        marks: dict[int, list[tuple[int, Mark]]] = {}
        for number, (index, mark, _) in enumerate(self.marks(), 1):
            marks.setdefault(index, []).append((number, mark))

        def original(index: int) -> KeyImage:
            title = f"Image {index + 1}" if len(self.series.sources) > 1 else "Original"
            title += ", with the reader's marks" * (index in marks)
            return key_images.marked(title, self.analysed.inference(index).image, marks.get(index, ()))

        shown = list(self.additions.pictures()) if self.additions else []
        if not shown:
            shown = [original(self.key_index)]
            marks.pop(self.key_index, None)
            if self.additions is None and self._outlining:
                shown += key_images.views(self._inference, self._key_opinions, self._corrections)
        shown += map(original, list(marks)[:_MOST_MARKED_PICTURES])
        return list(map(key_images.encoded, shown))

    @property
    def _inference(self) -> Inference:
        return self.analysed.inference(self.key_index)

    @property
    def _key_opinions(self) -> tuple[Opinion, ...]:
        """What the models said of the key picture itself. A slide's overview is never judged."""
        if len(self.series.sources) == 1:
            return () if self.image.slide else self.result.opinions
        part = self.result.parts.get(self.key_index)
        return part.opinions if part else ()

    @property
    def _outlining(self) -> Task | None:
        return next((each.task for each in self._key_opinions if each.answered), None)

    @property
    def _corrections(self) -> Corrections:
        record = self.analysed.record(self.key_index)
        return Corrections(tuple(mark for mark in record.marks if mark.shape in STROKES), record.outline)

    @property
    def _scale(self) -> Scale:
        return Scale.of(self.image, self.analysed.record(self.key_index).millimetres)

    def _outline(self) -> Outline | None:
        if self.mask is None:
            return None
        if self.additions is not None:
            return Outline.of(self.mask, self.additions.legend, self.additions.corrected)
        assert self._outlining is not None
        legend = getattr(self._outlining.kind.mask.look, "legend", "outline")
        return Outline.of(self.mask, legend, bool(self._corrections))

    def _measured(self) -> list[Measured]:
        if self.additions is not None:
            return list(self.additions.measured)
        if (task := self._outlining) is None:
            return []
        measured = []
        for group in outline_groups(self._inference, task, self._scale, self._corrections):
            title = group.title + f" in image {self.key_index + 1}" * (len(self.series.sources) > 1)
            lines = [
                f"{region or title}: "
                + ", ".join(f"{each.title.removeprefix(region).strip().lower()} {each.text}" for each in own)
                for region, own in groupby(group.measurements, _region)
            ]
            numbers = [Number(each.title, each.value, each.unit) for each in group.measurements]
            measured.append(Measured(title, [*lines, group.note] if group.note else lines, numbers))
        return measured

    def _references(self) -> list[Reference]:
        """None unless each picture is a whole frame of a DICOM file with valid UIDs, as a mosaic's is not."""
        found = []
        for source in map(self.tags, range(len(self.series.sources))):
            uids = [tidy(source.tags, keyword) for keyword in Reference.KEYWORDS]
            shape = source.tags.get("Rows"), source.tags.get("Columns")
            if not all(uids) or shape != self.image.shape or self.image.slide:
                return []
            study, series, sop_class, instance = uids
            if source.several_frames and sop_class in _SINGLE_FRAME:  # its frames cannot be referred to
                return []
            frame = source.frame + 1 if source.several_frames else None
            found.append(Reference(study, series, sop_class, instance, frame))
        return found


def _region(measurement: Measurement) -> str:
    """The right lung, for its area."""
    return "".join(re.findall(r"^(.+) (?:area|long axis|short axis)$", measurement.title))
