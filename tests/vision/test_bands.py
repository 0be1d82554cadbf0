import numpy as np
import pytest

from jointgap.engine.geometry.ground import rotation
from jointgap.engine.vision.bands import find_bands

SPACING_MM = 48.0


def grid(first_mm, last_mm, half_width_mm):
    return np.mgrid[first_mm:last_mm:SPACING_MM, -half_width_mm:half_width_mm:SPACING_MM].reshape(2, -1).T


@pytest.mark.parametrize("span_mm", [15_000, 48_000])
@pytest.mark.parametrize("heading_rad", [0, 0.7])
def test_marks_along_the_kerb_of_a_long_deck_hide_no_joint(span_mm, heading_rad):
    joints = [grid(index * span_mm, index * span_mm + 500, 6000) for index in range(40)]
    marks = [np.add(grid(at_mm, at_mm + 100, 24), (0, 6100)) for at_mm in range(0, 40 * span_mm, 2000)]
    bands = find_bands(np.concatenate(joints + marks) @ rotation(heading_rad).T, SPACING_MM)
    across = [band.length_mm for band in bands if abs(np.cos(band.angle_rad - heading_rad)) < 0.02]
    assert across == pytest.approx([12_000] * 40, abs=300)
