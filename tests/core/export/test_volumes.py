import nibabel
import numpy as np
import pydicom
import pypdfium2
import pytest
import SimpleITK

from core.analysis import Request, analyze
from core.analysis.volumes.masks import read_mask
from core.storage.outlines import OutlineStore, PackedMask, volume_key
from core.support.errors import UnreadableImageError
from tests import volumes
from tests.core.export.support import faults, needs_dicom3tools, read_segmentation
from tests.volumes import GEOMETRIES, LEFT_LESION, LESION, save_nifti, save_series, series_at, volume_at


@pytest.fixture
def report(cli, monkeypatch, tmp_path):
    volumes.stand_in(monkeypatch)

    def run(path, *formats):
        status, _, errors = cli("report", path, "--per", "series", "--out", tmp_path / "out", *formats)
        assert status == 0, errors
        return lambda ending: next((tmp_path / "out").glob(f"*{ending}"))

    return run


def dicom_objects(written):
    files = written(".dcm").parent.glob("*.dcm")
    return {pydicom.dcmread(each, stop_before_pixels=True).Modality: each for each in files}


@pytest.mark.parametrize("geometry", ["LPI", "sagittal", "oblique"])
def test_simpleitk_reads_the_mask_on_the_source_grid(report, tmp_path, geometry):
    path = GEOMETRIES[geometry](tmp_path)
    source = SimpleITK.ReadImage(sorted(path.iterdir()) if path.is_dir() else path)
    written = report(path, "--mask")(".mask.nii.gz")
    assert path.is_dir() or written.name == "a.nii.gz.mask.nii.gz"
    mask = SimpleITK.ReadImage(written)
    for fact in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(mask, fact)() == pytest.approx(getattr(source, fact)(), abs=1e-3)
    ours, truth = SimpleITK.GetArrayFromImage(mask) == 1, SimpleITK.GetArrayFromImage(source) == LESION
    assert 2 * (ours & truth).sum() / (ours.sum() + truth.sum()) > 0.93


@pytest.mark.parametrize("geometry", ["sagittal", "oblique", "tilted", "uneven"])
def test_exported_masks_open_again_voxel_for_voxel(report, store, tmp_path, geometry):
    path = GEOMETRIES[geometry](tmp_path)
    written, volume = report(path, "--mask", "--dicom"), volume_at(path)
    expected = analyze(series_at(path), Request(store)).details.mask.unpacked()
    for file in (dicom_objects(written)["SEG"], written(".mask.nii.gz")):
        assert np.array_equal(read_mask(str(file), volume), expected)


@needs_dicom3tools
def test_highdicom_and_dciodvfy_accept_the_objects(report, store, tmp_path):
    path = GEOMETRIES["oblique"](tmp_path)
    objects = dicom_objects(report(path, "--dicom"))
    findings = analyze(series := series_at(path), Request(store)).details
    uids = [pydicom.dcmread(each.path).SOPInstanceUID for each in series.sources]
    with read_segmentation(objects["SEG"]) as segmentation:
        read = segmentation.get_pixels_by_source_instance(uids, assert_missing_frames_are_empty=True)
    assert np.array_equal(read[..., 0], findings.mask.unpacked())
    numbers = [
        (float(each.NumericValue), each.MeasurementUnitsCodeSequence[0].CodeValue)
        for element in pydicom.dcmread(objects["SR"]).iterall()
        if element.keyword == "MeasuredValueSequence"
        for each in element.value
    ]
    assert (pytest.approx(findings.volume_ml, rel=1e-3), "ml") in [(n, unit.lower()) for n, unit in numbers]
    assert (pytest.approx(findings.lesions[0].longest_mm, rel=1e-3), "mm") in numbers
    assert not faults(*objects.values())


def test_the_report_gives_the_series_finding_and_follows_the_reader(report, tmp_path):
    volume = volume_at(path := save_series(tmp_path / "a"))
    own = np.zeros(volume.shape, bool)
    own[8:14, 20:30, 10:25] = True
    OutlineStore().put(volume_key(volume), PackedMask.of(own))
    written = report(path, "--pdf", "--mask")
    with pypdfium2.PdfDocument(written(".pdf")) as document:
        text = " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())
    assert "Looks like a tumour in slices" in text and "this slice" not in text
    assert (
        "Lesion 1: 20 ml" in text and "right, slices 9 to 14" in text and "The model outlined 19 ml" in text
    )
    assert all(each in text for each in ("Axial", "Coronal", "Sagittal", "brain-volume"))
    assert np.array_equal(nibabel.load(written(".mask.nii.gz")).get_fdata().T, own)


def test_a_mask_on_another_grid_is_placed_by_position(tmp_path):
    volume = volume_at(save_series(tmp_path / "a", turn=volumes.OBLIQUE, lesions=[LEFT_LESION]))
    image = nibabel.load(
        save_nifti(tmp_path / "b.nii", np.diag([1.5, -1.5, 1.5]), (90, 90, 60), lesions=[LEFT_LESION])
    )
    nibabel.Nifti1Image((image.get_fdata() == LESION) * np.uint8(4), image.affine).to_filename(
        tmp_path / "m.nii"
    )
    mask, truth = read_mask(str(tmp_path / "m.nii"), volume), volume.voxels == LESION
    assert 2 * (mask & truth).sum() / (mask.sum() + truth.sum()) > 0.93


def test_what_is_no_mask_of_this_volume_is_refused(report, tmp_path):
    volume = volume_at(save_series(tmp_path / "a"))
    other = dicom_objects(report(save_series(tmp_path / "b", FrameOfReferenceUID="1.2.99"), "--dicom"))["SEG"]
    noise = np.random.default_rng(0).integers(0, 255, (9, 20, 20), np.uint8)
    nibabel.Nifti1Image(noise, np.eye(4)).to_filename(tmp_path / "noise.nii")
    nibabel.Nifti1Image(noise * 0, np.eye(4)).to_filename(tmp_path / "empty.nii")
    (tmp_path / "notes.txt").write_text("no mask")
    for file, reason in (
        (other, "another study"),
        (tmp_path / "a" / "IM000", "no Segmentation"),
        (tmp_path / "noise.nii", "no mask"),
        (tmp_path / "empty.nii", "empty"),
        (save_nifti(tmp_path / "far.nii", shift=(200, 0, 0)), "outside"),
        (tmp_path / "notes.txt", "a mask is"),
    ):
        with pytest.raises(UnreadableImageError, match=reason):
            read_mask(str(file), volume)
