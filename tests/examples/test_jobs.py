"""Each of the five jobs finds what its generator put in."""

import json
import re
import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from support import PROGRAM, ROOT, TIMEOUT, rms, wait_until

JOBS = ROOT / "examples" / "jobs"


def run(weir, job, extra, *arguments):
    """Runs a job at full speed, with a second script."""
    return weir.run(JOBS / f"{job}.lua", weir.script_file(extra), "pace=false", *arguments)


def table(weir, name):
    return np.loadtxt(weir.directory / name, delimiter=",", skiprows=1, ndmin=2)


def spectra(weir, name):
    """The frequencies, and the values by time, frequency and channel."""
    rows = table(weir, name)
    rows = rows.reshape(len(np.unique(rows[:, 0])), -1, rows.shape[1])
    return rows[0, :, 1], rows[:, :, 2:]


def starts(weir, name):
    meta = json.loads((weir.directory / f"{name}.sigmf-meta").read_text())
    return [capture["core:global_index"] for capture in meta["captures"]]


def pitch(sound):
    """Of a tenth of a second at 48 kHz, which must be one pure tone."""
    power = np.abs(np.fft.rfft(sound[:4800])) ** 2
    assert power.max() > 0.99 * power.sum()
    return 10 * power.argmax()


def test_radio_monitor_records_the_band_whole_while_stations_come_and_go(weir, wav_support):
    process = weir.start(JOBS / "radio_monitor.lua",
                         weir.script_file('point("air/iq"):raw_out{ path = "input.cu8" }'),
                         "pace=false", "seconds=1000")

    def play(station, seconds):
        until = weir.value(f"{station}/sound.read") + seconds * 48000
        wait_until(lambda: weir.value(f"{station}/sound.read") > until)

    wait_until(lambda: weir.value("second.time"))
    play("second", 0.5)
    weir.command("console", "lua", 'listen("third", 700e3)')
    weir.command("console", "set", "first/tune.center", "-400e3")
    weir.command("console", "remove", "second")
    play("third", 0.2)
    play("first", 0.2)
    weir.command("console", "stop")
    weir.finish(process)

    assert (weir.directory / "band.sigmf-data").read_bytes() == \
        (weir.directory / "input.cu8").read_bytes()
    first, second, third = (wavfile.read(weir.directory / f"{name}.wav")[1]
                            for name in ("first", "second", "third"))
    assert [pitch(first[480:]), pitch(first[-4800:])] == [500, 1000]
    assert [pitch(second[-4800:]), pitch(third[-4800:])] == [1000, 2000]
    frequencies, decibels = spectra(weir, "spectrum.csv")
    powers = [2400 * np.sum(10 ** (decibels[0, abs(frequencies - offset) < 75e3] / 10))
              for offset in (250e3, -400e3, 700e3)]
    assert np.sqrt(powers) == pytest.approx([0.3, 0.2, 0.1], rel=0.02)


def test_spectrometer_finds_the_line_and_dumps_the_burst(weir):
    run(weir, "spectrometer", "", "seconds=2")
    frequencies, powers = spectra(weir, "spectra.csv")
    assert powers.shape == (2, 4096, 2)
    assert (frequencies[powers.argmax(axis=1)] == 2e6).all()
    line = powers[0].max(axis=0) - np.median(powers[0], axis=0)
    assert line == pytest.approx([0.01 ** 2] * 2, rel=0.05)

    assert starts(weir, "dump") == [23_200_000]  # 1.45 s
    dump = np.fromfile(weir.directory / "dump.sigmf-data", np.int8).reshape(100, 16_000 * 4)
    assert list(np.flatnonzero(np.abs(dump).max(axis=1) > 64)) == [50, 51]


def test_bearing_monitor_finds_the_fault_and_keeps_the_second_before_the_alarm(weir):
    result = run(weir, "bearing_monitor", """
        point("machine/sensors"):raw_out{ path = "input.f32" }
        edit({ at = 1 }, function() trial("watch/band", "iir", { bandpass = { 3500, 4500 } }) end)
        edit({ at = 2 }, function() promote("watch/band") end)""", "seconds=6")
    assert re.findall(r"alarm on channel (\d) at (\S+) s", result.output) == [("3", "3.0")]
    frequencies, decibels = spectra(weir, "envelope.csv")
    assert frequencies[decibels[-1, :, 2].argmax()] == 107
    assert decibels[-1, :, 2].max() > np.delete(decibels[-1], 2, axis=1).max() + 20

    levels = table(weir, "rms.csv")[:, 1]  # noise, of which the new band passes a third
    assert rms(levels[20:]) / rms(levels[:20]) == pytest.approx(3 ** -0.5, rel=0.03)

    assert starts(weir, "alarms") == [2 * 51200]
    second = 51200 * 8 * 4
    assert (weir.directory / "alarms.sigmf-data").read_bytes() == \
        (weir.directory / "input.f32").read_bytes()[2 * second:4 * second]


