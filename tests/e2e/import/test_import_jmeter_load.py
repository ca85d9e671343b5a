"""Imported JMeter plans keep their thread groups' schedules and their timers' rates."""

import json
import re
from collections import Counter

import pytest
from harness.importing import convert, gaps, replay
from harness.jmeter_plan import action, element, group, http, part, plan, server, timer


def test_timers_in_scope_add_up_before_each_sampler(play, throng, target):
    play(
        group(
            http("/a"),
            http("/b", timer(100, 20, "UniformRandomTimer")),
            action(1, timer(50, 1, "GaussianRandomTimer"), duration=100),
            http("/c"),
            timer(60),
        )
    )

    first, second = gaps(target.requests)
    assert first > 0.155 and second > 0.255
    assert re.findall(r"u:sleep\((.*)\)", (throng.directory / "imported.lua").read_text()) == [
        "0.06",
        "0.06 + 0.1 + math.random() * 0.02",
        "0.06 + gaussian(0.05, 0.001) + 0.1",
        "0.06",
    ]


def test_phases_and_serialized_groups_keep_their_order(play, target):
    target.route("*", delay=0.05)
    play(
        group(http("/down"), kind="PostThreadGroup"),
        group(http("/first"), threads=2, loops=2),
        group(http("/none"), threads=0),
        group(http("/second")),
        group(http("/up"), kind="SetupThreadGroup"),
        serialize_threadgroups=True,
    )

    assert target.paths == ["/up", *["/first"] * 4, "/second", "/down"]


def test_the_scheduler_delays_ramps_and_ends_a_group(play, target):
    play(
        group(http("/up"), kind="SetupThreadGroup"),
        group(
            http("/${__threadNum}"),
            action(1, duration=100),
            threads=2,
            loops=-1,
            ramp_time=1,
            scheduler=True,
            delay=1,
            duration=2,
        ),
        group(http("/unscheduled"), scheduler=False, delay=600, duration=1),
    )

    start = target.requests[0].time
    assert target.requests_to("/1")[0].time - start > 0.95
    assert target.requests_to("/2")[0].time - start > 1.45
    assert 2 < len(target.requests_to("/1")) <= 21 and "/unscheduled" in target.paths


def test_error_actions(play, target):
    actions = {"continue": 4, "startnextloop": 2, "StopThread": 1}
    for name in actions:
        target.route(f"/{name}/bad", status=500)
    play(
        *[
            group(http(f"/{name}/bad"), http(f"/{name}/next"), loops=2, on_sample_error=name)
            for name in actions
        ],
        code=1,
    )

    assert {name: sum(name in path for path in target.paths) for name in actions} == actions


@pytest.mark.parametrize("name", ["stoptest", "stoptestnow"])
def test_an_error_can_stop_the_test(play, target, name):
    target.route("/bad", status=500)
    play(
        group(http("/bad"), loops=-1, on_sample_error=name),
        group(http("/other", timer(20)), loops=-1),
        code=1,
    )

    assert len(target.requests_to("/bad")) == 1


def test_a_drawn_number_of_threads_is_listed(throng, target):
    text = plan(server(target), group(http("/"), threads="${__Random(2,9)}"))
    scenario, result = convert(throng, "plan.jmx", text, code=1)

    assert "num_threads is known only during the run" in result.stderr
    assert throng("check", scenario).code == 0


def test_threads_from_a_script_are_listed_with_the_function(throng, target):
    users = group(http("/"), threads='${__groovy(System.getenv("USERS"))}')
    scenario, result = convert(throng, "plan.jmx", plan(server(target), users), code=1)

    assert "the function __groovy" in result.stderr and throng("check", scenario).code == 0


def test_a_group_without_threads_runs_when_a_property_gives_it_some(throng, target):
    optional = group(http("/extra"), threads="${__P(extra,0)}")
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), group(http("/")), optional))
    replay(throng, scenario)
    replay(throng, scenario, "-e", "extra=2")
    alone, _ = convert(throng, "plan.jmx", plan(server(target), optional))

    assert Counter(target.paths) == {"/": 2, "/extra": 2}
    assert "threads and loops with -e" in throng("check", alone).stderr


@pytest.mark.parametrize("kind, props", [
    ("LoopController", {"loops": -1}), ("WhileController", {"condition": "true"})])
def test_an_endless_loop_ends_with_its_group(play, target, kind, props):
    target.route("*", delay=0.05)
    result = play(
        group(part(kind, http("/"), **props), threads=2, ramp_time=1, scheduler=True, duration=1),
        options=["--stop-timeout", "10m"],
    )

    assert 2 <= result.row("Request")["count"] == target.count <= 40


def plugin_group(kind, props, *children):
    props = props | {"ThreadGroup.main_controller": {"LoopController.loops": -1}}
    return element(f"org.example.{kind}ThreadGroup", "Users", props, *children)


