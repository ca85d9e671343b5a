"""A steady set of workers: the split, the ramp, resizing, stopping, and exact totals."""

import json
import signal
from collections import Counter

from harness.clustering import VISITORS, assert_paced, shares, wait_for_shares
from harness import wait_until
from harness.nginx import Nginx

GET = """
    local throng = require "throng"
    throng.user { name = "a", tasks = { function(u) u:get("/") end } }
"""


def test_a_scripted_session_from_start_to_quit(cluster, target):
    cluster.start(VISITORS, workers=3)
    cluster.ctl("start", "-u", 10, "-r", 5, "-H", target.url)
    status = wait_for_shares(cluster, [4, 3, 3])
    assert (status["users"], status["classes"]) == (10, {"browser": 8, "buyer": 2})
    assert [worker["hatch_rate"] for worker in status["workers"]] == [1.667] * 3

    cluster.ctl("stop")
    summary = cluster.stats()
    assert summary["complete"] and summary["verdict"] == "pass"
    assert summary["total"]["count"] == target.count
    assert sum(worker["requests"] for worker in summary["workers"]) == target.count
    assert summary["users"] == {"peak": 10, "planned": 10, "classes": {"browser": 8, "buyer": 2}}
    starts = target.requests_to("/start")
    assert sorted(int(request.query["id"]) for request in starts) == list(range(1, 11))
    assert_paced([request.time for request in starts], 0.2)

    cluster.ctl("quit")
    assert [process.wait().code for process in (cluster.master, *cluster.workers)] == [0] * 4


def test_many_workers_ramp_one_user_at_a_time_with_a_user_for_each_class(cluster, target):
    cluster.start_master("""
        local throng = require "throng"
        for i = 1, 30 do
          throng.user { name = "c" .. i, wait = 60, tasks = { function(u) u:get("/") end } }
        end
    """)
    cluster.add_worker("--processes", 16)
    cluster.wait_for_workers(16)
    cluster.ctl("start", "-u", 30, "-r", 10, "-H", target.url)
    status = wait_for_shares(cluster, [2] * 14 + [1] * 2)
    assert list(status["classes"].values()) == [1] * 30
    target.wait_for(30)
    assert_paced([request.time for request in target.requests], 0.1)


def test_growing_stops_nobody_and_shrinking_starts_nobody(cluster, target):
    cluster.start(VISITORS, "-H", target.url, workers=3)
    cluster.ctl("start", "-u", 8, "-r", 100)
    wait_for_shares(cluster, [3, 3, 2])
    cluster.ctl("start", "-u", 20, "-r", 100)
    assert wait_for_shares(cluster, [7, 7, 6])["classes"] == {"browser": 15, "buyer": 5}
    assert not target.requests_to("/stop")

    cluster.ctl("start", "-u", 4, "-r", 10)
    assert wait_for_shares(cluster, [2, 1, 1])["classes"] == {"browser": 3, "buyer": 1}
    assert_paced([request.time for request in target.requests_to("/stop")], 0.1)
    cluster.ctl("stop")
    assert len(target.requests_to("/start")) == len(target.requests_to("/stop")) == 20
    summary = cluster.stats()
    assert (summary["total"]["count"], summary["users"]["peak"]) == (target.count, 20)


def test_flows_finish_when_users_are_shrunk_and_stopped(cluster, target):
    cluster.start("""
        local throng = require "throng"
        throng.user { name = "a", tasks = { function(u)
          u:post("/create"); u:sleep(0.3); u:post("/delete")
        end } }
    """, "-H", target.url, workers=2)
    cluster.ctl("start", "-u", 20, "-r", 200)
    wait_for_shares(cluster, [10, 10])
    cluster.ctl("start", "-u", 5, "-r", 200)
    wait_for_shares(cluster, [3, 2])
    cluster.ctl("stop")
    paths = Counter(target.paths)
    assert paths["/create"] == paths["/delete"] == cluster.stats()["iterations"]["completed"]


def test_stop_waits_for_slow_replies_on_every_worker(cluster, target):
    target.route("/", delay=1)
    cluster.start_master(GET, "-H", target.url)
    cluster.add_worker("--processes", 10)
    cluster.wait_for_workers(10)
    cluster.ctl("start", "-u", 10, "-r", 1000)
    target.wait_for(10)
    cluster.ctl("stop")
    total = cluster.stats()["total"]
    assert (total["count"], total["interrupted"]) == (target.count, 0)


def test_fifty_runs_in_a_row_each_stop_for_good(cluster, target):
    cluster.start(GET, "-H", target.url, "--only-summary", workers=2)
    for _ in range(50):
        before = target.count
        cluster.ctl("start", "-u", 2, "-r", 1000)
        target.wait_for(before + 1)
        assert cluster.ctl("stop", "--json").json()["state"] == "stopped"
        assert cluster.stats()["total"]["count"] == target.count - before


