import numpy as np
import pytest
import SimpleITK

from core.io.display import Window
from core.processing.planes import Orientation
from core.rendering.sections import Sections, Slab, projection
from tests.volumes import GEOMETRIES, LEFT_LESION, LESION, head, save_nifti, volume_at

WINDOW, SIZE = Window.between(0, LESION), (200, 200)


@pytest.fixture(scope="module", params=GEOMETRIES)
def sections(request, tmp_path_factory):
    return Sections(volume_at(GEOMETRIES[request.param](tmp_path_factory.mktemp("volume"))))


def drawn(sections, orientation, point):
    cut = sections.cut(orientation, point)
    mapping = projection(sections.screen(orientation), point, 1, SIZE)
    return cut.placed(cut.grey(WINDOW, Slab()), mapping, SIZE)


@pytest.mark.parametrize("orientation", Orientation)
def test_each_plane_shows_the_phantom_where_it_is(sections, orientation):
    point = sections.stepped(orientation, np.array(LEFT_LESION[0], float), 0)
    rows, columns = np.indices(SIZE)[..., None] - 99.5
    right, down = sections.screen(orientation)
    expected, shown = head(point + columns * right + rows * down), drawn(sections, orientation, point)
    for level, least in ((200, 0.94), (700, 0.88)):
        ours, theirs = shown > 255 * level / LESION, expected > level
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > least
    lesion = np.argwhere(shown > 178).mean(0)
    assert lesion == pytest.approx(np.argwhere(expected > 700).mean(0), abs=1.3)


def test_planes_are_turned_as_radiologists_view_them(sections):
    edges = {each: "".join(letters[0] for letters, _ in sections.edges(each)) for each in Orientation}
    assert edges == {"axial": "RLAP", "coronal": "RLHF", "sagittal": "APHF"}
    axial = drawn(sections, Orientation.AXIAL, np.array([0.0, 0, 10]))
    assert np.argwhere(axial > 200)[:, 1].min() > 100, "the patient's left is on the right"


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
def test_voxels_lie_where_simpleitk_puts_them(tmp_path, suffix):
    image = SimpleITK.ReadImage(GEOMETRIES["sagittal"](tmp_path))
    SimpleITK.WriteImage(image, path := tmp_path / f"b.{suffix}")
    sections = Sections(volume_at(path))
    for index in np.random.default_rng(0).integers(0, image.GetSize(), (300, 3)).tolist():
        voxel = sections.voxel(np.array(image.TransformIndexToPhysicalPoint(index)))
        assert sections.volume.voxels[voxel] == image[index]


@pytest.mark.parametrize("orientation", Orientation)
def test_the_layers_of_a_plane_hold_each_voxel_once(sections, orientation):
    counts = np.zeros(sections.volume.shape, int)
    point = sections.stepped(orientation, sections.centre, -1000)
    for _ in range(sections.cut(orientation, point).count):
        cut = sections.cut(orientation, point)
        cut.put(counts, cut.take(counts) + 1)
        point = sections.stepped(orientation, point, 1)
    assert (counts == 1).all()


@pytest.mark.parametrize("orientation", Orientation)
def test_a_slab_reaches_as_far_as_it_is_thick(sections, orientation):
    centre = np.array(LEFT_LESION[0], float)
    cut = sections.cut(
        orientation, centre - 26 * orientation.directions[0] * np.sign(centre @ orientation.directions[0])
    )
    near = cut.near(centre, centre, 8)
    assert cut.values(Slab())[near].max() < LESION
    assert cut.values(Slab(40))[near].max() == LESION
    assert cut.values(Slab())[near].max() < cut.values(Slab(40, mean=True))[near].max() < LESION


def test_a_file_without_an_orientation_gets_no_letters(tmp_path):
    import nibabel

    image = nibabel.load(save_nifti(tmp_path / "a.nii.gz"))
    nibabel.Nifti1Image(np.asarray(image.dataobj), None).to_filename(tmp_path / "b.nii.gz")
    assert Sections(volume_at(tmp_path / "b.nii.gz")).edges(Orientation.AXIAL) == []
