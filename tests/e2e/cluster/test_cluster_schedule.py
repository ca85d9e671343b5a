"""Groups, shapes and arrival rates give the target the same schedule on one worker or three."""

import time
from collections import Counter

import pytest
from harness.clustering import assert_paced
from harness import Reply

PRELUDE = """
    local throng = require "throng"
    local function class(name, wait)
      throng.user { name = name, wait = wait,
        tasks = { function(u) u:get("/" .. name, { query = { id = u.id } }) end } }
    end
"""

one_or_three = pytest.mark.parametrize("workers", [1, 3])


def times(target, path):
    return sorted(request.time for request in target.requests_to(path))


def ids(target, path):
    return sorted(int(request.query["id"]) for request in target.requests_to(path))


@one_or_three
def test_even_arrivals_are_exact_and_interleaved(run, target, workers):
    result = run(PRELUDE + """
        class "fast"; class "slow"
        throng.group { name = "fast", classes = { "fast" }, rate = 30, duration = 3 }
        throng.group { name = "slow", classes = { "slow" }, rate = 0.8, duration = 3 }
    """, "-H", target.url, "--workers", workers)
    assert result.code == 0 and Counter(target.paths) == {"/fast": 90, "/slow": 3}
    assert_paced(times(target, "/fast"), 1 / 30)
    assert_paced(times(target, "/slow"), 1.25)


@one_or_three
def test_totals_of_iterations_and_rows_are_exact(run, target, workers):
    rows = "\n".join(["n", *map(str, range(500))])
    result = run(PRELUDE + """
        class "closed"; class "open"
        local rows = throng.csv("rows.csv", { mode = "once" })
        throng.user { name = "reader",
          tasks = { function(u) u:get("/row", { query = { id = rows:next(u).n } }) end } }
        throng.group { name = "closed", classes = { "closed" }, users = 7, iterations = 1000 }
        throng.group { name = "open", classes = { "open" }, rate = 200, iterations = 50 }
        throng.group { name = "rows", classes = { "reader" }, users = 5 }
        throng.group { name = "rows by rate", classes = { "reader" }, rate = 50 }
    """, "-H", target.url, "--workers", workers, files={"rows.csv": rows})
    assert result.code == 0 and Counter(target.paths) == {"/closed": 1000, "/open": 50, "/row": 500}
    assert ids(target, "/row") == list(range(500))


@one_or_three
def test_phases_and_dependencies_order_groups_across_the_cluster(run, target, workers):
    target.route("/first", delay=0.1)
    result = run(PRELUDE + """
        for _, name in ipairs { "setup", "first", "second", "teardown" } do class(name) end
        throng.group { name = "d", classes = { "teardown" }, phase = "teardown", users = 2 }
        throng.group { name = "c", classes = { "second" }, depends_on = { "b" }, users = 3,
                       loops = 1, delay = 0.3 }
        throng.group { name = "b", classes = { "first" }, users = 4, loops = 2 }
        throng.group { name = "a", classes = { "setup" }, phase = "setup", users = 1, loops = 3 }
    """, "-H", target.url, "--workers", workers)
    assert target.paths == ["/setup"] * 3 + ["/first"] * 8 + ["/second"] * 3 + ["/teardown"] * 2
    assert times(target, "/second")[0] - times(target, "/first")[-1] > 0.4
    assert ids(target, "/second") == [1, 2, 3]
    assert (result.code, result.summary["users"]["peak"]) == (0, 4)


@one_or_three
def test_the_ramp_counts_towards_the_duration(run, target, workers):
    run(PRELUDE + """
        class("a", 60)
        throng.group { name = "g", classes = { "a" }, users = 10, ramp_up = 4, duration = 2 }
    """, "-H", target.url, "--workers", workers)
    assert ids(target, "/a") == [1, 2, 3, 4, 5]
    assert_paced(times(target, "/a"), 0.4)


