"""agc and squelch against their definitions in SciPy."""

import numpy as np
import pytest
from scipy import signal

from support import assert_close, lua, noise, rms

SHAPES = [(1, np.float32), (1, np.complex64), (3, np.complex64), (37, np.float32)]


def mean_power(x, tau):
    pole = np.exp(-1 / (1000 * tau))
    return signal.lfilter([1 - pole], [1, -pole], np.abs(x.astype(np.complex128)) ** 2, axis=0)


def regulated(x, level=0.25, tau=0.1, max_gain=1e4, crest=4):
    magnitude = np.maximum(np.sqrt(mean_power(x, tau)), np.abs(x) / crest)
    return x * level / np.maximum(magnitude, level / max_gain)


def gated(x, level, release, tau):
    is_open, result = np.zeros(x.shape[1:], bool), np.zeros_like(x)
    for n, magnitude in enumerate(np.sqrt(mean_power(x, tau))):
        is_open = (magnitude > level) | (is_open & (magnitude > release))
        result[n] = np.where(is_open, x[n], 0)
    return result


def fading(items, channels, dtype):
    envelope = 1.001 + np.sin(np.arange(items)[:, None] / 200 + np.arange(channels))
    return (noise(items, channels, dtype) * envelope).astype(dtype)


@pytest.mark.parametrize("channels, dtype", SHAPES)
def test_agc_equals_its_definition(weir, isa, channels, dtype):
    x, level = fading(5001, channels, dtype), 1 + np.arange(channels)
    y = weir.process(x, f":agc{{ level = {lua(level)}, tau = 0.02, max_gain = 50 }}", isa=isa)
    assert_close(y, regulated(x, level, 0.02, 50), 1e-5)


@pytest.mark.parametrize("amplitude", [1e-4, 1e4])
def test_agc_brings_a_tone_to_its_level_and_never_passes_full_scale(weir, amplitude):
    y = weir.process((amplitude * np.sin(np.arange(5000))).astype(np.float32), ":agc{}")
    assert rms(y[2000:]) == pytest.approx(0.25, rel=0.01)
    assert np.max(np.abs(y)) <= 1 + 1e-6


def test_zeros_into_an_agc_give_zeros_and_it_recovers(weir, isa):
    x = np.concatenate([np.zeros(1000), noise(1000), np.zeros(50_000), noise(1000)])
    y = weir.process(x.astype(np.float32), ":agc{}", isa=isa)
    assert not y[x == 0].any()
    assert_close(y, regulated(x), 1e-5)


@pytest.mark.parametrize("block", ["agc{}", "squelch{ level = 0.5 }"])
@pytest.mark.parametrize("channels, dtype", SHAPES[1::2])
def test_values_that_are_not_finite_are_counted_and_read_as_zero(weir, isa, block, channels, dtype):
    x = noise(3000, channels, dtype)
    x[[100, 200, 2999], 0] = 0
    expected = weir.process(x, f":{block}", isa=isa)
    x[[100, 200, 2999], 0] = np.nan, -np.inf, 1e30
    np.testing.assert_array_equal(weir.process(x, f":{block}", isa=isa), expected)
    assert weir.last.report[f"s/{block.partition('{')[0]}.invalid"] == 3


def test_a_new_level_keeps_the_mean_power(weir):
    x = fading(3000, 1, np.float32)
    y = weir.process(x, ":agc{}", extra='edit({ at = 1 }, function() set("s/agc.level", 2) end)')
    assert_close(y, np.concatenate([regulated(x)[:1000], regulated(x, 2)[1000:]]), 1e-5)


@pytest.mark.parametrize("release", [1, 0.3])
@pytest.mark.parametrize("channels, dtype", SHAPES)
def test_squelch_equals_its_definition(weir, isa, channels, dtype, release):
    x, level = fading(5001, channels, dtype), np.linspace(1, 1.5, channels)
    settings = f"level = {lua(level)}, release = {lua(level * release)}, tau = 0.02"
    y = weir.process(x, f":squelch{{ {settings} }}", isa=isa)
    assert 0.1 < np.mean(y == 0) < 0.9
    np.testing.assert_array_equal(y, gated(x, level, level * release, 0.02))


def test_a_squelch_stays_open_through_an_edit(weir):
    x = np.repeat(np.float32([2, 0.5]), [100, 2900])
    edit = 'edit({ at = 2 }, function() set("s/squelch.level", 1.5) end)'
    y = weir.process(x, ":squelch{ level = 1, release = 0.1 }", extra=edit)
    np.testing.assert_array_equal(y[50:], x[50:])


def test_a_release_above_the_level_is_refused(weir):
    script = f"{weir.source(noise(9))}:squelch{{ level = 1, release = 2 }}:discard{{}}"
    assert "release: expected at most the level" in weir.check(script, status=1).output
