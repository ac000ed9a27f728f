import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow
from PIL import ImageOps
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from core.io import find_images, read_frames, read_image
from core.io.series import list_series
from core.support.errors import UnreadableImageError
from tests.support import item, save_dicom, save_picture

COLOUR = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
COLOUR[0, :2] = [[0], [255]]
GREY = COLOUR[..., 0]
SCALES = {"u1": 1, "<u2": 257, ">u2": 257, "u4": 257, "f2": 1 / 255, "f4": 1 / 255, "f8": 1 / 255}


def written(folder, pixels, name="a.tif", **options):
    tifffile.imwrite(folder / name, pixels, **options)
    return folder / name


@pytest.mark.parametrize("kind", SCALES)
@pytest.mark.parametrize("layout", [{}, {"compression": "lzw"}, {"tile": (16, 16), "bigtiff": True}], ids=str)
def test_every_layout_and_sample_type_gives_the_same_picture(kind, layout, tmp_path):
    samples = (COLOUR * float(SCALES[kind])).astype(kind)
    for pixels, options, expected in [
        (samples, {"photometric": "rgb"}, COLOUR),
        (samples.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, COLOUR),
        (samples[..., 0], {}, GREY),
        (samples[..., 0], {"photometric": "miniswhite"}, 255 - GREY),
    ]:
        assert np.array_equal(read_image(written(tmp_path, pixels, **options, **layout)).display, expected)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "CMYK", "YCbCr", "LAB"])
def test_colour_models_look_as_pillow_draws_them(mode, tmp_path):
    Pillow.fromarray(COLOUR).convert(mode).save(path := tmp_path / "a.tif")
    with Pillow.open(path) as picture:
        assert (
            np.abs(np.atleast_3d(read_image(path).display) - np.asarray(picture.convert("RGB"), int)).max()
            <= 1
        )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_undone_as_for_exif(orientation, tmp_path):
    picture = Pillow.fromarray(COLOUR)
    picture.getexif()[274] = orientation
    path = written(tmp_path, COLOUR, extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(read_image(path).display, ImageOps.exif_transpose(picture))


def test_reduced_page_is_not_another_image(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for pixels, reduced in [(GREY[::4, ::4], 1), (GREY, 0), (GREY[::4, ::4], 1), (255 - GREY, 0)]:
            file.write(pixels, subfiletype=reduced)
    assert read_frames(str(path)).count == 2
    assert np.array_equal(read_image(path, 1).values, 255 - GREY)


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
def test_cut_file_is_an_error(compression, tmp_path):
    path = written(tmp_path, COLOUR, compression=compression, rowsperstrip=16)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_image(path)


def test_colour_profile_counts_in_every_format_and_depth(tmp_path):
    profile, deep = imagecodecs.cms_profile("adobergb"), COLOUR.astype(np.uint16) * 257
    expected = read_image(save_picture(tmp_path / "a.png", COLOUR, icc_profile=profile)).display.astype(int)
    assert np.abs(expected - COLOUR).mean() > 5
    for path in [
        written(tmp_path, COLOUR, iccprofile=profile),
        written(tmp_path, deep, "deep.tif", iccprofile=profile),
        save_dicom(tmp_path / "a", COLOUR, "RGB", 8, ICCProfile=profile),
        save_dicom(tmp_path / "deep", deep >> 4, "RGB", 12, ICCProfile=profile),
        save_dicom(tmp_path / "path", COLOUR, "RGB", 8, OpticalPathSequence=[item(ICCProfile=profile)]),
    ]:
        assert np.abs(read_image(path).display - expected).mean() < 0.3


@pytest.mark.parametrize(
    ("channels", "order"),
    [
        ({"Name": ["Blue", "Green", "Red"]}, [2, 1, 0]),
        ({"Name": ["1", "2", "3"], "Color": [-16776961, 16711935, 65535]}, [0, 1, 2]),
        ({}, [0, 1, 2]),
    ],
)
def test_ome_colours_in_three_pages_are_one_picture_with_both_scales(channels, order, tmp_path):
    said = {"axes": "CYX", "Channel": channels, "PhysicalSizeX": 0.5, "PhysicalSizeY": 250}
    pages = COLOUR.transpose(2, 0, 1)[order]
    path = written(
        tmp_path, pages, "a.ome.tif", photometric="minisblack", metadata=said | {"PhysicalSizeYUnit": "nm"}
    )
    image = read_image(path)
    assert np.array_equal(image.display, COLOUR)
    assert (image.frame_number, image.spacing_mm, image.pixel_aspect) == (None, (0.00025, 0.0005), 0.5)


def test_fluorescence_channels_stay_apart(tmp_path):
    said = {"axes": "CYX", "Channel": {"Name": ["DAPI", "CD3", "CD8"]}}
    path = written(tmp_path, COLOUR.transpose(2, 0, 1), "a.ome.tif", photometric="minisblack", metadata=said)
    assert read_frames(str(path)).count == 3


TISSUE = np.random.default_rng(1).integers(0, 256, (256, 384, 3), np.uint8)
BOX = np.array([50 / 256, 100 / 384, 150 / 256, 300 / 384])


@pytest.mark.parametrize("layout", ["interleaved", "planes", "pages", "deep"])
def test_ome_pyramid_is_a_slide_with_both_scales(layout, tmp_path):
    options = {"tile": (64, 64), "photometric": "minisblack" if layout == "pages" else "rgb"}
    options |= {"planarconfig": "separate"} if layout == "planes" else {}
    said = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25} | ({"axes": "CYX"} if layout == "pages" else {})
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif", ome=True) as file:
        for step, more in [(1, {"subifds": 1, "metadata": said}), (4, {"subfiletype": 1})]:
            level = TISSUE[::step, ::step] * np.uint16(257) if layout == "deep" else TISSUE[::step, ::step]
            file.write(
                level.transpose(2, 0, 1) if layout in ("planes", "pages") else level, **options, **more
            )
    image = read_image(path)
    assert (image.slide.level_sides, image.slide.spacing_um, image.pixel_aspect) == (
        [384, 96],
        (0.25, 0.5),
        0.5,
    )
    assert np.array_equal(image.slide.read(BOX, 100, 200), TISSUE[50:150, 100:300])
    assert np.array_equal(image.slide.read(np.array([0, 0, 1, 1]), 64, 96), TISSUE[::4, ::4])


def save_level(path, picture, microns):
    tiles = picture.reshape(-1, 64, picture.shape[1] // 64, 64, 3).swapaxes(1, 2).reshape(-1, 64, 64, 3)
    measures = item(PixelSpacing=[microns / 2000, microns / 1000])
    save_dicom(
        path,
        tiles,
        "RGB",
        8,
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        Modality="SM",
        PatientID="S1",
        SeriesInstanceUID="1.2.3",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        DimensionOrganizationType="TILED_FULL",
        TotalPixelMatrixRows=picture.shape[0],
        TotalPixelMatrixColumns=picture.shape[1],
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[measures])],
    )
    tags = dcmread(path)
    tags.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    streams = [bytes(imagecodecs.jpeg2k_encode(tile, codecformat="j2k", mct=False)) for tile in tiles]
    tags.add_new("PixelData", "OB", encapsulate(streams))
    tags.save_as(path)
    return str(path)


