"""The networks. Each takes 8-bit pictures and returns logits and a map.

A classifier's map is each place's contribution to each logit. A segmenter's is its result.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.training.networks import trunks
from core.training.networks.trunks import Dino, Trunk

Outputs = dict[str, Tensor]

_MIRRORS = [(), (-1,), (-2,), (-2, -1)]
_HEAD_WIDTH, _HEAD_DROPOUT, _TOP_WIDTH = 96, 0.3, 192
_FURTHEST_LOGIT = 25
_CENTRED_GAIN = 3
"""Centred features mostly cancel in the mean, so their head needs large weights to be reached soon."""


class Pooled(nn.Module):
    """A trunk whose logits are a weighted mean of every place's logits, so its map is exact.

    With `gated`, the weights are learned, and training steers them towards the mask. `centred`
    suits features that share a large mean, which dropout would turn into noise.
    """

    def __init__(
        self, trunk: Trunk, width: int, classes: int, gated: bool = False, centred: bool = False
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.centre = nn.BatchNorm2d(width, affine=False) if centred else nn.Identity()
        self.dropout = nn.Dropout2d(0.2)
        self.head = nn.Conv2d(width, classes, 1)
        self.gain = _CENTRED_GAIN if centred else 1
        if centred:
            nn.init.zeros_(self.head.weight)
        self.head_gate = nn.Conv2d(width, 1, 1) if gated else None

    def forward(self, pictures: Tensor) -> Outputs:
        """Logits, their map, and the gate's logits if there is one."""
        features = self.centre(self.trunk(pictures)[-1])
        local = self.head(self.dropout(features)).float() * self.gain
        if self.head_gate is None:
            return {"logits": local.mean((2, 3)), "map": local}
        gate = self.head_gate(features).float()
        weights = gate.sigmoid() + 0.02
        local = local * weights / weights.mean((2, 3), keepdim=True)
        return {"logits": local.mean((2, 3)), "map": local, "gate": gate}


class Localising(nn.Module):
    """Each place's logits, from its features, its neighbours' and its position.

    A `centred` one first takes away what all places of a picture share, which is mostly its hospital.
    """

    def __init__(self, channels: int, grid: tuple[int, int], outputs: int, centred: bool) -> None:
        super().__init__()
        self.centred = centred
        self.project = nn.Conv2d(channels, _HEAD_WIDTH, 1, bias=False)
        self.normalise = nn.Identity() if centred else nn.BatchNorm2d(_HEAD_WIDTH)
        self.place = nn.Parameter(torch.zeros(1, _HEAD_WIDTH, *grid))
        self.mix = nn.Conv2d(2 * _HEAD_WIDTH, _HEAD_WIDTH, 1)
        self.dropout = nn.Dropout2d(_HEAD_DROPOUT)
        self.head = nn.Conv2d(_HEAD_WIDTH, outputs, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: Tensor) -> Tensor:
        """The logits as a map."""
        hidden = self.normalise(self.project(features))
        if self.centred:
            hidden = hidden - hidden.mean((2, 3), keepdim=True)
        # Training pictures may start small.
        hidden = functional.gelu(hidden + functional.adaptive_avg_pool2d(self.place, hidden.shape[2:]))
        around = functional.avg_pool2d(hidden, 3, 1, 1, count_include_pad=False)
        hidden = hidden + functional.gelu(self.mix(torch.cat([hidden, around], 1)))
        local: Tensor = self.head(self.dropout(hidden))
        return local.float()


