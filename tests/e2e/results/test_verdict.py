"""What passes and what does not, and that every output says the same."""

import json
import re
import signal
from xml.etree import ElementTree

import pytest

from harness import Reply, free_port, wait_until
from harness.scripts import one_task, script_errors

GATE = ("--threshold", "p95 < 30s", "--threshold", "failure_rate < 1%")
LENIENT = ("--threshold", "failure_rate <= 100%")
LOGIN = 'wait = 0.02, on_start = function(u) u:get("/login/" .. u.id):json() end,'
KEYS = {"keys.csv": "key\n1\n2\n3\n"}


@pytest.fixture
def judge(run, target, tmp_path):
    """Runs a scenario, and checks that the outputs and the exit status agree."""
    def judged(scenario, *options, **keywords):
        host = () if scenario.startswith("http") else ("-H", target.url)
        result = run(scenario, *host, *options, "--junit", "run.xml", "--html", "run.html",
                     **keywords)
        result.verdict, result.reasons = result.summary["verdict"], result.summary["reasons"]
        case = ElementTree.parse(tmp_path / "run.xml").find(".//testcase[@name='verdict']")[0]
        title = re.search("<title>(.*?)</title>", (tmp_path / "run.html").read_text())[1]
        assert (result.code, case.tag) == {
            "pass": (0, "system-out"), "fail": (1, "failure"), "invalid": (3, "error"),
        }[result.verdict], result
        assert result.verdict in title.lower()
        assert all(reason in result.stdout and reason in case.text for reason in result.reasons)
        return result

    return judged


def test_a_latency_threshold_does_not_pass_refused_connections(judge):
    result = judge(f"http://127.0.0.1:{free_port()}/items", "--iterations", 5,
                   "--threshold", "p95 < 30s")
    assert result.verdict == "fail"
    assert result.reasons[0].startswith("GET /items: 5 of 5 requests failed (100%)")


@pytest.mark.parametrize("thresholds", [
    (), ("--threshold", "p50 < 30s"), (*LENIENT, "--threshold", "max < 1s")])
def test_a_target_that_hangs_fails_the_run(judge, target, thresholds):
    target.route("/pay", lambda request: Reply(delay=60 if target.count > 3 else 0))
    result = judge(f"{target.url}/pay", "-t", 1, "--stop-timeout", 1.5, *thresholds)
    assert result.verdict == "fail" and re.search("GET /pay.* hung", result.reasons[0])
    row = result.row("/pay")
    assert (row["count"], row["interrupted"], row["hung"]) == (3, 1, 1)


PAY = 'u:get("/pay")'
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"


def read(limits="", options=""):
    return f'for _ in u:stream("GET", "/pay", {{ {limits} }}):chunks {{ {options} }} do end'


@pytest.mark.parametrize("task, user, options, allowed", [
    (PAY, "", ("--stop-timeout", 0), False),
    (PAY, "", ("--timeout", 0.7), False),
    (PAY, "", ("--stop-timeout", 0, "--iterations", 5000), False),
    (PAY, "http = { connections = 1 },", ("--stop-timeout", 0, "-u", 30), False),
    (read(), "", ("--timeout", 1.1), False),
    (read(), "", ("--stop-timeout", 0), False),
    (read("idle_timeout = 1.1"), "", (), False),
    (read("total_timeout = 1.1"), "", (), False),
    (PAY, "", ("--stop-timeout", 0, "--threshold", "shortfall <= 100%"), True)])
def test_a_few_requests_that_hold_every_user_are_a_shortfall(judge, target, task, user, options,
                                                             allowed):
    target.route("/pay", lambda request: Reply(raw=HEAD) if target.count > 100 else Reply())
    result = judge(one_task(task, user=user), "-u", 2, "--ramp-up", 0, "-t", 3, *options,
                   "--threshold", "p50 < 30s", "--threshold", "failure_rate < 15%")
    assert all(threshold["passed"] for threshold in result.summary["thresholds"])
    assert result.summary["shortfall"] > 0.2 and (result.verdict == "pass") == allowed
    assert allowed or re.search(r"load is missing: .* \((GET|HTTP) /pay\)", result.reasons[0])


def test_a_hang_is_a_shortfall_from_its_start(judge, target):
    target.route("/pay", delay=60)
    result = judge(one_task(PAY), "-t", 2, "--stop-timeout", 1)
    assert result.summary["shortfall"] > 0.7


def test_an_outage_of_slow_failures_is_a_shortfall(judge, target):
    target.route("/pay", lambda request: Reply(504, delay=0.4) if target.count > 100 else Reply())
    result = judge(one_task(PAY), "-t", 4, "--threshold", "failure_rate < 15%")
    assert result.summary["thresholds"][0]["passed"]
    assert result.verdict == "fail" and "load is missing" in result.reasons[0]


