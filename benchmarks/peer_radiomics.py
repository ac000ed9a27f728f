"""Print the least milliseconds in which pyradiomics finds the eight run-length features of an array."""

import runpy
import sys
import timeit
from pathlib import Path

import numpy as np

reference = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "reference" / "make_run_lengths.py"))
levels = np.load(sys.argv[1])
print(1000 * min(timeit.repeat(lambda: reference["pyradiomics_features"](levels), number=1, repeat=2)))
