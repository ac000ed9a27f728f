"""Steps that no published method uses, to compare with those that do or to put them to the test."""

from functools import partial

from core.processing.methods import damage, edges
from core.processing.steps.common import ORIGINAL, REDUCED
from core.processing.steps.step import Parameter, Step

SOBEL, PREWITT, ROBERTS = (
    Step(name, name.capitalize(), explanation, partial(edges.slope, kernel=name), (REDUCED,))
    for name, explanation in (
        (
            "sobel",
            "The gradient over 3 x 3 pixels with the middle weighted double, which calms grain a little.",
        ),
        ("prewitt", "The gradient over 3 x 3 pixels, all weighted alike."),
        (
            "roberts",
            "The gradient along the diagonals of 2 x 2 pixels: the finest, and the most upset by grain.",
        ),
    )
)
LAPLACIAN = Step(
    "laplacian",
    "Laplacian",
    "The second derivative, which answers on both sides of an edge and strongly to grain.",
    edges.laplacian,
    (REDUCED,),
)

NOISE = Step(
    "noise",
    "Added noise",
    "Adds grain, as a low dose or a cheap sensor would.",
    damage.add_noise,
    (ORIGINAL,),
    (Parameter("noise", 12.0, 0, 80, "grey levels"),),
)
BLUR = Step(
    "blur",
    "Added blur",
    "Softens the picture, as movement or poor focus would.",
    damage.defocus,
    (ORIGINAL,),
    (Parameter("blur", 0.5, 0, 4, "% of the longer side"),),
)
LOW_CONTRAST = Step(
    "low-contrast",
    "Low contrast",
    "Squeezes the grey levels together, as poor exposure would.",
    damage.fade,
    (ORIGINAL,),
    (Parameter("contrast_kept", 0.4, 0, 1, "of the range"),),
)
JPEG = Step(
    "jpeg",
    "JPEG compression",
    "Saves the picture as a JPEG file and opens it again.",
    damage.compress,
    (ORIGINAL,),
    (Parameter("quality", 30, 1, 100, "of 100"),),
)