def test_stages_and_shapes_move_the_load(run, target):
    result = run(PRELUDE + """
        class("staged", 60); class("shaped", 60); class "ramped"
        throng.group { name = "staged", classes = { "staged" },
          stages = { { users = 4, over = 0.4 }, { users = 4, over = 1 }, { users = 0, over = 0.2 },
                     { users = 0, over = 1 }, { users = 2, over = 0.2 }, { users = 2, over = 1 } } }
        throng.group { name = "shaped", classes = { "shaped" },
          shape = function(t) if t < 3.5 then return t < 2 and 2 or 5, 100 end end }
        throng.group { name = "ramped", classes = { "ramped" },
          stages = { { rate = 40, over = 1 }, { rate = 0, over = 1 } } }
    """, "-H", target.url, "--workers", 3)
    assert result.code == 0 and Counter(target.paths) == {"/staged": 6, "/shaped": 5, "/ramped": 40}
    shaped = times(target, "/shaped")
    assert shaped[2] - shaped[1] > 1


def test_poisson_arrivals_follow_the_seed_on_any_number_of_workers(run, target):
    scenario = PRELUDE + """
        class "a"
        throng.group { name = "g", classes = { "a" }, rate = 200, duration = 0.5,
                       arrivals = "poisson" }
    """
    counts = [run(scenario, "-H", target.url, "--seed", seed, "--workers", workers)
              .summary["total"]["count"] for seed, workers in [(1, 1), (1, 3), (2, 3)]]
    assert counts[0] == counts[1] != counts[2]
    assert sum(counts) == target.count


def test_arrivals_with_no_free_user_are_dropped_and_fail_the_run(run, target):
    target.route("/a", delay=2)
    result = run(PRELUDE + 'class "a"', "-H", target.url, "--rate", "100/s", "-u", 12, "-t", 1,
                 "--workers", 3)
    iterations = result.summary["iterations"]
    assert (target.count, iterations["completed"], iterations["dropped"]) == (12, 12, 88)
    assert result.code == 1 and "dropped" in result.stdout


def test_a_frozen_target_shows_in_the_latency_from_the_scheduled_start(run, target):
    first = iter([1])
    target.route("/a", lambda request: Reply(delay=next(first, 0)))
    began = time.monotonic()
    result = run("""
        local throng = require "throng"
        throng.user { name = "a", http = { connections = 1 },
                      tasks = { function(u) u:get("/a") end } }
    """, "-H", target.url, "--rate", "50/s", "-t", 1)
    total = result.summary["total"]
    assert total["count"] == target.count == 50
    # Nothing is answered in the first second, so arrival k waits for at least 1 - k / 50 of it.
    assert total["scheduled_latency_ms"]["mean"] >= 500
    assert total["scheduled_latency_ms"]["p50"] > 450
    # On one connection the requests take turns, so their times from sending cannot overlap.
    assert 1 <= 50 * total["latency_ms"]["mean"] / 1000 <= time.monotonic() - began


def test_the_rate_changes_while_the_run_goes_on(cluster, target):
    cluster.start(PRELUDE + 'class "a"', "-H", target.url, workers=2)
    cluster.ctl("start", "--rate", "0.1/s")
    target.wait_for(1)
    assert "-r does not apply" in cluster.ctl("start", "-r", 5, check=False).stderr
    cluster.ctl("start", "--rate", "20/s")
    target.wait_for(22)
    cluster.ctl("stop")
    assert_paced(times(target, "/a")[1:], 0.05)
    assert cluster.stats()["total"]["count"] == target.count


def test_the_warm_up_is_left_out(run, target):
    result = run(PRELUDE + 'class "a"', "-H", target.url, "--rate", "1/s", "-t", 3,
                 "--warm-up", 1.9, "--workers", 2)
    assert (target.count, result.summary["total"]["count"]) == (3, 1)
    assert result.summary["measured_from_s"] == 1.9


def test_a_stop_is_obeyed_during_a_delay_and_teardown_still_runs(cluster, target):
    cluster.start(PRELUDE + """
        class "late"; class "slow"; class "teardown"
        throng.group { name = "late", classes = { "late" }, users = 1, delay = "1h" }
        throng.group { name = "slow", classes = { "slow" }, users = 9, ramp_up = "1h", loops = 1 }
        throng.group { name = "end", classes = { "teardown" }, phase = "teardown", users = 1 }
    """, "-H", target.url, workers=2)
    cluster.ctl("start")
    target.wait_for(1)
    cluster.ctl("stop")
    assert target.paths == ["/slow", "/teardown"]
