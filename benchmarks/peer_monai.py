"""Outline a volume with the SegResNet of MONAI's `brats_mri_segmentation` bundle, and print the voxels found.

The network keeps its initial weights, which need no download and take as long to run. The one file stands
for all four sequences, which spares the peer reading three more.
"""

import sys

import torch

torch.jit.interface = lambda kind: kind  # torch has dropped it, and MONAI 1.6 still asks for it on import

from monai.inferers import SlidingWindowInferer
from monai.networks.nets import SegResNet
from monai.transforms import LoadImage, NormalizeIntensity

network = SegResNet(
    blocks_down=(1, 2, 2, 4), blocks_up=(1, 1, 1), init_filters=16, in_channels=4, out_channels=3
).eval()
volume = NormalizeIntensity(nonzero=True)(LoadImage(image_only=True)(sys.argv[1]))
with torch.inference_mode():
    batch = volume.as_tensor()[None, None].repeat(1, 4, 1, 1, 1)
    scores = SlidingWindowInferer((240, 240, 160), sw_batch_size=1, overlap=0.5)(batch, network).sigmoid()
print(int((scores > 0.5).sum()))
