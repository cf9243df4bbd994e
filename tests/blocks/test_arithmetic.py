"""gain, offset, select, add, multiply, magnitude and db, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import lua, noise

KINDS = pytest.mark.parametrize("dtype", [np.float32, np.complex64])
SPECTRA = ":psd{ size = 16 }"


def with_second(weir, first, second, block="add", **options):
    path = weir.directory / "out"
    path.unlink(missing_ok=True)
    weir.run(f'local other = {weir.source(second, stream="t")}\n'
             f'{weir.source(first)}:{block}{{ with = other }}:raw_out{{ path = "out" }}',
             *(f"--{name}={value}" for name, value in options.items()))
    return np.fromfile(path, np.result_type(first, second))


@KINDS
@pytest.mark.parametrize("channels", [1, 3, 67])
def test_gain_and_offset_take_one_number_or_one_for_each_channel(weir, isa, dtype, channels):
    signal = noise(1237, channels, dtype)
    factors, values = noise(2, channels, seed=1)
    chain = (f":gain{{ factor = {lua(factors)} }}:offset{{ value = {lua(values)} }}"
             ":gain{ factor = 0.3 }:offset{ value = -2 }")
    expected = (signal * factors + values) * np.float32(0.3) - np.float32(2)
    assert_array_equal(weir.process(signal, chain, isa=isa), expected)


def test_in_a_spectrum_numbers_follow_channels(weir):
    signal = noise(160, 3)
    spectra = weir.process(signal, SPECTRA).reshape(10, 9, 3)
    chain = SPECTRA + ":gain{ factor = {1, 2, 4} }:select{ channels = {3, 2} }"
    assert_array_equal(weir.process(signal, chain).reshape(10, 9, 2), spectra[..., [2, 1]] * [4, 2])


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c8", "c16"])
def test_select_reorders_and_repeats_without_converting(weir, dtype):
    signal = np.arange(501 * 12).reshape(501, 12).astype(dtype) * np.dtype(dtype).type(3.1)
    channels = [12, 2, 3, 4, 1, 1, 7, 8]
    chosen = weir.process(signal, f":select{{ channels = {lua(channels)} }}", dtype=dtype)
    assert_array_equal(chosen, signal[:, np.array(channels) - 1])


@KINDS
@pytest.mark.parametrize("first, second", [(3, 3), (2, 1), (1, 3), (37, 1)])
def test_add_and_multiply_broadcast_a_single_channel(weir, isa, dtype, first, second):
    a, b = noise(1501, first, dtype), noise(1501, second, dtype, seed=1)
    assert_array_equal(with_second(weir, a, b, isa=isa), (a + b).ravel())
    assert_allclose(with_second(weir, a, b, "multiply", isa=isa),
                    (a.astype(np.complex128) * b).ravel(), rtol=2e-7)


def test_add_mixes_real_with_complex_and_ends_with_the_shorter(weir):
    real, pairs = noise(300, 2), noise(211, 1, np.complex64, seed=1)
    assert_array_equal(with_second(weir, real, pairs), (real[:211] + pairs).ravel())
    assert_array_equal(with_second(weir, pairs, real), (real[:211] + pairs).ravel())


def test_a_signal_can_be_added_to_itself(weir):
    signal = noise(1001)
    assert_array_equal(weir.process(signal, ':gain{ factor = 2 }:add{ with = "s/gain" }'),
                       4 * signal)


@KINDS
def test_magnitude_and_db_hold_over_the_whole_range(weir, isa, dtype):
    signal = (noise(1237, 3, dtype) * np.logspace(-30, 30, 1237)[:, None]).astype(dtype)
    exact = np.abs(signal.astype(np.complex128))
    assert_allclose(weir.process(signal, ":magnitude{}", dtype="f4", isa=isa), exact, rtol=2e-7)
    assert_allclose(weir.process(signal, ":db{}", dtype="f4", isa=isa), 20 * np.log10(exact),
                    rtol=3e-7, atol=2e-6)


@KINDS
def test_a_square_is_a_power_to_db(weir, isa, dtype):
    signal = noise(1237, 2, dtype)
    power = np.abs(signal.astype(np.complex128)) ** 2
    chain = ":magnitude{ squared = true }"
    assert_allclose(weir.process(signal, chain, dtype="f4", isa=isa), power, rtol=2e-7)
    assert_allclose(weir.process(signal, chain + ":gain{ factor = 2 }:db{}", dtype="f4", isa=isa),
                    10 * np.log10(2 * power), rtol=3e-7, atol=2e-6)


def test_db_is_precise_near_one_and_right_at_the_extremes(weir, isa):
    signal = np.r_[1 + np.arange(-999, 1000) * 2.0**-23, np.linspace(0.5, 2, 9999),
                   0, -0.0, -10, np.inf, np.nan, 3e38].astype("f4")
    with np.errstate(divide="ignore"):
        expected = 20 * np.log10(np.abs(signal.astype("f8")))
    assert_allclose(weir.process(signal, ":db{}", isa=isa), expected, rtol=4e-7)


@pytest.mark.parametrize("chain, cause", [
    (":gain{ factor = {1, 2} }", "factor"),
    (":gain{ factor = 1e39 }", "factor"),
    (":select{ channels = {1, 4} }", "no channel 4; the input has 3"),
    (":select{ channels = {0} }", "channels"),
    (":select{ channels = {} }", "channels"),
    (":add{ with = three:select{ channels = {1, 2} } }", "expected 1 or 3 channels, got 2"),
    (":psd{ size = 8 }:add{ with = three:fir{ taps = {1}, decimate = 8 } }", "expected 5 bins"),
])
def test_mistakes_are_named(weir, chain, cause):
    script = f'local three = stream("s"):siggen{{ channels = 3 }}\nthree{chain}:discard{{}}'
    assert cause in weir.check(script, status=1).stderr
