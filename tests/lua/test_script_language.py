"""What the functions of the script language build."""

import numpy as np
import pytest

ONES = ('stream("s"):siggen{ name = "in", wave = "zero", rate = 100, seconds = 1 }'
        ':offset{ name = "one", value = 1 }\n')
DOUBLED = ONES + ':gain{ name = "g", factor = 2 }:raw_out{ name = "out", path = "out.f32" }\n'


def recording(weir, name="out.f32"):
    return np.fromfile(weir.directory / name, np.float32).tolist()


def printed(weir, script, *arguments):
    return weir.run(script, *arguments).stderr.splitlines()


def test_two_calls_on_a_point_branch_and_a_further_input_joins(weir):
    weir.run(f"""local one = {ONES}
        one:gain{{ factor = 2 }}:add{{ with = one:gain{{ factor = 5 }} }}
          :raw_out{{ path = "out.f32" }}
        stream("tap", {{ from = "s/gain2" }}):raw_out{{ path = "tap.f32" }}
        point("s/gain"):raw_out{{ path = "point.f32" }}""")
    assert recording(weir) == [7] * 100
    assert recording(weir, "tap.f32") == [5] * 100
    assert recording(weir, "point.f32") == [2] * 100


@pytest.mark.parametrize("change, after", [
    ('set("s/g.factor", 3)', 3),
    ('set("s/g.factor", nil)', 1),
    ('replace("s/g", "offset", { value = 9 })', 10),
    ('insert_before("s/g", "offset", { value = 1 })', 4),
    ('insert_after("s/g", "offset", { value = 1 })', 3),
    ('set(insert_after("s/g", "offset", { value = 1 }) .. ".value", 5)', 7),
    ('connect("s/g", "s/in")', 0),
    ('remove("s/g")', 1),
])
def test_a_change_applies_from_the_start_or_from_its_time(weir, change, after):
    weir.run(DOUBLED + change)
    assert recording(weir) == [after] * 100
    weir.run(DOUBLED + f"edit({{ at = 0.25 }}, function() {change} end)", "--overwrite")
    assert recording(weir) == [2] * 25 + [after] * 75


def test_timed_edits_land_in_time_order_with_the_values_that_they_were_given(weir):
    weir.run(DOUBLED + """local factor = 2
        for _, at in ipairs{ 0.7, 0.3 } do
          factor = factor + 1
          edit({ at = at }, function() set("s/g.factor", factor) end)
        end""")
    assert recording(weir) == [2] * 30 + [4] * 40 + [3] * 30


@pytest.mark.parametrize("ending, factor", [("promote", 6), ("dismiss", 2)])
def test_only_a_promoted_trial_changes_the_output(weir, ending, factor):
    weir.run(DOUBLED + f'trial("s/g", "gain", {{ factor = 6 }}) {ending}("s/g")')
    assert recording(weir) == [factor] * 100


def test_get_sees_what_the_script_has_built_so_far(weir):
    lines = printed(weir, ONES + """:iir{ sos = {{ 1, 0, 0, 1, 0.5, 0 }} }:discard{}
        set("s.priority", 7)
        print(get("s.priority"), get("s/in.wave"), get("s/in.pace"), get("s/iir.sos")[1][5])""")
    assert "7\tzero\tfalse\t0.5" in lines


def test_a_point_reads_as_its_address(weir):
    lines = printed(weir, f'local p = {ONES} print(p, p .. ".value", p == point("s/one"))')
    assert "s/one\ts/one.value\ttrue" in lines


PARAMS = """print(param("count", 3, "how many"), param("label", "none"), param("loud", false))
    """ + ONES


@pytest.mark.parametrize("arguments, line", [
    ([], "3\tnone\tfalse"),
    (["count=2.5e3", "label=12", "loud=true"], "2500.0\t12\ttrue"),
    (["count=-4", "label=a=b"], "-4\ta=b\tfalse"),
])
def test_arguments_take_the_types_of_the_defaults(weir, arguments, line):
    assert line in printed(weir, PARAMS, *arguments)


@pytest.mark.parametrize("argument, complaint", [
    ("cuont=1", "did you mean 'count'"),
    ("count=many", "must be a number"),
    ("count=1e999", "must be a finite number"),
    ("loud=yes", "must be true or false"),
])
def test_a_wrong_argument_lists_every_param(weir, argument, complaint):
    message = weir.run(PARAMS, argument, status=1).stderr
    assert complaint in message
    assert "count=3 (how many), label=none, loud=false" in message


def test_scripts_share_globals_and_require_looks_beside_them(weir):
    folder = weir.directory / "odd;name?"
    (folder / "parts").mkdir(parents=True)
    (folder / "parts" / "level.lua").write_text("return 8")
    (folder / "first.lua").write_text("\ufeff#!/usr/bin/env weir\n"
                                      f'level = require "parts.level" one = {ONES}')
    (folder / "second.lua").write_text('one:gain{ factor = level }:raw_out{ path = "out.f32" }')
    weir.command("run", folder / "first.lua", folder / "second.lua")
    assert recording(weir) == [8] * 100


def test_the_most_streams_can_be_built_and_no_more(weir):
    script = 'for i = 1, param("n", 0) do stream("s" .. i):siggen{}:discard{} end'
    assert "s10000" in weir.check(script, "n=10000").stdout
    assert "script.lua:1: " in weir.check(script, "n=10001", status=1).stderr
