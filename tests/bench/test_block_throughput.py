"""bench/blocks.py runs."""

import subprocess
import sys

from support import PROGRAM, ROOT


def test_a_source_a_sink_and_a_filter_get_three_figures_each(tmp_path):
    blocks = ["siggen", "discard", "matrix"]
    table = subprocess.check_output(
        [sys.executable, ROOT / "bench" / "blocks.py", *blocks, "--weir", PROGRAM, "--runs", "1",
         "--seconds", "0.05", "--directory", tmp_path], text=True)
    rows = [line.split() for line in table.splitlines()[1:]]
    assert [row[0] for row in rows] == blocks
    assert all(len([float(figure) for figure in row[2:5]]) == 3 for row in rows)
