"""The spectrometer job, fed over loopback."""

import json
import socket

import numpy as np
import pytest

from devices import await_listening, free_port
from support import ROOT, wait_until

RATE, ITEMS, LOST = 64_000, 1000, (20, 21, 22, 97)


def test_lost_packets_are_gaps_of_their_length_and_leave_the_spectra_right(weir):
    tone = 32 * np.exp(2j * np.pi * np.arange(2 * RATE) / 4)
    tone[96_000:96_128] *= 3  # a burst at 1.5 s
    items = np.repeat(np.round(tone.view(float)).astype(np.int8).reshape(-1, 1, 2), 2, axis=1)
    port = free_port()
    process = weir.start(ROOT / "examples" / "jobs" / "spectrometer.lua", f"port={port}",
                         f"rate={RATE}")
    await_listening(process, port)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for number, payload in enumerate(items.reshape(-1, ITEMS * 4)):
            if number not in LOST:
                sender.sendto(number.to_bytes(8, "little") + payload.tobytes(), ("127.0.0.1", port))
            if number % 16 == 15:  # no more than any socket's buffer holds
                sent = ITEMS * len(set(range(number + 1)) - set(LOST))
                wait_until(lambda: weir.value("antenna/feed.written") == sent)
    weir.command("console", "stop")
    assert weir.finish(process, status=3).report["antenna/feed.dropped"] == len(LOST) * ITEMS

    rows = np.loadtxt(weir.directory / "spectra.csv", delimiter=",", skiprows=1)
    # The second spectrum leaves out the frames that touch its gap, and the burst with them.
    assert rows[rows[:, 1] == RATE / 4][1, 2:] == pytest.approx([0.25 ** 2] * 2, rel=1e-4)
    captures = json.loads((weir.directory / "dump.sigmf-meta").read_text())["captures"]
    assert [(c["core:global_index"], c["core:sample_start"]) for c in captures] == [
        (92_800, 0), (98_000, 4200)]
