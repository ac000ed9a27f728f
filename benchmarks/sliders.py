"""Open the lab on a file; print each slider's median milliseconds from a move to the redrawn pane."""

import itertools
import json
import sys

from driver import frame_time, open_window, wait_until

from core.rendering.catalogue import views_of
from core.session.lab.chain import OPERATIONS, Chain
from core.session.lab.controller import AFTER
from core.tasks import all_tasks

window = open_window(sys.argv[1:])
window.lab.toggle()
room, views, result = window.lab.workspace, window.session.current.views, {}
canvas = window.grid.panes[1].canvas
chains = [Chain.of(name, task) for task in all_tasks() for name in views_of(task)]
chains = [Chain.of("clahe"), Chain.of("ceed-canny"), *(chain for chain in chains if not chain.from_model)]
chains += [Chain.of("original").with_step(name, "original")[0] for name in OPERATIONS]
for chain in chains:
    for link, parameter in chain.parameters:
        if (name := f"{link.step.name} {parameter.name}") in result:
            continue
        room.panes.show_chain(chain, chain.links[-1].id if chain.view == "ceed-canny" else link.id)
        wait_until(lambda: window.session.workers.idle)
        slider, start = room.sliders.dials[link.id, parameter].slider, parameter.share(parameter.default)
        near = sorted({parameter.at(min(max(start + step / 40, 0), 1)) for step in range(-3, 10)})
        near = near if len(near) > 1 else [parameter.low, parameter.high]
        notches, last = itertools.cycle([round(1000 * parameter.share(value)) for value in near]), [None]

        def move(slider: object = slider, notches: object = notches, last: list[object] = last) -> None:
            """Drag to the next value near the default."""
            last[0], before = views[AFTER], room.lab.chain
            while room.lab.chain is before:
                slider.setValue(next(notches))

        result[name] = frame_time(move, canvas, 15, lambda last=last: views[AFTER] is not last[0])
        room.sliders.resting.stop()
window.close()
print(json.dumps(result))
