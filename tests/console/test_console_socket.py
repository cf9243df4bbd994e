"""The socket: whose it is, how it is found, and what a bad client can and cannot do."""

import contextlib
import os
import select
import socket
import stat

import pytest

from support import TIMEOUT, wait_until

IDLE = 'stream("idle"):siggen{ rate = 10, pace = true }:discard{}'


def test_socket_is_private_whatever_the_umask_and_goes_with_the_engine(launch, socket_directory):
    previous = os.umask(0)
    try:
        engine = launch(IDLE)
    finally:
        os.umask(previous)
    assert stat.S_IMODE(engine.path.stat().st_mode) == 0o600
    engine.stop()
    assert not list(socket_directory.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_another_user_is_refused_even_if_the_mode_is_opened(engine, socket_directory):
    socket_directory.chmod(0o711)
    engine.path.chmod(0o666)
    os.seteuid(65534)
    try:
        stranger = engine.connect()
    finally:
        os.seteuid(0)
    assert "another user" in stranger.receive()["error"]
    assert stranger.receive() is None


def test_default_directory_is_made_private(weir, socket_directory, monkeypatch):
    monkeypatch.delenv("WEIR_SOCKET_DIR")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket_directory))
    process = weir.start(IDLE)
    wait_until(lambda: weir.command("console", "stop", status=None).status == 0)
    weir.finish(process)
    assert stat.S_IMODE((socket_directory / "weir").stat().st_mode) == 0o700


def test_directory_that_others_can_write_is_not_used(weir, socket_directory):
    socket_directory.chmod(0o777)
    assert "only you can write" in weir.command("console", "ls", status=1).stderr
    assert "only you can write" in weir.run(IDLE, "--for", 0.01, status=None).stderr


def test_console_finds_one_engine_and_lists_several(weir, launch):
    assert "no engine is running" in weir.command("console", "ls", status=1).stderr
    first = launch()
    assert first.json("info")[0]["pid"] == first.process.pid
    second = launch(IDLE)
    listing = first.console("ls", status=1).stderr
    assert all(text in listing for text in ("--socket", str(first.path), str(second.path), "idle"))
    (listed,) = first.json("--list")
    assert {each["pid"] for each in listed["engines"]} == {first.process.pid, second.process.pid}
    assert first.json("--socket", second.path, "info")[0]["streams"] == ["idle"]


@pytest.mark.parametrize("named", [False, True])
def test_killed_engines_socket_is_cleared_away(launch, socket_directory, named):
    arguments = ("--socket", socket_directory / "rig.sock") if named else ()
    killed = launch(IDLE, *arguments)
    killed.process.kill()
    killed.process.wait()
    assert killed.path.is_socket()
    assert "no engine is running" in killed.console("ls", status=1).stderr
    successor = launch(IDLE, *arguments)
    assert list(socket_directory.iterdir()) == [successor.path]


def test_live_engines_socket_is_not_taken_over(weir, engine):
    assert "already serves" in weir.run(IDLE, "--socket", engine.path, status=1).stderr
    assert engine.connect()("info")["pid"] == engine.process.pid


def test_no_other_file_is_replaced(weir, socket_directory):
    notes, link, dead = (socket_directory / name for name in ("notes", "link", "dead"))
    notes.write_text("precious")
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(dead))
    link.symlink_to(dead)
    for path in notes, link:
        assert "exists" in weir.run(IDLE, "--socket", path, status=1).stderr
    assert notes.read_text() == "precious" and link.is_symlink() and dead.is_socket()
    assert "107 bytes" in weir.run(IDLE, "--socket", "x" * 108, status=1).stderr


def test_closing_leaves_a_file_that_took_the_sockets_place(engine):
    engine.path.unlink()
    engine.path.write_text("precious")
    engine.stop()
    assert engine.path.read_text() == "precious"


def test_garbage_gets_an_error_and_the_connection_goes_on(engine):
    for garbage in [b"", b"ls", b"\xff\x00\x1b[2J", b"[]", b"{}", b'{"command": 1}', b"[" * 100000,
                    b'{"command": "ls\\u0000"}', b'{"command": "ls", "follow": 1}',
                    b'{"command": "ls"} x']:
        engine.ask.socket.sendall(garbage + b"\n")
        assert engine.ask.receive()["code"] == "invalid", garbage
    assert engine.ask.call("ls", id="still here")["id"] == "still here"


def test_request_may_take_one_mebibyte_and_no_more(engine):
    client = engine.connect()
    client.socket.sendall(b'{"command": "info"}'.ljust(1 << 20) + b"\n")
    assert "result" in client.receive()
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        client.socket.sendall(b" " * (4 << 20))
    assert client.receive()["code"] == "limit"
    assert client.receive() is None


def test_clients_that_stall_are_dropped_while_others_are_served(engine):
    mute, deaf = engine.connect(), engine.connect()
    mute.socket.sendall(b'{"command": "l')
    deaf.socket.sendall(b'{"command": "help"}\n' * 2000)
    assert engine.ask("set s/g.factor 3")["changes"]
    assert mute.receive()["code"] == "timeout"
    hangup = select.poll()
    hangup.register(deaf.socket, select.POLLHUP)
    assert hangup.poll(TIMEOUT * 1000)


def test_flood_is_answered_in_order(engine):
    flooder = engine.connect()
    flooder.socket.sendall(b"".join(b'{"id": %d, "command": ""}\n' % i for i in range(2000)))
    flooder.socket.shutdown(socket.SHUT_WR)
    assert engine.ask("ls")
    assert [reply["id"] for reply in iter(flooder.receive, None)] == list(range(2000))


def test_client_that_vanishes_leaves_nothing_behind(engine):
    def descriptors():
        return len(os.listdir(f"/proc/{engine.process.pid}/fd"))

    before = descriptors()
    for last in ["ls", "watch s.*", "scope s/g", "spectrum s/g"]:
        client = engine.connect()
        client("begin")
        client("set s/g.factor 7")
        client.call(last, follow=True)
        client.send("help")
        client.close()
    wait_until(lambda: descriptors() == before)
    assert len(engine.ask("history")["edits"]) == 1


def test_clients_beyond_the_limit_are_told_so(engine):
    clients = [engine.connect() for _ in range(63)]
    assert "already has 64 clients" in engine.console("ls", status=1).stderr
    clients[0].close()
    wait_until(lambda: engine.console("ls", status=None).status == 0)


def test_engine_closes_under_busy_clients(engine):
    engine.connect().socket.sendall(b'{"command": "help"}\n' * 2000)
    watcher = engine.connect()
    assert "update" in watcher.call("watch s.* every=3600", follow=True)
    engine.stop()
    assert watcher.receive()["result"] == {}
