"""A user's life: hooks, waits, errors, on_error and stopping."""

import collections
from itertools import pairwise

import pytest

from harness import Reply, free_port, wait_until
from harness.scripts import failures, one_task, script_errors

HOOKS = 'on_start = function(u) u:get("/start") end, on_stop = function(u) u:get("/stop") end,'


def group(settings):
    return f"throng.group {{ name = 'crowd', {settings} }}"


def test_users_know_who_they_are_and_keep_their_own_values(run, target):
    hook = "on_start = function(u) assert(u.iteration == 0 and u.unset == nil) end,"
    scenario = one_task("""
        u.vars.sum, u.own = (u.vars.sum or 0) + u.id, (u.own or 0) + 1
        u:sleep(0)
        u:post("/", { json = { u.id, u.name, u.iteration, u.vars.sum, u.own, u.worker } })
    """, user=hook, after=group("users = 4, ramp_up = 0, loops = 2"))
    result = run(scenario, "-H", target.url, "--workers", 2)
    assert result.code == 0, result
    seen = sorted(request.json() for request in target.requests)
    assert [entry[:5] for entry in seen] == [
        [id, f"crowd 1-{id}", n, id * n, n] for id in (1, 2, 3, 4) for n in (1, 2)]
    assert {entry[5] for entry in seen} == {worker["id"] for worker in result.summary["workers"]}


def test_a_long_iteration_can_tell_that_its_user_is_to_stop(run, target):
    result = run(one_task("""
        assert(u.stopping == false)
        repeat u:sleep(0.02) until u.stopping
        u.stopping = false
        u:get("/" .. tostring(u.stopping))
    """), "-H", target.url, "-u", 1, "-t", 1, "--stop-timeout", "10m")
    assert (result.code, [request.path for request in target.requests]) == (0, ["/false"])


def test_tasks_follow_their_weights(run, target):
    result = run("""
        local throng = require "throng"
        local function task(name, weight)
          return { name = name, weight = weight, run = function() throng.counter(name):add() end }
        end
        throng.user { on_start = function(u) u:get("/") end,
                      tasks = { task("a", 6), task("b", 3), task("c", 1) } }
    """, "-H", target.url, "--iterations", 10000, "--seed", 1)
    totals = {counter["name"]: counter["total"] for counter in result.summary["counters"]}
    assert sum(totals.values()) == 10000
    assert totals == pytest.approx({"a": 6000, "b": 3000, "c": 1000}, abs=250)


def test_waits_come_between_iterations(run, target):
    result = run("""
        local throng = require "throng"
        for name, wait in pairs { fixed = 0.1, between = throng.between(0.1, 0.15),
                                  paced = throng.pacing(0.3),
                                  computed = function(u) u:sleep(0.05) return "50ms" end } do
          throng.user { name = name, wait = wait,
                        tasks = { { run = function(u) u:get("/" .. name) end } } }
        end
        throng.group { name = "all", users = 4, ramp_up = 0, loops = 3 }
    """, "-H", target.url)
    assert result.code == 0, result
    for path in "/fixed", "/between", "/computed":
        first, second, third = (request.time for request in target.requests_to(path))
        assert min(second - first, third - second) >= 0.1
    assert result.summary["duration_s"] >= 0.6


def test_pacing_counts_from_the_start_of_the_iteration(throng, target):
    work, period = 0.2, 0.4
    process = throng.start_run(
        one_task(f'u:get("/") u:sleep({work})', user=f"{HOOKS} wait = throng.pacing({period}),"),
        "-H", target.url)

    def times():
        return [request.time for request in target.requests_to("/")]

    # A wait that counted from the end of the iteration could never leave so short a gap.
    target.wait_for(4, "/")
    wait_until(lambda: any(b - a < work + period for a, b in pairwise(times())), "a paced gap")
    process.interrupt()
    process.wait()
    before_the_first = target.requests_to("/start")[0].time
    for number, time in enumerate(times()):
        assert time - before_the_first >= number * period


