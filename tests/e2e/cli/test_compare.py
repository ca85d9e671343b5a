"""`throng compare`, on real runs, and on a summary that an earlier version saved."""

import json
import re

import pytest

from harness import ROOT

BASELINE = ROOT / "tests/fixtures/summary-format-1.json"
GATE = ["--max-regression", "10%"]

SHOP = """
local throng = require "throng"
local slow = throng.env.BUILD == "slow"
local lookup, rare = throng.timer("lookup"), throng.timer("rare")
throng.user { name = "buyer",
  on_start = function(u)
    rare:record(slow and 300 or 100)
    if not slow and u.id == 1 then u:get("/once") end
  end,
  tasks = { function(u)
    u:transaction("browse", function() u:get("/items") u:sleep(slow and 0.3 or 0.1) end)
    lookup:record(slow and 500 or 5)
    if not slow then u:post("/checkout") end
  end } }
"""


@pytest.fixture
def later():
    return json.loads(BASELINE.read_text())


@pytest.fixture
def compare(throng, later):
    return lambda *options: throng("compare", BASELINE,
                                   throng.write("b.json", json.dumps(later)).name, *options)


def rows_of(result):
    return {row["name"]: row for row in json.loads(result.stdout)["rows"]}


def slow_down(row, factor):
    row["latency_ms"] = {key: value * factor for key, value in row["latency_ms"].items()}
    row["histogram"] = [[value * factor, count] for value, count in row.get("histogram", [])]


def test_short_real_runs_show_what_is_obvious_and_no_more(throng, target):
    scenario = throng.scenario(SHOP)
    runs = [throng.start("run", scenario, "-H", target.url, "-u", 4, "--ramp-up", 0, "-t", 4,
                         "--workers", 1, "-e", f"BUILD={build}", "--summary", f"{build}.json")
            for build in ("fast", "slow")]
    assert [run.wait().code for run in runs] == [0, 0]
    result = throng("compare", "fast.json", "slow.json", *GATE, "--json", "-")
    rows = rows_of(result)
    assert result.code == 1
    assert rows["POST /checkout"]["count"] == {
        "before": len(target.requests_to("/checkout")), "after": 0}
    assert [rows[name]["outcome"] for name in ("browse", "lookup", "POST /checkout")] == [
        "worse"] * 3
    assert [rows[name]["outcome"] for name in ("rare", "GET /once")] == ["unclear"] * 2
    assert rows["rare"]["count"] == {"before": 4, "after": 4}
    assert rows["Total"]["rps"]["outcome"] == "worse"
    assert rows["lookup"]["latency_ms"]["change"] == 99
    assert "no blocks" not in result.stdout and "loads differ" not in result.stdout


def test_the_same_run_is_no_regression(compare, later):
    result = compare(*GATE)
    assert result.code == 0 and "CANNOT TELL" in result.stdout and "no blocks" in result.stdout
    assert all(row["name"] in result.stdout for row in later["requests"])
    assert compare(*GATE, "--strict").code == 3
    result = compare("--max-regression", "90%", "--noise", "1s", "--max-failure-rise", "20%",
                     "--measure", "p50", "--strict")
    assert result.code == 0 and "PASS  nothing is more than 90% and 1s worse" in result.stdout


@pytest.mark.parametrize("key, name", [
    ("requests", "POST /carts"), ("transactions", "transaction checkout"),
    ("steps", "step buyer: login"), ("timers", "timer think time")])
def test_one_slower_row_fails_only_past_the_limits(compare, later, key, name):
    slow_down(later[key][0], 3)
    result = compare(*GATE, "--noise", "0.01ms")
    assert result.code == 1 and "+200%" in result.stdout
    assert f"FAIL  {name}: p95 rose" in result.stdout
    for options in [], ["--max-regression", "200%"], [*GATE, "--noise", "1m"]:
        assert compare(*options).code == 0


@pytest.mark.parametrize("measure", ["mean", "p50", "p99.9", "max"])
def test_any_measure_is_judged(compare, later, measure):
    slow_down(later["timers"][0], 3)
    assert f"FAIL  timer think time: {measure} rose" in compare(*GATE, "--measure", measure).stdout


def test_each_time_of_a_stream_and_its_failures_are_judged(throng, later):
    times = {**later["timers"][0]["latency_ms"], "count": 200}
    stream = {"protocol": "WS", "name": "/chat", "opened": 200, "peak_open": 1, "failed": 0,
              "sent": 0, "received": 400, "first_message_ms": times, "gap_ms": times,
              "duration_ms": times}
    slower = {**{key: value * 3 for key, value in times.items()}, "count": 200}
    for name, change in ("a.json", {}), ("b.json", {"gap_ms": slower, "failed": 80}):
        throng.write(name, json.dumps({**later, "streams": [{**stream, **change}]}))
    assert throng("compare", "a.json", "b.json", "--json", "-").json()["regressions"] == [
        "stream WS /chat (duration): failures rose from 0% to 40%",
        "stream WS /chat (gap): p95 rose from 192 ms to 576 ms"]


