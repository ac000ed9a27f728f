"""Volumes against SimpleITK and nibabel: each voxel must lie where they put it."""

import gzip
import itertools
import shutil
import tracemalloc

import nibabel
import nrrd
import numpy as np
import pytest
from pydicom import dcmread, uid
from scipy.spatial.transform import Rotation

from core.io import find_images, read_image
from core.io.series import list_series
from core.io.volume import read_volume
from core.support.errors import UnreadableImageError
from tests.support import item, pydicom_file, save_dicom, save_slices

sitk = pytest.importorskip("SimpleITK")

VOXELS = np.arange(5 * 6 * 7, dtype=np.int16).reshape(5, 6, 7)
TURNS = {
    "straight": np.eye(3),
    "oblique": Rotation.from_euler("xyz", [10, -20, 15], degrees=True).as_matrix(),
    "sagittal": np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]]),
    "mirrored": np.diag([-1, 1, 1]),
}


def volume_at(path):
    (series,) = list_series(find_images([str(path)]))
    return series, read_volume(series)


def assert_lies_like(volume, reference):
    for index in itertools.product(*((0, 1, side - 1) for side in volume.shape)):
        place = (volume.affine @ (*index, 1))[:3].tolist()
        theirs = reference.TransformPhysicalPointToContinuousIndex(place)
        assert theirs == pytest.approx(np.rint(theirs), abs=1e-3)
        assert volume.voxels[index] == reference.GetPixel(reference.TransformPhysicalPointToIndex(place))


def itk_image(turn):
    image = sitk.GetImageFromArray(VOXELS)
    image.SetSpacing((0.5, 1.25, 3))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(np.ravel(turn).astype(float).tolist())
    return image


@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "mhd"])
def test_voxel_files_lie_where_itk_puts_them(suffix, turn, tmp_path):
    sitk.WriteImage(
        image := itk_image(TURNS[turn]), tmp_path / f"a.{suffix}", useCompression=turn == "oblique"
    )
    series, volume = volume_at(tmp_path)
    assert_lies_like(volume, image)
    assert (volume.oriented, volume.scaled, volume.even) == (True, True, True)
    assert np.array_equal(volume.grid.to_source(volume.voxels), VOXELS.T)
    assert np.array_equal([read_image(*source).values for source in series.sources], volume.voxels)
    assert [letters[0] for letters in read_image(*series.sources[0]).directions] == ["L", "P"]


def save_series(folder, turn, depths, shear=0):
    folder.mkdir()
    for number, (pixels, depth) in enumerate(zip(VOXELS, depths, strict=True)):
        position = (10, -20, 30) + turn @ (0, shear * depth, depth)
        save_dicom(
            folder / f"{number * 2 % 5}.dcm",
            pixels,
            SOPClassUID=uid.CTImageStorage,
            Modality="CT",
            SeriesInstanceUID="1.2.3",
            PixelSpacing=[1.25, 0.5],
            ImagePositionPatient=position.round(6).tolist(),
            ImageOrientationPatient=turn.T[:2].ravel().round(8).tolist(),
            RescaleSlope=1 + (number == 4),
            RescaleIntercept=-1024,
        )
    return folder


