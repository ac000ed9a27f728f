import io
import shutil
import zipfile
import zlib

import nibabel
import numpy as np
import pytest
from pydicom import dcmread, uid
from pydicom.data import get_charset_files

from core.io import archives, find_images, read_frames, read_image
from core.io.series import list_series
from core.support.errors import UnreadableImageError
from tests.support import pydicom_file, save_dicom, save_picture, save_slices, save_slide

DOT = np.zeros((8, 8), np.uint8)


def listed(*paths):
    return list_series(find_images(map(str, paths)))


def heights(series):
    return [int(read_image(*source).values[0, 0]) for source in series.sources]


def test_slices_follow_their_positions_and_echoes_stay_apart(tmp_path):
    save_slices(tmp_path / "a", [30, 10, 20], EchoNumbers=1)
    save_slices(tmp_path / "b", [20, 10], EchoNumbers=2)
    first, second = listed(tmp_path)
    assert (heights(first), heights(second)) == ([10, 20, 30], [10, 20])
    assert (first.patient, first.study) == ("Test Case  ID77", "2020-01-31")


def test_long_private_header_does_not_hide_the_series(tmp_path):
    for path in save_slices(tmp_path, [2, 1]):
        tags = dcmread(path)
        tags.private_block(0x0019, "maker", create=True).add_new(1, "OB", bytes(40_000))
        tags.save_as(path)
    assert [heights(series) for series in listed(tmp_path)] == [[1, 2]]


def test_without_positions_the_instance_number_orders(tmp_path):
    for number in (2, 10, 1):
        save_slices(tmp_path / f"{10 - number}", [number], InstanceNumber=number, ImagePositionPatient=None)
    assert heights(listed(tmp_path)[0]) == [1, 2, 10]


@pytest.mark.parametrize("difference", [{"Modality": "DX"}, {"PatientID": "ID78"}])
def test_radiographs_and_different_patients_are_never_stacked(difference, tmp_path):
    save_slices(tmp_path / "a", [1], Modality=difference.get("Modality", "MR"))
    save_slices(tmp_path / "b", [2], **difference)
    assert len(listed(tmp_path)) == 2


@pytest.mark.parametrize(
    "name", ["MR_small_bigendian.dcm", "MR_small_implicit.dcm", "MR_small_RLE.dcm", "image_dfl.dcm"]
)
def test_headers_agree_with_pydicom_in_every_syntax(name):
    (series,) = listed(pydicom_file(name))
    assert series.study_uid == dcmread(pydicom_file(name)).StudyInstanceUID


@pytest.mark.parametrize("name", ["chrX1.dcm", "chrX2.dcm", "chrH31.dcm", "chrRuss.dcm", "chrI2.dcm"])
def test_names_keep_every_script(name):
    (path,) = get_charset_files(name)
    groups = [group.replace("^", " ") for group in dcmread(path).PatientName.components if group]
    assert listed(path)[0].patient.startswith(" / ".join(groups))


def test_patient_disc_opens_alike_as_folder_index_and_nested_archive(tmp_path):
    disc = tmp_path / "disc"
    save_slices(disc / "DICOM", [30, 10, 20])
    shutil.copy(pydicom_file("DICOMDIR"), disc / "DICOMDIR")  # its entries name other files
    shutil.copy(pydicom_file("test-SR.dcm"), disc / "REPORT")
    (disc / "AUTORUN.INF").write_text("[autorun]")
    (tmp_path / "outer").mkdir()
    inner = shutil.make_archive(str(tmp_path / "outer" / "inner"), "zip", disc)
    outer = shutil.make_archive(str(tmp_path / "outer"), "zip", tmp_path / "outer")
    for path in (disc, disc / "DICOMDIR", inner, outer):
        assert [heights(series) for series in listed(path)] == [[10, 20, 30]]


def test_damaged_slice_is_reported_and_the_rest_open(cli, tmp_path):
    files = save_slices(tmp_path / "series", [1, 2, 3])
    files[1].write_bytes(files[1].read_bytes()[:-40])
    assert len(listed(tmp_path / "series")[0].sources) == 3
    status, out, errors = cli("render", tmp_path / "series", "--view", "original", "--out", tmp_path / "out")
    assert (status, len(out.splitlines()), "IM1: the DICOM pixel data" in errors) == (1, 2, True)


