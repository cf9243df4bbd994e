"""A running engine, and the three ways to talk to it: the program, the socket and a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import socket
import struct
import termios

import pytest

from support import TIMEOUT, wait_until

# The output is 1 times the gain, so the recording shows each edit's sample.
RIG = """
local one = stream("s"):siggen{ name = "in", wave = "zero", rate = 1000, pace = true }
  :offset{ name = "one", value = 1 }
one:gain{ name = "g", factor = 2 }:raw_out{ name = "out", path = "s.out", overwrite = true }
stream("other", { from = one }):fir{ lowpass = 100, length = 11 }:discard{}
"""

# Signal time stands still until the test feeds it.
FED = """
stream("s"):raw_in{ path = "-", type = "f32", rate = 1000 }
  :gain{ name = "g", factor = 2 }:raw_out{ name = "out", path = "s.out" }
"""


class Client:
    """A connection to the socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(str(path))
        self.lines = self.socket.makefile("rb")

    def send(self, command, **members):
        self.socket.sendall(json.dumps({"command": command, **members}).encode() + b"\n")

    def receive(self):
        """The next reply, or None once the engine has hung up."""
        with contextlib.suppress(ConnectionResetError):
            return json.loads(self.lines.readline() or "null")

    def call(self, command, **members):
        self.send(command, **members)
        return self.receive()

    def __call__(self, command):
        reply = self.call(command)
        assert "result" in reply, reply
        return reply["result"]

    def error(self, command):
        return self.call(command)["error"]

    def value(self, variable):
        return self(f"get {variable}")[variable]

    def close(self):
        self.lines.close()
        self.socket.close()


class Terminal:
    """`weir console`, or another command, on a pseudo-terminal of 100 by 30."""

    def __init__(self, weir, *arguments, command="console"):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
        self.process = weir.spawn(
            command, *arguments, stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env=os.environ | {"TERM": "xterm", "HOME": str(weir.directory)},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.unread = b""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Reads to the end of the next match, and returns the text up to there."""
        while not (match := re.search(pattern.encode(), self.unread, re.S)):
            assert select.select([self.master], [], [], TIMEOUT)[0], self.unread
            data = os.read(self.master, 65536)
            self.unread += data
        text, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return text.decode(errors="replace")

    def prompt(self):
        text = self.expect(r"weir[a-z ()]*> ")
        wait_until(lambda: not self.cooked())
        return text

    def run(self, keys):
        """Types a line, and returns what appears before the next prompt."""
        self.type(keys + "\r")
        self.expect(r"\n")
        return self.prompt()

    def cooked(self):
        wanted = termios.ECHO | termios.ICANON | termios.ISIG
        return termios.tcgetattr(self.slave)[3] & wanted == wanted

    def close(self):
        os.close(self.master)
        os.close(self.slave)


class Engine:
    def __init__(self, weir, directory, cleanup, script, arguments):
        self.weir, self.cleanup = weir, cleanup
        self.process = weir.start(script, *arguments)
        self.path = directory / f"{self.process.pid}.sock"
        if "--socket" in arguments:
            self.path = arguments[arguments.index("--socket") + 1]
        wait_until(self.serving)
        wait_until(lambda: self.ask.value("engine.seconds") > 0)

    def serving(self):
        assert self.process.poll() is None, self.process.stderr.read()
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            self.ask = self.connect()
            return True

    def connect(self):
        return self.cleanup.enter_context(contextlib.closing(Client(self.path)))

    def terminal(self, *arguments, **options):
        terminal = Terminal(self.weir, *arguments, **options)
        return self.cleanup.enter_context(contextlib.closing(terminal))

    def console(self, *arguments, input="", **options):
        return self.weir.command("console", *arguments, input=input.encode(), **options)

    def json(self, *arguments, **options):
        """The replies that `weir console --json` prints."""
        lines = self.console("--json", *arguments, **options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def feed(self, items):
        """Gives FED that many items of 1."""
        self.process.stdin.write(struct.pack("f", 1) * items)
        self.process.stdin.flush()

    def stop(self):
        self.ask("stop")
        return self.weir.finish(self.process)


@pytest.fixture
def launch(weir, socket_directory):
    """Starts `weir run`, and waits until it answers."""
    with contextlib.ExitStack() as cleanup:
        yield lambda script=RIG, *more: Engine(weir, socket_directory, cleanup, script, more)


@pytest.fixture
def engine(launch):
    """An engine that runs RIG. Whatever the test does, it must stop cleanly with nothing lost."""
    running = launch()
    yield running
    if running.process.returncode is None:
        running.stop()


@pytest.fixture
def fed(launch):
    """An engine that runs FED."""
    return launch(FED)
