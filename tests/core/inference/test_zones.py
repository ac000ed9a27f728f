import cv2
import numpy as np
import pytest

from core.inference.zones import lung_zone

LUNGS = np.full((100, 100), -1, np.float32)
LUNGS[20:80, 10:42] = LUNGS[20:80, 58:90] = 1


def heat(*spots):
    picture = np.zeros((200, 200), np.float32)
    for row, column, strength in spots:
        picture[row, column] = strength
    return cv2.GaussianBlur(picture, (0, 0), 4)


@pytest.mark.parametrize(
    ("spots", "directions", "words"),
    [
        ([(150, 50, 1)], ("L", "F"), "right lower zone"),
        ([(150, 50, 1)], ("R", "F"), "left lower zone"),
        ([(50, 150, 1)], None, "left upper zone (side assumed)"),
        ([(172, 150, 1)], ("L", "F"), "left lower zone"),  # fluid lies below the outline
        ([(100, 50, 1), (100, 150, 0.9)], None, "both middle zones"),
        ([(50, 150, 1), (150, 50, 0.9)], ("L", "F"), "left upper zone and right lower zone"),
        ([(3, 197, 5), (100, 50, 1)], ("L", "F"), "right middle zone"),  # a marker in the corner
    ],
)
def test_peak_is_named_by_the_patients_side_and_the_third_of_the_lungs(spots, directions, words):
    assert lung_zone(heat(*spots), LUNGS, directions) == words
