"""`consilium calibrate`: set this site's threshold."""

import sys
from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from tqdm import tqdm

from core.analysis import Request
from core.inference.thresholds import reset_site_thresholds, set_site_threshold, thresholds_in_force
from core.inference.wording import threshold_sentences
from core.storage.results import ResultStore
from core.support.errors import DatasetError, UsageError
from core.tasks import task_named
from core.training.calibration.curve import HIGHEST, LOWEST, MEASURES, SENSITIVITY, Curve, percent
from core.training.calibration.plot import write_plot
from core.training.calibration.scoring import score
from core.training.custom.labelled_images import read_labelled
from viewer.cli.arguments import TASKS, Add, add_flags, add_models
from viewer.cli.inputs import chosen_store
from viewer.cli.terminal import printable

_LISTED = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("task", metavar="TASK", help=f"{TASKS}, or a learned task")
    add(
        "data",
        metavar="DATA",
        nargs="?",
        help="a folder for each label, a labels table, or `readings` (default: show the thresholds)",
    )
    add("--sensitivity", type=_share, metavar="S", help=f"flag this share of cases (default: {SENSITIVITY})")
    add("--specificity", type=_share, metavar="S", help="instead, pass this share of the other images")
    add("--threshold", type=_share, metavar="T", help="instead, use this score")
    add("--finding", metavar="F", help="set only this finding's threshold, in a task that has several")
    add(
        "--means", action="append", default=[], metavar="OURS=LABEL", help="say what one of your labels means"
    )
    add("--plot", type=Path, metavar="FILE", help="also draw the curves, as a PDF or PNG file")
    add_flags(
        add,
        dry_run="show the figures and store nothing",
        reset="return to the models' own thresholds",
        overwrite="let --plot replace a file",
    )
    add_models(add)


def run(options: Namespace) -> int:
    """Score the images, show what each threshold would do, and store the chosen one."""
    task, store = task_named(options.task), chosen_store(options)
    if sum(each is not None for each in (options.sensitivity, options.specificity, options.threshold)) > 1:
        raise UsageError("give only one of --sensitivity, --specificity and --threshold")
    if options.reset and options.data:
        raise UsageError("give either DATA or --reset")
    if options.plot and options.plot.exists() and not options.overwrite:
        raise UsageError(f"{options.plot} exists; choose another name, or --overwrite")
    if options.reset:
        reset_site_thresholds(task)
    if options.data:
        curves = _curves(options, Request(store, task, results=ResultStore()))
        chosen = {curve: _threshold(curve, options) for curve in curves}
        for curve, threshold in chosen.items():
            _print_table(curve, thresholds_in_force(store, task)[curve.alarm.name], threshold)
        if options.plot:
            write_plot(options.plot, task, chosen)
        for curve, threshold in {} if options.dry_run else chosen.items():
            set_site_threshold(store, task, curve.alarm.name, curve.chosen(threshold))
    print("In force:", *map(printable, threshold_sentences(store, task)), sep="\n  ")
    return 0


def _share(text: str) -> float:
    value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not LOWEST <= value <= HIGHEST:
        raise ArgumentTypeError(f"must be from {LOWEST} to {HIGHEST}, or a percentage such as 90%")
    return value


def _curves(options: Namespace, request: Request) -> list[Curve]:
    """Those that have enough images."""
    assert request.task is not None
    names = [alarm.name for alarm in request.task.alarms]
    if options.finding and options.finding.lower() not in names:
        raise UsageError(f"{request.task.name} has thresholds for {', '.join(names) or 'nothing'}")
    meanings = {
        own.strip(): meant.strip() for own, _, meant in (each.rpartition("=") for each in options.means)
    }
    images = read_labelled(options.data, request.task)
    with tqdm(total=len(images), unit="image", delay=1, leave=False) as bar:

        def advanced(done: int, total: int) -> None:
            bar.update(done - bar.n)

        scored = score(images, request, meanings, advanced)
    for path, reason in scored.left_out.items():
        print(printable(f"Left out {path}: {reason}"), file=sys.stderr)
    asked = [
        each for each in scored.curves if each.alarm.name == (options.finding or each.alarm.name).lower()
    ]
    lacking = [each.shortfall for each in asked if each.shortfall]
    if len(lacking) == len(asked):
        raise DatasetError("\n".join(lacking) or f"{options.finding} is not assessed, so it has no threshold")
    for shortfall in lacking:
        print(f"Left as it is, with {shortfall}", file=sys.stderr)
    return [each for each in asked if not each.shortfall]


def _threshold(curve: Curve, options: Namespace) -> float:
    if options.specificity:
        return curve.for_specificity(options.specificity)
    return options.threshold or curve.for_sensitivity(options.sensitivity or SENSITIVITY)


def _print_table(curve: Curve, before: float, chosen: float) -> None:
    name, sick, well = printable(curve.alarm.name), len(curve.positives), len(curve.negatives)
    print(f"{sick} images with {name} and {well} without, with 95% intervals")
    print("  Threshold  " + "".join(f"{title:22}" for title in MEASURES.values()))
    for threshold in sorted({*_LISTED, before, chosen}):
        point = curve.at(threshold)
        mark = "chosen" if threshold == chosen else "until now" if threshold == before else ""
        print(
            f"  {threshold:<11.3f}"
            + "".join(f"{percent(getattr(point, each)):22}" for each in MEASURES)
            + mark
        )
    print("The share referred holds where the finding is as common as in these images.\n")
