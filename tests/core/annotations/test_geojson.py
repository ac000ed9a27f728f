import json

import numpy as np
import pytest
import shapely

from core.annotations import geojson
from core.annotations.markup import Mark
from core.annotations.rulers import Scale, area_of, values_inside
from core.io import Image
from core.support.errors import UsageError

IMAGE = Image.of(np.zeros((100, 200), np.uint8))


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]


def feature(kind, coordinates, **properties):
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


PARTS = [[square(0, 0, 80), square(20, 20, 40)], [square(30, 30, 10)], [square(100, 0, 20)]]
TUMOUR = feature(
    "MultiPolygon",
    PARTS,
    objectType="annotation",
    classification={"names": ["Tumor", "Positive"], "color": [200, 0, 0]},
    measurements={"Mean": float("nan")},
)


def read(content, tmp_path):
    (path := tmp_path / "a.geojson").write_text(json.dumps(content), "utf-8-sig")
    return geojson.read_regions(path, IMAGE)


@pytest.mark.parametrize("content", [TUMOUR, [TUMOUR], {"type": "FeatureCollection", "features": [TUMOUR]}])
def test_holes_islands_parts_and_classes_come_in_and_go_out(content, tmp_path):
    (mark,) = read(content, tmp_path)
    area = 80**2 - 40**2 + 10**2 + 20**2
    assert (mark.text, area_of(mark, IMAGE, Scale.of(IMAGE))) == ("Tumor: Positive", pytest.approx(area))
    assert len(values_inside(mark, IMAGE)) == pytest.approx(area, rel=0.05)
    assert Mark.from_fields(json.loads(json.dumps(mark.fields()))) == mark
    (out,) = json.loads(b"".join(geojson.encoded(geojson.region_features([mark], IMAGE))))["features"]
    assert out["properties"] == {"objectType": "annotation", "classification": {"name": "Tumor: Positive"}}
    assert shapely.geometry.shape(out["geometry"]).equals(shapely.geometry.shape(TUMOUR["geometry"]))


def test_only_annotated_areas_come_in(tmp_path):
    ring = [square(0, 0, 10)]
    child = feature("Polygon", ring, name="Margin")
    content = [
        feature("Polygon", ring, objectType="detection"),
        feature("Polygon", ring) | {"id": "PathCellObject"},
        feature("LineString", [[0, 0], [5, 5]]),
        feature("Polygon", ring, classification={"name": "Stroma", "colorRGB": -1}, childObjects=[child]),
    ]
    assert [mark.text for mark in read(content, tmp_path)] == ["Stroma", "Margin"]


def test_a_line_that_crosses_itself_goes_out_valid():
    (out,) = geojson.region_features([Mark("freehand", ((0, 0), (1, 1), (1, 0), (0, 1)))], IMAGE)
    shape = shapely.geometry.shape(out["geometry"])
    assert (shape.is_valid, shape.area) == (True, 100 * 200 / 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (feature("Polygon", [square(150, 50, 900)]), "drawn on another"),
        (feature("Polygon", [[[0, 0], [1]]]), "is damaged"),
        ({"shapes": []}, "not GeoJSON"),
        (7, "not GeoJSON"),
    ],
)
def test_what_does_not_fit_is_refused(content, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        read(content, tmp_path)
