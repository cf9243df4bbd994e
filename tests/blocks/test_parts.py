"""real, imag, phase and burn."""

import numpy as np
import pytest

from support import noise


@pytest.mark.parametrize("dtype", [np.complex64, np.float32])
@pytest.mark.parametrize("block, function, error", [
    ("real", np.real, 0), ("imag", np.imag, 0), ("phase", np.angle, 2e-6)])
def test_parts_equal_numpy(weir, isa, block, function, error, dtype):
    x = noise(1001, 3, dtype)
    y = weir.process(x, f":{block}{{}}", dtype=np.float32, isa=isa)
    np.testing.assert_allclose(y, function(x), rtol=0, atol=error)


def test_phase_is_right_on_the_axes_and_at_any_scale(weir, isa):
    x = np.array([0, 1, 1j, -1, -1j, 1e-21 + 1e-21j, -1e30 + 1e30j, np.nan], np.complex64)
    y = weir.process(x, ":phase{}", dtype=np.float32, isa=isa)
    np.testing.assert_allclose(y, np.angle(x), rtol=0, atol=2e-6)


def test_burn_passes_every_bit_on(weir):
    x = np.random.default_rng(0).integers(-2**31, 2**31, (1000, 3), np.int32)
    np.testing.assert_array_equal(weir.process(x, ":burn{ cost = 1e-6 }", dtype=np.int32), x)
