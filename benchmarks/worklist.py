"""Open a folder in the real window; print the seconds until it is all scored, and the longest pause."""

import json
import sys
import time

from driver import application, open_window

from core.tasks import task_named

window = open_window([], task_named(sys.argv[2]))
start, longest, room = time.perf_counter(), 0.0, window.room
window.open_paths(sys.argv[1:2])
while not room.navigator.settled or room.scoring.done < room.worklist.total:
    before = time.perf_counter()
    time.sleep(0.002)
    application.processEvents()
    longest = max(longest, time.perf_counter() - before) if room.scoring.done else 0
print(json.dumps({"seconds": time.perf_counter() - start, "pause": 1000 * longest}))
window.close()