def test_same_user_false_starts_each_iteration_afresh(run, target):
    target.route("/", headers={"Set-Cookie": "a=1"})
    run(one_task('u:get("/") u:get("/")', after=group("users = 1, loops = 2, same_user = false")),
        "-H", target.url)
    assert [(request.connection, request.headers.get("cookie")) for request in target.requests] == [
        (1, None), (1, "a=1"), (2, None), (2, "a=1")]


def test_script_errors_are_counted_with_their_place_and_the_user_goes_on(run, target):
    result = run(one_task("""
        local function deep() local t = nil; return t.x end
        if u.iteration == 1 then u:transaction("t", function() deep() end) end
        if u.iteration == 2 then error({}) end
        if u.iteration == 3 then coroutine.yield() end
        if u.iteration == 4 then return u:get(false) end
        u:get("/")
        error("plain", 0)
    """), "-H", target.url, "--iterations", 6)
    assert result.code == 3
    assert script_errors(result) == {
        "scenario.lua:3: attempt to index local 't' (a nil value)": 1,
        "scenario.lua:5: error raised with a table, not a message": 1,
        "scenario.lua:6: coroutine.yield works only in a coroutine of your own": 1,
        "scenario.lua:2: the path must be a string, got boolean": 1,
        "scenario.lua:9: plain": 2,
    }
    assert any("scenario.lua:3: in function 'deep'\n  scenario.lua:4" in error["traceback"]
               for error in result.summary["script_errors"])
    assert result.summary["iterations"]["completed"] == 6
    assert result.summary["total"]["count"] == target.count == 2


def test_a_script_that_always_raises_does_not_spin(run, target):
    result = run(one_task('error("boom")'), "-H", target.url, "-t", "500ms")
    assert result.code == 3
    assert "scenario.lua:3: boom" in result.output
    assert script_errors(result)["scenario.lua:3: boom"] < 10 + 10 * result.summary["duration_s"]


def test_a_forgotten_host_is_refused_or_if_that_cannot_be_foreseen_ends_the_run(run):
    result = run(one_task('u:get("/")'), "-t", "1h")
    assert result.code == 2 and "scenario.lua:3: this request has no host" in result.stderr
    result = run(one_task('local path = "/"; u:get(path)'), "-t", "1h")
    assert result.code == 3 and "give -H" in result.output


def test_a_user_that_never_waits_leaves_room_for_the_others(run, target):
    result = run("""
        local throng = require "throng"
        local done = false
        throng.user { name = "busy",
                      tasks = { { run = function(u) if done then u:stop() end end } } }
        throng.user { name = "polite", tasks = { { run = function(u)
          for _ = 1, 20 do u:get("/") end
          done = true
          u:stop()
        end } } }
    """, "-H", target.url, "-u", 2, "--ramp-up", 0)
    assert result.code == 0, result
    assert target.count == 20


def test_users_cannot_run_each_others_code(run, target):
    scenario = one_task("""
        if u.id == 1 then
          first, thread = u, coroutine.running()
          u:sleep(0.3)
          u:get("/never")
        else
          while not first do u:sleep(0.01) end
          assert(select(2, pcall(first.get, first, "/never")):find("another user"))
          assert(not coroutine.resume(thread))
          u:sleep(0.5)
          collectgarbage()
          assert(first.id == 1 and not pcall(first.sleep, first, 1))
          u:get("/")
        end
    """, before="local first, thread", after=group("users = 2, ramp_up = 0, loops = 1"))
    result = run(scenario, "-H", target.url)
    assert target.paths == ["/"]
    assert list(script_errors(result)) == [
        "scenario.lua:6: a script resumed the coroutine of a user"]


SHOP = """
    local throng = require "throng"
    throng.user {
      name = "browser",
      on_start = function(u)
        u.headers.Authorization = "Bearer " .. u:post("/login"):json().token
      end,
      on_stop = function(u) u:post("/logout/" .. u.headers.Authorization:sub(8)) end,
      tasks = { { run = function(u) u:get("/never") end } },
    }
    throng.user { name = "buyer", steps = {
      { name = "cart", run = function(u) u.vars.cart = u:post("/carts"):json().id end },
      { name = "pay", depends_on = { "cart" }, run = function(u) u:post("/never") end },
      { name = "drop", depends_on = { "pay" }, always_run = true,
        run = function(u) u:delete("/carts/" .. u.vars.cart) end },
    } }
    throng.group { name = "all", users = 2, ramp_up = 0, loops = 2 }
"""


