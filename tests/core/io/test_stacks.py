import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.PngImagePlugin import PngInfo
from pydicom import uid

from core.io import find_images, formats, read_image
from core.io.anatomy import Plane
from core.io.dicom.stacks import Slice, stacks
from core.io.series import list_series
from core.support.errors import UnreadableImageError
from tests.support import item, save_dicom, save_picture, save_slices

AXIAL = (1, 0, 0, 0, 1, 0)
DOT = np.zeros((8, 8), np.uint8)


def listed(folder):
    return list_series(find_images([str(folder)]))


def values(series):
    return [int(read_image(*source).values[0, 0]) for source in series.sources]


@pytest.mark.parametrize(
    ("keyword", "both", "label"),
    [
        ("DiffusionBValue", (0.0, 1000.0), "b 1000"),
        ("EchoNumbers", (1, 2), "echo 2"),
        ("EchoTime", (10, 80), "TE 80"),
        ("ImageType", (["ORIGINAL", "M"], ["ORIGINAL", "P"]), "type ORIGINAL/P"),
        ("AcquisitionNumber", (1, 2), "acquisition 2"),
        ("TemporalPositionIdentifier", (1, 2), "time point 2"),
        ("ImageComments", ("water", "fat"), "stack 2"),
    ],
)
def test_whatever_repeats_a_position_makes_a_stack_of_its_own(keyword, both, label, tmp_path):
    for turn, value in enumerate(both):
        for place in range(3):
            tags = {keyword: value, "InstanceNumber": 2 * place + turn, "SliceThickness": 5}
            position = [0, 0, 5 * place + 0.05 * turn]
            save_slices(
                tmp_path / f"{place}{turn}", [10 * turn + place], ImagePositionPatient=position, **tags
            )
    first, second = listed(tmp_path)
    assert (values(first), values(second), second.label) == ([0, 1, 2], [10, 11, 12], label)
    assert first.is_volume


def test_a_trait_that_changes_along_one_stack_does_not_part_it(tmp_path):
    for place in range(4):
        save_slices(tmp_path / str(place), [place], AcquisitionNumber=place // 2, TriggerTime=place)
    assert list(map(values, listed(tmp_path))) == [[0, 1, 2, 3]]


def test_enhanced_file_with_two_echoes_is_two_stacks_with_the_files_own_frame_numbers(tmp_path):
    frames = [(height, echo) for height in (3, 2, 1) for echo in (10, 20)]
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
            MREchoSequence=[item(EffectiveEchoTime=float(echo))],
        )
        for height, echo in frames
    ]
    pixels = np.array([DOT + sum(frame) for frame in frames])
    save_dicom(
        tmp_path / "a",
        pixels,
        bits=8,
        PerFrameFunctionalGroupsSequence=groups,
        ImageOrientationPatient=[*AXIAL],
    )
    first, second = listed(tmp_path)
    assert (values(first), values(second)) == ([11, 12, 13], [21, 22, 23])
    assert [read_image(*source).frame_number for source in second.sources] == [6, 4, 2]


@pytest.mark.parametrize("tags", [{}, {"ImagePositionPatient": None}, {"SOPInstanceUID": "1.2.3.4"}])
def test_a_copied_file_is_one_slice(tags, tmp_path):
    files = save_slices(tmp_path, [1, 2, 3], **tags)
    shutil.copy(files[1], tmp_path / "IM1 (copy)")
    (series,) = listed(tmp_path)
    assert [source.path for source in series.sources] == list(map(str, files))


