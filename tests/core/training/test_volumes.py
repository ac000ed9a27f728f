import numpy as np
import pytest

from core.processing.head_frame import SIDE, TISSUE_LEVEL, HeadFrame
from core.support.errors import DatasetError
from core.training.volumes import selection
from core.training.volumes.augment import example
from core.training.volumes.scans import folds, read_scans
from core.training.volumes.stacks import Stack
from tests.volumes import LESION, save_nifti, volume_at


def table(folder, *rows):
    (folder := folder / "brain-volumes").mkdir()
    for name in {row.split(",")[0] for row in rows}:
        (folder / name).touch()
    (folder / "labels.csv").write_text("\n".join(["file,label,group,source,split,mask", *rows]))
    return folder.parent


def test_a_patient_is_held_out_with_all_their_sequences(tmp_path):
    rows = [f"p{n}-{each}.nii,normal,p{n},{'ab'[n < 8]},train," for n in range(9) for each in ("t1", "flair")]
    scans = read_scans(table(tmp_path, *rows))
    assert [group for group, fold in folds(scans).items() if fold == 0] == ["p8", "p0", "p4"]
    assert {scan.sequence for scan in scans} == {"T1", "FLAIR"}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("b.nii,normal,p,s,test,", "line 3: group 'p' is in both train and test"),
        ("b.nii,tumor,q,s,train,", "needs a mask"),
        ("b.nii,stroke,q,s,train,", "the label is 'stroke'"),
    ],
)
def test_a_faulty_table_is_named(tmp_path, row, reason):
    with pytest.raises(DatasetError, match=reason):
        read_scans(table(tmp_path, "a.nii,normal,p,s,train,", row))


@pytest.mark.parametrize(("gain", "offset"), [(0.01, 0), (3, -1000)])
def test_the_frame_does_not_depend_on_the_scanner_s_units(tmp_path, gain, offset):
    volume = volume_at(save_nifti(tmp_path / "a.nii"))
    first, second = (
        HeadFrame.around(voxels, volume.affine, volume.centres_mm).slices(voxels).astype(int)
        for voxels in (volume.voxels, volume.voxels * float(gain) + offset)
    )
    assert abs(first - second).max() <= 1 and np.median(first[first > 40]) == TISSUE_LEVEL


def test_a_varied_crop_keeps_its_mask_on_the_lesion(tmp_path):
    volume = volume_at(save_nifti(tmp_path / "a.nii"))
    frame = HeadFrame.around(volume.voxels, volume.affine, volume.centres_mm)
    slices, masks = frame.slices(volume.voxels), frame.shares(volume.voxels == LESION)
    at, random = masks.sum((1, 2)).argmax(), np.random.default_rng(0)
    for side in (96, SIDE) * 20:
        values, truth = example(slices[at - 2 : at + 3], masks[at], False, side, random)
        assert values.shape == (5, side, side)
        if (truth == 1).any():
            assert np.median(values[2][truth == 1]) > 1.4 * np.median(values[2][values[2] > 40])


def test_nobody_without_a_tumour_reaches_the_confident_limit():
    stacks, scores = [], {}
    for number, (kind, side) in enumerate(
        [("healthy", 0), ("other disease", 10), ("tumour", 40), ("tumour", 60)]
    ):
        scores[str(number)] = own = np.zeros((2, SIDE, SIDE), np.float32)
        own[:, :side, :side] = 1
        stacks.append(Stack(str(number), kind, "s", 0, 5, 0.005, own, own * 255))
    limits = selection.choose(stacks, scores)
    assert limits.outlined_ml <= 1 < limits.confident_ml < 16
    assert limits.score(0) < 0.5 < limits.score(16)
    assert selection.outcome(stacks[2], scores["3"], 1).dice == pytest.approx(2 * 16 / (16 + 36))