def test_dicom_levels_are_one_slide(tmp_path):
    files = [save_level(tmp_path / "b", TISSUE, 0.5), save_level(tmp_path / "a", TISSUE[::2, ::2].copy(), 1)]
    assert len(list(find_images([str(tmp_path)]))) == 1
    (series,) = list_series(files)
    (source,) = series.sources
    image = read_image(*source)
    assert (image.slide.level_sides, image.slide.spacing_um) == ([384, 192], (0.25, 0.5))
    assert np.array_equal(image.slide.read(BOX, 100, 200), TISSUE[50:150, 100:300])
    assert image.acquisition.patient_id == "S1"


def test_slide_is_its_scanned_bounds(tmp_path):
    """A Leica file places a small scan on the whole glass, in nanometres."""
    description = (
        '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        '<collection sizeX="1000000" sizeY="1000000"><image><creationDate/><device model="" version=""/>'
        '<pixels sizeX="384" sizeY="256"><dimension sizeX="384" sizeY="256" r="0" ifd="0"/></pixels>'
        '<view sizeX="192000" sizeY="128000" offsetX="100000" offsetY="50000"/><scanSettings>'
        "<objectiveSettings><objective>20</objective></objectiveSettings>"
        "<illuminationSettings><numericalAperture>0.4</numericalAperture>"
        "<illuminationSource>brightfield</illuminationSource></illuminationSettings>"
        "</scanSettings></image></collection></scn>"
    )
    path = written(tmp_path, TISSUE, "a.scn", tile=(64, 64), description=description, metadata=None)
    slide = read_image(path).slide
    assert (slide.origin, slide.rows, slide.columns) == ((100, 200), 256, 384)
    assert np.array_equal(slide.read(BOX, 100, 200), TISSUE[50:150, 100:300])
