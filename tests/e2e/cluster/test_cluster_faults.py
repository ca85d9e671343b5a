"""Workers and masters that join, leave, die, freeze and come back."""

import os
import signal
import time

from harness.clustering import (VISITORS, assert_ids_are_held_once, assert_paced, event_kinds,
                                shares, wait_for_shares, workers_seen)
from harness import free_port, is_running, wait_until

IMPATIENT = ("--heartbeat-timeout", 3)


def start_visitors(cluster, target, *options, workers, users):
    cluster.start(VISITORS, "-H", target.url, *IMPATIENT, *options, workers=workers)
    cluster.ctl("start", "-u", users, "-r", 200)
    wait_for_shares(cluster, [users // workers] * workers)
    target.wait_for(users, "/start")


def test_a_late_worker_takes_its_share_at_the_spawn_rate(cluster, target):
    cluster.start(VISITORS, "-H", target.url)
    cluster.ctl("start", "-u", 16, "-r", 8)
    wait_for_shares(cluster, [16])
    cluster.add_worker()
    status = wait_for_shares(cluster, [8, 8])
    assert [worker["classes"] for worker in status["workers"]] == [{"browser": 6, "buyer": 2}] * 2
    target.wait_for(24, "/start")
    assert_paced([request.time for request in target.requests_to("/start")[16:]], 1 / 8)

    cluster.ctl("start", "-u", 6, "-r", 100)
    wait_for_shares(cluster, [3, 3])
    cluster.ctl("stop")
    summary = cluster.stats()
    assert len(target.requests_to("/start")) == 24
    assert (summary["total"]["count"], summary["users"]["peak"]) == (target.count, 16)
    assert summary["verdict"] == "pass" and "joined" in event_kinds(summary)
    assert_ids_are_held_once(target)


def test_a_terminated_worker_drains_and_delivers_its_results(cluster, target):
    start_visitors(cluster, target, workers=3, users=12)
    cluster.workers[0].signal(signal.SIGTERM)
    assert cluster.workers[0].wait().code == 0
    wait_for_shares(cluster, [6, 6])
    cluster.ctl("stop")
    summary = cluster.stats()
    assert len(target.requests_to("/start")) == len(target.requests_to("/stop")) == 16
    assert summary["total"]["count"] == target.count
    assert summary["verdict"] == "pass" and "left" in event_kinds(summary)
    assert_ids_are_held_once(target)


def test_a_killed_workers_users_move_and_the_run_is_invalid(cluster, target):
    start_visitors(cluster, target, workers=3, users=12)
    cluster.workers[0].kill()
    status = wait_for_shares(cluster, [6, 6])
    assert sorted(worker["state"] for worker in status["workers"]) == ["lost", "running", "running"]
    cluster.ctl("stop")
    summary = cluster.stats()
    lost = [event for event in summary["events"] if event["kind"] == "lost"]
    assert summary["verdict"] == "invalid" and len(lost) == 1 and lost[0]["time_s"] > 3
    assert lost[0]["worker"] in summary["reasons"][0]


def test_a_killed_workers_iterations_are_done_by_the_others(cluster, target):
    cluster.start(VISITORS, "-H", target.url, *IMPATIENT, workers=2)
    cluster.ctl("start", "-u", 4, "--iterations", 80, "--allow-lost-workers", 1)
    wait_until(lambda: len(workers_seen(target)) == 2)
    cluster.workers[0].kill()
    cluster.wait_for_state("stopped")
    summary = cluster.stats()
    assert (summary["verdict"], summary["iterations"]["completed"]) == ("pass", 80)


def test_the_rate_holds_as_workers_join_and_leave(cluster, target):
    cluster.start(VISITORS, "-H", target.url)
    cluster.ctl("start", "--rate", "40/s")
    target.wait_for(1, "/work")
    cluster.add_worker()
    wait_until(lambda: len(workers_seen(target)) == 2)
    cluster.workers[0].signal(signal.SIGTERM)
    cluster.workers[0].wait()
    target.wait_for(len(target.requests_to("/work")) + 40, "/work")
    cluster.ctl("stop")
    assert_paced([request.time for request in target.requests_to("/work")[-40:]], 1 / 40)
    assert cluster.stats()["total"]["count"] == target.count


def test_stop_names_a_frozen_worker_whose_results_arrive_once_it_thaws(cluster, target):
    start_visitors(cluster, target, workers=2, users=4)
    cluster.workers[0].signal(signal.SIGSTOP)
    cluster.ctl("stop")
    summary, sent = cluster.stats(), target.count
    frozen = [worker["id"] for worker in summary["workers"] if worker["state"] == "lost"]
    assert summary["verdict"] == "invalid" and frozen[0] in summary["reasons"][0]

    cluster.workers[0].signal(signal.SIGCONT)
    wait_until(lambda: "delivered" in event_kinds(cluster.stats()))
    total = cluster.stats()["total"]
    assert total["count"] <= target.count <= total["count"] + total["interrupted"]
    assert target.count <= sent + 1, "only a request that was half sent when it froze"


def test_workers_stop_without_a_master_and_join_the_next(cluster, target):
    start_visitors(cluster, target, workers=2, users=4)
    cluster.master.kill()
    killed_at = time.monotonic()
    for worker in cluster.workers:
        worker.wait_for_log("no word from the master")

    cluster.start_master(VISITORS, "-H", target.url)
    cluster.wait_for_workers(2)
    assert target.requests[-1].time - killed_at < 3 + 1
    before = target.count
    summary = cluster.ctl("start", "-u", 2, "--iterations", 6, "--wait", "--json").json()
    assert summary["total"]["count"] == target.count - before


def test_a_paused_master_declares_nobody_lost_and_resumes_the_load(cluster, target):
    start_visitors(cluster, target, workers=2, users=4)
    cluster.master.signal(signal.SIGSTOP)
    for worker in cluster.workers:
        worker.wait_for_log("no word from the master")
    cluster.master.signal(signal.SIGCONT)
    target.wait_for(8, "/start")
    wait_for_shares(cluster, [2, 2])
    cluster.ctl("stop")
    summary = cluster.stats()
    assert "is lost" not in cluster.master.log
    total = summary["total"]
    assert total["count"] <= target.count <= total["count"] + total["interrupted"]
    assert summary["verdict"] == "invalid" and "stopped its load" in summary["reasons"][0]


def test_a_spinning_script_overloads_its_worker_but_does_not_lose_it(cluster, throng, target):
    cluster.start("""
        local throng = require "throng"
        throng.user { name = "a", tasks = { function()
          while true do pcall(function() while true do end end) end
        end } }
    """, "--heartbeat-timeout", 2)
    cluster.ctl("start", "-u", 5, "-r", 100)
    cluster.wait_for_status(lambda status: status["workers"][0]["overloaded"])
    cluster.ctl("stop")
    summary = cluster.stats()
    assert summary["script_errors"][0]["message"].startswith("scenario.lua:4:")
    assert "lost" not in event_kinds(summary)
    cluster.ctl("start", throng.write("next.lua", VISITORS), "-H", target.url, "--iterations", 1,
                "--wait")


def test_a_script_that_eats_memory_ends_its_run_but_not_its_worker(cluster, throng, target):
    cluster.start("""
        local throng, hoard = require "throng", {}
        throng.user { name = "a", tasks = { function()
          while true do hoard[#hoard + 1] = string.rep("x", 100000) .. #hoard end
        end } }
    """)
    result = cluster.ctl("start", "--script-memory", 32, "--wait", "--json", check=False)
    assert result.code == 3
    assert result.json()["script_errors"][0]["message"].startswith("scenario.lua:4:")
    cluster.ctl("start", throng.write("next.lua", VISITORS), "-H", target.url, "--iterations", 1,
                "--wait")


def test_a_crashed_child_is_replaced_and_takes_the_load_back(cluster, target):
    cluster.start_master(VISITORS, "-H", target.url, *IMPATIENT)
    parent = cluster.add_worker("--processes", 2)
    cluster.wait_for_workers(2)
    cluster.ctl("start", "-u", 4, "-r", 100)
    wait_for_shares(cluster, [2, 2])
    os.kill(parent.children()[0], signal.SIGKILL)
    cluster.wait_for_status(lambda status: len(status["workers"]) == 3 and shares(status) == [2, 2])
    children = parent.children()
    parent.kill()
    wait_until(lambda: not any(map(is_running, children)), "the children to end")


def test_a_worker_says_when_no_master_answers(throng):
    throng.start("worker", "--master", f"127.0.0.1:{free_port()}").wait_for_log("no master answers")


def test_a_master_short_of_descriptors_says_so_and_serves_on(cluster):
    cluster.start_master(VISITORS, prefix=["prlimit", "--nofile=52"])
    workers = [cluster.add_worker() for _ in range(6)]
    wait_until(lambda: sum(not worker.running for worker in workers) == 2)
    assert all("descriptors for only 4" in worker.log for worker in workers if not worker.running)
    assert len(cluster.status()["workers"]) == 4
