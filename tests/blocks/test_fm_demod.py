"""fm_demod against NumPy, and in a whole receiver."""

import numpy as np
import pytest
from scipy import signal

from support import assert_close, noise


def demodulate(weir, x, **options):
    """In radians per item."""
    return weir.process(x, f":fm_demod{{ deviation = {1000 / (2 * np.pi)} }}", dtype=np.float32,
                        **options)


@pytest.mark.parametrize("items, channels", [(5003, 1), (1001, 3), (3, 37)])
def test_output_is_the_phase_step(weir, isa, items, channels):
    x = noise(items, channels, np.complex64)
    expected = np.zeros(x.shape)
    expected[1:] = np.angle(x[1:].astype(complex) * x[:-1].conj())
    np.testing.assert_allclose(demodulate(weir, x, isa=isa), expected, rtol=0, atol=2e-6)


def test_axes_silence_and_nan(weir, isa):
    x = np.array([-1, -1, 1j, -1, -1 - 1j, 0, 0, -1, np.nan, 1, 1], np.complex64)
    turns = np.array([0, 0, -2, 2, 1, 0, 0, 0, np.nan, np.nan, 0]) / 8
    np.testing.assert_allclose(demodulate(weir, x, isa=isa), 2 * np.pi * turns, rtol=1e-6)


@pytest.mark.parametrize("amplitude", [1e-12, 1e12])
def test_a_small_deviation_at_any_amplitude(weir, amplitude):
    x = (amplitude * np.exp(2e-3j * np.arange(4000))).astype(np.complex64)
    assert_close(demodulate(weir, x)[1:], np.full(3999, 2e-3))


def test_a_broadcast_demodulates_to_its_audio(weir, isa):
    rate, tau = 1.2e6, 75e-6
    time = np.arange(120_000) / rate
    tones = [(440, 0.3), (3100, 0.15), (9000, 0.05)]

    def audio(time, response=lambda hertz: 1):
        return sum((level * response(hertz) * np.exp(2j * np.pi * hertz * time)).real
                   for hertz, level in tones)

    emphasised = audio(time, lambda hertz: 1 + 2j * np.pi * hertz * tau)
    carrier = np.exp(2j * np.pi * (250e3 * time + 75e3 * np.cumsum(emphasised) / rate))
    neighbour = signal.chirp(time, 300e3, time[-1], 350e3) * np.exp(-2j * np.pi * 450e3 * time)
    y = weir.process((carrier + neighbour).astype(np.complex64),
                     ":ddc{ center = 250e3, decimate = 5, cutoff = 110e3, length = 201 }"
                     ":fm_demod{ deviation = 75e3 }:deemphasis{ tau = 75e-6 }",
                     rate=rate, dtype=np.float32, isa=isa)
    # Half the ddc's length, and half of the five input items that a phase step sums.
    delay = (100 + 2) / rate
    assert_close(y[500:], audio(time[::5] - delay)[500:], 2e-3)


def test_real_input_is_refused(weir):
    result = weir.check(f"{weir.source(noise(10))}:fm_demod{{}}:discard{{}}", status=1)
    assert "expected complex" in result.output