def test_the_count_equals_that_of_nginx_after_the_run_time_and_after_ctrl_c(throng, tmp_path):
    with Nginx(tmp_path / "nginx") as server:
        timed = throng.run(GET, "-H", server.url, "-u", 8, "-t", "0.5s", "--workers", 2)
        counted = timed.summary["total"]["count"]
        assert timed.code == 0 and len(server.requests(counted)) == counted

        process = throng.start_run(GET, "-H", server.url, "-u", 8, "-t", "1m", "--workers", 2)
        server.requests(counted + 1)
        process.interrupt()
        cut_short = process.wait()
        counted += cut_short.summary["total"]["count"]
        assert cut_short.code == 130 and len(server.requests(counted)) == counted


def test_a_signal_is_the_normal_end_of_a_run_that_has_no_other(throng, target):
    process = throng.start_run(GET, "-H", target.url)
    target.wait_for()
    process.signal(signal.SIGTERM)
    assert process.wait().code == 0


def test_a_second_signal_cuts_requests_off(throng, target):
    target.route("/", delay=120)
    process = throng.start_run(GET, "-H", target.url, "-u", 3, "-t", "5m", "--stop-timeout", "5m",
                               "--timeout", "5m")
    target.wait_for(3)
    process.interrupt()
    process.wait_for_log("second signal")
    process.interrupt()
    result = process.wait()
    assert (result.code, result.summary["total"]["interrupted"]) == (130, 3)


def test_modules_and_data_reach_workers_and_edits_reach_the_next_run(cluster, throng, target):
    files = {"lib/paths.lua": "return { base = '/old/' }", "data/rows.csv": "n\n1\n"}
    cluster.start("""
        local throng, paths = require "throng", require "lib.paths"
        local rows = throng.csv("data/rows.csv")
        throng.user { name = "a", tasks = { function(u) u:get(paths.base .. rows:next(u).n) end } }
    """, "-H", target.url, "--iterations", 4, "-u", 2, workers=2, files=files)
    cluster.ctl("start", "--wait")
    throng.write("lib/paths.lua", "return { base = '/new/' }")
    cluster.ctl("start", "--wait")
    cluster.ctl("start", throng.write("other.lua", GET + "-- " + "x" * 3_000_000), "--wait")
    assert target.paths == ["/old/1"] * 4 + ["/new/1"] * 4 + ["/"] * 4


def test_a_headless_master_runs_once_and_ends_its_workers(cluster, target, tmp_path):
    workers = [cluster.add_worker() for _ in range(2)]
    master = cluster.start_master(GET, "--headless", "--expect-workers", 2, "-H", target.url,
                                  "-u", 4, "--iterations", 100, "--summary", "out.json")
    assert [process.wait().code for process in (master, *workers)] == [0, 0, 0]
    assert json.loads((tmp_path / "out.json").read_text())["total"]["count"] == target.count == 100


def test_a_headless_master_gives_up_on_workers_that_never_come(cluster, target):
    result = cluster.start_master(GET, "--headless", "--expect-workers", 2, "-H", target.url,
                                  "--expect-workers-max-wait", "0.2s").wait()
    assert result.code == 2 and "only 0 of 2 expected workers" in result.stderr


def test_reset_keeps_the_users_and_starts_the_count_afresh(cluster, target):
    cluster.start(VISITORS, "-H", target.url, workers=2)
    cluster.ctl("start", "-u", 4, "-r", 100)
    wait_until(lambda: cluster.stats()["total"]["count"] > 4)
    before = cluster.stats()["total"]["count"]
    cluster.ctl("reset")
    assert shares(cluster.status()) == [2, 2]
    cluster.ctl("stop")
    assert 4 <= cluster.stats()["total"]["count"] <= target.count - before


def test_commands_that_cannot_be_obeyed_say_why_and_change_nothing(cluster, target):
    def refusal(*command):
        result = cluster.ctl(*command, check=False)
        assert result.code == 2
        return result.stderr

    cluster.start_master(VISITORS, "-H", target.url)
    cluster.wait_for_state("ready")
    assert "no worker" in refusal("start")
    assert "no run" in refusal("stats")
    cluster.add_worker(prefix=["prlimit", "--nofile=256"])
    cluster.wait_for_workers(1)
    assert "file descriptors" in refusal("start", "-u", 500)
    assert target.count == 0

    cluster.ctl("start", "-u", 2)
    assert "file descriptors" in refusal("start", "-u", 500)
    assert "--host cannot change" in refusal("start", "-u", 3, "-H", "http://127.0.0.1:1")
    assert "driven by users" in refusal("start", "--rate", "5/s")
    wait_for_shares(cluster, [2])


def test_no_output_may_replace_one_of_the_scenarios_files(cluster, throng, target):
    rows = throng.write("rows.csv", "n\n1\n")
    scenario = throng.write("reads.lua", GET + 'throng.csv("rows.csv")')
    before = scenario.read_text(), rows.read_text()
    for option, name in ("--summary", "reads.lua"), ("--samples", "rows.csv"):
        result = throng("run", scenario.name, "-H", target.url, "--iterations", 1, option, name)
        assert result.code == 2 and name in result.stderr

    # A daemon's scenario can come to read the file after the master has started.
    cluster.start(GET, "-H", target.url, "--samples", "rows.csv")
    throng.write("scenario.lua", before[0])
    result = cluster.ctl("start", "--iterations", 1, check=False)
    assert result.code == 2 and "rows.csv" in result.stderr
    assert (scenario.read_text(), rows.read_text()) == before and target.count == 0
