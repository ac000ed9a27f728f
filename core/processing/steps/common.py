"""Steps that apply to every kind of image."""

from functools import partial

import cv2
import numpy as np

from core.processing.methods import contrast, edges, geometry, texture
from core.processing.steps.step import Colours, Parameter, Step, Supplied
from core.support.types import Array

ORIGINAL = Supplied("original", "Original", "The image as its file says to show it.", None, gives="picture")

REGION = Supplied(
    "region", "Region", "The box that the user drew, or else the whole image.", None, source="user"
)

GREY = Step(
    "grey", "Grey", "Weights red, green and blue as the eye does.", contrast.grey, (ORIGINAL,), gives="grey"
)


def resized(source: Step, rows: int, columns: int) -> Step:
    """The step that squeezes all of `source` into a fixed size."""
    return Step(
        "resized",
        f"Resized to {columns} x {rows}",
        "Fits the whole frame to the size that the models learned from.",
        partial(geometry.resize, rows=rows, columns=columns),
        (source,),
        resizes=True,
    )


def fitted(task: str, name: str) -> Step:
    """An array that training fitted and stored with a task's models."""
    return Supplied(name, name, "Fitted to the training images.", None, source="fitted", task=task)


def outline_scores(task: str) -> Step:
    """The logits of the segmentation network in a task's folder, on the grid of its kind's frame."""
    explanation = "A network scores each pixel as inside or outside the outline."
    return Supplied("outline-scores", "Outline scores", explanation, None, source="segmenter", task=task)


STRETCH = Step(
    "stretch",
    "Stretched",
    "Spreads the grey levels from black to white, so that exposure does not matter.",
    contrast.stretch,
    (GREY,),
)

EQUALISED = Step(
    "equalised",
    "Plain equalisation",
    "Gives every grey level an equal share of the picture, so that exposure and stain depth do not matter.",
    cv2.equalizeHist,
    (GREY,),
)

MEDIAN = Step(
    "median",
    "Median filter",
    "Replaces each pixel by the median of its neighbourhood, which removes specks and keeps edges.",
    lambda picture, radius: cv2.medianBlur(picture, 2 * radius + 1),
    (ORIGINAL,),
    (Parameter("radius", 1, 1, 10, "pixels"),),
)

PATTERN = Step(
    "lbp",
    "Local binary pattern",
    "Codes each pixel by which of its eight neighbours are at least as bright.",
    texture.binary_pattern,
    (GREY,),
)

CLAHE = Step(
    "clahe",
    "CLAHE",
    "Equalises each tile's histogram, with a limit that stops noise from being amplified.",
    contrast.clahe,
    (ORIGINAL,),
    (
        Parameter("clip_limit", 2.0, 0.1, 40, "times the mean bin"),
        Parameter("tiles", 8, 1, 64, "along each side"),
    ),
)

REDUCED = Step(
    "reduced",
    "Working size",
    "Shrinks large images to one size, so that a neighbourhood covers the same anatomy on any detector.",
    geometry.shrink,
    (GREY,),
    (Parameter("size", 640, 64, 4096, "pixels"),),
    resizes=True,
)

TOGGLE = Step(
    "toggle-contrast",
    "Toggle contrast",
    "Moves each pixel to the nearer of its neighbourhood's extremes, which turns slopes into steps.",
    edges.toggle_contrast,
    (CLAHE.on(REDUCED),),
    (Parameter("radius", 1, 1, 15, "pixels"),),
)

SMOOTH = Step(
    "smoothing",
    "Smoothing",
    "Blurs away the grain, whose gradient would otherwise drown that of the anatomy.",
    edges.smooth,
    (TOGGLE,),
    (Parameter("sigma", 2.0, 0.3, 12, "pixels"),),
)

EDGES = Step(
    "edges",
    "Hysteresis",
    "Keeps the strong ridges of the gradient, and the weak ones that touch them. These are Canny's edges.",
    edges.canny,
    (SMOOTH,),
    (Parameter("low", 16.0, 0, 500, "Sobel magnitude"), Parameter("high", 40.0, 0, 500, "Sobel magnitude")),
    inside=(
        Step(
            "gradient",
            "Gradient",
            "How steeply the brightness changes at each pixel.",
            edges.slope,
            (SMOOTH,),
        ),
        Step(
            "thinning",
            "Thinning",
            "Keeps only the crest of each slope, so that an edge is one pixel wide.",
            edges.ridges,
            (SMOOTH,),
        ),
    ),
)


def _enlarge_lines(lines: Array, original: Array) -> Array:
    """Redraw one-pixel lines on the image's own grid, without a staircase."""
    return cv2.threshold(geometry.resize(lines, *original.shape[:2]), 100, 255, cv2.THRESH_BINARY)[1]


CEED_CANNY = Step(
    "ceed-canny",
    "CEED-Canny",
    "Canny's edges after CLAHE and toggle contrast, which bring out faint borders.",
    _enlarge_lines,
    (EDGES, ORIGINAL),
    resizes=True,
)

CANNY = Step(
    "canny",
    "Plain Canny",
    "Canny's edges with the same settings as CEED-Canny and no enhancement first.",
    _enlarge_lines,
    (EDGES.on(SMOOTH.on(REDUCED)), ORIGINAL),
    resizes=True,
)


def _compare_lines(plain: Array, enhanced: Array) -> Array:
    palette = np.array([(0, 0, 0), (86, 180, 233), (230, 159, 0), (255, 255, 255)], np.uint8)
    coloured: Array = palette[(plain & 1) | (enhanced & 2)]
    return coloured


EDGE_DIFFERENCE = Step(
    "edge-difference",
    "Canny against CEED-Canny",
    "Orange edges are found only by CEED-Canny, blue only by plain Canny, white by both.",
    _compare_lines,
    (CANNY, CEED_CANNY),
    gives="picture",
)

TEXTURE = Step(
    "features",
    "Texture",
    "How much fine detail surrounds each pixel, compared with the rest of this image.",
    texture.local_contrast,
    (REDUCED,),
    (Parameter("neighbourhood", 5.0, 1, 40, "pixels"),),
    Colours("smooth", "coarse"),
    gives="share",
)