def check_lock_ins(weir, tolerance):
    rows = table(weir, "lockin.csv")
    np.testing.assert_allclose(rows[:, 0], np.arange(len(rows)) / 10)
    np.testing.assert_allclose(rows[:, 1:].mean(axis=0), np.arange(1, 17) / 1000, atol=tolerance)


def test_rig_measures_each_channel_beside_its_other_sources(weir):
    (weir.directory / "oven.csv").write_text("time (s),oven\n0,20\n0.5,21\n1,22\n1.5,23\n")
    if "-Dcsv" in weir.check('stream("s"):csv_in{ path = "none" }', status=1).stderr:
        pytest.skip("built without libcsv")
    run(weir, "test_rig", "", "seconds=1.1", "log=oven.csv")
    check_lock_ins(weir, 2e-4)
    assert list(table(weir, "logger.csv")[:, 1]) == [20.5, 22.5]
    assert table(weir, "sound.csv")[:, 1] == pytest.approx([0.1 / np.sqrt(2)] * 11, rel=1e-4)
    frequencies, decibels = spectra(weir, "spectrum-16.csv")
    assert frequencies[decibels[0].argmax()] == pytest.approx(1e5, abs=1e6 / 1024)


def test_rig_keeps_its_lock_ins_through_a_reloaded_plugin_and_an_explained_overload(weir):
    def load_plugin(optimisation):
        subprocess.run(["cc", "-shared", "-fPIC", optimisation, f"-I{ROOT}/include",
                        ROOT / "examples" / "embedding" / "teager.c", "-o", "teager.so"],
                       cwd=weir.directory, check=True)
        return weir.command("console", "--json", "plugin", "teager.so").stdout

    process = weir.start(JOBS / "test_rig.lua", "rate=1e5", "seconds=1000", "--workers", 1)
    wait_until(lambda: weir.value("lockin.time"))
    load_plugin("-O0")
    weir.command("console", "replace", "glitch1/detector", "teager")
    assert "glitch1/detector" in load_plugin("-O2")

    weir.command("console", "lua", 'burden("extra", 3)')
    wait_until(lambda: weir.value("extra.dropped"))
    explanation = weir.command("console", "why", "extra").stdout
    weir.command("console", "stop")
    result = weir.finish(process, status=3)
    assert "extra/burn is not keeping up" in result.stderr
    assert "extra/burn" in explanation
    assert result.report["lockin.dropped"] == 0
    assert result.report["lockin/ddc.read"] == result.report["rig/adc.written"]
    check_lock_ins(weir, 1e-3)


def closed_loop(directory, *arguments):
    host = PROGRAM.parent.parent / "examples" / "jobs" / "closed_loop"
    directory.mkdir(exist_ok=True)
    output = subprocess.check_output([host, JOBS / "closed_loop.lua", *arguments], cwd=directory,
                                     text=True, timeout=TIMEOUT)
    return output, np.loadtxt(directory / "spikes.csv", delimiter=",", skiprows=1, usecols=(1, 2))


def test_closed_loop_hears_every_spike_and_its_recording_gives_them_again(weir):
    output, spikes = closed_loop(weir.directory, "seconds=0.4")
    assert output.startswith("400 spikes, 0 items lost\npush to callback: p50 ")
    assert list(spikes[:, 0] // 30) == list(range(400))
    assert list(spikes[:, 1]) == [burst % 384 + 1 for burst in range(400)]

    edits = weir.script_file("""
        edit({ at = 0.1 }, function() set("loop/spikes.level", -0.5) end)
        edit({ at = 0.2 }, function() set("loop/band.bandpass", { 400, 5000 }) end)
        edit({ at = 0.3 }, function() set("loop/spikes.level", -0.02) end)""")
    again = weir.directory / "again"
    _, spikes = closed_loop(again, f"../{edits}", "input=../probe.sigmf-data")
    assert list(spikes[:, 0] // 30) == [*range(100), *range(300, 400)]
    recording = (weir.directory / "probe.sigmf-data").read_bytes()
    assert len(recording) == 400 * 30 * 384 * 2
    assert (again / "probe.sigmf-data").read_bytes() == recording
