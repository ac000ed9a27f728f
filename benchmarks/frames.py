"""Open a path in the real window, and print the median milliseconds from an action to its painted frame."""

import itertools
import json
import sys

from driver import frame_time, open_window, wait_until

window = open_window(sys.argv[1:])
state, session = window.state, window.session
session.series_analysis.stop()
wait_until(lambda: session.workers.idle)
canvas = window.grid.panes[0].canvas

if state.image.slide:
    state.zoom_by(50)
    result = {"panning": frame_time(lambda: state.pan((6e-4, 4e-4)), canvas, 300)}
elif len(session.current.series.sources) > 1:
    result = {"scrolling": frame_time(lambda: window.navigator.scroll(1, loop=True), canvas)}
elif window.room.worklist.total > 1:
    times = []
    for _ in range(window.room.worklist.total - 1):
        times.append(frame_time(lambda: window.navigator.step(1), canvas, 1))
        wait_until(lambda: session.workers.idle)
    result = {"the next image": sorted(times)[len(times) // 2]}
else:
    state.zoom_by(2)
    factors = itertools.cycle((1.01, 1 / 1.01))
    result = {
        "panning": frame_time(lambda: state.pan((0.002, 0.002)), canvas),
        "zooming": frame_time(lambda: state.zoom_by(next(factors)), canvas),
        "windowing": frame_time(lambda: state.drag_window(1, 1), canvas),
    }
window.close()
print(json.dumps(result))
