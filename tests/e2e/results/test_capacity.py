"""--find against targets of known capacity, and the rows of a run's stages."""

import signal
from xml.etree import ElementTree

import pytest
from harness import Reply
from harness.waiting import wait_until
from harness.web_client import WebClient

PRELUDE = 'local throng = require "throng"\n'
SHOP = PRELUDE + 'throng.user { wait = 0.1, tasks = { function(u) u:get("/") end } }\n'
FAST = ("--threshold", "p95 < 300ms")
PATIENT = ("--threshold", "p95 < 5s")


def junit_cases(path):
    return {case.get("name"): case[0].tag for case in ElementTree.parse(path).iter("testcase")}


def was_held_back(summary):
    """On a busy machine a search rightly blames the generator, but only if a worker ran late."""
    capacity = summary["capacity"]
    blamed = any(trial["limit"] == "generator" for trial in capacity["trials"])
    assert not blamed or any(worker["peak_health"]["loop_lag_ms"] >= 100
                             for worker in summary["workers"])
    return blamed and capacity["outcome"] != "found" and capacity["limit"] != "--max"


def test_three_workers_find_how_many_users_a_target_seats(throng, run, target, tmp_path):
    """The target goes by a count, so lateness cannot change its capacity."""
    target.route("/", lambda request: Reply(status=200 if int(request.query["id"]) <= 4 else 429))
    result = run(PRELUDE + """
        throng.user { wait = 0.1, tasks = { function(u) u:get("/?id=" .. u.id) end } }
        throng.group { users = 1, loops = 1 }
    """, "-H", target.url, "--workers", 3, "--find", "users", "-u", 3, "--max", 5, "--trial", 1,
                 *PATIENT, "--junit", "junit.xml", "--summary", "run.json", timeout=180)
    capacity = result.summary["capacity"]
    assert result.summary["total"]["count"] == target.count
    assert all(worker["requests"] > 0 for worker in result.summary["workers"])
    assert not any(trial["passed"] for trial in capacity["trials"] if trial["load"] > 4)
    assert "Trial 1 (climb): " in result.stdout and " 1 climb " in result.stdout
    assert throng("report", "run.json").code == 0
    if was_held_back(result.summary):
        return
    assert result.code == 0, capacity["text"]
    assert [capacity[key] for key in ("outcome", "lower", "upper")] == ["found", 4, 5]
    assert result.summary["diagnosis"]["limit"] == "failures"
    assert {"climb", "recover", "bisect", "repeat", "confirm"} <= {
        trial["kind"] for trial in capacity["trials"]}
    assert set(junit_cases(tmp_path / "junit.xml").values()) == {"system-out"}
    for text in "Capacity  holds 4 users; at 5 users", "p95 in ms, by delivered load":
        assert text in result.stdout


def test_three_workers_share_a_rate_and_never_exceed_the_most(run, target):
    result = run(SHOP, "-H", target.url, "--workers", 3, "--find", "rate", "--rate", 45,
                 "--max", "60/s", "--trial", 1, *PATIENT, timeout=180)
    capacity = result.summary["capacity"]
    assert result.summary["total"]["count"] == target.count
    assert all(worker["requests"] > 0 for worker in result.summary["workers"])
    assert max(point["intended_rate"] or 0 for point in result.summary["series"]) < 60.001
    if not was_held_back(result.summary):
        assert result.code == 0, capacity["text"]
        assert [capacity[key] for key in ("outcome", "lower", "limit")] == ["at_least", 60, "--max"]


def test_a_user_that_a_failure_ended_is_replaced_for_the_next_trial(run, target):
    statuses = iter([503])
    target.route("/login", lambda request: Reply(status=next(statuses, 200)))
    result = run(PRELUDE + """
        throng.user { wait = 0.1, tasks = { function(u) u:get("/") end },
          on_start = function(u) if not u:get("/login").ok then u:fail("no session") end end }
        throng.group { rate = 5, duration = 1 }
    """, "-H", target.url, "--find", "users", "--max", 1, "--trial", 1, *PATIENT)
    capacity = result.summary["capacity"]
    assert result.code == 0 and len(target.requests_to("/login")) == 2
    assert (capacity["outcome"], capacity["lower"], capacity["limit"]) == ("at_least", 1, "--max")
    assert not capacity["trials"][0]["passed"] and result.summary["users"]["peak"] == 1


def test_quick_failures_are_no_capacity(throng, target, tmp_path):
    target.route("/", status=429)
    result = throng("run", target.url, "--find", "users", "--max", 1, "--trial", 1, *PATIENT,
                    "--junit", "junit.xml")
    cases = junit_cases(tmp_path / "junit.xml")
    assert result.code == 1 and cases["verdict"] == cases["capacity"] == "failure"
    assert "FAIL  " in result.stdout and "PASS" not in result.stdout


def test_trials_show_the_figure_that_was_judged(run, target):
    target.route("/slow", delay=0.05)
    options = ("--group", "searched", "--threshold", "p50 < 50ms, request=/slow")
    result = run(PRELUDE + """
        throng.user { name = "a", wait = 0.1, tasks = { function(u) u:get("/") end } }
        throng.user { name = "b", tasks = { function(u) u:get("/slow") end } }
        throng.group { name = "searched", classes = { "a" } }
        throng.group { name = "beside", classes = { "b" } }
    """, "-H", target.url, "--find", "users", "--max", 1, "--trial", 1, *options)
    trial = result.summary["capacity"]["trials"][0]
    reading = trial["thresholds"][0]
    assert result.code == 1 and reading["value"] >= 50
    assert "p50 in ms, request=/slow, by delivered load" in result.stdout
    assert f"missed: p50 {reading['value_text']}" in result.stdout
    assert "--find" not in result.summary["diagnosis"]["groups"][1]["text"]


