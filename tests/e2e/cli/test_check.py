"""throng check: the plan that it prints, and the scenarios that it refuses."""

import re

import pytest

HEAD = 'local throng = require "throng"\nlocal function f(u) u:get("/") end\n'
CLASS = 'throng.user { name = "a", tasks = { f } }\n'


@pytest.fixture
def check(throng):
    def run(script, *options, files=None):
        return throng("check", throng.scenario(HEAD + script, files), *options)
    return run


def lines_of(result):
    assert result.code == 0, result
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_it_shows_the_split_and_sends_nothing(check, target):
    lines = lines_of(check("""
        throng.user { name = "browser", weight = 4, tasks = {
          { name = "list", weight = 3, run = f }, { name = "view", run = f } } }
        throng.user { name = "buyer", tasks = { f } }
        """, "-u", 10, "-r", 5, "-t", "1m", "--workers", 3, "-H", target.url))
    assert {
        "scenario.lua is valid: up to 10 users, for 1m.",
        "load 10 users, started over 2s (5 a second)",
        "classes browser 8, buyer 2",
        "split 4 + 3 + 3 users, each worker starting 1.667 a second",
        "tasks 75% list",
        "25% view",
    } <= set(lines)
    assert not target.requests


def test_many_workers_are_summed_up(check):
    assert "split 14 x 2 + 2 x 1 users" in lines_of(
        check(CLASS, "-u", 30, "--ramp-up", 0, "--workers", 16))


def test_groups_are_drawn_on_a_timeline(check):
    lines = lines_of(check(CLASS + """
        throng.group { name = "first", users = 8, delay = 10, duration = 10 }
        throng.group { name = "second", depends_on = { "first" }, rate = "0.4/s", duration = 20 }
        throng.group { name = "steps", shape = function(t)
          if t < 40 then return t < 20 and 4 or 8 end
        end }
        """))
    assert f"first {'·' * 10}{'█' * 10}{'·' * 20} 8 users 10s to 20s" in lines
    assert f"second {'·' * 20}{'█' * 20} 0.4/s 20s to 40s" in lines
    assert f"steps {'▄' * 20}{'█' * 20} 8 users 0s to 40s" in lines
    assert "arrivals 8" in lines


def test_steps_are_shown_as_two_lists(check):
    lines = lines_of(check("""
        throng.user { steps = {
          { name = "pay", depends_on = { "login" }, always_run = true, run = f },
          { name = "banner", priority = 1, run = f },
          { name = "login", run = f },
        } }
        """))
    start = lines.index("sequential 1. login")
    assert lines[start + 1:start + 3] == [
        "2. pay after login (always runs)", "parallel 3. banner (priority 1)"]


def test_data_is_listed_without_secrets_or_escapes(check):
    result = check(CLASS + 'throng.csv("a.csv")', "-H", "http://ada:hunter2@127.0.0.1:1",
                   "-e", "KEY=hunter2", "--threshold", "p95 < 1s, request=/, window=10s",
                   files={"a.csv": b"name,\x1b[2Jpw\nada,hunter2\n"})
    assert r"a.csv 1 row cycle columns: name, \x1b[2Jpw" in lines_of(result)
    assert "p95 < 1s request /, in every 10s" in lines_of(result)
    assert "hunter2" not in result.output


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("declaration, message", [
    ("throng.group { delay = -1 }", "scenario.lua:4: .*delay cannot be negative"),
    ("throng.group { duration = 0 }", "scenario.lua:4: .*duration must be longer than zero"),
    ("throng.group { classes = { 'b' } }", 'scenario.lua:4: .*unknown class "b"'),
    ("throng.group { users = 1, rate = 1 }", "scenario.lua:4: .*both users and rate"),
    ("throng.user { steps = { { name = 'x', depends_on = { 'y', 'z' }, run = f },"
     "{ name = 'y', depends_on = { 'x' }, run = f } } }",
     'scenario.lua:4: .*unknown step "z".*\n.*scenario.lua:4: .*x -> y -> x'),
    ("throng.csv('two.csv', { mode = 'per_user' }); throng.group { users = 3 }",
     "scenario.lua:4: .*2 rows, and 3 users"),
    ("throng.csv('ragged.csv')", "ragged.csv:3: "),
    ("throng.user {", "scenario.lua:4: "),
])
def test_a_bad_scenario_is_refused_before_any_load(throng, target, command, declaration, message):
    files = {"two.csv": "a\n1\n2\n", "ragged.csv": "a,b\n1,2\n3\n"}
    result = throng(command, throng.scenario(HEAD + CLASS + declaration, files), "-H", target.url)
    assert result.code == 2, result
    assert re.search(message, result.stderr), result
    assert not result.stdout and not target.requests


def test_an_error_late_in_a_shape_is_found(check):
    result = check(CLASS + "throng.group { shape = function(t) return t < 600 and 1 or t.x end }")
    assert result.code == 2 and "scenario.lua:4: attempt to index" in result.stderr, result


def test_a_script_that_eats_memory_while_loading_is_refused(check):
    result = check("local t = {} while true do t = { t } end", "--script-memory", 16)
    assert result.code == 2 and "scenario.lua:3: the script needs more" in result.stderr, result


def test_a_scenario_saved_as_utf16_is_explained(throng):
    result = throng("check", throng.write("wide.lua", (HEAD + CLASS).encode("utf-16")))
    assert result.code == 2 and "save it as UTF-8" in result.stderr, result


@pytest.mark.parametrize("call", ['u:websocket("/room")', 'u:stream("GET", "/feed")'])
def test_a_stream_on_a_path_needs_a_host(run, call):
    result = run('require("throng").user { tasks = { function(u) %s end } }' % call, "-t", 1)
    assert result.code == 2 and ":1: this request has no host" in result.stderr, result
