"""Redraw docs/pictures from the product itself. Run it from the source folder, with a display.

The film is pydicom-data's sample. The other inputs are the lab's test patterns, because the
labelled images may not be redistributed.
"""

import os
import sys
import tempfile
from pathlib import Path

from PIL import Image as Pillow

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from driver import open_window, wait_until

from core.inference.pipeline import Inference
from core.io import read_image
from core.session.lab import figures, patterns, presets
from core.session.lab.chain import Chain
from core.session.lab.runner import ChainRunner
from core.tasks import task_named

PICTURES = Path(__file__).parent / "pictures"
METHODS = {
    "tuberculosis": "chest-tb",
    "covid": "chest-covid",
    "skin": "skin-lesion",
    "brain": "brain-tumor",
    "endometrium": "endometrium",
}


def keep(source: Path, name: str) -> None:
    """Store a picture at a size that suits a page."""
    picture = Pillow.open(source).convert("RGB")
    picture.thumbnail((1560, 1400))
    picture.save(PICTURES / f"{name}.jpg", quality=82)


def photograph(name: str) -> None:
    """Store the window once it has nothing left to do."""
    for _ in range(3):
        wait_until(lambda: window.session.workers.idle)
    window.grab().save(str(scratch / "window.png"))
    keep(scratch / "window.png", name)


with tempfile.TemporaryDirectory() as folder:
    os.environ["CONSILIUM_HOME"], scratch = folder, Path(folder)
    PICTURES.mkdir(exist_ok=True)
    window, tb = open_window([patterns.sample_film()]), task_named("chest-tb")
    photograph("window")

    window.lab.toggle()
    lab = window.lab.workspace
    photograph("lab")
    lab.panes.compare(("canny", "ceed-canny"))
    window.grid.compare("wipe")
    photograph("wipe")
    window.grid.compare("")
    lab.panes.show_chain(*Chain.of("original").with_step("noise", "original"))
    photograph("sweep")
    lab.page.sweep.click()
    photograph("sweep")
    photograph("tour")
    window.close()

    for name, task in ((name, task_named(task)) for name, task in METHODS.items()):
        runner = ChainRunner(Inference(read_image(patterns.picture_for(task)), window.session.store))
        figures.write_figure(scratch / "figure.png", runner, presets.of_paper(task))
        keep(scratch / "figure.png", name)
