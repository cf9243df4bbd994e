"""Builds and runs programs that use the library, and knows what the examples print."""

import json
import os
import re
import shlex
import subprocess

import pytest

from support import PROGRAM, ROOT, SANITIZER_REPORT

BUILD = PROGRAM.parent.parent
EXAMPLES = ROOT / "examples" / "embedding"
OPTIONS = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
SANITIZERS = next(option["value"] for option in OPTIONS if option["name"] == "b_sanitize")
LIBRARY = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lweir",
           *([] if SANITIZERS == "none" else [f"-fsanitize={SANITIZERS}"])]

unsanitized = pytest.mark.skipif(SANITIZERS != "none", reason="it makes a build of its own")


def run(*command, env=None, **options):
    """The output of a command that must succeed. `env` adds to the environment."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          env=os.environ | {name: str(text) for name, text in (env or {}).items()},
                          timeout=900, **options)
    assert done.returncode == 0 and not SANITIZER_REPORT.search(done.stderr), \
        f"{shlex.join(map(str, command))}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def listings(page, language):
    """The pieces of code in a page of the manual."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language}"
    return found


def check_acquire(output, pulses):
    """A pulse every 3,000 items from item 100 on, on each channel in turn."""
    spikes = [f"spike on channel {n % 4 + 1} at {100 / 30000 + n / 10:.4f} s"
              for n in range(pulses)]
    assert output.splitlines() == [*spikes, "0 items lost"]


def check_meter(output):
    """The mean of 100 items of 0.25, which are three times as large from item 250 on."""
    levels = {99: 0.25, 199: 0.25, 299: 0.5, 399: 0.75, 499: 0.75}
    assert output.splitlines() == [
        *(f"level at sample {sample}: {level:.2f}" for sample, level in levels.items()),
        "meter/trim changed at sample 250"]
