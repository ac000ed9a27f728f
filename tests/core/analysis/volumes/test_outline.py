import csv
import shutil

import cv2
import nibabel
import numpy as np
import pytest

from core.analysis import Group, Request, analyze
from core.analysis.volumes.lesions import lesions_of
from core.analysis.volumes.sequences import sequence_in
from core.analysis.volumes.studies import change, same_study
from core.inference.pipeline import Inference
from core.inference.volume import MODEL
from core.io.series import Series, Source
from core.storage.results import ResultStore
from core.tasks.brain_tumor import TASK
from core.tasks.rules import Severity
from tests import volumes
from tests.volumes import GEOMETRIES, LEFT_LESION, LESION, RIGHT_LESION, save_nifti, save_series, series_at


@pytest.fixture
def runs(monkeypatch):
    return volumes.stand_in(monkeypatch)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_lesions_have_their_true_size_and_side_in_any_geometry(runs, store, tmp_path, geometry):
    series = series_at(path := GEOMETRIES[geometry](tmp_path))
    result = analyze(series, Request(store))
    left, right = result.details.lesions
    assert (left.side, right.side) == ("left", "right")
    assert left.volume_ml == pytest.approx(volumes.millilitres(LEFT_LESION), rel=0.08)
    assert (left.longest_mm, left.perpendicular_mm) == pytest.approx((40, 24), abs=3.5)
    truth, mask = volumes.volume_at(path).voxels == LESION, result.details.mask.unpacked()
    assert 2 * (truth & mask).sum() / (truth.sum() + mask.sum()) > 0.93
    assert truth[left.centre] and truth[right.centre]
    called = [index for index, part in result.parts.items() if part.severity > Severity.HARMLESS]
    assert called == result.details.slices == np.flatnonzero(mask.any((1, 2))).tolist()


def test_diameters_of_a_slanted_bar(tmp_path):
    volume = volumes.volume_at(save_nifti(tmp_path / "a.nii", np.diag([-0.5, -1, 3]), (240, 120, 9)))
    across, down = (np.indices(volume.shape[1:])[::-1].T * (0.5, 1) - 60).T
    along, aside = 0.8 * across + 0.6 * down, 0.6 * across - 0.8 * down
    mask = np.zeros(volume.shape, bool)
    mask[3:5] = (along / 30) ** 2 + (aside / 8) ** 2 <= 1
    [lesion] = lesions_of(mask, volume)
    assert (lesion.longest_mm, lesion.perpendicular_mm) == pytest.approx((60, 16), abs=1)
    assert lesion.volume_ml == pytest.approx(np.pi * 30 * 8 * 6 / 1000, rel=0.02)
    assert (lesion.side, lesion.slices) == ("midline", (3, 4))


def test_the_command_gives_one_line_with_millilitres_and_slices(runs, cli, tmp_path):
    path = save_nifti(tmp_path / "a-flair.nii.gz", lesions=[LEFT_LESION])
    status, [line], _ = cli("analyze", path, "--per", "series", "--json")
    truth = np.flatnonzero((nibabel.load(path).get_fdata() == LESION).any((0, 1))) + 1
    assert (status, line["status"], line["label"], line["images"]) == (0, "ok", "tumor", 40)
    assert line["slices"] == truth.tolist() and line["sequence"] == "FLAIR"
    assert line["volume_ml"] == pytest.approx(volumes.millilitres(LEFT_LESION), rel=0.05)
    assert line["finding"] == (
        f"Looks like a tumour in slices {truth[0]} to {truth[-1]}: 16 ml with any oedema, on the left"
    )


def test_a_small_lesion_is_uncertain_and_a_speck_is_nothing(runs, store, tmp_path):
    limits = store.manifest(MODEL).thresholds
    for name, volume_ml, expected in (
        ("small", (limits["outlined_ml"] + limits["confident_ml"]) / 1.6, Severity.POSSIBLY_SERIOUS),
        ("speck", limits["outlined_ml"] / 2, Severity.HARMLESS),
    ):
        radius = 10 * (volume_ml * 3 / 4 / np.pi) ** (1 / 3)
        path = save_nifti(tmp_path / f"{name}.nii", lesions=[((30, 0, 0), (radius,) * 3)])
        result = analyze(series_at(path), Request(store))
        assert result.severity is expected
        assert bool(result.details.lesions) == (name == "small")
    assert result.summary == "No tumour seen in this series"


def test_a_volume_is_scored_once_until_its_file_changes(runs, store, tmp_path):
    path, request = save_nifti(tmp_path / "a.nii"), Request(store, results=ResultStore())
    first, second = (analyze(series_at(path), request) for _ in range(2))
    assert len(runs) == 1 and first.details == second.details and first.opinions == second.opinions
    shutil.move(save_nifti(tmp_path / "b.nii", lesions=[]), path)
    assert not analyze(series_at(path), request).details.lesions


def test_a_refused_volume_is_outlined_only_by_force(runs, store, tmp_path, monkeypatch):
    monkeypatch.setattr(Inference, "triage", lambda self, task: ((TASK,), "this is no brain"))
    series = series_at(save_nifti(tmp_path / "a.nii"))
    assert analyze(series, Request(store, TASK)).summary == "No opinion: this is no brain"
    assert not runs
    forced = analyze(series, Request(store, TASK, force=True))
    assert forced.summary.startswith("Refused, not to be relied on. Looks like a tumour")
    assert not any(each.answered for each in (forced, *forced.parts.values()))