def test_slow_failures_here_and_there_are_left_to_failure_rate(judge, target):
    target.route("/pay", lambda request: Reply() if target.count % 100 else Reply(503, delay=0.3))
    result = judge(one_task(PAY), "-t", 2, "--threshold", "failure_rate < 2%")
    assert result.row("/pay")["failures"] > 0 and result.verdict == "pass"


def test_a_slow_request_that_is_cut_off_before_it_hangs_is_no_shortfall(judge, target):
    delays = {1: 2.5, 300: 60}
    target.route("/pay", lambda request: Reply(delay=delays.get(target.count, 0)))
    result = judge(one_task(PAY), "-t", 4.5, "--stop-timeout", 0)
    assert (result.verdict, result.summary["shortfall"]) == ("pass", 0)


def test_a_stream_that_falls_silent_as_the_load_ends_has_not_hung(judge, target):
    target.route("/pay", lambda request: Reply(raw=HEAD))
    result = judge(one_task('while not u.stopping do u:get("/") u:sleep(0.05) end ' + read()),
                   "-t", 1, "--stop-timeout", 1.5)
    assert (result.verdict, result.summary["iterations"]["interrupted"]) == ("pass", 1)


def test_a_long_queue_that_moves_is_no_shortfall(judge, target):
    target.route("/pay", lambda request: Reply(delay=0.1))
    result = judge(one_task(PAY, user="http = { connections = 1 },"), "-u", 60, "--ramp-up", 0,
                   "-t", 3, "--stop-timeout", 0, "--workers", 1)
    assert (result.verdict, result.summary["shortfall"]) == ("pass", 0)


@pytest.mark.parametrize("task, options, failed, verdict", [
    (read(), ("--workers", 2), 2, "fail"),
    (read(), ("--threshold", "failure_rate < 50%, stream=/pay"), 2, "fail"),
    (read(), ("--threshold", "failure_rate <= 100%, stream=/pay"), 2, "pass"),
    (read("total_timeout = 60"), (), 2, "fail"),
    (read(options="timeout = 60"), (), 0, "pass"),
    (read("idle_timeout = 60"), (), 0, "pass")])
def test_a_stream_that_is_silent_to_the_end_fails_unless_its_script_allows_that_long(
        judge, target, task, options, failed, verdict):
    target.route("/pay", lambda request: Reply(raw=HEAD))
    result = judge(one_task(task), "-u", 2, "--ramp-up", 0, "-t", 2, "--stop-timeout", 1, *options)
    assert (result.summary["streams"][0]["failed"], result.verdict) == (failed, verdict)
    assert [error["count"] for error in result.summary["errors"]] == ([2] if failed else [])


def test_a_batch_holds_its_user_once_and_finished_loops_lose_nothing(judge, target):
    target.route("/slow", delay=60)
    task = 'if u.id == 1 and u.iteration == 1 then u:batch { "/slow", "/slow", "/slow" } end'
    scenario = one_task(task + ' u:get("/")', user="wait = 0.01,")
    options = ("-u", 4, "--ramp-up", 0, "--timeout", 0.5, *LENIENT)
    assert 0.05 < judge(scenario, "-t", 2, *options).summary["shortfall"] < 0.15
    assert judge(scenario, "--iterations", 8, *options).summary["shortfall"] == 0


def test_a_request_that_hangs_holds_its_step_and_transaction_to_their_thresholds(judge, target):
    target.route("/pay", lambda request: Reply(delay=60 if target.count > 3 else 0))
    result = judge("""
        require("throng").user { steps = { { name = "shop", run = function(u)
          u:transaction("buy", function() u:get("/pay") end) end } } }
    """, "-t", 1, "--stop-timeout", 1.5, *LENIENT, "--threshold", "max < 1s, metric=buy",
                   "--threshold", "failure_rate < 1%, step=shop")
    _, transaction, step = result.summary["thresholds"]
    assert (result.verdict, step["value"]) == ("fail", 0.25) and transaction["value"] > 1000


def test_a_request_that_hangs_once_the_load_is_over_is_no_shortfall(judge, target):
    target.route("/bye", delay=60)
    user = 'wait = 0.01, on_stop = function(u) u:get("/bye") end,'
    result = judge(one_task('u:get("/")', user=user), "-t", 1, "--timeout", 1.1,
                   "--threshold", "failure_rate < 50%")
    assert (result.verdict, result.summary["shortfall"]) == ("pass", 0)


