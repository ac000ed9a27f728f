"""Pretrained feature extractors, and which of their weights training may change.

Frozen weights are the same in every network built on a trunk, so they ship once. They are
rounded to 8 bits before training, which makes storing them in 8 bits lossless.
"""

import logging
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn

from core.training.networks.rounding import snap

STARTING_POINTS = {
    "vgg16": ("vgg16.tv_in1k", "BSD-3-Clause"),
    "inception": ("inception_v3.tv_in1k", "Apache-2.0"),
    "resnet50": ("resnet50.a1_in1k", "Apache-2.0"),
    "efficientnet": ("efficientnet_b0.ra_in1k", "Apache-2.0"),
    "mobilenet": ("mobilenetv3_small_100.lamb_in1k", "Apache-2.0"),
    "mobilenet-large": ("mobilenetv3_large_100.ra_in1k", "Apache-2.0"),
    "dinov2": ("vit_small_patch14_dinov2.lvd142m", "Apache-2.0"),
}

ADAPTER_RANK = 32
_ADAPTED_BLOCKS = 4


class _FullPrecision(nn.Conv2d):
    """On a CPU, a strided depthwise convolution's gradient is twenty times as slow in bfloat16."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Trunk(nn.Module):
    """8-bit pictures (batch, rows, columns, 1 or 3) to a list of feature maps, coarsest last."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier that we drop
        self.model: Any = timm.create_model(STARTING_POINTS[name][0], pretrained=True, **options)
        for buffer, key in (("mean", "mean"), ("deviation", "std")):
            values = 255 * torch.tensor(self.model.pretrained_cfg[key]).view(1, 3, 1, 1)
            self.register_buffer(buffer, values, persistent=False)
        self.origin = "timm/{} ({})".format(*STARTING_POINTS[name])
        self._frozen: list[nn.Module] = []
        for layer in self.model.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.kernel_size[0] > 3:
                layer.requires_grad_(False)  # on a CPU these few gradients would take half of each step
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride[0] > 1:
                layer.__class__ = _FullPrecision

    def normalised(self, pictures: Tensor) -> Tensor:
        """The input in the layout and range that the trunk was pretrained on."""
        values = (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.deviation
        return values.contiguous(memory_format=torch.channels_last) if self.training else values

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """The feature maps."""
        if hasattr(self.model, "forward_features"):
            return [self.model.forward_features(self.normalised(pictures))]
        return list(self.model(self.normalised(pictures)))

    def freeze(self, *modules: nn.Module) -> Trunk:
        """Fix some layers, batch statistics included, on the 8-bit grid."""
        self._frozen += modules
        for module in modules:
            for weight in module.requires_grad_(False).parameters():
                if weight.ndim > 1:
                    snap(weight)
        return self

    def train(self, mode: bool = True) -> Trunk:
        """Keep frozen layers in evaluation mode."""
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self


class Adapted(nn.Module):
    """A frozen linear layer plus a trained low-rank correction (Hu et al. 2021)."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, ADAPTER_RANK, bias=False)
        self.up = nn.Linear(ADAPTER_RANK, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        """The corrected output."""
        corrected: Tensor = self.base(tokens) + self.up(self.down(tokens))
        return corrected


class Dino(Trunk):
    """DINOv2-small for one input size, with its patch tokens as the feature map.

    An `adapted` one adds low-rank corrections to its last blocks. While it is `thinned`, training skips
    one in every four rows and columns of patches, which nearly halves its cost and regularises it. The
    end of training sees every patch.
    """

    def __init__(self, shape: tuple[int, int], training: Literal["frozen", "adapted"]) -> None:
        super().__init__("dinov2", img_size=shape)
        self.thinned = training == "adapted"
        self.model.pos_embed.requires_grad_(False)
        self.model.cls_token.requires_grad_(False)
        fixed = len(self.model.blocks) - (_ADAPTED_BLOCKS if training == "adapted" else 0)
        self.freeze(self.model.patch_embed, *self.model.blocks[:fixed])
        for block in self.model.blocks[fixed:]:
            for owner, name in (
                (block.attn, "qkv"),
                (block.attn, "proj"),
                (block.mlp, "fc1"),
                (block.mlp, "fc2"),
            ):
                self.freeze(layer := getattr(owner, name))
                setattr(owner, name, Adapted(layer))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """The class token, then the patch tokens as a map."""
        model, grid = self.model, self.model.patch_embed.grid_size
        for block in model.blocks:
            block.attn.fused_attn = pictures.is_cuda  # the fused kernel is the slower one on a CPU
        patches = (model.patch_embed(self.normalised(pictures)) + model.pos_embed[:, 1:]).unflatten(1, grid)
        if self.training and self.thinned:
            rows, columns = (torch.arange(side) % 4 != torch.randint(4, ()) for side in grid)
            patches = patches[:, rows][:, :, columns]
        first = (model.cls_token + model.pos_embed[:, :1]).expand(len(patches), -1, -1)
        tokens = model.norm(model.blocks(torch.cat([first, patches.flatten(1, 2)], 1)))
        return [tokens[:, 0], tokens[:, 1:].transpose(1, 2).unflatten(2, patches.shape[1:3])]


class Layers(nn.Module):
    """Frozen DINOv2's patch tokens at three depths. The earlier ones keep the texture that the last drops."""

    WIDTH = 3 * 384

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.trunk = Dino(shape, "frozen")
        self.grid: tuple[int, int] = self.trunk.model.patch_embed.grid_size

    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        """The `features`, as (batch, rows, columns, `WIDTH`)."""
        model, found = self.trunk.model, []
        patches = model.patch_embed(self.trunk.normalised(pictures))
        tokens = torch.cat([model.cls_token.expand(len(patches), -1, -1), patches], 1) + model.pos_embed
        for depth, block in enumerate(model.blocks, 1):
            block.attn.fused_attn = False
            tokens = block(tokens)
            if depth in (6, 9, 12):
                found.append(nn.functional.layer_norm(tokens[:, 1:], tokens.shape[-1:]))
        return {"features": torch.cat(found, 2).unflatten(1, self.grid)}


def vgg16() -> Trunk:
    """VGG16's convolutions, tuned below the fifth block, where edges and films differ from photos."""
    trunk = Trunk("vgg16", num_classes=0)
    trunk.model.pre_logits = nn.Identity()
    return trunk.freeze(trunk.model.features[24:])


def inception() -> Trunk:
    """Inception v3, tuned below its last three modules."""
    trunk = Trunk("inception", num_classes=0)
    return trunk.freeze(trunk.model.Mixed_7a, trunk.model.Mixed_7b, trunk.model.Mixed_7c)


def efficientnet() -> Trunk:
    """EfficientNet-B0, tuned above its first two stages, which are generic and cost the most."""
    trunk = Trunk("efficientnet", num_classes=0, drop_path_rate=0.1)
    return trunk.freeze(trunk.model.conv_stem, trunk.model.bn1, *trunk.model.blocks[:2])


def mobilenet_large(scales: tuple[int, ...] = (4,)) -> Trunk:
    """MobileNetV3-large's maps at some of its five scales, tuned above its first two stages."""
    trunk = Trunk("mobilenet-large", features_only=True, out_indices=scales, drop_path_rate=0.1)
    return trunk.freeze(trunk.model.conv_stem, trunk.model.bn1, *trunk.model.blocks[:2])


def starting_point(model: nn.Module) -> str:
    """The pretrained weights that a network began from, with their licence."""
    return next((part.origin for part in model.modules() if isinstance(part, Trunk)), "random weights")
