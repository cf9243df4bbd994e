"""The lua block: what it computes, and how code that goes wrong is stopped."""

import numpy as np
import pytest
from scipy.signal import lfilter

from support import assert_close, lua, noise

SMOOTH = "local y = 0; function process(x) y = y + 0.1 * (x - y); return y end"


def block(code, settings=""):
    return f":lua{{ code = {lua(code)}, {settings} }}"


def test_an_expression_gets_each_value_with_its_channel_and_time(weir):
    signal = noise(5000, 3)
    code = "x * x + channel / channels + math.sin(time()) + sample() / rate -- a comment"
    time = np.arange(5000)[:, None] / 1000
    assert_close(weir.process(signal, block(code)),
                 signal ** 2 + np.array([1, 2, 3]) / 3 + np.sin(time) + time, 1e-6)


def test_an_expression_gets_both_parts_of_a_complex_value(weir):
    signal = noise(100, 2, np.complex64)
    assert_close(weir.process(signal, block("x * channel")), signal * [1, 2], 1e-6)


def test_a_function_may_change_the_channels_and_the_type(weir):
    signal = noise(3000, 3)
    code = "function process(a, b, c) return a + b, c end"
    assert_close(weir.process(signal, block(code, "channels = 1, type = 'cf32'"), dtype="c8"),
                 (signal[:, 0] + signal[:, 1] + 1j * signal[:, 2])[:, None], 1e-6)


def test_a_function_takes_many_channels_and_its_garbage_is_collected(weir):
    signal = noise(2000, 1000)
    code = "function process(...) local v = { ... }; return math.max(table.unpack(v)), #v end"
    result = weir.process(signal, block(code, "channels = 2, memory = 1"))
    assert np.array_equal(result[:, 0], signal.max(axis=1)) and (result[:, 1] == 1000).all()


def test_memory_freed_in_small_pieces_can_be_used_in_a_large_one(weir):
    code = """
        local kept
        function process(x)
          kept = nil
          if sample() % 2 == 0 then
            kept = {}
            for i = 1, 10000 do kept[i] = { i } end
            return kept[7777][1]
          end
          kept = string.rep("x", 500000)
          return #kept
        end"""
    assert weir.process(noise(8), block(code, "memory = 3")).tolist() == [7777, 500000] * 4


@pytest.mark.parametrize("successor, restarts", [(SMOOTH, False), (SMOOTH + " ", True)])
def test_only_the_same_code_keeps_its_variables_across_a_swap(weir, successor, restarts):
    signal = noise(2000)
    swap = f"edit({{ at = 1 }}, function() replace('s/lua', 'lua', {{ code = '{successor}' }}) end)"
    parts = signal.reshape(2 if restarts else 1, -1)
    assert_close(weir.process(signal, block(SMOOTH), extra=swap),
                 lfilter([0.1], [1, -0.9], parts).ravel(), 1e-6)


def test_random_numbers_repeat_and_print_is_a_warning(weir):
    code = "function process() if sample() == 3 then print('at', 3) end return math.random() end"
    first, second = (weir.process(noise(50), block(code)) for _ in range(2))
    assert np.array_equal(first, second) and len(set(first)) == 50
    assert "s/lua: at 3" in weir.last.stderr


@pytest.mark.parametrize("fault, message", [
    ("error('too loud')", "code:2: too loud"),
    ("error({})", "code raised an error with a table value"),
    ("return x + y", "global 'y'"),
    ("while true do end", "code:2: still running after 10 million instructions"),
    ("local _ <close> = setmetatable({}, { __close = function() while true do end end }) error()",
     "still running"),
    ("local t = {} for i = 1, 1e6 do t[i] = i end", "code has used up its 4 MiB"),
    ("local function f() return 1 + f() end f()", "code has used up its 4 MiB"),
    ("setmetatable({}, { __gc = print })", "__gc is not available"),
    ("pcall(print)", "global 'pcall'"),
    ("return", "code returned 0 values, not 1"),
    ("return x > 0", "code returned a boolean value, not a number"),
])
def test_code_that_goes_wrong_fails_only_its_block(weir, fault, message):
    signal = noise(5000)
    code = f"function process(x)\n if sample() == 1234 then {fault} end return x end"
    result = weir.run(f"local s = {weir.source(signal)}\n s{block(code)}:discard{{}}\n"
                      "s:raw_out{ path = 'whole' }", status=1)
    assert "s/lua: at sample 1234: " in result.stderr and message in result.stderr
    assert (weir.directory / "whole").read_bytes() == signal.tobytes()


@pytest.mark.parametrize("code, settings, message", [
    ("x *", "", "code:1: unexpected symbol near <eof>"),
    ("function process(x)\n return x +* 2 end", "", "code:2: unexpected symbol near '*'"),
    ("function proces(x) return x end", "", "define function process"),
    ("function(x) return x end", "", "define function process"),
    ("function process() end io.write('x')", "", "global 'io'"),
    ("function process() end while true do end", "", "still running after 100 million"),
    ("x", "channels = 2", "an expression keeps the channels"),
    ("x", "type = 'i16'", "expected f32 or cf32"),
])
def test_code_that_cannot_run_is_refused(weir, code, settings, message):
    script = f"stream('s'):siggen{{}}{block(code, settings)}:discard{{}}"
    assert message in weir.check(script, status=1).stderr