@pytest.mark.parametrize("reply", [None, {"error": "down"}, {"token": None, "id": None}, 500,
                                   {"token": False}])
def test_a_failing_target_is_never_a_script_error(run, target, reply):
    target.route("*", status=500, json=reply)
    host = target.url if reply else f"http://127.0.0.1:{free_port()}"
    result = run(SHOP, "-H", host)
    assert (result.code, script_errors(result)) == (1, {})
    assert result.summary["total"]["count"] == result.summary["total"]["failures"] == 3


def test_a_count_missing_from_a_failed_reply_is_no_script_error(run, target):
    target.route("*", status=500, json={})
    result = run(one_task('for page = 1, u:get("/"):json().pages do u:get("/" .. page) end'),
                 "-H", target.url, "--iterations", 1)
    assert (result.code, script_errors(result)) == (1, {})


def test_a_failing_target_does_not_hide_a_broken_script(run, target):
    target.route("*", status=500)
    result = run(one_task("""
        u:get("/"):check(false)
        if u.iteration == 1 then u:gte("/") else error("boom") end
    """), "-H", target.url, "--iterations", 2)
    assert result.code == 3
    assert len(script_errors(result)) == 2


def test_stop_and_on_error_pass_any_pcall(run, target):
    target.route("/broken", status=500)
    result = run("""
        local throng = require "throng"
        local function class(name, on_error, attempt)
          throng.user { name = name, on_stop = function(u) u:get("/stop/" .. name) end,
            tasks = { { run = function(u)
              u:get("/begin/" .. name)
              pcall(attempt, u)
              u:get("/end/" .. name)
            end } } }
          throng.group { name = name, classes = { name }, users = 1, loops = 2,
                         on_error = on_error }
        end
        local function broken(u) u:get("/broken") end
        class("continue", "continue", broken)
        class("next", "next_iteration", broken)
        class("check", "next_iteration", function(u) u:get("/"):check(false) end)
        class("batch", "next_iteration", function(u) u:batch { "/broken", "/" } end)
        class("user", "stop_user", broken)
        class("fail", "stop_user", function(u) u:fail("no") end)
        class("stop", "continue", function(u) u:stop() end)
        class("callback", "continue", function(u) ("x"):gsub(".", function() u:stop() end) end)
    """, "-H", target.url)
    assert (result.code, script_errors(result)) == (1, {})
    counts = collections.Counter(target.paths)
    expected = {"continue": (2, 2), "next": (2, 0), "check": (2, 0), "batch": (2, 0),
                "user": (1, 0), "fail": (1, 0), "stop": (1, 0), "callback": (1, 0)}
    for name, iterations in expected.items():
        assert (counts[f"/begin/{name}"], counts[f"/end/{name}"]) == iterations, name
        assert counts[f"/stop/{name}"] == 1, name
    assert result.summary["total"]["count"] == target.count
    assert result.summary["iterations"]["completed"] == 12


@pytest.mark.parametrize("action, finished", [("stop_test", 1), ("stop_test_now", 0)])
def test_on_error_can_stop_every_worker(run, target, action, finished):
    def fail_once_the_other_is_busy(request):
        target.wait_for(path="/slow")
        return Reply(status=500)

    target.route("/broken", fail_once_the_other_is_busy)
    target.route("/slow", delay=1 if finished else 30)
    result = run(one_task('u:get(u.id == 1 and "/broken" or "/slow")', user="wait = 60,",
                          after=group(f"users = 2, ramp_up = 0, on_error = '{action}'")),
                 "-H", target.url, "--workers", 2)
    assert result.code == 1, result
    assert (result.row("/slow")["count"], result.row("/slow")["interrupted"]) == (
        finished, 1 - finished)


