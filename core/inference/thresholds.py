"""The thresholds in force: the models' own, unless this site has calibrated its own."""

from datetime import date
from pathlib import Path

import msgspec

from core.inference.store import ModelStore
from core.support.errors import StoreError
from core.support.files import replacing
from core.support.paths import home
from core.tasks.declaration import Task


class SiteThreshold(msgspec.Struct, frozen=True):
    """A threshold that a site chose on its own images, with how it did on them."""

    value: float
    chosen: date
    positives: int
    negatives: int
    sensitivity: float
    specificity: float


class _Calibration(msgspec.Struct, frozen=True):
    """A threshold means nothing for other weights, so each file names the models that it was set for."""

    models: str
    alarms: dict[str, SiteThreshold]


def site_thresholds(store: ModelStore, task: Task) -> dict[str, SiteThreshold]:
    """This site's thresholds by alarm, if any were set for exactly these models."""
    if not (path := _path(task)).is_file():
        return {}
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=_Calibration)
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged; run `consilium calibrate {task.name} --reset`") from error
    return saved.alarms if saved.models == store.manifest(task.name).version else {}


def thresholds_in_force(store: ModelStore, task: Task) -> dict[str, float]:
    """What every opinion is decided by."""
    own = {alarm: each.value for alarm, each in site_thresholds(store, task).items()}
    return store.manifest(task.name).thresholds | own


def set_site_threshold(store: ModelStore, task: Task, alarm: str, threshold: SiteThreshold) -> None:
    """Put a threshold in force for every later opinion."""
    saved = _Calibration(store.manifest(task.name).version, site_thresholds(store, task) | {alarm: threshold})
    with replacing(_path(task)) as temporary:
        temporary.write_bytes(msgspec.json.format(msgspec.json.encode(saved)))


def reset_site_thresholds(task: Task) -> None:
    """Return to the models' own thresholds."""
    _path(task).unlink(missing_ok=True)


def _path(task: Task) -> Path:
    return home() / "thresholds" / f"{task.name}.json"
