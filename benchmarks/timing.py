"""Time a program or a call."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
OURS = [sys.executable, "-m", "viewer"]
SAMPLES = {
    "chest-tb": "chest-xray-pneumonia-*",
    "skin-lesion": "dermoscopy-nevus-*",
    "brain-tumor": "*-dicom/N2D_0255.dcm",
    "endometrium": "histology-endometrium-normal-*",
}
Row = tuple[str, float, str, float, str]
"""What was measured, our figure, what it is held against, that one's figure, and the unit."""


class Outcome(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def launch(*command: object) -> Outcome:
    """Run a program to its end."""
    arguments = [str(part) for part in command]
    ended = subprocess.run([sys.executable, HERE / "measured.py", *arguments], capture_output=True, text=True)
    if ended.returncode:
        sys.exit(f"failed: {' '.join(arguments)}\n{ended.stderr[-2000:]}")
    output, _, figures = ended.stdout.rpartition("\n")
    return Outcome(*map(float, figures.split()), output)


def milliseconds(work: Callable[[], object]) -> float:
    """The time that one call takes."""
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)