def test_a_failed_on_start_ends_the_user(run, target):
    hooks = HOOKS.replace('u:get("/start")', 'u:fail("no account")')
    result = run(one_task('u:get("/never")', user=hooks), "-H", target.url, "-u", 3, "--ramp-up", 0)
    assert result.code == 1
    assert target.paths == ["/stop"] * 3
    assert failures(result) == {("user", "on_start", "no account"): 3}


def test_shrinking_and_stopping_let_flows_finish(cluster, target):
    cluster.start(one_task('u:post("/create") u:sleep(0.1) u:delete("/delete")', user=HOOKS),
                  workers=2)
    cluster.ctl("start", "-H", target.url, "-u", 20, "-r", 1000)
    target.wait_for(20, "/start")
    cluster.ctl("start", "-u", 5, "-r", 1000)
    target.wait_for(15, "/stop")
    cluster.ctl("stop")
    counts, summary = collections.Counter(target.paths), cluster.stats()
    assert counts["/start"] == counts["/stop"] == 20
    assert counts["/create"] == counts["/delete"] == summary["iterations"]["completed"]
    assert summary["total"]["count"] == target.count


def test_what_is_cut_off_is_counted_and_on_stop_still_runs(cluster, target):
    target.route("/hang", delay=60)
    cluster.start(one_task("""
        u:get("/before")
        if u.id == 1 then u:get("/hang") end
        if u.id == 2 then u:batch { "/hang", "/hang" } end
        if u.id == 3 then u:transaction("t", function() u:sleep(60) end) end
    """, user=HOOKS + "wait = 60,"))
    cluster.ctl("start", "-H", target.url, "-u", 4, "-r", 1000, "--stop-timeout", 0)
    target.wait_for(3, "/hang")
    cluster.wait_for_status(lambda status: cluster.stats()["total"]["count"] == 8)
    cluster.ctl("stop")
    summary = cluster.stats()
    assert len(target.requests_to("/stop")) == 4
    assert (summary["total"]["count"], summary["total"]["interrupted"]) == (12, 3)
    assert (summary["iterations"]["completed"], summary["iterations"]["interrupted"]) == (1, 3)


def test_on_stop_is_not_blamed_for_a_login_that_never_answered(cluster, target):
    target.route("/login", delay=60)
    cluster.start(SHOP)
    cluster.ctl("start", "-H", target.url, "-u", 1, "--stop-timeout", 0)
    target.wait_for(path="/login")
    cluster.ctl("stop")
    summary = cluster.stats()
    assert summary["script_errors"] == []
    assert summary["verdict"] == ("fail" if summary["total"]["hung"] else "invalid")
    [reason] = summary["reasons"]
    assert "hung" in reason or "cut off unanswered" in reason


def test_a_stop_lets_the_request_of_a_wait_function_finish(cluster, target):
    target.route("/wait", delay=0.5)
    cluster.start(one_task("", user='wait = function(u) u:get("/wait") return 600 end,'))
    cluster.ctl("start", "-H", target.url)
    target.wait_for()
    cluster.ctl("stop")
    total = cluster.stats()["total"]
    assert (total["count"], total["interrupted"]) == (1, 0)


def test_scheduled_latency_belongs_to_iterations_of_the_open_model(run, target):
    result = run(one_task('u:get("/")', user=HOOKS + "wait = 60,"),
                 "-H", target.url, "--rate", "100/s", "--iterations", 20)
    row = result.row("/")
    assert row["count"] == 20
    assert row["scheduled_latency_ms"]["mean"] >= row["latency_ms"]["mean"]
    assert result.row("/start")["scheduled_latency_ms"] is None


def test_a_script_that_eats_memory_stops_the_run(run, target):
    result = run(one_task("""
        u:get("/")
        local kept = {}
        while true do pcall(function() kept[#kept + 1] = ("x"):rep(1e5) .. #kept end) end
    """, user=HOOKS), "-H", target.url, "-u", 2, "--script-memory", 32)
    assert result.code == 3
    [message] = script_errors(result)
    assert message.startswith("scenario.lua:5: ") and "memory" in message
    assert "/stop" not in target.paths
