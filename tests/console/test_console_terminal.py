"""The interactive console, on a pseudo-terminal."""

import stat

import pytest

from support import TIMEOUT

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


@pytest.fixture
def terminal(engine):
    """A console at its prompt. Whatever the test does, it must leave the terminal as it was."""
    opened = engine.terminal()
    opened.prompt()
    yield opened
    opened.type(CTRL_D)
    assert opened.process.wait(TIMEOUT) == 0
    assert opened.cooked()


def test_tab_completes_a_whole_command(engine, terminal):
    assert "landed" in terminal.run("rep\tot\tf\tgai\tfac\t8")
    assert engine.ask("show other/fir")["type"] == "gain"


def test_tab_lists_the_candidates_when_it_can_add_nothing(terminal):
    terminal.type("show s/o\t")
    terminal.expect(r"s/one +s/out.*weir> show s/o")
    assert "s/one: offset" in terminal.run("n\t")


def test_history_outlasts_the_console(engine, terminal):
    assert "né 42" in terminal.run("lua 'né ' .. 6 * 7")
    second = engine.terminal()
    second.prompt()
    assert "né 42" in second.run(UP)
    assert stat.S_IMODE((engine.weir.directory / ".weir_history").stat().st_mode) == 0o600


def test_ctrl_c_discards_the_line(engine, terminal):
    terminal.type("remove other")
    terminal.expect("remove other")
    terminal.type(CTRL_C)
    terminal.prompt()
    assert "other/fir" in terminal.run("ls")


def test_prompt_shows_the_transaction(terminal):
    assert terminal.run("begin").endswith("weir (transaction)> ")
    assert terminal.run("remove nothing").endswith("weir (failed transaction)> ")
    assert terminal.run("abort").endswith("weir> ")


def test_receipt_arrives_above_a_half_typed_line(fed):
    terminal = fed.terminal()
    terminal.prompt()
    terminal.run("begin")
    terminal.run("set s/g.factor 9")
    assert "is waiting" in terminal.run("commit at=1")
    terminal.type("get s/g.")
    terminal.expect(r"get s/g\.")
    fed.feed(2000)
    terminal.expect(r"landed.*at sample 1,000.*weir> get s/g\.")
    assert "s/g.factor  9" in terminal.run("factor")


@pytest.mark.parametrize("command, key", [("watch s/g.*", "q"), ("scope s/g", CTRL_C),
                                          ("spectrum s/g size=16", UP)])
def test_view_redraws_in_place_until_a_key(terminal, command, key):
    terminal.type(command + " every=0.01\r")
    terminal.expect(r"Any key stops.*\x1b\[\d+A.*Any key stops")
    terminal.type(key)
    terminal.prompt()
    assert "42" in terminal.run("lua 6 * 7")


def test_one_shot_view_gives_the_keyboard_back(engine):
    view = engine.terminal("scope", "s/g")
    view.expect("Any key stops")
    view.type("q")
    assert view.process.wait(TIMEOUT) == 0 and view.cooked()


def test_console_leaves_when_the_engine_does(engine):
    terminal = engine.terminal()
    terminal.prompt()
    engine.stop()
    terminal.expect("the engine has closed")
    assert terminal.process.wait(TIMEOUT) == 0 and terminal.cooked()
