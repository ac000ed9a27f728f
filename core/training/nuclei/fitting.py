"""The detector's network, and its fit. Crops are cut and varied on the device that trains."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.inference.nuclei import OFFSET_UNIT
from core.training.nuclei.fields import Field, targets

TRUNK = "resnet18.a1_in1k"
_WIDTHS = (96, 64, 32)
_NEGATIVE_SHARE = 0.12
_OVERSAMPLING = 1.25
"""Fields are kept finer than the network sees them, because turning a crop softens it."""
_STAINS = ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78))
"""Optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston 2001)."""


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class UNet(nn.Module):
    """A U-Net on ResNet-18's first three stages.

    It takes (batch, rows, columns, 3) from 0 to 255, with sides that 16 divides. It gives four maps:
    the logits of being nucleus and of the depth inside it, and the two offsets to its centre.
    """

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.trunk = timm.create_model(TRUNK, pretrained, features_only=True, out_indices=(0, 1, 2, 3))
        self.stages = nn.ModuleList(
            nn.Sequential(_convolution(above + skip, width, 1), _convolution(width, width, 3))
            for above, skip, width in zip((256, *_WIDTHS), (128, 64, 64), _WIDTHS, strict=False)
        )
        # Four pixels' answers from each place at half size: no convolution runs at full size.
        self.head = nn.Conv2d(_WIDTHS[-1], 4 * 4, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        """The maps, as (batch, 4, rows, columns)."""
        features, *skips = self.trunk((pictures.permute(0, 3, 1, 2).float() - 160) / 60)[::-1]
        for stage, skip in zip(self.stages, skips, strict=True):
            wider = functional.interpolate(features, scale_factor=2.0).to(skip.dtype)
            features = stage(torch.cat([wider, skip], 1))
        return functional.pixel_shuffle(self.head(features).float(), 2)


class Crops:
    """Random crops of some fields with their targets: turned, mirrored, scaled and restained."""

    def __init__(
        self, fields: Sequence[Field], negatives: Sequence[Field], um_per_pixel: float, side: int, device: str
    ) -> None:
        layers = [self._layers(each, um_per_pixel / _OVERSAMPLING) for each in (*fields, *negatives)]
        self._device = device
        self._pixels = torch.cat([each.flatten(0, 1) for each in layers]).to(device)
        self._shapes = torch.tensor([each.shape[:2] for each in layers], device=device)
        areas = self._shapes.prod(1)
        self._starts = areas.cumsum(0) - areas
        self._odds = areas.float()
        self._odds[: len(fields)] *= (1 - _NEGATIVE_SHARE) / areas[: len(fields)].sum()
        self._odds[len(fields) :] *= _NEGATIVE_SHARE / areas[len(fields) :].sum()
        steps = torch.arange(side, device=device) - (side - 1) / 2
        self._grid = torch.stack(torch.meshgrid(steps, steps, indexing="ij"), -1)
        self._stains = torch.tensor(_STAINS, device=device)
        self._unmix = self._stains.inverse()
        self._taps = torch.arange(-3, 4, device=device) * um_per_pixel

    @staticmethod
    def _layers(field: Field, um_per_pixel: float) -> Tensor:
        zoom = field.um_per_pixel / um_per_pixel
        wanted = targets(field.instances) * np.array([1, 1, zoom, zoom], np.float32)
        how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        picture = cv2.resize(field.picture, None, fx=zoom, fy=zoom, interpolation=how)
        wanted = cv2.resize(wanted, picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        return torch.from_numpy(np.dstack([picture, wanted])).half()

    def _between(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self._device).uniform_(low, high)

    def batch(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Pictures, targets as (count, 4, rows, columns), and which pixels lie inside their field."""
        chosen = torch.multinomial(self._odds, count, replacement=True)
        angle = self._between(0, 2 * math.pi, count)
        turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(count, 2, 2)
        stretch = (
            _OVERSAMPLING * (self._between(-0.3, 0.3, count, 1) + self._between(-0.1, 0.1, count, 2)).exp()
        )
        stretch[:, 0] *= torch.where(self._between(0, 1, count) < 0.5, -1, 1)
        last = (self._shapes[chosen] - 1)[:, None, None]
        centres = last * self._between(0.1, 0.9, count, 1, 1, 2)
        places = centres + (self._grid * stretch[:, None, None]) @ turn[:, None]
        inside = ((places >= 0) & (places <= last)).all(-1)
        places = (last - (last - places.abs()).abs()).clamp(min=0).minimum(last - 1e-2)
        corner, share = places.long(), places.frac()
        width = last[..., 1] + 1
        first = self._starts[chosen, None, None] + corner[..., 0] * width + corner[..., 1]
        upper, lower = (
            self._pixels[at].float().lerp(self._pixels[at + 1].float(), share[..., 1:])
            for at in (first, first + width)
        )
        layers = upper.lerp(lower, share[..., :1])
        offsets = layers[..., 5:] @ turn.mT[:, None] / stretch[:, None, None] / OFFSET_UNIT
        wanted = torch.cat([layers[..., 3:5].clamp(0, 1), offsets], -1).permute(0, 3, 1, 2)
        return self._restained(layers[..., :3]), wanted, inside

    def _restained(self, pictures: Tensor) -> Tensor:
        """As another laboratory would stain them, and another camera see them."""
        count = len(pictures)
        strength = (self._between(-0.6, 0.35, count, 1, 1) + self._between(-0.35, 0.35, count, 3, 1)).exp()
        mixing = self._unmix @ (strength * (self._stains + self._between(-0.1, 0.1, count, 3, 3)))
        density = (-((pictures + 1) / 256).log() @ mixing[:, None]).clamp(min=0)
        light = self._between(0.8, 1.08, count, 1, 1, 1) + self._between(-0.05, 0.05, count, 1, 1, 3)
        colour = light * (-density.pow(self._between(0.8, 1.25, count, 1, 1, 1))).exp()
        colour = colour.mean(-1, keepdim=True).lerp(colour, self._between(0.55, 1.3, count, 1, 1, 1))
        sigma_um = self._between(-0.5, 0.6, count, 1).clamp(min=0.01)
        kernel = (-0.5 * (self._taps / sigma_um) ** 2).softmax(1).repeat_interleave(3, 0)
        planes = functional.pad(colour.permute(0, 3, 1, 2).flatten(0, 1)[None], (3, 3, 3, 3), "replicate")
        for weights in (kernel[:, None, None], kernel[:, None, :, None]):
            planes = functional.conv2d(planes, weights, groups=3 * count)
        colour = planes[0].unflatten(0, (count, 3)).permute(0, 2, 3, 1)
        noise = torch.randn_like(colour) * self._between(-0.02, 0.025, count, 1, 1, 1).clamp(min=0)
        varied: Tensor = (255 * (colour + noise)).clamp(0, 255).contiguous()
        return varied


def _loss(maps: Tensor, wanted: Tensor, inside: Tensor) -> Tensor:
    nucleus = wanted[:, 0] * inside
    entropy = functional.binary_cross_entropy_with_logits(maps[:, :2], wanted[:, :2], reduction="none")
    found = maps[:, 0].sigmoid() * inside
    dice = 1 - (2 * (found * nucleus).sum() + 1) / (found.sum() + nucleus.sum() + 1)
    astray = functional.smooth_l1_loss(maps[:, 2:], wanted[:, 2:], reduction="none", beta=0.1).sum(1)
    return (
        ((entropy[:, 0] + 3 * entropy[:, 1]) * inside).mean()
        + 0.5 * dice
        + (astray * nucleus).sum() / (nucleus.sum() + 1)
    )


def fit(model: UNet, crops: Crops, schedule: Iterable[float], device: str, batch: int, rate: float) -> None:
    """Take a step for each item of `schedule`, the share of the fit that is done."""
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    for done in schedule:
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.05 + 0.01, (1 + math.cos(math.pi * done)) / 2)
        pictures, wanted, inside = crops.batch(batch)
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            maps = model(pictures)
        optimiser.zero_grad()
        _loss(maps, wanted, inside).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        optimiser.step()
    model.cpu().eval()
