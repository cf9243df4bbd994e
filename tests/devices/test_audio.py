"""audio_in and audio_out, through ALSA's file plugin and the driver in counting_card.c."""

import fcntl
import time

import numpy as np
import pytest

from devices import assert_no_new_handlers, await_count, console, driver, frozen, refusal
from support import noise

COUNTING = 'card = "counting", type = "i32"'
RATE = 8000


@pytest.fixture(autouse=True)
def only_our_cards(monkeypatch, tmp_path):
    (tmp_path / "alsa.conf").write_text(f"""
        pcm_type.counting.lib "{driver("libasound_module_pcm_counting.so")}"
        pcm.counting.type counting
        pcm.speaker {{ type file; slave.pcm.type null; file "speaker.raw" }}
        pcm.microphone {{ type file; slave.pcm.type null; file "/dev/null"; infile "s.in" }}
    """)
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))


def setups(weir):
    return (weir.directory / "card.log").read_text().splitlines()


@pytest.mark.parametrize("dtype, name", [(np.float32, "f32"), (np.int16, "i16")])
def test_what_the_card_captures_is_recorded(weir, dtype, name):
    values = (noise(24000, 2) * 3000).astype(dtype)
    values.tofile(weir.directory / "s.in")
    weir.run(f"""stream("s"):audio_in{{ card = "microphone", channels = 2, type = "{name}" }}
                   :raw_out{{ path = "s.out" }}
                 edit({{ at = 0.5 }}, function() remove("s") end)""")
    assert (weir.directory / "s.out").read_bytes() == values.tobytes()


def test_every_item_is_played_across_a_set(weir):
    values = noise(12347, 2)
    weir.run(weir.source(values, 44100) + """
        :audio_out{ name = "out", card = "speaker", channels = 2 }
        edit({ at = 0.1 }, function() set("s/out.rate", 44100) end)""")
    assert (weir.directory / "speaker.raw").read_bytes() == values.tobytes()


def test_playback_converts_to_the_type_of_the_card(weir):
    values = np.array([0, 0.5, -1, 2], np.float32)
    weir.run(weir.source(values, RATE) + ':audio_out{ card = "speaker", type = "i16" }')
    assert np.fromfile(weir.directory / "speaker.raw", np.int16).tolist() == \
        [0, 16384, -32768, 32767]


def test_a_card_installs_no_signal_handler(weir):
    assert_no_new_handlers(weir, f'stream("s"):audio_in{{ {COUNTING} }}')


def test_a_check_leaves_the_card_alone(weir):
    weir.check('stream("s"):siggen{}:audio_out{ card = "speaker" }')
    assert not (weir.directory / "speaker.raw").exists()


def test_a_set_keeps_the_card_and_loses_nothing(weir):
    process = weir.start(f"""stream("s"):audio_in{{ name = "in", {COUNTING}, buffer = 10 }}
                               :raw_out{{ path = "s.out" }}""")
    await_count(weir, "s/in.written", 1)
    sample = console(weir, "replace", "s/in", "audio_in", "card=counting", "type=i32",
                     "buffer=10")["changes"][0]["sample"]
    await_count(weir, "s/in.written", sample + 1)
    console(weir, "stop")
    weir.finish(process)
    assert np.all(np.diff(np.fromfile(weir.directory / "s.out", np.int32)) == 1)
    assert len(setups(weir)) == 1


def test_an_overflow_becomes_a_gap_that_keeps_time(weir):
    process = weir.start(f"""stream("s")
        :audio_in{{ name = "in", {COUNTING}, rate = {RATE}, buffer = 0.1 }}
        :raw_out{{ path = "s.out" }}""")
    await_count(weir, "s/in.written", 100)
    with frozen(process):
        time.sleep(0.3)  # three buffers
    await_count(weir, "s/in.dropped", 0.3 * RATE)
    await_count(weir, "s/in.written", await_count(weir, "s/in.written", 0) + 100)
    console(weir, "stop")
    report = weir.finish(process, status=3).report
    values = np.fromfile(weir.directory / "s.out", np.int32)
    heard = np.flatnonzero(values)
    assert heard[-1] - heard[0] + 1 - heard.size == report["s/in.dropped"]
    assert np.ptp(values[heard] - heard) <= 0.001 * RATE


def test_a_card_that_runs_dry_says_so_and_plays_everything(weir):
    values = np.arange(1600, dtype=np.int32)
    process = weir.start(f"""stream("s"):raw_in{{ path = "-", type = "i32", rate = {RATE} }}
                               :audio_out{{ name = "out", {COUNTING}, buffer = 0.02 }}""")
    process.stdin.write(values[:800].tobytes())
    process.stdin.flush()
    await_count(weir, "s/out.read", 800)
    time.sleep(0.3)  # longer than all the sound so far
    assert "ran dry" in weir.finish(process, input=values[800:].tobytes()).stderr
    assert (weir.directory / "card.out").read_bytes() == values.tobytes()


@pytest.mark.parametrize("chain, change", [
    (f"audio_in{{ {COUNTING}, rate = 8000, buffer = 5 }}:discard{{}}",
     'set("s/audio_in.rate", 16000)'),
    (f"siggen{{ rate = 8000, pace = true }}:audio_out{{ {COUNTING} }}",
     f'set("s/siggen.rate", 16000) replace("s/audio_out", "audio_out", {{ {COUNTING} }})'),
], ids=["in", "out"])
def test_a_new_rate_waits_for_the_old_block_to_close_the_card(weir, chain, change):
    weir.run(f"""stream("s"):{chain}
                 edit({{ at = 0.3 }}, function() {change} end)
                 edit({{ at = 0.5 }}, function() remove("s") end)""")
    assert setups(weir) == ["set up at 8000 Hz", "set up at 16000 Hz"]


@pytest.mark.parametrize("chain, cause", [
    ('audio_in{ card = "nonesuch" }:discard{}', 'cannot record from the card "nonesuch"'),
    ('siggen{}:audio_out{ card = "nonesuch" }', 'cannot play on the card "nonesuch"'),
    ('audio_in{ card = "counting" }:discard{}', "values of type f32"),
    (f"audio_in{{ {COUNTING}, channels = 2 }}:discard{{}}", "2 channels"),
    (f"audio_in{{ {COUNTING}, rate = 96000 }}:discard{{}}", "8000 to 48000"),
    ('siggen{ type = "cf32" }:audio_out{ card = "speaker" }', "a real signal"),
    ('siggen{ rate = 100.5 }:audio_out{ card = "speaker" }', "a whole rate"),
    ('siggen{}:audio_out{ card = "speaker", rate = 8000 }', "resample first"),
    ('siggen{}:audio_out{ card = "speaker", channels = 2 }', "the input has 1"),
])
def test_a_missing_or_unfit_card_is_refused_before_any_file_is_emptied(weir, chain, cause):
    assert cause in refusal(weir, f'stream("s"):{chain}')


def test_a_busy_card_is_refused(weir):
    with open(weir.directory / "card.log", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "busy" in refusal(weir, f'stream("s"):audio_in{{ {COUNTING} }}:discard{{}}')