def test_requests_that_are_cut_off_briefly_do_not_fail_the_run(judge, target):
    target.route("/", delay=0.05)
    result = judge(one_task('while true do u:get("/") end'), "-u", 2, "-t", 1, "--stop-timeout", 0)
    total = result.summary["total"]
    assert (result.verdict, total["hung"], result.summary["ended"]) == ("pass", 0, "planned")
    assert total["interrupted"] > 0 and result.summary["ended_early"] is None


def test_dropped_arrivals_need_a_threshold_of_their_own(judge, target):
    target.route("/", delay=0.2)
    options = (target.url, "--rate", 200, "-u", 2, "-t", 0.5, *GATE)
    result = judge(*options)
    assert result.verdict == "fail"
    assert result.reasons[0].startswith(f"{100 - target.count} arrivals were dropped")
    assert judge(*options, "--threshold", "dropped < 100").verdict == "pass"


def test_iterations_that_fail_by_themselves_are_named_with_their_line(judge):
    scenario = one_task('u:get("/")\nif u.iteration % 4 == 0 then u:fail("no cart") end')
    result = judge(scenario, "--iterations", 20, *GATE)
    assert result.verdict == "fail" and result.summary["iterations"]["failed"] == 5
    assert re.match("5 of 20 iterations failed.*: scenario.lua:4: no cart", result.reasons[0])
    for threshold in "failure_rate < 30%", "iteration_failure_rate <= 25%":
        assert judge(scenario, "--iterations", 20, "--threshold", threshold).verdict == "pass"


def test_an_iteration_that_fails_and_is_then_cut_off_still_counts(judge):
    result = judge("""
        require("throng").user { parallel = true, steps = {
          { name = "a", run = function(u) u:get("/") u:fail("no cart") end },
          { name = "b", run = function(u) u:sleep(60) end } } }
    """, "-t", 1, "--stop-timeout", 0, *GATE)
    assert result.verdict == "fail" and "no cart" in result.reasons[0]


def test_a_typo_after_an_earlier_failure_does_not_pass(judge, target):
    target.route("/login", status=401)
    result = judge(one_task('u:get("/cart")\nu:post("/pay/" .. u.vars.crat.id)',
                            user='on_start = function(u) return u:get("/login").ok end,'),
                   "--iterations", 200, *GATE)
    assert result.verdict == "fail" and result.summary["thresholds"][1]["passed"]
    assert re.search(r"200 of 200 iterations failed.*scenario\.lua:4: .*crat", result.reasons[0])


def refuse_logins(target, count):
    target.route("*", lambda request: Reply(503) if request.path in {
        f"/login/{user}" for user in range(1, count + 1)} else Reply(json={"token": "t"}))


@pytest.mark.parametrize("options", [
    ("-t", 1), ("-t", 1.5, "--warm-up", 1), ("--iterations", 60), ("-t", 1, "--workers", 3)])
def test_users_that_never_log_in_are_a_shortfall(judge, target, options):
    refuse_logins(target, 18)
    result = judge(one_task('u:get("/")', user=LOGIN), "-u", 20, "--ramp-up", 0, *options, *LENIENT)
    assert result.verdict == "fail" and result.reasons[0].startswith("2 of 20 users ran")
    assert result.summary["users"]["planned"] == 20
    assert 0.3 < result.summary["shortfall"] < 0.9 + 1e-9


def test_a_reset_does_not_hide_a_shortfall_and_a_threshold_allows_it(cluster, target):
    refuse_logins(target, 3)
    cluster.start(one_task('u:get("/")', user=LOGIN), "-H", target.url, "-u", 4, "--ramp-up", 0)
    for options, code in ((), 1), (("--threshold", "shortfall < 80%"), 0):
        cluster.ctl("start", *options)
        wait_until(lambda: cluster.stats()["total"]["failures"] == 3, "the logins")
        cluster.ctl("reset")
        target.wait_for(target.count + 10)
        cluster.ctl("stop")
        result = cluster.ctl("result", "--json", check=False)
        assert (result.code, result.json()["shortfall"]) == (code, pytest.approx(0.75))


def test_a_run_that_loses_every_user_is_cut_short(judge, target):
    refuse_logins(target, 2)
    result = judge(one_task('u:get("/")', user=LOGIN), "-u", 2, "-t", "1h", *LENIENT)
    assert (result.verdict, result.summary["ended"]) == ("fail", "error")
    assert result.summary["shortfall"] > 0.99 and result.reasons[0].startswith("0 of 2 users ran")


