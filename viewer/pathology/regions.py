"""Label a drawn region, and exchange regions and nuclei with QuPath."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from core.analysis.nuclei import NucleiCount
from core.annotations import geojson
from core.annotations.markup import AREAS, Mark, Markup
from core.export.nuclei import nucleus_features, write_features, write_table
from core.session.controller import Session
from core.support.jobs import Priority
from viewer.dialogs.common import ask_for_file

_FILES = "GeoJSON (*.geojson *.json)"


def label_region(parent: QWidget, session: Session) -> None:
    """Give the newest area a class, which goes to QuPath and can be learned from."""
    opened = session.current
    areas = [mark for mark in opened.markup.marks if mark.shape in AREAS] if opened else []
    if not areas:
        session.notices.say("Draw a rectangle, an ellipse or a freehand region first.")
        return
    known = list(dict.fromkeys(mark.text for mark in reversed(areas) if mark.text)) or [""]
    text, given = QInputDialog.getItem(parent, "Region", "The label of the region that you drew last:", known)
    if given and session.current is opened:
        session.main.edit(lambda markup: markup.put(replace(areas[-1], text=text.strip()), areas[-1]))


def import_regions(parent: QWidget, session: Session) -> None:
    """Add the annotations of a file to the open image's marks."""
    if (opened := session.current) is None or (image := opened.image) is None:
        session.notices.say("Open the image or the slide that the annotations were drawn on first.")
        return

    def add(regions: list[Mark]) -> None:
        def put(markup: Markup) -> None:
            for mark in new:
                markup.put(mark)

        known = set(opened.markup.marks)
        new = [mark for mark in dict.fromkeys(regions) if mark not in known]
        session.main.edit(put)
        session.notices.hint(f"Added {len(new):,} of the file's {len(regions):,} annotated areas.")

    path = QFileDialog.getOpenFileName(parent, "Annotations from QuPath", "", _FILES)[0]
    if path and session.current is opened:
        work = partial(geojson.read_regions, Path(path), image)
        session.workers.submit(session.main.stamp, Priority.RESULT, work, add, session.notices.failed)


def export_regions(parent: QWidget, session: Session, count: NucleiCount | None) -> None:
    """Write the open image's areas, and any nuclei that have been counted."""
    opened = session.current
    areas = [mark for mark in opened.markup.marks if mark.shape in AREAS] if opened else []
    if opened is None or opened.image is None or not (areas or count):
        session.notices.say("Draw a region, or count the nuclei (Shift+N), first.")
        return
    features: Iterable[dict[str, Any]] = chain(
        geojson.region_features(areas, opened.image, labelled=not session.privacy.hide_identity),
        nucleus_features(count) if count else (),
    )
    if path := ask_for_file(parent, "Export for QuPath", (opened.name or "regions") + geojson.SUFFIX, _FILES):
        session.exports.run(lambda: [write_features(features, path)])


def export_table(parent: QWidget, session: Session, count: NucleiCount | None) -> None:
    """Write a row for each counted nucleus."""
    name = f"{session.current.name}.nuclei.csv".lstrip(".") if session.current else ""
    if count and (path := ask_for_file(parent, "Export the nuclei", name, "Table (*.csv)")):
        session.exports.run(lambda: [write_table(count, path)])