def test_orientations_match_within_a_tolerance(tmp_path):
    for height, tilt in enumerate([0.0049, 0.0051, 0.2]):
        save_slices(tmp_path / str(height), [height], ImageOrientationPatient=[1, 0, 0, 0, 1, tilt])
    assert list(map(values, listed(tmp_path))) == [[0, 1], [2]]


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from("ab"), st.sampled_from("xyz")), min_size=1))
def test_every_slice_is_in_one_stack_and_no_placed_stack_repeats_a_position(drawn):
    slices = [
        Slice(str(number), 0, Plane((0, 0, height), AXIAL), number, {"b": b, "type": kind})
        for number, (height, b, kind) in enumerate(drawn)
    ]
    found = list(stacks(slices))
    assert sorted(each.number for stack in found for each in stack.slices) == list(range(len(drawn)))
    for stack in found:
        heights = [each.plane.position[2] for each in stack.slices]
        assert heights == sorted(set(heights)) if stack.placed else len(set(heights)) == 1


@pytest.mark.parametrize(
    ("kind", "modality", "name"),
    [
        (uid.RawDataStorage, "MR", "Raw Data"),
        (uid.MRSpectroscopyStorage, "MR", "MR Spectroscopy"),
        (uid.GrayscaleSoftcopyPresentationStateStorage, "PR", "Presentation State"),
        (uid.EncapsulatedPDFStorage, "DOC", "PDF"),
        ("1.3.46.670589.11.0.0.12.2", "MR", "a maker's own data"),
    ],
)
def test_objects_without_pixels_are_passed_over_or_named(kind, modality, name, tmp_path):
    save_slices(tmp_path, [1, 2])
    other = item(SOPClassUID=kind, SOPInstanceUID="1.2.9", Modality=modality, SeriesInstanceUID="1.2.3")
    other.save_as(path := tmp_path / "XX", implicit_vr=True, enforce_file_format=True)
    assert len(list(find_images([str(tmp_path)]))) == 2
    assert list(map(values, list_series(map(str, tmp_path.iterdir())))) == [[1, 2]]
    assert (len(list_series([str(path)])), list_series([str(path)], pictureless=False)) == (1, [])
    with pytest.raises(UnreadableImageError, match=f"not an image.*{name}"):
        read_image(path)


def test_results_are_passed_over_in_folders_and_known_when_named(tmp_path):
    (mark := PngInfo()).add_text("Software", formats.EXPORT_MARK)
    film = save_picture(tmp_path / "film.png", DOT)
    results = [
        save_picture(tmp_path / "figure.png", DOT, pnginfo=mark),
        save_dicom(tmp_path / "capture.dcm", DOT, bits=8, Manufacturer=formats.EXPORT_MARK),
        save_dicom(tmp_path / "outline.dcm", DOT, bits=8, Modality="SEG"),
    ]
    save_picture(tmp_path / "film.png.mask.png", DOT)
    assert list(find_images([str(tmp_path)])) == [str(film)]
    assert [bool(read_image(path).derived) for path in (film, *results)] == [False, True, True, True]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_listing_and_reading_tell_the_same_about_the_patient(syntax, tmp_path):
    tags = item(
        SpecificCharacterSet="ISO_IR 144",
        SOPClassUID=uid.ComputedRadiographyImageStorage,
        PatientName="Тест^Имя",
        PatientID="7",
        PatientBirthDate="19800305",
        PatientSex="F",
        StudyDate="20240305",
        StudyTime="101112.5",
        AccessionNumber="РГ-1",
        RequestAttributesSequence=[item(ReasonForTheRequestedProcedure="Кашель")],
    )
    tags.set_pixel_data(DOT, "MONOCHROME2", 8)
    tags.file_meta.TransferSyntaxUID = syntax
    tags.save_as(tmp_path / "a", enforce_file_format=True)
    told = read_image(tmp_path / "a").acquisition
    assert listed(tmp_path)[0].acquisition == told
    assert (told.identity, told.age_years, told.sex) == (("Тест Имя", "7", "2024-03-05"), 44, "F")
    assert (told.study_time, told.accession_number, told.indication) == ("10:11:12", "РГ-1", "Кашель")


@pytest.mark.parametrize(("said", "years"), [("045Y", 45), ("006M", 0.5), ("000Y", None), ("", None)])
def test_stated_age(said, years, tmp_path):
    assert read_image(save_dicom(tmp_path / "a", DOT, bits=8, PatientAge=said)).acquisition.age_years == years
