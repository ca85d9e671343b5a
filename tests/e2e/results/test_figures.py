"""Figures that must be exact: waits inside Throng, totals, single samples and the peak."""

import csv

import pytest

from harness import Reply, wait_until
from harness.scripts import one_task


def samples(tmp_path):
    return list(csv.DictReader((tmp_path / "run.jtl").open()))


def test_each_name_has_its_own_series_blocks_and_examples(run, target):
    target.route("/rare", status=503)
    result = run(one_task('for _ = 1, 20 do u:get("/") end; u:get("/rare")'),
                 "-H", target.url, "-u", 2, "--ramp-up", 0, "--workers", 2, "-t", 2)
    rows = result.summary["requests"]
    assert sum(point["requests"] for row in rows for point in row["series"]) == target.count
    assert sum(block["count"] for row in rows for block in row["blocks"]) == target.count
    rare = result.row("/rare")
    assert [point["time_s"] for point in rare["series"][:2]] == [0, 1]
    assert sum(point["failures"] for point in rare["series"]) == rare["count"]
    examples = result.summary["examples"]
    assert {example["name"] for example in examples["slowest"]} == {"/", "/rare"}
    assert {example["name"] for example in examples["failed"]} == {"/rare"}


def test_time_in_a_pools_queue_is_shown_and_judged(run, target):
    target.route("/", delay=0.1)
    result = run(one_task('u:get("/")', user="http = { connections = 1 },",
                          after="throng.group { users = 10, loops = 1 }"),
                 "-H", target.url, "--threshold", "max < 800ms")
    total = result.summary["total"]
    assert result.code == 1 and "with time queued" in result.stdout
    assert result.summary["thresholds"][0]["value"] == total["scheduled_latency_ms"]["max"] > 900
    assert sum(count for _, count in total["scheduled_histogram"]) == 10


@pytest.mark.parametrize("engine", ["native", "curl"])
@pytest.mark.parametrize("connections", ['"per_user"', 5])
def test_there_is_no_scheduled_latency_where_nothing_queues(run, target, engine, connections):
    result = run(one_task('u:get("/")', user=f"http = {{ connections = {connections} }},"),
                 "-H", target.url, "-u", 3, "--ramp-up", 0, "--iterations", 30, "--engine", engine)
    assert result.summary["total"]["scheduled_latency_ms"] is None
    assert result.summary["workers"][0]["generator_delay_ms"]["min"] >= 0


def test_on_start_is_not_charged_to_the_requests_that_follow(run, target):
    target.route("/login", delay=2)
    result = run(one_task('u:get("/items")', user='on_start = function(u) u:get("/login") end,'),
                 "-H", target.url, "--rate", 10, "-t", 0.3,
                 "--threshold", "max < 2s, request=/items")
    assert (result.code, result.row("/items")["count"]) == (0, 3), result
    assert result.summary["iterations"]["lateness_ms"]["max"] < 2000


def test_requests_that_are_sent_again_are_counted(run, target):
    answered = set()

    def answer_once(request):
        reused = request.connection in answered
        answered.add(request.connection)
        return Reply(raw=b"", close=True) if reused else Reply()

    target.route("/", answer_once)
    result = run(target.url, "--iterations", 20)
    assert (result.row("/")["count"], result.row("/")["resent"], target.count) == (20, 19, 39)
    assert "19 resent" in result.stdout


def test_a_worker_whose_delay_is_in_its_latencies_is_saturated(run, target):
    target.route("/", delay=0.005)
    scenario = one_task("""
        -- One user computes throughout: users that took turns could fall into step.
        while u.id == 1 and requests < 30 do
          local done = throng.now() + 0.05
          while throng.now() < done do end
          u:sleep(0.001)
        end
        u:get("/")
        requests = requests + 1
    """, before="local requests = 0")
    result = run(scenario, "-H", target.url, "-u", 4, "--ramp-up", 0, "--iterations", 40,
                 "--engine", "curl")
    [worker] = result.summary["workers"]
    assert worker["saturated"] and worker["inflates_latency"], result
    assert "the latencies are partly its own" in result.stdout


