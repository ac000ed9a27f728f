"""Drawn lesions with known shapes, colours and growth."""

import cv2
import numpy as np

SKIN, BROWN = (216, 188, 174), (110, 66, 40)
TURN = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def filled(points, shape=(360, 480)):
    """The mask of a polygon whose corners are complex numbers about the picture's centre."""
    corners = np.column_stack([points.real, points.imag]) + np.array(shape[::-1]) / 2
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(corners * 16).astype(np.int32)], 1, shift=4) > 0


def blob(seed):
    """An uneven outline with a mean radius of 1."""
    rng = np.random.default_rng(seed)
    waves = sum(rng.uniform(0.03, 0.12) * np.cos(k * TURN + rng.uniform(0, 7)) for k in (2, 3, 5, 7))
    return (1 + waves) * np.exp(1j * TURN)


def flat(mask, colour=BROWN, skin=SKIN):
    return np.where(mask[..., None], np.uint8(colour), np.uint8(skin))


def scene(seed, growth=1.0, skin_texture=True):
    """A patterned lesion on 600 x 600 pixels of skin, and its mask. Only its outline grows."""
    mask = filled(70 * growth * blob(seed), (600, 600))
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=mask.shape), (0, 0), 2.5)
    texture = 9 * noise / noise.std() * (mask | skin_texture)
    return (flat(mask) + texture[..., None]).clip(0, 255).astype(np.uint8), mask


def photographed(pictures, degrees=0.0, zoom=1.0, shift=(0, 0)):
    """A scene as a camera sees it, in 384 x 288 pixels."""
    matrix = cv2.getRotationMatrix2D((300, 300), degrees, zoom)
    matrix[:, 2] += np.add((192 - 300, 144 - 300), shift)
    photo, mask = pictures
    return (
        cv2.warpAffine(photo, matrix, (384, 288), borderValue=SKIN),
        cv2.warpAffine(mask.astype(np.float32), matrix, (384, 288)) > 0.5,
    )
