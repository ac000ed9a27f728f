"""Open a folder in the real window; print the seconds until it is all scored, and the longest pause."""

import json
import sys
import time

from driver import application, open_window

from core.tasks import task_named

window = open_window([], task_named(sys.argv[2]))
start, longest, batch_scoring = time.perf_counter(), 0.0, window.session.batch_scoring
window.open_paths(sys.argv[1:2])
while not batch_scoring.total or len(batch_scoring.results) < batch_scoring.total:
    before = time.perf_counter()
    time.sleep(0.002)
    application.processEvents()
    longest = max(longest, time.perf_counter() - before) if batch_scoring.results else 0
print(json.dumps({"seconds": time.perf_counter() - start, "pause": 1000 * longest}))
window.close()
