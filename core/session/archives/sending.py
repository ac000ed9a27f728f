"""Send a report's DICOM objects to an archive."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from core.network.peers import NetworkError, Peer
from core.session.archives.activity import Activity, counted
from core.support.errors import UsageError
from core.support.jobs import Stamp

type Write = Callable[[Path], Sequence[Path]]
"""Writes DICOM files into a folder, and gives their paths."""


class Sending(Activity):
    """The objects are written once, so a second try offers the same UIDs and nothing is filed twice."""

    def __init__(self, write: Write) -> None:
        super().__init__()
        self.sent, self._write, self._files = False, write, list[Path]()
        self._folder = TemporaryDirectory(prefix="consilium-", ignore_cleanup_errors=True)

    def send(self, peer: Peer) -> None:
        """Store every object there, or say which were not."""

        def store(stamp: Stamp) -> list[str]:
            from core.network.client import send

            if not (files := self._files or list(self._write(Path(self._folder.name)))):
                raise UsageError("there is nothing to send")
            self._files = files
            receipts = list(send(peer, files, stamp))
            if refused := [each for each in receipts if not each.stored]:
                stored = f"{len(receipts) - len(refused)} of {len(files)} objects were stored"
                raise NetworkError(f"{stored}; {'; '.join(dict.fromkeys(each.remark for each in refused))}")
            return [each.remark for each in receipts]

        def done(remarks: list[str]) -> str:
            self.sent = True
            warnings = "".join(f"; {each}" for each in dict.fromkeys(remarks) if each)
            return f"The archive has stored {counted(len(remarks), 'object')}{warnings}."

        self._start("Sending…", store, done)

    def close(self) -> None:
        """Give up any request, and delete the files."""
        self.cancel()
        self._folder.cleanup()
