"""Start napari on a file, and leave as soon as its canvas has drawn it."""

import os
import sys

import napari
import numpy as np

if sys.argv[1].endswith(".dcm"):
    import pydicom

    pixels = pydicom.dcmread(sys.argv[1]).pixel_array
else:
    from PIL import Image

    pixels = np.asarray(Image.open(sys.argv[1]))
viewer = napari.Viewer()
viewer.add_image(pixels)
viewer.window._qt_viewer.canvas.events.draw.connect(lambda _: os._exit(0), position="last")
napari.run()
