"""The command line: help, mistakes, the manual page and completion."""

import os
import re
import subprocess

import pytest
from support import PROGRAM, ROOT


def listed(help_text):
    """The commands or options that a help text names."""
    return re.findall(r"^  ([a-z-]+)", help_text, re.MULTILINE)


def test_version_is_the_projects(weir):
    version = re.search(r"\bversion: '(.*?)'", (ROOT / "meson.build").read_text())[1]
    assert weir.command("--version").stdout == f"weir {version}\n"


def test_every_command_has_help(weir):
    commands = [word for word in listed(weir.command("--help").stdout) if word[0] != "-"]
    assert {"run", "check", "blocks", "console"} <= set(commands)
    for command in commands:
        assert f"weir {command}" in weir.command(command, "--help").stdout
    assert weir.command("help", "run").stdout == weir.command("run", "-h").stdout


@pytest.mark.parametrize("command", ["run", "check", "blocks", "top", "bench"])
def test_the_manuals_describe_every_option(weir, command):
    page = (ROOT / "cli" / "weir.1").read_text().replace("\\-", "-")
    manual = (ROOT / "docs" / "program.md").read_text()
    options = listed(weir.command(command, "--help").stdout)
    assert len(options) > 1
    assert [option for option in options if option not in page or option not in manual] == []


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage: weir"),
    (["chekc"], "did you mean 'check'"),
    (["a.lua"], "did you mean 'weir run a.lua'"),
    (["run"], "no script"),
    (["check", "gain=2"], "no script"),
    (["run", "a.lua", "--wrokers=2"], "did you mean '--workers'"),
    (["run", "a.lua", "-x"], "unknown option '-x'"),
    (["run", "a.lua", "--dot"], "unknown option '--dot'"),
    (["check", "a.lua", "--json"], "go with --fit"),
    (["check", "a.lua", "--fit", "--dot"], "exclude each other"),
    (["top", "a.lua"], "chosen with --socket"),
    (["run", "a.lua", "--for"], "--for needs"),
    (["run", "a.lua", "--watch=yes"], "--watch takes no value"),
    (["run", "a.lua", "--report="], "--report expects a path"),
    (["run", "a.lua", "--isa", "sse9"], "baseline, avx2 or avx512"),
    (["run", "a.lua", "--socket", "s", "--no-socket"], "exclude each other"),
    *((["run", "a.lua", "--for", text], "--for expects") for text in ["0", "-1", "nan", "1s", ""]),
    *((["run", "a.lua", "--workers", text], "from 1 to 1024")
      for text in ["0", "1025", "1.5", "two", "9" * 30]),
])
def test_wrong_usage_is_explained(weir, arguments, message):
    result = weir.command(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_arguments_cannot_steer_the_terminal(weir):
    assert "'\\x1b[2J\\xc2\\x9bé'" in weir.command("\x1b[2J\x9bé", status=2).stderr


def test_a_failed_write_to_standard_output_is_an_error(weir):
    with open("/dev/full", "wb") as full:
        assert "standard output" in weir.command("--help", stdout=full, status=1).stderr


@pytest.mark.parametrize("words, expected", [
    (["ch"], ["check"]),
    (["run", "--wo"], ["--workers"]),
    (["run", "--isa", "avx"], ["avx2", "avx512"]),
    (["run", "to"], ["tone.lua"]),
    (["bench", "to"], ["tone.lua"]),
    (["verify", "to"], ["tone.so"]),
    (["top", "--o"], ["--once"]),
    (["blocks", "sigg"], ["siggen"]),
])
def test_bash_completes(tmp_path, words, expected):
    for name in ("tone.lua", "tone.wav", "tone.so"):
        (tmp_path / name).touch()
    script = ('source "$COMPLETION"; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; '
              '_weir "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    done = subprocess.run(["bash", "-c", script, PROGRAM, *words], cwd=tmp_path, text=True,
                          env=os.environ | {"COMPLETION": str(ROOT / "cli" / "weir.bash")},
                          capture_output=True, check=True)
    assert done.stdout.split() == expected
