"""bench/jobs.py runs."""

import subprocess
import sys

from support import PROGRAM, ROOT


def test_a_script_gets_its_load_and_the_host_its_delay(tmp_path):
    table = subprocess.check_output(
        [sys.executable, ROOT / "bench" / "jobs.py", "bearing_monitor", "closed_loop", "--build",
         PROGRAM.parent.parent, "--seconds", "0.2", "--directory", tmp_path], text=True)
    bearing, loop = table.splitlines()[1:]
    assert float(bearing.split()[1]) > 0 and bearing.endswith(" 0 items lost")
    assert "200 spikes" in loop and "p99.9" in loop
