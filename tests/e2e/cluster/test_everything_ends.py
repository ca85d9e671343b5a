"""No state lasts for ever, and a terminal that closes loses nothing."""

import signal

import pytest
from harness import wait_until
from harness.clustering import VISITORS, wait_for_shares

POLLS_FOR_EVER = """
    local throng = require "throng"
    local function class(name, task) throng.user { name = name, wait = 0.05, tasks = { task } } end
    class("work", function(u) u:get("/work") end)
    class("poll", function(u) while true do u:get("/poll") u:sleep(0.05) end end)
    class("tidy", function(u) u:get("/tidy") end)
    throng.group { name = "main", classes = { "work" }, loops = 1 }
    throng.group { name = "stuck", phase = "%s", classes = { "poll" }, %s }
    throng.group { name = "tidy", phase = "teardown", classes = { "tidy" } }
"""


def test_a_hangup_ends_a_run_as_sigterm_does_however_often_it_comes(throng, target, tmp_path):
    target.route("/stop", delay=0.3)
    process = throng.start_run(VISITORS, "-H", target.url, "-t", 600, "--html", "report.html")
    wait_until(lambda: target.count > 2, "some load")
    process.signal(signal.SIGHUP)
    process.wait_for_log("stopping")
    process.signal(signal.SIGHUP)
    result = process.wait()
    assert result.code == 128 + signal.SIGHUP and (tmp_path / "report.html").exists()
    assert result.summary["total"]["count"] == target.count and result.row("/stop")["count"] == 1


def test_under_nohup_a_hangup_changes_nothing(throng, target):
    process = throng.start_run(VISITORS, "-H", target.url, "--iterations", 6, prefix=["nohup"])
    wait_until(lambda: target.count > 0, "some load")
    process.signal(signal.SIGHUP)
    assert process.wait().code == 0 and len(target.requests_to("/work")) == 6


def test_a_hangup_stops_the_run_that_ctl_waits_for_and_drains_a_worker(cluster, target):
    cluster.start(VISITORS, "-H", target.url)
    waiting = cluster.throng.start("ctl", "start", "--wait", "--master", cluster.address)
    wait_for_shares(cluster, [1])
    waiting.signal(signal.SIGHUP)
    assert waiting.wait().code == 128 + signal.SIGHUP and cluster.status()["state"] == "stopped"

    cluster.ctl("start")
    wait_for_shares(cluster, [1])
    cluster.workers[0].signal(signal.SIGHUP)
    assert cluster.workers[0].wait().code == 0 and len(target.requests_to("/stop")) == 2


@pytest.mark.parametrize("phase, limit", [("setup", ""), ("setup", "iterations = 1"),
                                          ("teardown", "")])
def test_a_setup_or_teardown_that_never_ends_is_cut_off(run, target, phase, limit):
    result = run(POLLS_FOR_EVER % (phase, limit), "-H", target.url, f"--{phase}-timeout", 1,
                 "--stop-timeout", 600)
    reason = f'lua:8: {phase} group "stuck" did not finish within 1s; see --{phase}-timeout'
    assert result.code == 3 and reason in result.stdout, result
    assert len(target.requests_to("/work")) == (phase == "teardown")
    assert len(target.requests_to("/tidy")) == 1


@pytest.mark.parametrize("plan", ["duration = 1.5", "users = 4, ramp_up = 2",
                                  "rate = 2, iterations = 4", "delay = 1.5"])
def test_the_time_that_a_setup_is_planned_to_take_is_not_held_against_it(run, target, plan):
    scenario = POLLS_FOR_EVER.replace("while true do", "do") % ("setup", plan)
    result = run(scenario, "-H", target.url, "--setup-timeout", 1.4)
    assert result.code == 0, result


def test_a_rate_that_no_worker_could_keep_ends_with_every_arrival_counted(run, target):
    result = run("""
        local throng = require "throng"
        throng.user { tasks = { function(u) u:get("/") u:sleep(0.2) end } }
        throng.group { rate = 1e9, arrivals = "poisson", duration = 1, max_users = 2 }
    """, "-H", target.url)
    iterations = result.summary["iterations"]
    assert result.code == 1 and iterations["completed"] == target.count
    assert iterations["dropped"] == pytest.approx(1e9, rel=1e-3)


@pytest.mark.parametrize("limit", ["loops", "iterations"])
def test_a_long_chain_of_groups_runs_in_order_beside_many_others(run, target, limit):
    result = run("""
        local throng = require "throng"
        local next_link
        for i = 1, 300 do
          throng.user { name = "c" .. i, tasks = { function(u) u:get("/link?" .. i) end } }
          next_link = { throng.group { name = "link" .. i, classes = { "c" .. i }, %s = 1,
                                       depends_on = next_link } }
          throng.group { name = "other" .. i, classes = { "other" }, %s = 1 }
        end
        throng.user { name = "other", http = { connections = 2 },
                      tasks = { function(u) u:get("/other") end } }
    """ % (limit, limit), "-H", target.url, "--workers", 2)
    assert result.code == 0 and [group["count"] for group in result.summary["groups"]] == [1] * 600
    assert [request.target for request in target.requests_to("/link")] == [
        f"/link?{number}" for number in range(1, 301)]
