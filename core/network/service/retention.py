"""Remove received files that have served their purpose, and say so."""

import shutil
import time
from functools import lru_cache
from pathlib import Path

from core.io import read_image
from core.io.series import Source, list_series
from core.network.instances import SPARE_BYTES
from core.network.service.log import log, short
from core.network.service.queue import Finished, Queue, State
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.support.errors import UnreadableImageError

_DAY = 86_400
_CROWDED = 0.9
"""From this share of the quota on, finished series go early, once they are a day old."""


def sweep(queue: Queue, keep_days: float, quota_bytes: int) -> None:
    """Remove finished series that are past their time or in the way, oldest first.

    Nothing that waits to be scored or sent is ever removed. Nor is a scored series whose result has
    reached nobody, neither an archive nor a reader.
    """
    now, held = time.time(), 0
    for each in queue.finished(before=now - min(keep_days, 1) * _DAY):
        expired = each.changed <= now - keep_days * _DAY
        if not expired and not _is_crowded(queue, quota_bytes):
            break
        unread = _is_unread(queue, each)
        if unread and each.state is State.SCORED and not each.delivered:
            held += 1
        elif count := queue.remove(each, unread):
            why = f"after {keep_days:g} days" if expired else "to make room"
            say = log.warning if unread else log.info
            say(
                "%s: removed %d files %s%s",
                short(each.series),
                count,
                why,
                "; nobody read them here" * unread,
            )
    if held:
        log.warning("%d series are kept past their time, as their results were neither sent nor read", held)


def _is_crowded(queue: Queue, quota_bytes: int) -> bool:
    return (
        queue.used_bytes() > _CROWDED * quota_bytes or shutil.disk_usage(queue.folder).free < 4 * SPARE_BYTES
    )


def _is_unread(queue: Queue, finished: Finished) -> bool:
    """Whether it has images, and no reading on any. A reading is stored on the slice that was open."""
    files, store = filter(Path.exists, queue.images(finished.series)), ReadingStore()
    sources = [source for series in list_series(map(str, files)) for source in series.sources]
    return bool(sources) and not any((key := _key(each)) and store.read(key).readings for each in sources)


@lru_cache(maxsize=50_000)
def _key(source: Source) -> Key | None:
    """Remembered, because a series that is held is asked about at every sweep."""
    try:
        return Key.of(read_image(*source))
    except UnreadableImageError:
        return None
