"""Write run_lengths.json from pyradiomics 3.0.1, which needs NumPy 1 and so its own environment."""

import json
from pathlib import Path

import numpy as np
import SimpleITK
from radiomics.glrlm import RadiomicsGLRLM

NAMES = {
    "grey_level_non_uniformity": "GrayLevelNonUniformity",
    "run_length_non_uniformity": "RunLengthNonUniformity",
    "run_percentage": "RunPercentage",
    "low_grey_level_run_emphasis": "LowGrayLevelRunEmphasis",
    "high_grey_level_run_emphasis": "HighGrayLevelRunEmphasis",
    "short_run_low_grey_level_emphasis": "ShortRunLowGrayLevelEmphasis",
    "short_run_high_grey_level_emphasis": "ShortRunHighGrayLevelEmphasis",
    "long_run_high_grey_level_emphasis": "LongRunHighGrayLevelEmphasis",
}


def pyradiomics_features(levels):
    """The eight features of an image of levels that start at 1."""
    image, mask = (SimpleITK.GetImageFromArray(array) for array in (levels, np.ones_like(levels)))
    extractor = RadiomicsGLRLM(image, mask, binWidth=1)
    for name in NAMES.values():
        extractor.enableFeatureByName(name)
    values = extractor.execute()
    return {ours: float(values[theirs]) for ours, theirs in NAMES.items()}


if __name__ == "__main__":
    rng, cases = np.random.default_rng(0), []
    for shape, count, grain in (((12, 17), 4, 1), ((9, 7), 16, 3), ((6, 8), 8, 4)):
        levels = rng.integers(1, count + 1, shape).repeat(grain, 0).repeat(grain, 1).astype(np.uint8)
        levels[0, 0] = 1
        rows = ["".join(np.base_repr(level, 36) for level in row) for row in levels]
        cases.append({"levels": rows, "features": pyradiomics_features(levels)})
    Path(__file__).with_name("run_lengths.json").write_text(json.dumps(cases, indent=1) + "\n")
