"""Search, sort and scroll a long worklist in the real window: python benchmarks/long_list.py [STUDIES].

It prints JSON: the slowest milliseconds from each kind of request to its painted frame, and the megabytes
in use before and after. The studies are made up, with real results; their files are empty.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from itertools import batched
from pathlib import Path

from driver import application, wait_until

from core.analysis import Request, analyze
from core.inference.store import ModelStore
from core.io import archives
from core.io.acquisition import Acquisition
from core.io.series import Series, Source
from core.session.controller import Session
from core.session.lab.patterns import sample_film
from core.session.reading.rows import HEADINGS
from core.session.reading.status import Flag
from core.storage.catalogue import Catalogue
from core.storage.keys import Key
from core.storage.results import digest, encode_opinions
from core.storage.studies import Answer
from core.support.paths import home
from viewer.main_window import MainWindow
from viewer.settings import Settings

_SYLLABLES = ["an", "be", "ko", "la", "mi", "nor", "ok", "ra", "si", "tan", "ul", "ve"]


def fill(count: int) -> None:
    """Write the list through the catalogue, as opening and scoring would."""
    chance, request = random.Random(0), Request(ModelStore())
    result = analyze(Source(str(sample_film())), request)
    answers = {request.models(): Answer(encode_opinions(result.opinions))}
    catalogue = Catalogue(home() / "worklist.sqlite")
    (files := home() / "files").mkdir(parents=True)

    def study(number: int) -> Series:
        (path := files / f"{number}.dcm").touch()
        about = Acquisition(
            patient_name=" ".join("".join(chance.choices(_SYLLABLES, k=k)).title() for k in (4, 2)),
            patient_id=str(chance.randrange(10**7)),
            age_years=chance.randrange(18, 90),
            sex=chance.choice("FM"),
            study_date=str(date(2020, 1, 1) + timedelta(chance.randrange(2500))),
            modality=chance.choice(("CR", "DX")),
            study_uid=f"2.25.{number}",
        )
        return Series((Source(str(path)),), about)

    for series in batched(map(study, range(count)), 500, strict=False):
        marks = {each.sources[0].path: str(archives.fingerprint(each.sources[0].path)) for each in series}
        for (item,) in (each.items for each in catalogue.studies(catalogue.add(series, marks))):
            key = Key(digest(item.id), digest(item.id))
            catalogue.learn(item.id, keys=[(item.middle, key)], answers=answers)
    catalogue.close()


def measure() -> dict[str, float]:
    """Start on the stored list, and work it."""

    def slowest(*requests: Callable[[], object]) -> float:
        times = []
        for request in requests:
            start = clock()
            request()
            application.processEvents()
            panel.table.viewport().repaint()
            times.append(1000 * (clock() - start))
        return round(max(times), 1)

    def megabytes() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

    clock = time.thread_time if os.environ.get("CPU_TIME") else time.perf_counter
    start, window = time.perf_counter(), MainWindow(Session(ModelStore()), Settings())
    window.resize(1366, 740)
    window.show()
    worklist, panel = window.room.worklist, window.reading.sidebar.worklist
    wait_until(lambda: worklist.total)
    figures = {"studies": worklist.total, "shown after s": round(time.perf_counter() - start, 2)}
    wait_until(lambda: worklist.count(Flag.CHECKED) == worklist.total or time.sleep(0.02))
    figures |= {"states known after s": round(time.perf_counter() - start, 1), "MB before": megabytes()}
    typed = [each[:length] for each in ("okra tan", "2024-03", "48151") for length in range(1, len(each) + 1)]
    figures["search ms"] = slowest(*(lambda text=text: panel.search.setText(text) for text in (*typed, "")))
    figures["sort ms"] = slowest(*(lambda name=name: worklist.ask(order=name) for name in HEADINGS))
    filters = ({"only": "Serious findings"}, {"only": "Not read yet"}, {"since": "2024-01-01"}, {"since": ""})
    figures["filter ms"] = slowest(*(lambda each=each: worklist.ask(**each) for each in filters))
    bar = panel.table.verticalScrollBar()
    figures["scroll ms"] = slowest(*(lambda n=n: bar.setValue(n * bar.maximum() // 300) for n in range(300)))
    figures["MB after"] = megabytes()
    window.close()
    return figures


if sys.argv[1:2] == ["--fill"]:
    fill(int(sys.argv[2]))
elif sys.argv[1:2] == ["--measure"]:
    print(json.dumps(measure()))
else:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONSILIUM_HOME"] = str(Path(scratch) / "home")
        for step in (["--fill", *(sys.argv[1:2] or ["100000"])], ["--measure"]):
            subprocess.run([sys.executable, __file__, *step], check=True)