@pytest.mark.parametrize("turn", ["straight", "oblique", "sagittal"])
def test_dicom_series_lies_where_itk_puts_it_and_so_does_a_mask_on_its_grid(turn, tmp_path):
    folder = save_series(tmp_path / "series", TURNS[turn], np.arange(5) * 3.0)
    _, volume = volume_at(folder)
    assert_lies_like(volume, sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    assert volume.spacing_mm == pytest.approx((3, 1.25, 0.5))
    mask = nibabel.Nifti1Image(volume.grid.to_source(volume.voxels), volume.grid.affine)
    nibabel.save(mask, tmp_path / "mask.nii")
    assert_lies_like(volume, sitk.ReadImage(tmp_path / "mask.nii"))


def test_uneven_slices_keep_their_own_positions(tmp_path):
    _, volume = volume_at(save_series(tmp_path / "series", TURNS["oblique"], [0, 2, 4, 9, 14]))
    assert not volume.even
    assert volume.depths_mm == pytest.approx([0, 2, 4, 9, 14], abs=1e-4)
    assert volume.thickness_mm == pytest.approx([2, 2, 3.5, 5, 5], abs=1e-4)


def test_tilted_gantry_is_a_shear_that_leaves_the_spacing_perpendicular(tmp_path):
    _, volume = volume_at(save_series(tmp_path / "series", np.eye(3), np.arange(5) * 3.0, shear=0.5))
    assert (volume.even, volume.spacing_mm) == (True, pytest.approx((3, 1.25, 0.5)))
    assert volume.affine @ (4, 0, 0, 1) == pytest.approx([10, -14, 42, 1])


def test_enhanced_file_lies_where_itk_puts_it():
    _, volume = volume_at(path := pydicom_file("eCT_Supplemental.dcm"))
    groups = dcmread(path).PerFrameFunctionalGroupsSequence
    places = [list(group.PlanePositionSequence[0].ImagePositionPatient) for group in groups]
    assert np.array_equal(volume.positions, places[::-1])
    assert np.array_equal(volume.voxels, sitk.GetArrayFromImage(sitk.ReadImage(path))[::-1])


def test_enhanced_files_of_one_frame_each_make_a_volume(tmp_path):
    for number, height in enumerate([4, 0, 2]):
        save_slices(
            tmp_path / str(number),
            [height],
            SOPClassUID=uid.EnhancedMRImageStorage,
            ImagePositionPatient=None,
            PerFrameFunctionalGroupsSequence=[
                item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])])
            ],
        )
    _, volume = volume_at(tmp_path)
    assert volume.voxels[:, 0, 0].tolist() == volume.depths_mm.tolist() == [0, 2, 4]


@pytest.mark.filterwarnings("ignore:The DICOM readers are highly experimental")
def test_mosaic_lies_where_nibabel_puts_it(tmp_path):
    from nibabel.nicom import dicomwrappers, tests

    with gzip.open(f"{tests.__path__[0]}/data/siemens_dwi_1000.dcm.gz") as packed:
        tags = dcmread(packed)
    tags.PixelData = (np.arange(tags.Rows * tags.Columns) % 4093).astype("<u2").tobytes()
    tags.save_as(tmp_path / "mosaic.dcm")
    theirs, (_, volume) = dicomwrappers.wrapper_from_data(tags), volume_at(tmp_path)
    assert np.array_equal(volume.voxels, theirs.get_data().transpose(2, 0, 1))
    assert volume.affine == pytest.approx(theirs.affine[:, [2, 0, 1, 3]], abs=1e-3)


def test_progress_is_told_and_can_cancel(tmp_path):
    save_slices(tmp_path, [1, 2, 3])
    (series,), told = list_series(find_images([str(tmp_path)])), []

    def progress(*state):
        told.append(state)
        if len(told) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        read_volume(series, progress)
    assert told == [(1, 3), (2, 3)]


def test_damaged_slice_is_named(tmp_path):
    path = save_slices(tmp_path, [1, 2, 3])[2]
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UnreadableImageError, match=r"IM2: .*cut off"):
        volume_at(tmp_path)


def test_nothing_is_claimed_that_the_file_does_not_say(tmp_path):
    save_slices(tmp_path / "dicom", [1, 2], ImagePositionPatient=None)
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS)
    nibabel.save(nibabel.AnalyzeImage(VOXELS, np.eye(4)), tmp_path / "a.img")
    volumes = [volume_at(tmp_path / name)[1] for name in ("dicom", "a.nrrd", "a.img")]
    assert [(each.oriented, each.scaled) for each in volumes] == [(False, False)] * 2 + [(False, True)]
    assert not read_image(tmp_path / "a.img").sides_known


