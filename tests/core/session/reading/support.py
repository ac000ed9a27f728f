"""Work the reading room without a window."""

from core.session.reading.form.sheet import sheet
from core.session.reading.rows import HEADINGS
from core.storage.readings import ReadingStore
from tests.core.session.running import finish


def do(room, *acts):
    for act in acts:
        act()
        finish(room.session)


def column(room, name="name"):
    return [room.rows[line].cells[list(HEADINGS).index(name)] for line in range(len(room.rows))]


def shown(room):
    return sheet(room.session, room.worklist, room.form)


def stored(room):
    """The open image's readings, as they are on disk."""
    return ReadingStore().read(room.session.current.key).readings


def everything(room):
    return room.worklist.catalogue.studies(room.worklist.ids.tolist())