class Heads(nn.Module):
    """A plain and a centred head on maps of (batch, rows, columns, channels); each has half the outputs.

    A logit is a soft maximum over places, so that one small finding can decide. The map is each place's term.
    """

    def __init__(self, channels: int, grid: tuple[int, int], outputs: int) -> None:
        super().__init__()
        self.spread = nn.BatchNorm1d(channels, affine=False)
        self.both = nn.ModuleList(Localising(channels, grid, outputs // 2, each) for each in (False, True))

    def forward(self, features: Tensor) -> Outputs:
        """Logits and their map."""
        # Normalising every place would cost more than the heads do, so a few places set the channels' scales.
        if self.training:
            self.spread(features.detach()[:, ::5, ::5].flatten(0, 2).float())
        assert self.spread.running_var is not None
        scales = (self.spread.running_var + 1e-4).rsqrt().expand(len(features), 1, 1, -1)
        scales = functional.dropout(scales, _HEAD_DROPOUT, self.training)
        scaled = (features * scales).permute(0, 3, 1, 2)
        local = torch.cat([head(scaled) for head in self.both], 1)
        pooled = local.logsumexp((2, 3)) - math.log(local.shape[2] * local.shape[3])
        return {"logits": pooled * _CENTRED_GAIN, "map": local.clamp(-_FURTHEST_LOGIT, _FURTHEST_LOGIT).exp()}


class Shared(nn.Module):
    """A frozen trunk under heads for several tasks."""

    def __init__(self, shape: tuple[int, int], outputs: int) -> None:
        super().__init__()
        self.layers = trunks.Layers(shape)
        self.heads = Heads(self.layers.WIDTH, self.layers.grid, outputs)

    def forward(self, pictures: Tensor) -> Outputs:
        """The heads' logits and their map."""
        outputs: Outputs = self.heads(self.layers(pictures)["features"])
        return outputs


class Tuned(nn.Module):
    """MobileNetV3-large, trained together with heads for several tasks. They read its last two scales."""

    def __init__(self, shape: tuple[int, int], outputs: int) -> None:
        super().__init__()
        self.trunk = trunks.mobilenet_large(scales=(3, 4))
        fine, coarse = self.trunk.model.feature_info.channels()
        # No rectifier: the heads divide by each channel's spread, which a dead channel would lack.
        self.head_top = nn.Sequential(
            nn.Conv2d(coarse, _TOP_WIDTH, 1, bias=False), nn.BatchNorm2d(_TOP_WIDTH)
        )
        self.heads = Heads(fine + _TOP_WIDTH, (shape[0] // 16, shape[1] // 16), outputs)

    def forward(self, pictures: Tensor) -> Outputs:
        """The heads' logits and their map."""
        fine, coarse = self.trunk(pictures)
        top = functional.interpolate(self.head_top(coarse), fine.shape[2:], mode="bilinear")
        outputs: Outputs = self.heads(torch.cat([fine, top.to(fine.dtype)], 1).permute(0, 2, 3, 1))
        return outputs


class CnnLstm(nn.Module):
    """MobileNetV3-small's last map, read row by row by an LSTM (Songram et al. 2022)."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.trunk = Trunk("mobilenet", features_only=True, out_indices=(4,))
        self.head_norm = nn.BatchNorm2d(576)  # unscaled features would saturate the gates
        self.head_lstm = nn.LSTM(576, 64, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(64, classes))

    def forward(self, pictures: Tensor) -> Outputs:
        """Logits from the mean of the LSTM's outputs."""
        sequence = self.head_norm(self.trunk(pictures)[-1]).flatten(2).transpose(1, 2)
        with torch.autocast(sequence.device.type, enabled=False):
            return {"logits": self.head(self.head_lstm(sequence.float())[0].mean(1))}


class Cnn28(nn.Module):
    """The small network of Abu Owida et al. 2024, trained from scratch."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(), nn.BatchNorm2d(32)),
            *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(64), nn.MaxPool2d(2)),
            *(nn.Conv2d(64, 128, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(128), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Dropout(0.3)),
            *(layer for a, b in pairwise((1152, 128, 64, 32)) for layer in (nn.Linear(a, b), nn.ReLU())),
            nn.Linear(32, classes),
        )

    def forward(self, pictures: Tensor) -> Outputs:
        """Logits."""
        return {"logits": self.layers((pictures.permute(0, 3, 1, 2).float() - 150) / 50).float()}


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Segmenter(nn.Module):
    """A light U-shaped decoder on a pretrained trunk."""

    def __init__(self, name: str, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.trunk = Trunk(name, features_only=True)
        channels = self.trunk.model.feature_info.channels()[::-1]
        self.head_top = _convolution(channels[0], widths[0], 1)
        self.head_stages = nn.ModuleList(
            nn.Sequential(_convolution(above + skip, width, 1), _convolution(width, width, 3))
            for (above, width), skip in zip(pairwise(widths), channels[1:], strict=True)
        )
        self.head = nn.Conv2d(widths[-1], 1, 1)

    def forward(self, pictures: Tensor) -> Outputs:
        """A logit for each pixel."""
        top, *skips = self.trunk(pictures)[::-1]
        features = self.head_top(top)
        for stage, skip in zip(self.head_stages, skips, strict=True):
            features = stage(
                torch.cat([functional.interpolate(features, skip.shape[2:]).to(skip.dtype), skip], 1)
            )
        return {
            "map": functional.interpolate(self.head(features).float(), pictures.shape[1:3], mode="bilinear")
        }


class Describer(nn.Module):
    """Frozen DINOv2's summary of a picture: its class token and its mean patch token."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.trunk = Dino(shape, "frozen")

    def forward(self, pictures: Tensor) -> Outputs:
        """The summary, and the patch tokens as a map."""
        token, patches = self.trunk(pictures)
        return {"features": torch.cat([token, patches.mean((2, 3))], 1), "map": patches}


def mirrored(pictures: Tensor, flips: int) -> list[Tensor]:
    """A batch of pictures, followed by its mirrored copies."""
    return [pictures.flip([axis - 1 for axis in axes]) if axes else pictures for axes in _MIRRORS[:flips]]


class Mirrored(nn.Module):
    """A network that averages over mirrored copies of one picture."""

    def __init__(self, network: nn.Module, flips: int) -> None:
        super().__init__()
        self.network = network
        self.axes = _MIRRORS[:flips]

    def forward(self, picture: Tensor) -> Outputs:
        """The mean outputs, with each map mirrored back."""
        outputs: Outputs = self.network(torch.cat(mirrored(picture, len(self.axes))))
        if "map" in outputs:
            maps = zip(outputs["map"], self.axes, strict=True)
            outputs["map"] = torch.stack([each.flip(axes) if axes else each for each, axes in maps])
        return {name: values.mean(0) for name, values in outputs.items() if name != "gate"}


ARCHITECTURES: dict[str, Callable[[int, tuple[int, int]], nn.Module]] = {
    "vgg16": lambda classes, _: Pooled(trunks.vgg16(), 512, classes),
    "inception": lambda classes, _: Pooled(trunks.inception(), 2048, classes),
    "dinov2-thinned": lambda classes, shape: Pooled(
        Dino(shape, "adapted"), 384, classes, gated=True, centred=True
    ),
    "dinov2-layers": lambda classes, shape: Shared(shape, classes),
    "mobilenet-heads": lambda classes, shape: Tuned(shape, classes),
    "efficientnet": lambda classes, _: Pooled(trunks.efficientnet(), 1280, classes, gated=True),
    "mobilenet-large": lambda classes, _: Pooled(trunks.mobilenet_large(), 960, classes, gated=True),
    "cnn-lstm": lambda classes, _: CnnLstm(classes),
    "cnn-28": lambda classes, _: Cnn28(classes),
    "u-mobilenet": lambda *_: Segmenter("mobilenet", (64, 48, 32, 16, 16)),
    "u-efficientnet": lambda *_: Segmenter("efficientnet", (96, 80, 48, 32, 16)),
}
"""Each builder takes the number of logits and the input's rows and columns."""
