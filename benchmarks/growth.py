"""Each feature at its usual size and at ten times that. The ratio should be no more than 10."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from timing import HERE, OURS, SAMPLES, Row, launch

from core.io import read_image
from core.processing.methods import geometry

TENFOLD = "ten times the {}"


def variants(folder: Path, picture: np.ndarray, count: int) -> Path:
    """Files that all differ, so that no cache can answer for one with another."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        own = picture.copy()
        own.flat[:4] = np.frombuffer(number.to_bytes(4), np.uint8)
        cv2.imwrite(str(folder / f"{number}.bmp"), own)
    return folder


def commands(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Whole runs, start-up included."""
    out = ("--out", scratch / "out")
    for task, pattern in SAMPLES.items():
        picture = read_image(film if task == "chest-tb" else next(options.samples.glob(pattern))).display
        files = [scratch / "usual.png", scratch / "tenfold.png"]
        for file, factor in zip(files, (1, 10**0.5), strict=True):
            scaled = geometry.fit(picture, round(factor * max(picture.shape)))
            cv2.imwrite(str(file), scaled if scaled.ndim == 2 else scaled[..., ::-1])
        runs = [("analyze", "--all-models"), ("report", "--pdf", "--dicom", "--csv", "--mask", *out)]
        for run in runs + [("features",), ("render", "--view", "heatmap", *out)] * (task == "chest-tb"):
            usual, tenfold = (launch(*OURS, *run, "--task", task, file).seconds for file in files)
            yield f"`{run[0]}`, `{task}`", usual, TENFOLD.format("pixels"), tenfold, "s"


def batches(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Memory over a long batch, and a long worklist scored and then reopened."""
    picture = geometry.resize(read_image(film).display, 256, 256)
    few, many = (variants(scratch / str(count), picture, count) for count in (100, options.films))
    small, large = (launch(*OURS, "analyze", "--task", "chest-tb", "--json", each) for each in (few, many))
    yield (
        "`analyze`: peak memory for 100 films",
        small.megabytes,
        f"{options.films:,} films",
        large.megabytes,
        "MB",
    )
    shutil.rmtree(os.environ["CONSILIUM_HOME"], ignore_errors=True)
    short, scored, reopened = (
        launch(sys.executable, HERE / "worklist.py", each, "chest-tb") for each in (few, many, many)
    )
    first, again = json.loads(scored.output), json.loads(reopened.output)
    yield f"Worklist of {options.films:,}: reopening", again["seconds"], "scoring it", first["seconds"], "s"
    yield "Worklist of 100: peak memory", short.megabytes, f"{options.films:,} films", scored.megabytes, "MB"
    yield f"Worklist of {options.films:,}: longest pause while scoring", first["pause"], "the limit", 50, "ms"
