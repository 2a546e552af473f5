"""The logarithmic warps."""

import numpy as np
import pytest

from surrevo.gp.warping import apply_smooth_warp, apply_warp, invert_smooth_warp


@pytest.mark.parametrize("warp", [-6.0, -0.5, 0.0, 2.0, 8.0])
def test_smooth_warp_is_invertible_outside_unit_interval(warp):
    x = np.linspace(-2, 3, 51)
    assert invert_smooth_warp(apply_smooth_warp(x, warp), warp) == pytest.approx(x, abs=1e-9)
    assert apply_smooth_warp(x[20:31], warp) == pytest.approx(apply_warp(x[20:31], warp))
