"""A phantom head with known lesions, saved in any geometry, and a stand-in for the models."""

import nibabel
import numpy as np
from pydicom import uid
from scipy.spatial.transform import Rotation

from core.inference import volume as network
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.io.series import list_series
from core.io.volume import read_volume
from core.tasks.brain_tumor import TASK
from tests.support import save_dicom

LEFT_LESION = ((30, -10, 10), (12, 20, 16))
RIGHT_LESION = ((-35, 30, -20), (9, 9, 9))
"""Each is an ellipsoid: its centre and its half axes, in millimetres to the left, back and up."""
TISSUE, LESION = 400, 1000
OBLIQUE = Rotation.from_euler("xyz", (20, -10, 8), degrees=True).as_matrix()


def inside(points, centre, radii):
    return (((points - centre) / radii) ** 2).sum(-1) <= 1


def head(points, lesions=(LEFT_LESION, RIGHT_LESION)):
    values = np.where(inside(points, (0, 0, 0), (65, 80, 55)), TISSUE, 0)
    for lesion in lesions:
        values[inside(points, *lesion)] = LESION
    return values.astype(np.uint16)


def millilitres(lesion):
    return 4 / 3 * np.pi * np.prod(lesion[1]) / 1000


def save_nifti(path, axes=None, shape=(72, 88, 40), shift=(0, 0, 0), **named):
    """`axes` has a column for each of the file's axes: its step to the left, back and up."""
    axes = np.diag([-2, -2, 3]) if axes is None else axes
    origin = -axes @ (np.array(shape) - 1) / 2
    affine = np.eye(4)
    affine[:3] = np.diag([-1, -1, 1]) @ np.column_stack([axes, origin + shift])
    points = np.moveaxis(np.indices(shape), 0, -1) @ axes.T + origin
    nibabel.Nifti1Image(head(points, **named), affine).to_filename(path)
    return path


def save_series(
    folder, depths=range(-58, 59, 4), turn=None, tilt=0.0, lesions=(LEFT_LESION, RIGHT_LESION), **tags
):
    """Slices of 64 rows of 2.8 mm and 76 columns of 2 mm. `tilt` shears the stack as a tilted gantry does."""
    folder.mkdir(parents=True, exist_ok=True)
    across, down, normal = (np.eye(3) if turn is None else turn).T
    rows, columns = np.indices((64, 76))[..., None]
    common = {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "PatientName": "Test^Case",
        "PatientID": "ID77",
        "StudyDate": "20200131",
        "StudyInstanceUID": "1.2.3",
        "FrameOfReferenceUID": "1.2.3.9",
        "SeriesInstanceUID": uid.generate_uid(entropy_srcs=[folder.name]),
        "SeriesDescription": "Ax FLAIR",
        "PixelSpacing": [2.8, 2],
        "SliceThickness": 4,
        "ImageOrientationPatient": np.round([*across, *down], 6).tolist(),
    }
    for number, depth in enumerate(depths):
        corner = depth * normal - 75 * across + (tilt * depth - 88) * down
        pixels = head(corner + rows * 2.8 * down + columns * 2 * across, lesions)
        own = {"ImagePositionPatient": corner.round(4).tolist(), "InstanceNumber": number + 1}
        save_dicom(folder / f"IM{number:03}", pixels, **common | own | tags)
    return folder


GEOMETRIES = {
    "RAS": lambda folder: save_nifti(folder / "a.nii.gz"),
    "LPI": lambda folder: save_nifti(folder / "a.nii.gz", np.diag([2, 2, -3])),
    "sagittal": lambda folder: save_nifti(
        folder / "a.nii.gz", np.array([[0, 0, -3], [2, 0, 0], [0, -2, 0]]), (88, 60, 48)
    ),
    "coronal": lambda folder: save_series(
        folder / "a", range(-82, 83, 4), np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    ),
    "oblique": lambda folder: save_series(folder / "a", turn=OBLIQUE),
    "tilted": lambda folder: save_series(folder / "a", tilt=0.25),
    "uneven": lambda folder: save_series(folder / "a", [*range(-58, 6, 2), *range(6, 60, 5)]),
}


def series_at(path):
    return list_series(sorted(map(str, path.iterdir())) if path.is_dir() else [str(path)])[0]


def volume_at(path):
    return read_volume(series_at(path))


def stand_in(monkeypatch):
    """Take every picture for a brain, and whatever is bright for a tumour. Returns a list of the runs."""
    runs = []

    def scores(store, slices, step_mm, scored):
        runs.append(len(slices))
        scored(len(slices))
        return ((slices.astype(np.float32) - 85) / 127).clip(0, 1)

    def opinion(self, task, all_models=False):
        return Opinion(
            TASK, "ok", None, TASK.findings[0], {"normal": 1, "tumor": 0}, thresholds={"tumour": 0.5}
        )

    def supply(self, step):
        return np.zeros((8, 8), np.float32) if step.source != "opinion" else np.array(False)

    monkeypatch.setattr(Inference, "_supply", supply)
    monkeypatch.setattr(network, "slice_scores", scores)
    monkeypatch.setattr(network, "refined", lambda store, slices, scores: scores)
    monkeypatch.setattr(Inference, "triage", lambda self, task: ((TASK,), None))
    monkeypatch.setattr(Inference, "opinion", opinion)
    monkeypatch.setattr(Inference, "ensemble", lambda self, task: [])
    return runs