def test_long_numbers_keep_their_digits_in_shared_values(run, target):
    numbers = '{"a":[1234567890123456789,-123456789012345678901234567890],"b":0.1,"c":"},:"}'
    target.route("/seed", body=numbers)
    result = run("""
        local throng = require "throng"
        throng.user { name = "seeder", tasks = { function(u)
          throng.shared.all = u:get("/seed"):json()
          throng.shared.id = throng.shared.all.a[1]
        end } }
        throng.user { name = "reader", tasks = { function(u)
          u:post("/" .. throng.shared.id, { json = throng.shared.all })
        end } }
        throng.group { phase = "setup", classes = { "seeder" } }
        throng.group { users = 3, loops = 1 }
    """, "-H", target.url, "--workers", 3)
    assert result.code == 0, result
    sent = [request.body.decode() for request in target.requests_to("/1234567890123456789")]
    assert sent == [numbers] * 3


def test_more_results_in_a_second_than_one_message_holds_all_arrive(run, target):
    result = run(one_task("""
        u:get("/")
        for i = 1, 20000 do u:transaction(("n"):rep(450) .. i, function() end) end
    """), "-H", target.url, "--iterations", 1, "--max-names", 100000, "--only-summary")
    assert result.code == 0, result
    assert sum(row["count"] for row in result.summary["transactions"]) == 20000


@pytest.mark.parametrize("task", [
    'local r = u:get("/a") u:get("/slow") r:check(false)',
    'if u.kept then u.kept:check(false) end u.kept = u:get("/a") u:get("/slow")',
])
def test_a_reply_that_is_checked_later_fails_in_the_samples_too(run, target, tmp_path, task):
    target.route("/slow", delay=0.3)
    result = run(one_task(task), "-H", target.url, "--iterations", 5, "--samples", "run.jtl")
    lines = samples(tmp_path)
    assert len(lines) == target.count == 10
    assert sum(line["success"] == "false" for line in lines) == result.row("/a")["failures"] >= 4
    assert not result.summary["warnings"]


def test_a_check_that_comes_after_its_line_is_reported(run, target):
    result = run(one_task('u:get("/")', user="""on_start = function(u) u.kept = u:get("/a") end,
                                                on_stop = function(u) u.kept:check(false) end,"""),
                 "-H", target.url, "--iterations", 5, "--samples", "run.jtl")
    assert result.row("/a")["failures"] == 1
    assert "--samples lacks 1 of the failures" in " ".join(result.summary["warnings"])


def test_samples_count_the_users_of_their_own_group(run, target, tmp_path):
    run(one_task('u:get("/")', user="wait = 0.3,", after="""
        throng.group { name = "two", users = 2, duration = 1.5 }
        throng.group { name = "three", users = 3, duration = 1.5 }
    """), "-H", target.url, "--samples", "run.jtl")
    assert {(line["threadName"].split()[0], line["grpThreads"], line["allThreads"])
            for line in samples(tmp_path)} == {("two", "2", "5"), ("three", "3", "5")}


def test_a_reset_starts_the_peak_afresh(cluster, target):
    cluster.start(one_task('u:get("/")', user="wait = 0.2,"), "-H", target.url, "--ramp-up", 0)
    for users in 40, 4:
        cluster.ctl("start", "-u", users, "--ramp-up", 0)
        cluster.wait_for_status(lambda status: status["users"] == users)
    cluster.ctl("reset")
    assert cluster.stats()["users"]["peak"] == 4
    wait_until(lambda: len(cluster.stats()["series"]) > 1, "two more seconds")
    cluster.ctl("stop")
    assert cluster.stats()["users"] == {"peak": 4, "planned": 4, "classes": {"tester": 4}}


def test_the_peak_leaves_out_the_warm_up(run, target):
    result = run(one_task('u:get("/")', user="wait = 0.1,", after="""
        throng.group { name = "early", users = 9, duration = 0.2 }
        throng.group { name = "late", users = 2, duration = 2 }
    """), "-H", target.url, "--warm-up", 1.5)
    assert (result.summary["users"]["peak"], result.summary["users"]["planned"]) == (2, 2)
