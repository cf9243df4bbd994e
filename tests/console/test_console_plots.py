"""scope and spectrum show the true signal, and leave it alone."""

import re

import numpy as np
import pytest
import scipy.signal

from support import ROOT, assert_close, wait_until

RATE = 48000
SIGNALS = """
local function tone(name, type)
  return stream(name):siggen{ name = "in", type = type, frequency = 3000, amplitude = 0.5,
                              rate = 48000, channels = 2, pace = true }
end
local real = tone("real", "i16"):gain{ name = "g", factor = { 1, 0.25 } }
real:psd{ size = 64 }:discard{}
real:threshold{ level = 0.1 }:discard{}
tone("complex", "cf32"):discard{}
"""


def tone(times):
    return 0.5 * np.exp(2j * np.pi * 3000 * times)


def axis(frame, values):
    return frame["x_first"] + frame["x_step"] * np.arange(len(values))


@pytest.fixture
def signals(launch):
    engine = launch(SIGNALS)
    yield engine
    engine.stop()


def test_scope_gives_the_samples_at_their_times(signals):
    frame = signals.ask("scope complex/in seconds=0.01")
    values = np.array(frame["traces"]["real"]) + 1j * np.array(frame["traces"]["imag"])
    assert len(values) == 480
    assert_close(values, tone(axis(frame, values)))
    for command, factor in [("scope real/in", 1), ("scope real/g channel=2", 0.25)]:
        frame = signals.ask(command)
        values = np.array(frame["traces"]["value"])
        assert_close(values, factor * tone(axis(frame, values)).imag, 1e-3)


@pytest.mark.parametrize("kind", ["real", "complex"])
def test_spectrum_is_welchs_in_every_frame(signals, kind):
    signal = tone(np.arange(1024) / RATE)
    frequencies, density = scipy.signal.welch(
        signal.imag if kind == "real" else signal, RATE, nperseg=256, noverlap=0, detrend=False,
        return_onesided=kind == "real")
    order = np.argsort(frequencies)
    frames = signals.json(f"spectrum {kind}/in size=256 average=4 every=0.01 count=3")
    assert len(frames) == 3
    for frame in frames:
        levels = np.nan_to_num(np.array(frame["traces"]["dB/Hz"], float), nan=-np.inf)
        assert np.allclose(axis(frame, levels), frequencies[order])
        assert_close(10 ** (levels / 10), density[order], 1e-3)


def test_spectra_and_events_are_shown_as_they_are(signals):
    frame = signals.ask("spectrum real/psd")
    values = frame["traces"]["value"]
    assert len(values) == 33 and axis(frame, values)[np.argmax(values)] == 3000
    assert np.allclose(np.diff(signals.ask("scope real/threshold channel=2")["x"]), 1 / 3000)
    assert "no spectrum" in signals.ask.error("spectrum real/threshold")


def test_peak_is_drawn_at_its_frequency(signals):
    title, *rows, _, labels = signals.console("spectrum complex/in").stdout.splitlines()
    assert title.endswith("at 3 kHz") and labels.split()[:2] == ["-24", "kHz"]
    top = next(match for row in rows if (match := re.search("[\u2801-\u28ff]", row)))
    left, width = rows[0].index("┤") + 1, len(labels) - rows[0].index("┤") - 1
    assert (top.start() - left) / width == pytest.approx(27 / 48, abs=0.02)


def test_view_follows_its_block_through_a_change_of_rate(engine):
    viewer = engine.connect()
    assert viewer.call("scope other/fir every=0.01", follow=True)["update"]["x_step"] == 1e-3
    engine.ask("set other/fir.decimate 2")
    wait_until(lambda: viewer.receive()["update"]["x_step"] == 2e-3)
    engine.ask("remove other")
    wait_until(lambda: "error" in viewer.receive())


def test_viewer_that_falls_behind_costs_the_signal_nothing(launch):
    engine = launch('stream("s"):siggen{ wave = "noise", period = 4096 }:discard{}')
    assert "update" in engine.connect().call("scope s/siggen every=3600", follow=True)
    start = engine.ask.value("s/discard.read")
    wait_until(lambda: engine.ask.value("s/discard.read") > start + 1e8)
    assert engine.stop().report["s.dropped"] == 0


def test_manuals_receiver_changes_its_tone_when_retuned(launch):
    def pitch():
        frame = engine.ask("spectrum station/audio size=480")
        levels = frame["traces"]["dB/Hz"]
        return axis(frame, levels)[np.argmax(levels)]

    engine = launch(ROOT / "examples" / "retune.lua")
    assert pitch() == 1000
    engine.ask("set station/tune.center -400e3")
    wait_until(lambda: pitch() == 3000)
