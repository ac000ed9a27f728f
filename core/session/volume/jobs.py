"""Reads, analyses, measures and saves open volumes in the background."""

from functools import partial

from psygnal import Signal

from core.analysis import Result
from core.analysis.volumes.findings import VolumeFindings
from core.analysis.volumes.masks import read_mask
from core.analysis.volumes.sequences import sequence_of
from core.io.volume import read_volume
from core.rendering.sections import Sections
from core.session.controller import Session
from core.session.volume.open_volume import OpenVolume
from core.storage.outlines import OutlineStore, PackedMask, volume_key
from core.support.errors import ConsiliumError, StoreError, describe, sentence
from core.support.jobs import Priority, Stamp
from core.support.types import Array

_PROGRESS_STEPS = 50


class VolumeJobs:
    """Each job ends by changing its volume and emitting `changed`."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session, self._workers, self._outlines = session, session.workers, OutlineStore()

    def read(self, opened: OpenVolume) -> None:
        """Read the voxels and any stored outline, unless that has begun."""

        def advance(share: float) -> None:
            opened.share_read = share
            self.changed.emit()

        def progress(done: int, total: int) -> None:
            if opened.stamp.cancelled:
                raise ConsiliumError("stopped")
            if done % (total // _PROGRESS_STEPS + 1) == 0:
                self._workers.post(opened.stamp, advance, done / total)

        def work() -> tuple[Sections, str]:
            sections = Sections(read_volume(opened.series, progress))
            return sections, volume_key(sections.volume)

        def look_up(read: tuple[Sections, str]) -> None:
            # On the store's own thread, so that it follows any save that is still waiting.
            get = partial(self._outlines.get, read[1])
            self._workers.submit(
                opened.stamp, Priority.STORE, get, partial(keep, *read), partial(unsure, read[0])
            )

        def keep(sections: Sections, key: str, stored: PackedMask | None) -> None:
            opened.sections, opened.contrast, opened.key, opened.stored = (
                sections,
                sections.contrast,
                key,
                stored,
            )
            self._begin(opened)

        def unsure(sections: Sections, error: Exception) -> None:
            self._session.notices.say(f"Stored outlines cannot be read: {sentence(describe(error))}")
            keep(sections, "", None)

        def failed(error: Exception) -> None:
            opened.error = describe(error)
            self.changed.emit()

        if opened.share_read is None:
            opened.share_read = 0
            self._workers.submit(opened.stamp, Priority.TRIAGE, work, look_up, failed)

    def take(self, opened: OpenVolume, result: Result) -> None:
        """Give a volume the models' result."""
        if opened.editor is not None:
            opened.stored = opened.editor.packed if opened.editor.corrected else None
        opened.result, opened.editor, opened.findings = result, None, None
        self._begin(opened)

    def open_mask(self, opened: OpenVolume, path: str) -> None:
        """Put a file's mask in place of the outline, as a step that can be undone."""

        def keep(mask: Array) -> None:
            if opened.editor is not None:
                opened.editor.replace(mask)
                self.commit(opened)

        def failed(error: Exception) -> None:
            reason = describe(error).replace(path, "the file")
            self._session.notices.say(f"The mask cannot be opened. {sentence(reason)}")

        if opened.sections is not None:
            work = partial(read_mask, path, opened.sections.volume)
            self._workers.submit(opened.stamp, Priority.TRIAGE, work, keep, failed)

    def commit(self, opened: OpenVolume) -> None:
        """End a change of the outline."""
        if opened.editor is not None and opened.editor.commit():
            self.save(opened)
        else:
            self.changed.emit()

    def save(self, opened: OpenVolume) -> None:
        """Store the outline, and measure it again."""

        def put(mask: PackedMask | None) -> None:
            if not opened.key:  # an outline that could not be read must not be written over
                raise StoreError("the store of outlines could not be read when this series was opened")
            self._outlines.put(opened.key, mask)

        def failed(error: Exception) -> None:
            self._session.notices.say(
                f"Your outline is NOT SAVED: {describe(error)}. Each change tries again."
            )

        if (editor := opened.editor) is not None:
            work = partial(put, editor.packed if editor.corrected else None)
            self._workers.submit(Stamp(), Priority.STORE, work, None, failed)
            self._measure(opened)

    def _begin(self, opened: OpenVolume) -> None:
        opened.start_editing()
        self._measure(opened)

    def _measure(self, opened: OpenVolume) -> None:
        editor, sections = opened.editor, opened.sections
        if editor is not None and sections is not None and editor.corrected:
            packed, sequence = editor.packed, sequence_of(opened.series)

            def work() -> VolumeFindings:
                return VolumeFindings.of(packed.unpacked(), sections.volume, sequence, corrected=True)

            def keep(findings: VolumeFindings) -> None:
                if opened.editor is editor and editor.packed is packed:
                    opened.findings = findings
                    self.changed.emit()

            self._workers.submit(opened.stamp, Priority.TRIAGE, work, keep, self._session.notices.failed)
        elif editor is not None:
            opened.findings = opened.modelled
        self.changed.emit()
