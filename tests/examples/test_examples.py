"""The examples find the known answers in real recordings."""

import re

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import bilinear, butter, freqz, iirnotch, sosfilt, tf2sos

from support import ROOT, assert_close, rms

EXAMPLES = ROOT / "examples"

pytestmark = pytest.mark.usefixtures("wav_support")


@pytest.mark.parametrize("record, count, first, last, false", [
    (100, 2273, [88, 380, 673], 649996, 0),
    (119, 2028, [19, 313, 502], 649984, 41),
])
def test_heartbeats_finds_every_reference_beat(weir, recordings, isa, record, count, first, last,
                                               false):
    weir.run(EXAMPLES / "heartbeats.lua", f"input={recordings}/ecg/{record}.wav", "--isa", isa)
    found = np.genfromtxt(weir.directory / "beats.csv", delimiter=",", names=True)["sample"]
    reference = np.loadtxt(recordings / f"ecg/{record}.beats.csv", delimiter=",", skiprows=1,
                           usecols=0)
    assert (len(found), list(found[:3]), found[-1]) == (count, first, last)
    distance = np.abs(reference[:, None] - found)
    assert distance.min(axis=1).max() <= 54  # 150 ms
    assert len(set(distance.argmin(axis=1))) == len(reference) == count - false


def test_gravitational_wave_finds_gw150914(weir, recordings, isa):
    path = recordings / "ligo/GW150914_H1_L1_x1e17.wav"
    result = weir.run(EXAMPLES / "gravitational_wave.lua", f"input={path}", "--isa", isa)
    peaks = re.findall(r"(\w+): peak at sample (\d+)", result.output)
    assert peaks == [("Livingston", "67259"), ("Hanford", "67290")]

    notches = [tf2sos(*iirnotch(mains, mains / 2, fs=4096)) for mains in (60, 120, 180)]
    sections = np.vstack([butter(8, [50, 250], "bandpass", fs=4096, output="sos"), *notches])
    expected = sosfilt(sections, wavfile.read(path)[1].astype(float), axis=0)
    strain = np.loadtxt(weir.directory / "strain.csv", delimiter=",", skiprows=1)[:, 1:]
    assert_close(strain, expected)
    assert_close(strain[4 * 4096:], expected[4 * 4096:], 1e-2)


def test_fm_receiver_plays_one_station_then_the_other(weir):
    time = np.arange(480_000) / 2.4e6
    stations = {250e3: 1000, -400e3: 2500}  # the tone on each, at half of full deviation
    band = sum(0.4 * np.exp(2j * np.pi * offset * time
                            + 37.5e3j / tone * np.sin(2 * np.pi * tone * time))
               for offset, tone in stations.items())
    samples = np.round(band.view(float) * 128 + 128).astype(np.uint8)
    samples.tofile(weir.directory / "band.cu8")

    weir.run(EXAMPLES / "fm_receiver.lua", "retune=0.1")

    assert (weir.directory / "recording.cu8").read_bytes() == samples.tobytes()
    rate, sound = wavfile.read(weir.directory / "station.wav")
    assert (rate, sound.shape) == (48000, (9600,))
    for half, tone in zip(sound.reshape(2, -1) / 32768, stations.values()):
        settled = half[480:]
        carrier = np.exp(2j * np.pi * tone * np.arange(len(settled)) / rate)
        amplitude = 2 * np.mean(settled * carrier.conj())
        response = freqz(*bilinear([1], [75e-6, 1], 240e3), [tone], fs=240e3)[1][0]
        assert abs(amplitude) == pytest.approx(0.5 * abs(response), rel=0.01)
        assert rms(settled - (amplitude * carrier).real) < 0.01 * rms(settled)


def test_fm_receiver_takes_a_real_capture_from_a_pipe(weir, recordings):
    capture = (recordings / "radio/modes1_2M.cu8").read_bytes()
    weir.run(EXAMPLES / "fm_receiver.lua", "input=-", "rate=2e6", "retune=0.1", input=capture)
    assert (weir.directory / "recording.cu8").read_bytes() == capture
    _, sound = wavfile.read(weir.directory / "station.wav")
    assert len(sound) == pytest.approx(len(capture) / 2 / 2e6 * 48000, abs=1)