@pytest.mark.parametrize("task, group", [('u:get("/") u:stop()', ""), ('u:get("/")', "loops = 2")])
def test_users_that_end_by_themselves_are_no_shortfall(judge, task, group):
    result = judge(one_task(task, after=f"throng.group {{ {group} }}"), "-t", "1h")
    assert (result.verdict, result.summary["ended"], result.summary["shortfall"]) == (
        "pass", "planned", 0)
    assert re.match(r"Finished after \S+ of 1h: the last user", result.summary["ended_early"])


@pytest.mark.parametrize("action", ["stop_test", "stop_test_now"])
def test_an_error_that_stops_the_test_fails_it(judge, target, action):
    target.route("/", lambda request: Reply(500 if target.count == 5 else 200))
    result = judge(one_task('u:get("/")', after=f'throng.group {{ on_error = "{action}" }}'),
                   "-t", "1h", "--only-summary", *LENIENT)
    assert (result.verdict, result.summary["ended"]) == ("fail", "error")
    assert re.match(r"\nCut short after \S+ of 1h: task of class tester failed", result.stdout)


def test_a_threshold_that_aborts_is_the_ending(judge):
    result = judge(one_task('u:get("/")', user="wait = 0.05,"), "-t", "1h",
                   "--threshold", "count < 2, abort")
    assert (result.verdict, result.summary["ended"]) == ("fail", "threshold")


@pytest.mark.parametrize("when_empty, options, verdict, cut_short", [
    ("nil", ("--iterations", 1000), "invalid", True),
    ("nil", ("--iterations", 4, "-u", 4, "--ramp-up", 0, "--workers", 2), "invalid", True),
    ("nil", ("-t", "1h", "--rate", 50), "invalid", True),
    ("nil", (), "pass", False),
    ('"stop_user"', ("-t", "1h"), "pass", True),
    ('"stop_test"', ("-t", "1h"), "pass", True),
])
def test_rows_must_last_unless_the_scenario_says_otherwise(judge, target, when_empty, options,
                                                           verdict, cut_short):
    table = f'local keys = throng.csv("keys.csv", {{ mode = "once", when_empty = {when_empty} }})'
    result = judge(one_task('u:get("/" .. keys:next(u).key)', before=table), *options, files=KEYS)
    assert (result.verdict, result.summary["ended"], target.count) == (verdict, "out_of_data", 3)
    assert ("keys.csv has no rows left" in (result.summary["ended_early"] or "")) == cut_short


def test_rows_that_are_just_enough_pass(judge):
    table = 'local keys = throng.csv("keys.csv", { mode = "once" })'
    result = judge(one_task('u:get("/" .. keys:next(u).key)', before=table), "--iterations", 3,
                   "-u", 5, files=KEYS)
    assert (result.verdict, result.summary["ended"]) == ("pass", "planned")


def test_a_user_with_no_row_of_its_own_makes_the_run_invalid(judge):
    result = judge(one_task('u:get("/" .. keys:next(u).key)', user="wait = 0.1,",
                            before='local keys = throng.csv("keys.csv", { mode = "per_user" })',
                            after="throng.group { shape = function() return 4, 1000 end }"),
                   "-t", 1, files=KEYS)
    assert result.verdict == "invalid" and "no row for user ids above 3" in result.reasons[0]


@pytest.mark.parametrize("arguments, cause", [
    ('"is 201", r.status == 201', "its condition first"),
    ('"has an id", r:json().id', "its condition first"),
    ('"has a token", r:json().token', "its condition first"),
    ("r.status, 201", "must be text"),
    ("function() return false end", "a function is always true"),
    ('{ ["is 201"] = function() return false end }', "a function is always true"),
    ('{ r.status == 201, "is 201" }', "a table is always true"),
    ('{ r.body:find("id"), "has an id" }', "a table is always true"),
    ('{ ["is 201"] = r.status == 201 }', "a table is always true"),
])
def test_a_check_that_could_never_fail_is_a_script_error(judge, target, arguments, cause):
    target.route("/", status=500, json={"token": None})
    result = judge(one_task(f'local r = u:get("/")\nr:check({arguments})'), "--iterations", 1,
                   *LENIENT)
    [message] = script_errors(result)
    assert message.startswith("scenario.lua:4: ") and cause in message


def test_a_table_from_a_reply_is_a_condition(judge, target):
    target.route("/", json={"flags": {"new": False}, "pair": [1, "a"]})
    result = judge(one_task('local r = u:get("/")\nr:check(r:json().flags) r:check(r:json().pair)'),
                   "--iterations", 1)
    assert result.verdict == "pass"