def test_a_few_slices_get_no_millilitres_and_a_slab_says_so(runs, store, tmp_path):
    few = analyze(series_at(save_series(tmp_path / "few", [0, 4, 8])), Request(store))
    assert few.details.record() == {"volume_ml": None, "slices": []} and not runs
    slab = analyze(series_at(save_series(tmp_path / "slab", range(-10, 31, 4))), Request(store))
    assert "covers only 40 mm" in slab.opinions[0].notices[-1]


def test_a_study_has_one_opinion_that_names_its_sequences(runs, store, tmp_path):
    smaller = [(LEFT_LESION[0], (12, 18, 14))]
    lesions = {"t1": [], "t2": smaller, "flair": [LEFT_LESION], "adc": []}
    study = [
        series_at(save_nifti(tmp_path / f"a_{name}.nii", lesions=each)) for name, each in lesions.items()
    ]
    result = analyze(Group(tuple(study)), Request(store))
    assert result.severity is Severity.SERIOUS and result.details.sequence == "FLAIR"
    assert result.summary.endswith(
        "16 ml with any oedema, on the left, measured on FLAIR. "
        "Outlined on FLAIR and T2, but not on T1 and diffusion"
    )
    assert result.opinions[0].notices[-1] == "The model has not been tested on diffusion."
    assert (
        analyze(Group((study[0], study[3])), Request(store)).summary == "No tumour seen on T1 and diffusion"
    )


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("a/p1_t1ce.nii.gz", True),
        ("a/p2_flair.nii.gz", False),
        ("b/p1_t2.nii.gz", False),
        ("a/p1_seg.nii.gz", False),
    ],
)
def test_files_share_a_study_only_if_nothing_but_the_sequence_differs(other, same):
    assert same_study(*(Series((Source(each),)) for each in ("a/p1_flair.nii.gz", other))) is same


def test_change_since_a_prior(runs, store, tmp_path):
    def found(name, *lesions):
        return analyze(series_at(save_nifti(tmp_path / name, lesions=lesions)), Request(store)).details

    now, before = found("b-flair.nii", LEFT_LESION, RIGHT_LESION), found("a-flair.nii", LEFT_LESION)
    words = change(before, now)
    assert words.startswith("From 16 ml in the prior to 19 ml (+") and words.endswith("from 1 to 2.")
    assert change(found("a-t1.nii"), now) == (
        "Outlined in the prior: nothing. Now: 19 ml. "
        "The prior is T1 and this is FLAIR, so sizes may not compare."
    )


@pytest.mark.parametrize(
    ("words", "sequence"),
    [
        ("t2_tirm_tra_dark-fluid", "FLAIR"),
        ("Ax T2 FLAIR", "FLAIR"),
        ("Sag T1 FLAIR", "T1"),
        ("AX T1 +C", "T1 with contrast"),
        ("3DT1 post gad", "T1 with contrast"),
        ("T1 pre-contrast", "T1"),
        ("BraTS_001_t1ce.nii.gz", "T1 with contrast"),
        ("sub-01_T2w.nii", "T2"),
        ("ep2d_diff b 1000", "diffusion"),
        ("T2* GRE", "susceptibility"),
        ("patient1.nii", None),
    ],
)
def test_sequence_names(words, sequence):
    assert sequence_in(words) == sequence


def test_the_healthy_sample_has_no_tumour(samples, store):
    result = analyze(series_at(samples / "brain-mr-t1-healthy-ixi012-2mm.nii.gz"), Request(store))
    assert result.severity is Severity.HARMLESS and result.details.volume_ml == 0
    assert {part.severity for part in result.parts.values()} == {Severity.HARMLESS}


def test_the_shipped_network_outlines_a_real_glioma_however_the_file_is_turned(data, store, tmp_path):
    folder = data / "brain-tumor"
    with (folder / "labels.csv").open() as table:
        rows = [
            r
            for r in csv.DictReader(table)
            if (r["source"], r["split"]) == ("lgg-flair", "val") and r["mask"]
        ]
    pictures = [[cv2.imread(str(folder / row[each]), 0) for each in ("file", "mask")] for row in rows]
    picture, mask = max(pictures, key=lambda each: each[1].astype(bool).sum())
    voxels, affine = np.repeat(picture.T[..., None], 8, 2), np.diag([-1, -1, 5, 1])
    image = nibabel.Nifti1Image(voxels, affine)
    image.to_filename(tmp_path / "a.nii")
    image.as_reoriented(np.array([[1, -1], [0, 1], [2, -1]])).to_filename(tmp_path / "b.nii")
    first, second = (analyze(series_at(tmp_path / name), Request(store)) for name in ("a.nii", "b.nii"))
    assert first.severity is Severity.SERIOUS
    assert first.details.volume_ml == pytest.approx((mask > 0).sum() * 40 / 1000, rel=0.2)
    assert second.details.volume_ml == pytest.approx(first.details.volume_ml, rel=0.01)
    assert second.details.lesions[0].side == first.details.lesions[0].side
