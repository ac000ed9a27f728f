"""Score films with TorchXRayVision's DenseNet, and print the median milliseconds for one.

The network keeps its initial weights, which need no download and take as long to run.
Skipping the checkpoint makes the peer's start a little quicker than it really is.
"""

import statistics
import sys
import time

import torch
import torchxrayvision as xrv

model, times = xrv.models.DenseNet(num_classes=18).eval(), []
crop, resize = xrv.datasets.XRayCenterCrop(), xrv.datasets.XRayResizer(224)
for path in sys.argv[1:]:
    start = time.perf_counter()
    with torch.no_grad():
        model(torch.from_numpy(resize(crop(xrv.utils.load_image(path))))[None])
    times.append(1000 * (time.perf_counter() - start))
print(statistics.median(times))