def test_a_signal_keeps_the_trials_and_a_script_error_still_invalidates(throng, target):
    process = throng.start_run(PRELUDE + """
        local broken = true
        throng.user { tasks = { function(u)
          u:get("/")
          if broken then broken = false; error("once") end
        end } }
    """, "-H", target.url, "--find", "rate", "--max", 320, "--trial", 1, "--warm-up", 1, *PATIENT)
    process.wait_for_log(r"Trial \d+ .* passed")
    process.signal(signal.SIGINT)
    result = process.wait()
    capacity = result.summary["capacity"]
    assert result.code == 130 and result.summary["verdict"] == "invalid"
    assert capacity["outcome"] == "stopped" and capacity["trials"][0]["time_s"] >= 1
    assert capacity["text"].startswith("stopped early, having held")


def test_a_master_searches_until_it_is_stopped(cluster, target):
    cluster.start(SHOP, "-H", target.url, "-u", 500, "-t", "1h", workers=2, web=True)
    WebClient(cluster).command("start", find="users", max=64, trial="1s", threshold="p95 < 5s")
    wait_until(lambda: cluster.stats()["capacity"]["lower"], "a trial to pass")
    assert cluster.stats()["capacity"]["outcome"] is None
    for command in (["start", "-u", 5], ["start", "-t", 5], ["reset"]):
        refusal = cluster.ctl(*command, check=False)
        assert refusal.code != 0 and "a search" in refusal.stderr
    cluster.ctl("stop")
    result = cluster.ctl("result")
    assert "Cut short (pass so far)" in result.stdout and "stopped early" in result.stdout
    assert cluster.stats()["capacity"]["trials"][0]["load"] == 4

    cluster.ctl("start", "--find", "rate", "--max", 32, *PATIENT)
    assert cluster.stats()["capacity"]["current"]["load"] == 2
    cluster.ctl("stop")
    summary = cluster.stats()
    assert summary["verdict"] != "pass"
    assert "stopped before any load had passed" in summary["reasons"]


TWO_GROUPS = 'throng.group { name = "a" }; throng.group { name = "b", duration = 1, %s }'
RATE = ("--find", "rate", "--max", 100)
USERS = ("--find", "users", "--max", 100)


@pytest.mark.parametrize("groups, options, message", [
    ("", ("--find", "rate", *FAST), "--find needs --max"),
    ("", RATE, "--find needs a threshold"),
    ("", (*RATE, "--threshold", "capacity > 5", "--threshold", "rps > 5"), "needs a threshold"),
    (TWO_GROUPS % "", (*RATE, *FAST), "say with --group"),
    (TWO_GROUPS % 'depends_on = { "a" }', (*RATE, *FAST, "--group", "a"), "would never run"),
    ("", ("--find", "speed", "--max", 5), "not one of rate, users"),
    ("", ("--max", 5), "--max goes with --find"),
    ("", ("--threshold", "capacity > 5"), "goes with --find"),
    ("", (*RATE, *FAST, "--threshold", "capacity > 100"), "cannot hold, since --max is 100/s"),
    ("", (*RATE, *FAST, "--threshold", "capacity > 5, abort"), "has no options"),
    ("", (*USERS, *FAST, "--threshold", "capacity > 5/s"), "the search is for users"),
    ("", (*RATE, *FAST, "-t", 60), "--run-time does not go with --find"),
    ("", (*RATE, *FAST, "--trial", 1.5), "whole number of seconds"),
    ("", (*RATE, *FAST, "--rate", 101), "cannot be above --max"),
    ("", (*USERS, *FAST, "--rate", 5), "--rate does not go with --find users"),
    ("", ("--find", "users", "--max", "100/s", *FAST), "whole number of users"),
])
def test_bad_input_sends_nothing(run, target, groups, options, message):
    result = run(SHOP + groups, "-H", target.url, *options)
    assert result.code == 2 and message in result.stderr and target.count == 0


def test_check_describes_a_search(throng):
    path = throng.scenario(SHOP + 'throng.threshold { "p95 < 1s", "capacity >= 50" }')
    text = throng("check", path, "--find", "users", "--max", 2000).stdout
    assert "until the search has its answer" in text
    assert "30s each, doubling from 100 users to at most 2,000 users" in text
    plain = throng("check", path)
    assert plain.code == 0 and "capacity >=" not in plain.stdout


def test_each_stage_has_a_row(run, target):
    result = run(SHOP + """
        throng.group { name = "open", stages = {
          { rate = 20, over = 0 }, { rate = 20, over = 1 }, { rate = 60, over = 2 } } }
        throng.group { name = "closed", stages = {
          { users = 4, over = 0 }, { users = 4, over = 2 }, { users = 4, over = 60 } } }
    """, "-H", target.url, "--workers", 2, "-t", 3)
    rows = {(row["group"], row["stage"]): row for row in result.summary["stages"]}
    assert {key: (row["time_s"], row["width_s"], row["from"], row["load"])
            for key, row in rows.items()} == {
        ("open", 2): (0, 1, 20, 20), ("open", 3): (1, 2, 20, 60),
        ("closed", 2): (0, 2, 4, 4), ("closed", 3): (2, 1, 4, 4)}
    in_series = sum(point["requests"] for point in result.summary["series"])
    assert 0.8 * in_series <= sum(row["requests"] for row in rows.values()) <= target.count
    assert rows["open", 3]["delivered"] == pytest.approx(40, abs=10)
    assert rows["closed", 2]["delivered"] == pytest.approx(4, abs=1)
    assert "open: 20 to 60/s" in result.stdout and result.summary["capacity"] is None