def test_names_in_an_archive_cannot_lead_out_of_a_folder(cli, tmp_path):
    content = save_picture(tmp_path / "in" / "a.png", DOT).read_bytes()
    with zipfile.ZipFile(path := tmp_path / "in" / "a.zip", "w") as archive:
        for name in ("../../up.png", "/root.png", "..\\..\\back.png"):
            archive.writestr(name, content)
    assert cli("render", path, "--view", "original", "--out", tmp_path / "out")[0] == 0
    assert len(list((tmp_path / "out").rglob("*.png.png"))) == len(list(tmp_path.rglob("*.png.png"))) == 3


def test_limits_are_refused_with_their_names(tmp_path, monkeypatch):
    def zipped(name, content):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
        return buffer.getvalue()

    def refused(name, content, cause):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UnreadableImageError, match=cause):
            read_image(*find_images([str(tmp_path / name)]))

    picture = save_picture(tmp_path / "a.png", DOT).read_bytes()
    refused("deep.zip", zipped("b.zip", zipped("c.zip", zipped("a.png", picture))), "nested too deeply")
    refused("empty.zip", zipped("notes.txt", "a note"), "holds no images")
    refused(
        "frames",
        save_dicom(tmp_path / "f", DOT, bits=8, NumberOfFrames=10**6).read_bytes(),
        "limit is 20,000",
    )
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    refused("huge.nii.gz", zlib.compress(header.binaryblock + bytes(4), wbits=31), "volume is too large")

    tags = dcmread(save_dicom(tmp_path / "d", np.zeros((2000, 2000), np.uint8), bits=8))
    tags.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    tags.save_as(tmp_path / "d")
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 2**20)
    refused("deflated", (tmp_path / "d").read_bytes(), "inflates past")
    refused("bomb.zip", zipped("a.png", bytes(2**21)), "too large to read inside an archive")
    monkeypatch.setattr(archives, "MAX_MEMBERS", 0)
    refused("many.zip", zipped("a.png", picture), "archive is too large")


@pytest.mark.parametrize("codes", ["RAS", "LPI", "PSR"])
def test_volume_shows_the_patients_right_on_the_left_however_it_is_stored(codes, tmp_path):
    voxels = np.zeros((4, 5, 6), np.int16)
    voxels[-1, -1, -1] = 9  # right, front, top
    volume = nibabel.Nifti1Image(voxels, np.diag([1, 2, 3, 1]))
    turn = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(volume.affine), nibabel.orientations.axcodes2ornt(codes)
    )
    nibabel.save(volume.as_reoriented(turn), path := tmp_path / "a.nii.gz")
    (series,) = listed(path)
    top = read_image(*series.sources[-1])
    assert (len(series.sources), top.values[0, 0], top.shape) == (6, 9, (5, 4))
    assert (top.spacing_mm, top.directions) == ((2, 1), ("L", "P"))
    assert top.frame_number == series.frame_number(5) == (1 if "I" in codes else 6)


def test_slide_gives_its_scale_and_any_box_at_full_detail(tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (1000, 2000, 3), np.uint8)
    image = read_image(save_slide(tmp_path / "a.tif", picture, microns=0.5))
    assert image.shape[1] * image.spacing_mm[1] == pytest.approx(1)
    assert np.array_equal(
        image.slide.read(np.array([0.2, 0.1, 0.5, 0.3]), 300, 400), picture[200:500, 200:600]
    )
    assert read_image(save_slide(tmp_path / "b.tif", picture)).spacing_mm is None


def test_sample_slides_open(samples):
    sizes = [read_frames(str(path)).read(0).slide for path in sorted(samples.glob("*.svs"))]
    assert [(slide.columns, slide.rows, slide.microns) for slide in sizes] == [
        (2220, 2967, 0.499),
        (4443, 3567, None),
    ]
