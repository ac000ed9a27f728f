"""Run a session without a window."""

import threading
from functools import cache

from core.io import read_image
from core.io.series import list_series
from core.processing.methods import geometry
from tests.support import pydicom_file


@cache
def small_film():
    """The sample film's pixels at a size that is quick to process."""
    return geometry.fit(read_image(pydicom_file("RG1_UNCR.dcm")).display, 512)


def finish(session):
    woken = threading.Event()
    session.workers.wake = woken.set
    while session.workers.deliver() or not session.workers.idle:
        woken.wait(0.05)
        woken.clear()


def show(session, *paths, index=0):
    session.open(list_series(map(str, paths))[0], index)
    finish(session)
    return session.current