@pytest.mark.parametrize("key, value, cause", [
    ("failures", 284, "failures rose"), ("interrupted", 284, "failures rose"),
    ("hung", 12, "12 hung")])
def test_failures_and_hangs_are_regressions(compare, later, key, value, cause):
    later["total"][key] = value
    result = compare(*GATE)
    assert result.code == 1 and f"Total: {cause}" in result.stdout


def test_a_request_that_has_gone_fails_unless_that_is_allowed_or_in_doubt(compare, later):
    later["requests"][0]["name"] = "/baskets"
    result = compare(*GATE)
    assert result.code == 1 and "FAIL  POST /carts: gone" in result.stdout
    assert " new " in result.stdout and compare(*GATE, "--allow-gone").code == 0
    later["requests"][0]["failures"] = 30
    assert "FAIL  POST /baskets: failures" in compare(*GATE, "--allow-gone").stdout
    later["requests"][0].update(name="(other)", method="", failures=0)
    result = compare(*GATE)
    assert result.code == 0 and "may be in (other)" in result.stdout


def test_runs_that_differ_say_so(compare, later):
    later["users"]["peak"] = 16
    later["scenario"]["hash"] = "0"
    del later["workers"][1]
    result = compare(*GATE)
    for text in ("8 users, 4s; b.json has 16 users, 4s", "scenario files differ",
                 "has 2; b.json has 1", "CANNOT TELL  no regression was found, but the loads"):
        assert text in result.stdout


def test_several_runs_a_side_take_in_their_own_spread(throng):
    for name, factor in dict(a1=1, a2=1, a3=1, b1=1.5, b2=1.5, b3=1.5, wide1=0.5, wide2=2).items():
        summary = json.loads(BASELINE.read_text())
        slow_down(summary["timers"][0], factor)
        throng.write(name, json.dumps(summary))
    assert throng("compare", "a1", "a2", "a3", "vs", "b1", "b2", "b3", *GATE).code == 1
    assert throng("compare", "a1", "wide1", "wide2", "vs", "b1", *GATE).code == 0
    for words, cause in [("a1 a2 b1", "put vs between"), ("a1 a2 vs", "put vs between"),
                         ("a1 ./a1 vs b1", "./a1 is on one side twice"),
                         ("a1 vs b1 b9", "b9: No such file")]:
        result = throng("compare", *words.split())
        assert (result.code, result.stdout) == (2, "") and cause in result.stderr


def test_names_stay_text_in_every_output(throng, compare, later):
    name = "/<b>|``@all\x1b[2J\n# x"
    later["requests"][0].update(name=name, failures=36)
    later["scenario"]["name"] = "</title><b>"
    result = compare("--markdown", "c.md", "--html", "c.html", "--json", "c.json")
    markdown, page, data = ((throng.directory / f"c.{end}").read_text()
                            for end in ("md", "html", "json"))
    assert "POST /<b>|``@all\\x1b[2J\\n# x" in result.stdout
    assert "\n| ``` POST /<b>\\|``@all\\x1b[2J\\n# x ``` |" in markdown
    assert not re.search("<b>|@all", re.sub(r"(`+).*?\1", "", markdown))
    assert "POST /&lt;b&gt;|" in page and "/<b>" not in page and "</title><b>" not in page
    assert "<script" not in page and "prefers-color-scheme: dark" in page
    assert f"POST {name}" in [row["name"] for row in json.loads(data)["rows"]]


def test_markdown_of_many_rows_fits_a_comment(compare, later):
    later["requests"] += [{**later["requests"][0], "name": f"/{i}" * 50} for i in range(400)]
    markdown = compare("--markdown", "-").stdout
    assert len(markdown) < 65536 and "more did not fit" in markdown


def test_an_invalid_run_cannot_pass(compare, later):
    later["verdict"] = "invalid"
    assert (compare(*GATE).code, compare().code) == (3, 0)


def test_bad_input_is_named(compare, later):
    for options, cause in [(["--max-regression", "0.1"], "not a percentage"),
                           (["--strict"], "needs --max-regression"),
                           (["--json", "b.json"], "b.json is one of the summaries"),
                           (["--json", "-", "--html", "-"], "two outputs"),
                           (["--html", "none/c.html"], "none/c.html")]:
        result = compare(*options)
        assert (result.code, result.stdout) == (2, "") and cause in result.stderr
    later["total"]["blocks"] = [{"time_s": "0"}]
    assert "b.json: damaged: total.blocks[0].time_s" in compare().stderr
    later["format"] = 2
    result = compare()
    assert (result.code, result.stdout) == (2, "")
    assert "b.json: written in format 2 by a newer Throng" in result.stderr
