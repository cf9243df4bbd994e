"""Helps the tests of ports and devices: loopback sockets, the stand-in drivers, the console."""

import contextlib
import json
import os
import pathlib
import signal
import socket

import pytest

from support import PROGRAM, TIMEOUT, wait_until

KEPT = b"an earlier recording"


def driver(name):
    """The path of a stand-in driver; skips the test in a build without its library."""
    path = PROGRAM.parent.parent / "tests" / "devices" / name
    if not path.exists():
        pytest.skip(f"{name} is not built")
    return path


def listener(address="127.0.0.1"):
    """A socket on a loopback port of its own."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    made = socket.socket(family, socket.SOCK_DGRAM)
    made.settimeout(TIMEOUT)
    made.bind((address, 0))
    return made


def free_port():
    with listener() as borrowed:
        return borrowed.getsockname()[1]


def socket_row(pid, port):
    """The fields in /proc/net/udp of that process's socket on this port, or None."""
    owned = set()
    for descriptor in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            owned.add(os.readlink(descriptor))
    for line in pathlib.Path("/proc/net/udp").read_text().splitlines()[1:]:
        fields = line.split()
        if fields[1].endswith(f":{port:04X}") and f"socket:[{fields[9]}]" in owned:
            return fields
    return None


def await_listening(process, port):
    """Waits until `weir run` has the port for good: before its console opens, it only tries it."""
    consoles = pathlib.Path(os.environ["WEIR_SOCKET_DIR"])

    def listens():
        assert process.poll() is None, process.stderr.read().decode()
        return any(str(process.pid) in path.name for path in consoles.iterdir()) and \
            socket_row(process.pid, port)
    wait_until(listens)


@contextlib.contextmanager
def frozen(process):
    """Holds every thread of a process still."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def console(weir, *words, status=0):
    return json.loads(weir.command("console", "--json", *words, status=status).stdout)


def await_count(weir, variable, least):
    """Waits until the only running engine's counter has reached `least`, and gives it."""
    values = []

    def reached():
        result = weir.command("console", "--json", "get", variable, status=None)
        values.append(json.loads(result.stdout)[variable] if result.status == 0 else -1)
        return values[-1] >= least
    wait_until(reached)
    return values[-1]


def refusal(weir, script):
    """The one line with which a script is refused, whose other stream would empty a file."""
    kept = weir.directory / "kept"
    kept.write_bytes(KEPT)
    other = 'stream("other"):siggen{ seconds = 0.01 }:raw_out{ path = "kept", overwrite = true }\n'
    message = weir.run(other + script, status=1).output
    assert kept.read_bytes() == KEPT
    assert len(message.splitlines()) == 1 and "script.lua:2" in message, message
    return message


def handled_signals(weir, source):
    """The kernel's mask of the signals that have handlers, once the source has given an item."""
    process = weir.start(source + ":discard{}")
    await_count(weir, "s/discard.read", 1)
    status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
    console(weir, "stop")
    weir.finish(process, status=None)
    return next(line for line in status.splitlines() if line.startswith("SigCgt"))


def assert_no_new_handlers(weir, source):
    plain = 'stream("s"):siggen{ pace = true }'
    assert handled_signals(weir, source) == handled_signals(weir, plain)