def test_a_selection_that_found_nothing_fails_a_check(judge, target):
    target.route("/", body="<p>empty</p>")
    result = judge(one_task("""
        local r = u:get("/")
        r:check(r:select("a"), "a") r:check(r:xpath("//b"), "b") r:check(r:select("p"), "p")
        r:check(throng.matches(r.body, "full"), "m")
    """), "--iterations", 1)
    assert {c["label"]: c["failed"] for c in result.summary["checks"]} == {
        "a": 1, "b": 1, "p": 0, "m": 1}
    assert result.verdict == "fail"


def test_checks_are_listed_and_null_fails_one(judge, target):
    target.route("/", json={"token": None})
    scenario = one_task("""
        local r = u:get("/")
        r:check(r.ok)
        r:check(r.status == 200, "is " .. 200)
        r:check(u.iteration > 1 or r:json().token, "has a token")
    """)
    result = judge(scenario, "--iterations", 10)
    assert result.summary["checks"] == [{"label": "has a token", "passed": 9, "failed": 1},
                                        {"label": "is 200", "passed": 10, "failed": 0},
                                        {"label": "scenario.lua:4", "passed": 10, "failed": 0}]
    assert result.verdict == "fail" and re.search(r"\nhas a token +9 +1\n", result.stdout)
    assert judge(scenario, "--iterations", 10, "--threshold",
                 "failure_rate <= 10%, check=has a token").verdict == "pass"


def test_a_covered_name_keeps_its_row_on_a_worker_with_too_many(judge, target):
    target.route("/checkout", lambda request: Reply(200 if request.query["user"] == "1" else 500))
    scenario = one_task("""
        for i = 1, u.id == 2 and 5 or 0 do u:get("/" .. i) end
        u:get("/checkout", { query = { user = u.id } })
    """, after="throng.group { users = 2, loops = 3 }")
    result = judge(scenario, "--workers", 2, "--max-names", 3, *LENIENT,
                   "--threshold", "failure_rate < 1%, request=/checkout")
    assert result.verdict == "fail" and result.summary["thresholds"][1]["value"] == 0.5


def test_a_signal_cuts_a_run_short_in_every_output(throng, target, tmp_path):
    process = throng.start_run(one_task('u:get("/")', user="wait = 0.05,"), "-H", target.url,
                               "-t", "10m", "--only-summary", "--junit", "run.xml",
                               "--html", "run.html")
    target.wait_for()
    process.signal(signal.SIGTERM)
    result = process.wait()
    sentence = result.summary["ended_early"]
    assert (result.code, result.summary["ended"], result.summary["signal"]) == (143, "signal", 15)
    assert re.fullmatch(r"Cut short after \S+ of 10m: stopped by a signal", sentence)
    assert result.stdout.startswith(f"\n{sentence}\n") and "PASS" not in result.stdout
    assert ElementTree.parse(tmp_path / "run.xml").find(".//testcase/error").text == sentence
    assert "<title>Cut short" in (tmp_path / "run.html").read_text()


def test_a_signal_is_the_ordinary_end_of_a_run_with_no_planned_one(throng, target):
    process = throng.start_run(one_task('u:get("/")', user="wait = 0.05,"), "-H", target.url)
    target.wait_for()
    process.interrupt()
    result = process.wait()
    assert (result.code, result.summary["ended"], result.summary["ended_early"]) == (
        0, "signal", None)


def test_the_summary_of_a_killed_run_is_unfinished(throng, cluster, target, tmp_path):
    cluster.start(one_task('u:get("/")', user="wait = 0.05,"), "-H", target.url,
                  "--summary", "run.json").ctl("start")
    wait_until((tmp_path / "run.json").exists, "the first save")
    assert cluster.ctl("stats").stdout.startswith("\nUnfinished")
    cluster.master.kill()
    assert json.loads((tmp_path / "run.json").read_text())["ended"] is None
    assert "<title>Unfinished" in throng("report", "run.json", "-o", "-").stdout


@pytest.mark.parametrize("option", ["--samples", "--csv"])
def test_an_output_that_cannot_be_written_is_invalid_everywhere(judge, target, tmp_path, option):
    (tmp_path / "full_stats.csv").symlink_to("/dev/full")
    result = judge(target.url, "--iterations", 1, option,
                   "full" if option == "--csv" else "/dev/full")
    assert result.verdict == "invalid" and "INVALID  cannot write" in result.stdout


def test_a_master_that_cannot_write_its_output_tells_ctl(cluster, target):
    cluster.start(one_task('u:get("/")'), "-H", target.url, "--junit", "/dev/full")
    assert cluster.ctl("start", "--iterations", 1, "--wait", check=False).code == 3
