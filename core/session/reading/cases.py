"""Put studies together as a case, say whose photos they are, and send or delete them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from core.io import read_image
from core.io.series import Source
from core.io.volume import read_volume
from core.session.controller import Session
from core.session.reading.worklist import Worklist
from core.storage.case_file import Copier, export_case
from core.storage.keys import Key
from core.storage.outlines import OutlineStore, volume_key
from core.storage.readings import Located
from core.storage.records import Assignment, Case
from core.storage.studies import Item, Study
from core.support.errors import ConsiliumError, UsageError
from core.support.jobs import Priority


class Cases:
    """The `check` methods say what is wrong with a selection before the user is asked to type anything."""

    def __init__(self, session: Session, worklist: Worklist) -> None:
        self._session, self._recorder, self._worklist = session, session.recorder, worklist

    def check_group(self, studies: Sequence[Study]) -> None:
        """Raise UsageError unless some studies can be one case."""
        _require(studies)
        tagged = {(each.acquisition.patient_name, each.acquisition.patient_id) for each in studies}
        assigned = {each.patient[:2] for each in studies if each.subject}
        if len(tagged) > 1 or len(assigned) > 1:
            raise UsageError("these images belong to different patients, so they cannot be one case")

    def check_assign(self, studies: Sequence[Study]) -> None:
        """Raise UsageError unless some studies can be given to a person."""
        _require(studies)
        if any(each.acquisition.patient_name or each.acquisition.patient_id for each in studies):
            raise UsageError("a file that names its own patient cannot be assigned to a person")

    def organ(self, study: Study) -> str:
        """The name of the task that has been named or chosen for a study's tissue; empty if there is none."""
        task = self._worklist.organ(study.items[0]) or self._session.task
        return task.name if task and task.confirmation else ""

    def group(self, studies: Sequence[Study], case: Case) -> None:
        """Make some studies one case, in this order, or give a case new details."""
        self.check_group(studies)
        if len(studies) == 1 and studies[0].case and studies[0].case.id == case.id:
            self._recorder.describe(case)
            self._recorder.organ_named.emit()
        else:
            self._with_keys(studies, lambda images: self._recorder.group(images, case))

    def ungroup(self, studies: Sequence[Study]) -> None:
        """Take every image out of some cases."""
        self._recorder.group([each for study in studies if study.case for each in study.located], None)

    def assign(self, studies: Sequence[Study], subject: Assignment) -> None:
        """Say whose photos some are, and of which body site and day."""
        self.check_assign(studies)
        self._with_keys(studies, lambda images: self._recorder.assign(images, subject))

    def delete(self, study: Study) -> None:
        """Forget every reader's readings, notes, marks and outlines on all of a study's pictures."""

        def volumes() -> list[str]:
            keys = []
            for series in (each for each in study.series if each.is_volume):
                with suppress(ConsiliumError):  # what cannot be read has no outline
                    keys.append(volume_key(read_volume(series)))
            return keys

        def forget(outlined: list[str], images: list[Located]) -> None:
            for key in outlined:
                self._recorder.save(partial(OutlineStore().put, key, None))
            self._recorder.delete(images)
            if (image := session.current) is not None:
                session.open(None)  # so that an open volume lets go of its outline too
                session.open(image.series, image.index)
            session.prior.reopen()

        def read_keys(outlined: list[str]) -> None:
            self._with_keys([study], partial(forget, outlined), lambda item: item.series.sources)

        session = self._session
        session.workers.submit(
            self._worklist.stamp, Priority.TRIAGE, volumes, read_keys, session.notices.failed
        )

    def write(self, study: Study, path: Path, question: str, copy: Copier | None) -> list[Path]:
        """Write a study as a case file. It blocks."""
        sources = [source for series in study.series for source in series.sources]
        return [export_case(path, sources, self._recorder.reading_store, copy, self.organ(study), question)]

    def _with_keys(
        self,
        studies: Sequence[Study],
        done: Callable[[list[Located]], None],
        pictures: Callable[[Item], Sequence[Source]] = lambda item: [item.middle],
    ) -> None:
        """An unreadable file has no key, and so is left out."""

        def read() -> list[Located]:
            images: list[Located] = []
            for item in (item for study in studies for item in study.items):
                known = dict(item.known.keys)
                for source in pictures(item):
                    with suppress(ConsiliumError):
                        images.append((known.get(source) or Key.of(read_image(*source)), source))
                        if source == item.middle:
                            self._worklist.catalogue.learn(item.id, keys=[(source, images[-1][0])])
            return images

        def fetch(images: list[Located]) -> None:
            self._recorder.fetch(images, lambda: done(images))

        self._session.workers.submit(
            self._worklist.stamp, Priority.TRIAGE, read, fetch, self._session.notices.failed
        )


def _require(studies: Sequence[Study]) -> None:
    if not studies:
        raise UsageError("select the images in the list first, with Ctrl + click or Shift + click")