@pytest.mark.parametrize("kind", ["u1", "i1", ">i2", "u2", "i4", "u4", "i8", "u8", "f4", ">f8", "c8"])
@pytest.mark.parametrize("version", [nibabel.Nifti1Image, nibabel.Nifti2Image, nibabel.Nifti1Pair])
def test_every_nifti_sample_type(version, kind, tmp_path):
    header = version.header_class(endianness=">" if kind[0] == ">" else "<")
    header.set_data_dtype(kind)
    image = version((VOXELS // 2).astype(kind), np.eye(4), header)
    nibabel.save(image, tmp_path / ("a.img.gz" if version is nibabel.Nifti1Pair else "a.nii"))
    _, volume = volume_at(tmp_path)
    assert np.array_equal(volume.grid.to_source(volume.voxels), VOXELS // 2)


def test_colour_rescaled_and_four_dimensional_nifti(tmp_path):
    colours = np.stack([VOXELS, VOXELS // 2, VOXELS // 3], -1).astype(np.uint8)
    rgb = colours.view([(name, "u1") for name in "RGB"])[..., 0]
    nibabel.save(nibabel.Nifti1Image(rgb, np.eye(4)), tmp_path / "rgb.nii")
    _, volume = volume_at(tmp_path / "rgb.nii")
    assert np.array_equal(volume.grid.to_source(volume.voxels), colours)

    image = nibabel.Nifti1Image(np.stack([VOXELS / 7, -VOXELS], -1), np.eye(4), dtype=np.int16)
    nibabel.save(image, path := tmp_path / "time.nii")
    _, volume = volume_at(path)
    assert volume.grid.to_source(volume.voxels) == pytest.approx(
        nibabel.load(path).get_fdata()[..., 0], abs=1e-4
    )
    assert "several volumes" in read_image(path).notices[0]


@pytest.mark.parametrize("encoding", ["ascii", "bzip2", "raw"])
def test_nrrd_encodings(encoding, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS.astype(">i2"), {"encoding": encoding})
    _, volume = volume_at(tmp_path)
    assert np.array_equal(volume.grid.to_source(volume.voxels), VOXELS)


def test_one_coronal_slice_is_one_upright_picture(tmp_path):
    film = VOXELS[0]
    affine = np.array([[-0.7, 0, 0, 0], [0, 0, 1, 0], [0, 0.5, 0, 0], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(film[::-1].T[..., None], affine), tmp_path / "film.nii")
    image = read_image(tmp_path / "film.nii")
    assert np.array_equal(image.values, film)
    assert (image.spacing_mm, image.directions) == (pytest.approx((0.5, 0.7)), ("L", "F"))
    assert image.frame_number is None


@pytest.mark.parametrize("suffix", ["hdr", "nhdr", "mhd"])
def test_pair_opens_in_an_archive_and_names_its_missing_half(suffix, tmp_path):
    (folder := tmp_path / "pair").mkdir()
    sitk.WriteImage(itk_image(np.eye(3)), header := folder / f"a.{suffix}")
    assert np.array_equal(volume_at(shutil.make_archive(str(folder), "zip", folder))[1].voxels, VOXELS)
    (voxels,) = set(folder.iterdir()) - {header}
    voxels.write_bytes(voxels.read_bytes()[:-9])
    with pytest.raises(UnreadableImageError, match="ends before its voxels do"):
        read_image(header)
    voxels.unlink()
    with pytest.raises(UnreadableImageError, match=f"{voxels.name}, which is not beside it"):
        read_image(header)


def test_wide_voxels_are_never_whole_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("core.io.voxels.reader._SLAB_BYTES", 2**16)
    nibabel.save(nibabel.Nifti1Image(voxels := np.ones((100, 100, 200)), np.eye(4)), tmp_path / "a.nii")
    tracemalloc.start()
    volume_at(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * voxels.nbytes


def test_volume_past_the_limit_is_refused_from_its_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_dtype(np.float64)
    header.set_data_shape((1000, 1000, 499))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(UnreadableImageError, match=r"need 1\.9 GiB of memory, and the limit is 1 GiB"):
        volume_at(tmp_path)