# Each with its users or rate at some moments, and its length.
SCHEDULES = [
    ("Ultimate", {"ultimatethreadgroupdata": [[10, 5, 10, 20, 4]]},
     {4: 0, 10: 5, 30: 10, 37: 5}, 39),
    ("Ultimate", {"ultimatethreadgroupdata": [[10, 0, 10, 20, 0], ["${__P(n,4)}", 5, 0, 30, 2]]},
     {4: 4, 6: 10, 29: 14, 31: 4, 36: 2}, 37),
    ("Stepping", {"ThreadGroup.num_threads": 10, "Threads initial delay": 2, "rampUp": 4,
                  "Start users count burst": 2, "Start users count": 4, "Start users period": 6,
                  "flighttime": 10, "Stop users count": 5, "Stop users period": 3},
     {1: 0, 7: 2, 14: 4, 20: 6, 30: 10, 37: 5}, 39),
    ("Concurrency", {"TargetLevel": 8, "RampUp": 1, "Hold": 2, "Unit": "M"}, {30: 4, 170: 8}, 180),
    ("Concurrency", {"TargetLevel": 10, "RampUp": 9, "Steps": 3, "Hold": 5, "Unit": "S"},
     {1: 3, 4: 7, 7: 10, 13: 10}, 14),
    ("Arrivals", {"TargetLevel": 120, "RampUp": 1, "Hold": 1, "Unit": "M"}, {30: 1, 90: 2}, 120),
]


@pytest.mark.parametrize("kind, props, levels, length", SCHEDULES)
def test_plugin_thread_groups_become_stages(throng, target, kind, props, levels, length):
    text = plan(server(target), plugin_group(kind, props, http("/")))
    scenario, _ = convert(throng, "plan.jmx", text)
    assert throng("check", scenario).code == 0

    printer = throng.write("print.lua", """
        local throng = require "throng"
        local declare = throng.group
        throng.group = function(group)
          print("<" .. throng.json.encode(group) .. ">")
          declare(group)
        end
        require "imported"
    """)
    declared = json.loads(re.search("<(.*)>", throng("check", printer).output)[1])
    points = [(declared.get("delay", 0), 0)]
    for stage in declared["stages"]:
        points.append((points[-1][0] + stage["over"], stage.get("users", stage.get("rate"))))

    def level_at(moment):
        return sum(a + (b - a) * (moment - start) / (end - start)
                   for (start, a), (end, b) in zip(points, points[1:]) if start <= moment < end)

    assert {moment: level_at(moment) for moment in levels} == levels and points[-1][0] == length


ENDLESS = {"loop": [part("LoopController", http("/"), loops=-1)],
           "timer": [element("ConstantThroughputTimer", "Rate", {"throughput": 0.1, "calcMode": 4}),
                     http("/"), http("/late")]}


@pytest.mark.parametrize("kind", ENDLESS)
@pytest.mark.parametrize("schedule", [{}, {"scheduler": True, "duration": 600}])
def test_a_shorter_run_ends_long_loops_and_waits(play, target, kind, schedule):
    target.route("*", delay=0.05)
    result = play(group(*ENDLESS[kind], loops=-1, **schedule),
                  options=["-t", 1, "--stop-timeout", "10m"])

    assert result.row("Request")["count"] == target.count and set(target.paths) == {"/"}


def test_a_longer_run_goes_on_at_the_same_throughput(play, target):
    play(group(throughput(600, 4), part("LoopController", http("/"), loops=-1), threads=4,
               scheduler=True, duration=1), options=["-t", 3])

    assert 15 < target.count <= 32


def test_a_user_whose_loop_a_falling_stage_ended_comes_back(play, target):
    target.route("*", delay=0.05)
    rows = {"ultimatethreadgroupdata": [[1, 0, 0, 1, 0], [1, 2, 0, 1, 0]]}
    play(plugin_group("Ultimate", rows, http("/first"), *ENDLESS["loop"]),
         options=["--stop-timeout", "500ms"])

    assert len(target.requests_to("/first")) == 2


def test_a_plugin_group_starts_its_users(play, target):
    rows = {"ultimatethreadgroupdata": [[2, 0, 0, 2, 0], [1, 1, 0, 1, 0]]}
    play(plugin_group("Ultimate", rows, http("/${__threadNum}"), action(1, duration=200)))

    assert set(target.paths) == {"/1", "/2", "/3"} and len(target.requests_to("/3")) <= 6


def throughput(each_minute, mode):
    return element("ConstantThroughputTimer", "Rate", {"throughput": each_minute, "calcMode": mode})


def test_throughput_timers_divide_their_rate_among_the_threads(play, target):
    def paced(mode):
        return group(throughput(1200, mode), http(f"/{mode}"), threads=4, loops=6)

    modes = {0: 0.25, "calcMode.3": 1, 4: 1}
    play(*map(paced, modes), options=["--workers", 2])

    for mode, seconds in modes.items():
        times = [request.time for request in target.requests_to(f"/{mode}")]
        assert len(times) == 24 and times[-1] - times[0] > seconds * 0.8


def test_a_throughput_can_be_shared_by_all_groups(play, target):
    timed = {"threads": 5, "loops": -1, "scheduler": True, "duration": 2}
    play(throughput(600, 3), group(http("/a"), **timed), group(http("/b"), **timed),
         options=["--workers", 2])

    assert 10 <= target.count <= 22 and set(target.paths) == {"/a", "/b"}


def test_a_shaping_timer_follows_its_rows_and_then_ends_the_group(play, target):
    rows = {"load_profile": [[0, 20, 1], [40, 40, 1]]}
    shaper = element("kg.apc.jmeter.timers.VariableThroughputTimer", "Shape", rows)
    play(group(shaper, http("/"), threads=10, loops=-1), options=["--workers", 2])

    start = target.requests[0].time
    assert 30 <= target.count <= 50
    assert sum(request.time < start + 0.5 for request in target.requests) < 15
