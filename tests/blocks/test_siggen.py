"""The signal generator against arithmetic, and the sink that only counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from support import lua

RATE = 48000
ITEMS = 4801


def generate(weir, dtype="f4", items=ITEMS, extra="", arguments=(), **settings):
    fields = "".join(f", {name} = {lua(value)}" for name, value in settings.items())
    weir.run(f'stream("s"):siggen{{ rate = {RATE}, seconds = {items} / {RATE}{fields} }}'
             f':raw_out{{ path = "out" }}\n{extra}', "--overwrite", *arguments)
    return np.fromfile(weir.directory / "out", dtype).reshape(items, -1)


def turns(frequency):
    """Exact, for a whole number of hertz."""
    return (np.arange(ITEMS) * frequency % RATE / RATE)[:, None]


@pytest.mark.parametrize("frequency", [1000, -7001])
@pytest.mark.parametrize("wave, kind, dtype, shape", [
    ("sine", "f32", "f4", lambda t: np.sin(2 * np.pi * t)),
    ("sine", "cf32", "c8", lambda t: np.exp(2j * np.pi * t)),
    ("square", "f32", "f4", lambda t: np.where(t < 0.5, 1, -1)),
    ("ramp", "cf64", "c16", lambda t: 2 * t - 1),
])
def test_waves_equal_their_definitions(weir, isa, wave, kind, dtype, shape, frequency):
    made = generate(weir, dtype, wave=wave, type=kind, frequency=frequency, amplitude=0.75,
                    arguments=("--isa", isa))
    assert_allclose(made, 0.75 * shape(turns(frequency)), rtol=0, atol=2e-7)


@pytest.mark.parametrize("kind, dtype, scale, zero, channels", [
    ("u8", "u1", 128, 128, 3), ("ci8", "i1", 128, 0, 2), ("i16", "i2", 2**15, 0, 70),
    ("ci32", "i4", 2**31, 0, 5), ("cf64", "f8", 1, 0, 3),
])
def test_every_channel_has_the_wave_in_its_type(weir, isa, kind, dtype, scale, zero, channels):
    made = generate(weir, dtype, type=kind, frequency=997, amplitude=0.9, channels=channels,
                    arguments=("--isa", isa))
    angle = 2 * np.pi * turns(997)
    value = np.hstack([np.cos(angle), np.sin(angle)] if kind[0] == "c" else [np.sin(angle)])
    rounding = 0.5 if scale > 1 else 0
    assert_allclose(made, np.tile(0.9 * value, channels) * scale + zero, rtol=0,
                    atol=rounding + 2e-7 * scale)


def test_zero_is_silence_in_an_unsigned_type_too(weir):
    assert_array_equal(generate(weir, "u1", wave="zero", type="cu8", channels=2), 128)
    assert_array_equal(generate(weir, wave="zero"), 0)


def test_noise_is_uniform_white_and_independent(weir):
    items = 1 << 17
    made = np.hstack([generate(weir, items=items, wave="noise", type="cf32", channels=2,
                               amplitude=2, seed=seed) for seed in (0, 1)]).astype("f8")
    assert stats.kstest(made.ravel(), "uniform", (-2, 4)).pvalue > 1e-3
    chance = 6 / np.sqrt(items)
    for values in made, made**2 - 4 / 3:
        for column in range(values.shape[1]):
            # Against the first column, at every lag.
            products = signal.correlate(values[:, 0], values[:, column]) / np.sum(values[:, 0] ** 2)
            assert np.sum(np.abs(products) > chance) == (column == 0)


def test_noise_depends_only_on_seed_and_sample(weir, isa):
    expected = generate(weir, wave="noise", channels=3, seed=5, arguments=("--isa", "baseline"))
    made = generate(weir, wave="noise", channels=3, seed=4, arguments=("--isa", isa, "--batch", 77),
                    extra='edit({ at = 0.05 }, function() set("s/siggen.seed", 5) end)')
    assert_array_equal(made[2400:], expected[2400:])
    assert not np.any(made[:2400] == expected[:2400])


@pytest.mark.parametrize("period", [1, 7, 1031])
@pytest.mark.parametrize("kind, dtype", [("f32", "f4"), ("i8", "i1")])
def test_a_period_repeats_the_first_items(weir, period, kind, dtype):
    settings = {"wave": "noise", "type": kind, "channels": 3}
    whole = generate(weir, dtype, **settings)
    assert_array_equal(generate(weir, dtype, period=period, **settings),
                       whole[np.arange(ITEMS) % period])


def test_a_change_of_frequency_keeps_the_phase(weir):
    changes = {1001: -3333, 3002: 50}
    extra = "\n".join(f'edit({{ at = {sample} / {RATE} }}, function() '
                      f'set("s/siggen.frequency", {hertz}) end)'
                      for sample, hertz in changes.items())
    hertz = np.full(ITEMS, 700)
    for sample, value in changes.items():
        hertz[sample:] = value
    expected = np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE)
    made = generate(weir, "c8", type="cf32", frequency=700, extra=extra)
    assert_allclose(made[:, 0], expected, rtol=0, atol=3e-7)


@pytest.mark.parametrize("seconds, items", [(0, 0), (0.3, 3), (0.31, 4)])
def test_seconds_give_every_item_before_that_time(weir, seconds, items):
    script = f'stream("s"):siggen{{ rate = 10, type = "ci8", seconds = {seconds} }}:discard{{}}'
    assert weir.run(script).report["s/discard.read"] == items


def test_discard_counts_events(weir):
    script = ('stream("s"):siggen{ frequency = 100, seconds = 1 }'
              ':threshold{ level = 0.5 }:discard{}')
    assert weir.run(script).report["s/discard.read"] == 100


@pytest.mark.parametrize("settings, cause", [
    ("rate = 100, frequency = 51", "at most half the rate, 50 Hz"),
    ("channels = 1000, period = 1e6", "period: expected at most 67108"),
    ("rate = 1e12, seconds = 1e12", "seconds: expected less than"),
    ("rate = 0", "rate"),
])
def test_mistakes_are_named(weir, settings, cause):
    assert cause in weir.check(f'stream("s"):siggen{{ {settings} }}:discard{{}}', status=1).stderr
