"""Steps: their order, what a failure skips, and running at once."""

import threading

import pytest

from harness import Reply
from harness.scripts import script_errors, steps

PRELUDE = """
    local throng = require "throng"
    local function step(name, fields)
      fields = fields or {}
      fields.name, fields.run = name, fields.run or function(u) u:get("/" .. name) end
      return fields
    end
"""


def test_priority_orders_the_steps_that_are_ready(run, target):
    result = run(PRELUDE + """
    throng.user { steps = {
      step("last", { depends_on_groups = { "au.*" }, priority = -9 }),
      step("second", { groups = { "auth" } }),
      step("third", { groups = { "auth" } }),
      step("first", { groups = { "auth" }, priority = -1 }),
    } }""", "-H", target.url, "--iterations", 2)
    assert target.paths == ["/first", "/second", "/third", "/last"] * 2
    assert set(steps(result).values()) == {(2, 0, 0)}


@pytest.mark.parametrize("parallel", ["false", "true"])
def test_a_failure_skips_dependents_up_to_an_always_run_step(run, target, parallel):
    target.route("/broken", status=500)
    result = run(PRELUDE + f"throng.user {{ parallel = {parallel}," + """ steps = {
      step("broken"),
      step("child", { depends_on = { "broken" } }),
      step("grandchild", { depends_on = { "child", "fine" } }),
      step("cleanup", { depends_on = { "grandchild" }, always_run = true }),
      step("after", { depends_on = { "cleanup" } }),
      step("fine"),
      step("checked", { run = function(u) u:get("/checked"):check(false) end }),
      step("raises", { run = function() error("boom") end }),
      step("gives_up", { run = function(u) u:fail("no") end }),
      step("orphan", { depends_on = { "raises" } }),
    } }""", "-H", target.url, "--iterations", 3)
    passed, failed, skipped = (3, 0, 0), (0, 3, 0), (0, 0, 3)
    assert steps(result) == {
        "broken": failed, "child": skipped, "grandchild": skipped, "cleanup": passed,
        "after": passed, "fine": passed, "checked": failed, "raises": failed, "gives_up": failed,
        "orphan": skipped}
    assert result.summary["total"]["count"] == target.count == 15
    assert result.summary["iterations"]["completed"] == 3


def test_ready_steps_run_at_once(run, target):
    together = threading.Barrier(3, timeout=20)
    for path in "/a", "/b2", "/c":
        target.route(path, lambda request: Reply(body=str(together.wait())))
    result = run(PRELUDE + """
    throng.user { parallel = true, steps = {
      step("a"), step("b1"), step("b2", { depends_on = { "b1" } }), step("c"),
      step("join", { depends_on = { "a", "b2", "c" } }),
    } }""", "-H", target.url, "--iterations", 2)
    assert result.code == 0, result
    assert target.count == 10 and target.paths[4::5] == ["/join"] * 2


def test_on_error_leaves_only_always_run_steps_and_stop_leaves_none(run, target):
    target.route("/broken", status=500)
    result = run(PRELUDE + """
    throng.user { steps = {
      step("first", { priority = -1, run = function(u)
        if u.iteration == 2 then u:stop() end
        u:get("/broken")
        u:get("/never")
      end }),
      step("unrelated"),
      step("cleanup", { always_run = true }),
    } }
    throng.group { name = "g", users = 1, loops = 3, on_error = "next_iteration" }
    """, "-H", target.url)
    assert target.paths == ["/broken", "/cleanup"]
    assert steps(result) == {"first": (1, 1, 0), "unrelated": (0, 0, 2), "cleanup": (1, 0, 1)}


def test_stopping_the_test_now_cuts_off_the_other_steps(run, target):
    def fail_once_the_other_is_busy(request):
        target.wait_for(path="/hang")
        return Reply(status=500)

    target.route("/broken", fail_once_the_other_is_busy)
    target.route("/hang", delay=60)
    result = run(PRELUDE + """
    throng.user { parallel = true, steps = { step("hang"), step("broken"),
      step("cleanup", { depends_on = { "broken" }, always_run = true }) } }
    throng.group { name = "g", users = 1, on_error = "stop_test_now" }
    """, "-H", target.url)
    assert sorted(target.paths) == ["/broken", "/hang"]
    assert (result.summary["total"]["count"], result.summary["total"]["interrupted"]) == (1, 1)
    assert steps(result)["broken"] == (0, 1, 0)


def test_a_long_chain_that_never_waits(run, target):
    result = run(PRELUDE + """
    local chain = { step("s0") }
    for i = 1, 10000 do
      chain[i + 1] = step("s" .. i, { depends_on = { "s" .. i - 1 }, run = function(u)
        assert((u.vars.last or 0) == i - 1)
        u.vars.last = i
      end })
    end
    throng.user { parallel = true, steps = chain,
                  on_stop = function(u) u:get("/" .. u.vars.last) end }
    """, "-H", target.url, "--iterations", 1)
    assert not script_errors(result)
    assert target.paths == ["/s0", "/10000"]
