"""Calibration curves as a file."""

from collections.abc import Mapping
from pathlib import Path

from core.export.pages import typeset
from core.support.errors import UsageError
from core.support.files import replacing
from core.tasks.declaration import Task
from core.training.calibration.curve import MEASURES, Curve

STYLES = {
    "sensitivity": ("#d55e00", "solid"),
    "specificity": ("#3a9bdc", "dashed"),
    "referred": ("#009e73", "dotted"),
}
"""Each measure's colour and line, which tell it from the others without colour too."""


def write_plot(path: Path, task: Task, chosen: Mapping[Curve, float]) -> None:
    """Draw each curve with its chosen threshold."""
    if (suffix := path.suffix.lower()) not in (".pdf", ".png"):
        raise UsageError("a plot's name ends in .pdf or .png")
    plots = [
        {
            "title": f"{task.title}: {len(curve.positives)} images with {curve.alarm.name}, "
            f"{len(curve.negatives)} without",
            "threshold": threshold,
            "chosen": f"Threshold {curve.at(threshold)}",
            "measures": [
                {
                    "title": MEASURES[name],
                    "colour": colour,
                    "dash": dash,
                    "points": [(point.threshold, *getattr(point, name)) for point in curve.points],
                }
                for name, (colour, dash) in STYLES.items()
            ],
        }
        for curve, threshold in chosen.items()
    ]
    with replacing(path) as temporary:
        temporary.write_bytes(typeset("calibration", {"plots": plots}, "pdf" if suffix == ".pdf" else "png"))
