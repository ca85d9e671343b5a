"""`throng run` and `throng demo`: URLs, options, and the child processes."""

import math
import os
import re
import signal
import urllib.request
from pathlib import Path

import pytest

from harness import free_port, is_running, wait_until

STEADY = """
    local throng = require "throng"
    throng.user { name = "u", wait = 0.05, on_stop = function(u) u:get("/bye") end,
                  tasks = { { name = "t", run = function(u) u:get("/") end } } }
"""


def test_a_url_is_requested_exactly_as_written(run, target):
    body = '"); error("x") --\\n]]\n\N{SNOWMAN}'
    result = run(f"{target.url}/a%20b?x=1&y=2#part", "--iterations=3", "-u2", "-X", "put",
                 "--header", 'X-Note:  "a": b', "--body", body,
                 env={"THRONG_HOST": f"http://127.0.0.1:{free_port()}"})
    assert (result.code, result.summary["total"]["count"], target.count) == (0, 3, 3), result
    for request in target.requests:
        assert (request.method, request.target) == ("PUT", "/a%20b?x=1&y=2")
        assert (request.headers["X-Note"], request.body.decode()) == ('"a": b', body)


def test_a_body_file_is_posted_byte_for_byte(throng, run, target):
    content = bytes(range(256))
    run(target.url, "--iterations", 1, "--body-file", throng.write("body.bin", content))
    assert [(r.method, r.path, r.body) for r in target.requests] == [("POST", "/", content)]


def test_flags_outrank_variables(run, target):
    scenario = """
        local throng = require "throng"
        throng.user { name = "u", tasks = { { name = "t", run = function(u)
          u:get("/" .. throng.env.A .. throng.env.B .. throng.env.C)
        end } } }
    """
    result = run(scenario, "--iterations", 2, "--ramp-up", 0, "-e", "B=flag", "-e", "C=c", env={
        "THRONG_HOST": target.url, "THRONG_ITERATIONS": "bad", "THRONG_HATCH_RATE": "0.001",
        "THRONG_ENV": "A=a\nB=variable", "THRONG_USERS": ""})
    assert target.paths == ["/aflagc"] * 2, result


def test_locusts_flags_are_understood(throng, target):
    target.route("/", status=500)
    result = throng("run", "-f", throng.scenario(STEADY), "--headless", "-H", target.url,
                    "--iterations", 1, "--only-summary", "--exit-code-on-error", 7)
    assert (result.code, target.paths) == (7, ["/", "/bye"]), result


def cores_of_the_container():
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", None)
    return math.inf if quota == "max" else math.ceil(int(quota) / int(period))


@pytest.mark.parametrize("cores, users, workers", [(1, 50, 1), (2, 50, 2), (2, 1, 1)])
def test_there_is_a_worker_for_each_core_but_not_more_than_users(throng, target, tmp_path, cores,
                                                                 users, workers):
    allowed = sorted(os.sched_getaffinity(0))
    if cores > min(len(allowed), cores_of_the_container()):
        pytest.skip(f"needs {cores} cores")
    process = throng.start("run", target.url, "-u", users, "--iterations", 1, "--summary", "s.json",
                           summary_path=tmp_path / "s.json",
                           prefix=["taskset", "-c", ",".join(map(str, allowed[:cores]))])
    assert len(process.wait().summary["workers"]) == workers


def test_ctrl_c_reaches_the_master_alone_and_drains_the_workers(throng, target):
    process = throng.start_run(
        STEADY, "-H", target.url, "-u", 2, "--ramp-up", 0, "-t", 60, "--workers", 2, "-e", "K=hush",
        env={"THRONG_PROCESSES": 3, "THRONG_MASTER_PORT": free_port()})
    wait_until(lambda: target.connections == 2, "both users")
    children = process.children()
    assert len(children) == 2
    for child in children:
        assert os.getpgid(child) != process.pid
        assert Path(f"/proc/{child}/comm").read_text() == "throng\n"
        variables = dict(re.findall(r"(THRONG_\w+)=([^\0]*)",
                                    Path(f"/proc/{child}/environ").read_text()))
        assert list(variables) == ["THRONG_TOKEN"] and variables["THRONG_TOKEN"] != throng.token
        command = Path(f"/proc/{child}/cmdline").read_text()
        assert variables["THRONG_TOKEN"] not in command and "hush" not in command

    process.interrupt()
    result = process.wait()
    assert result.code == 128 + signal.SIGINT, result
    assert result.summary["total"]["count"] == target.count
    assert target.paths.count("/bye") == 2
    assert not any(map(is_running, children))


def test_killing_a_run_leaves_no_orphans(throng, target):
    process = throng.start_run(STEADY, "-H", target.url, "-u", 2, "-t", 60, "--workers", 2,
                               "--heartbeat-timeout", "10m")
    target.wait_for(1)
    children = process.children()
    assert len(children) == 2
    process.kill()
    wait_until(lambda: not any(map(is_running, children)), "the workers to end")


def test_the_demo_agrees_with_its_shop(throng, tmp_path):
    result = throng("demo", "-t", 1, "-u", 8, env={"TMPDIR": tmp_path})
    counted, served = re.search(r"counted ([\d,]+) requests.* counted ([\d,]+)\.",
                                result.stdout).groups()
    assert result.code == 0 and counted == served != "0", result
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["run"], ["run", "--workers", 1]])
def test_the_master_loads_the_scenario_once(throng, target, command):
    path = throng.write("loud.lua", """
        local throng = require "throng"
        print("loading")
        throng.user { tasks = { function(u) u:get("/") end } }
    """)
    result = throng(*command, path, "-H", target.url, "--iterations", 1)
    assert result.code == 0 and result.stderr.count("loading") == 2  # and the one worker does


def test_the_dashboard_of_a_run_takes_the_token_that_throng_token_prints(throng, target):
    process = throng.start_run(target.url, "--rate", 5, "--web", "127.0.0.1:0")
    url, token = process.wait_for_log(r"dashboard: (\S+)/\?token=(\w+)\n").groups()
    assert token == throng("token", "--web").stdout.strip()
    request = urllib.request.Request(f"{url}/api/status")
    request.add_header("Authorization", f"Bearer {token}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert reply.status == 200
