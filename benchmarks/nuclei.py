"""Time the nuclei detector on one core, beside InstanSeg's network: `python benchmarks/nuclei.py FIELD...`.

The fields are taken to be at 0.25 µm a pixel, and both work at 0.5. Ours is timed from the pixels to the
measured outlines. The peer's time is that of its network alone, with initial weights, which need no download
and take as long to run. Leaving out its grouping of pixels into nuclei flatters it.
"""

import sys
import time
from collections.abc import Callable

import cv2
import torch
from instanseg.utils.models.InstanSeg_UNet import InstanSeg_UNet

from core.analysis.nuclei import count_nuclei
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.processing.methods import geometry

torch.set_num_threads(1)
cv2.setNumThreads(1)
images, store = [read_image(path) for path in sys.argv[1:]], ModelStore()
network = InstanSeg_UNet(3, [[2, 2, 1]]).eval().to(memory_format=torch.channels_last)


def peer(image: Image) -> object:
    rows, columns = (side // 16 * 8 for side in image.shape)
    with torch.inference_mode():
        return network(
            torch.from_numpy(geometry.resize(image.display, rows, columns))[None].permute(0, 3, 1, 2) / 255
        )


def megapixels_a_second(count: Callable[[Image], object]) -> float:
    count(images[0])
    start = time.process_time()
    for image in images:
        count(image)
    return sum(image.shape[0] * image.shape[1] for image in images) / 1e6 / (time.process_time() - start)


ours = megapixels_a_second(lambda image: count_nuclei(image, store, 0.25).measures)
theirs = megapixels_a_second(peer)
print(f"Megapixels a CPU-second: Consilium {ours:.2f}, InstanSeg {theirs:.2f}, ratio {ours / theirs:.1f}")
