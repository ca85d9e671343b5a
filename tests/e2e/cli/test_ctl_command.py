"""`throng ctl`, `throng worker --processes`, and the script in deploy/ that uses them."""

import json
import os
import re
import signal
from pathlib import Path

from harness import BINARY, ROOT, free_port, is_running, wait_until

STEADY = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.05, on_stop = function(u) u:get("/bye") end,
                  tasks = { { name = "t", run = function(u) u:get("/") end } } }
"""


def test_no_master_is_exit_2(cluster):
    for verb, *options in ["status", "--connect-timeout", 0.2], ["wait", "--max-wait", 0.2]:
        result = cluster.ctl(verb, *options, check=False)
        assert result.code == 2 and cluster.address in result.stderr, result


def test_wait_outlasts_a_late_master_and_says_what_it_gave_up_on(throng, cluster):
    waiting = throng.start("ctl", "wait", "--master-host", "127.0.0.1", "--master-port",
                           cluster.port, "--workers", 1, "--connect-timeout", 30)
    cluster.add_worker()
    cluster.start_master()
    assert waiting.wait().stdout == "ready: 0 users on 1 worker\n"
    result = cluster.ctl("wait", "--workers", 2, "--max-wait", 2, check=False,
                         env={"THRONG_MASTER_PORT": free_port()})
    assert result.code == 2 and "1 of 2 workers" in result.stderr, result


def test_each_verb_answers_in_words(cluster, target):
    cluster.start(STEADY, "-H", target.url, workers=2)
    assert "scenario.lua is" in cluster.ctl("start", "-u", 3, "--ramp-up", 0).stdout
    cluster.wait_for_status(lambda status: status["users"] == 3 and status["state"] == "running")
    status = cluster.ctl("status").stdout
    assert status.startswith("scenario.lua is running: 3 users on 2 workers\nClasses: reader 3\n")
    assert sorted(re.findall(r"running +(\d) +\d+% .* ms  reader \1", status)) == ["1", "2"]
    assert "afresh" in cluster.ctl("reset").stdout
    assert "is stopped: 0 users" in cluster.ctl("stop").stdout
    assert "/bye" in cluster.ctl("stats").stdout
    cluster.ctl("quit")
    assert [process.wait().code for process in (cluster.master, *cluster.workers)] == [0, 0, 0]


def test_start_sends_a_scenario_and_waits_for_its_verdict(throng, cluster, target, tmp_path):
    cluster.start()
    broken = cluster.ctl("start", throng.write("broken.lua", "\nnot lua"), check=False)
    assert broken.code == 2 and "broken.lua:2" in broken.stderr, broken

    throng.write("sent/path.lua", 'return "/from-module"')
    scenario = throng.write("sent/main.lua", STEADY.replace('"/"', "path").replace(
        "local throng", 'local path = require "path" local throng'))
    options = [scenario, "-H", target.url, "--iterations", 2, "--wait"]
    assert "/from-module" in cluster.ctl("start", *options, "--summary", "s.json").stdout
    assert json.loads((tmp_path / "s.json").read_text())["total"]["count"] == target.count == 3

    failed = cluster.ctl("start", *options, "--threshold", "count > 9", "--json", check=False)
    assert (failed.code, failed.json()["verdict"]) == (1, "fail")
    unwritable = cluster.ctl("start", *options, "--html", "no/such/r.html", check=False)
    overwriting = cluster.ctl("start", *options, "--summary", "sent/path.lua", check=False)
    assert (unwritable.code, overwriting.code, target.count) == (2, 2, 6)
    assert "from-module" in (tmp_path / "sent/path.lua").read_text()


def test_interrupting_a_waiting_start_stops_the_run(throng, cluster, target):
    cluster.start(STEADY, "-H", target.url)
    waiting = throng.start("ctl", "start", "--master", cluster.address, "-t60", "--wait", "--json")
    target.wait_for(1)
    waiting.interrupt()
    result = waiting.wait()
    assert result.code == 128 + signal.SIGINT, result
    assert result.json()["total"]["count"] == target.count
    assert cluster.status()["state"] == "stopped"


def test_a_crashed_process_is_replaced_and_sigterm_drains_all(cluster, target):
    cluster.start_master(STEADY, "-H", target.url, "--heartbeat-timeout", 3)
    parent = cluster.add_worker(env={"THRONG_PROCESSES": 2}, prefix=["prlimit", "--nofile=64:512"])
    cluster.wait_for_workers(2)
    victim, survivor = parent.children()
    assert re.search(r"open files +512 +512", Path(f"/proc/{victim}/limits").read_text())
    first = {worker["id"] for worker in cluster.status()["workers"]}

    os.kill(victim, signal.SIGKILL)
    parent.wait_for_log(f"{victim} died")

    def replaced(status):
        live = {worker["id"] for worker in status["workers"] if worker["state"] != "lost"}
        return len(live) == 2 and live != first

    cluster.wait_for_status(replaced)
    assert survivor in parent.children() and len(parent.children()) == 2

    cluster.ctl("start", "-u", 2, "--ramp-up", 0)
    wait_until(lambda: target.connections == 2, "both users")
    parent.signal(signal.SIGTERM)
    assert parent.wait().code == 0
    assert target.paths.count("/bye") >= 2
    cluster.ctl("stop")
    assert cluster.stats()["total"]["count"] == target.count


def test_refused_processes_are_not_restarted(cluster):
    cluster.start_master()
    result = cluster.add_worker("--processes", 2, env={"THRONG_TOKEN": "x" * 20}).wait()
    assert result.code == 2 and "token" in result.stderr and "another in" not in result.stderr


def test_killing_the_parent_leaves_no_orphans(cluster):
    parent = cluster.add_worker("--processes", 2)
    wait_until(lambda: len(parent.children()) == 2, "two children")
    children = parent.children()
    parent.kill()
    wait_until(lambda: not any(map(is_running, children)), "the children to end")


def step_load(throng, cluster, *arguments):
    return throng(*arguments, binary=ROOT / "deploy/scripts/step-load.sh", env={
        "THRONG_MASTER": cluster.address, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"})


def test_the_step_load_script_drives_a_cluster(throng, cluster, target, tmp_path):
    cluster.start_master(STEADY, "-H", target.url, "--ramp-up", 0)
    workers = cluster.add_worker("--processes", 2)
    result = step_load(throng, cluster, 2, 0.2, 2, 5)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (result.code, cluster.master.wait().code, workers.wait().code) == (0, 0, 0), result
    assert (target.paths.count("/bye"), summary["total"]["count"]) == (5, target.count)


def test_the_step_load_script_exits_with_the_verdict(throng, cluster, target, tmp_path):
    target.route("/", status=503)
    cluster.start(STEADY, "-H", target.url, "--ramp-up", 0)
    result = step_load(throng, cluster, 1, 0.2, 2)
    assert result.code == 1 and "FAIL" in result.stdout, result


def test_the_step_load_script_starts_no_new_run_after_an_early_end(throng, cluster, target):
    target.route("/", status=503)
    cluster.start(STEADY + 'throng.group { on_error = "stop_test" }', "-H", target.url)
    result = step_load(throng, cluster, 1, 0.5, 1, 2, 3)
    assert (result.code, target.paths.count("/")) == (1, 1), result


def test_result_waits_writes_the_outputs_and_exits_with_the_verdict(cluster, target, tmp_path):
    target.route("/bye", status=500)
    cluster.start(STEADY, "-H", target.url)
    assert "no run yet" in cluster.ctl("result", check=False).stderr
    cluster.ctl("start", "-t", 0.5)
    result = cluster.ctl("result", "--summary", "run.json", "--junit", "run.xml", check=False)
    summary = json.loads((tmp_path / "run.json").read_text())
    assert (result.code, summary["total"]["count"]) == (1, target.count)
    assert "FAIL  GET /bye" in result.stdout and "<failure" in (tmp_path / "run.xml").read_text()
    assert cluster.ctl("result", "--exit-code-on-error", 7, check=False).code == 7
    assert cluster.ctl("result", "--json", check=False).json()["verdict"] == "fail"


def test_a_signal_to_result_leaves_the_run_going(throng, cluster, target):
    cluster.start(STEADY, "-H", target.url).ctl("start", "-t", "1h")
    waiting = throng.start("ctl", "result", "--master", cluster.address)
    target.wait_for(3)
    waiting.signal(signal.SIGTERM)
    waiting.wait()
    assert cluster.status()["state"] == "running"
    cluster.ctl("start", "-t", "2h")
    cluster.ctl("stop")
    closing_view = cluster.ctl("result").stdout
    assert re.match(r"\nCut short after \S+ of 2h\S*: stopped by command", closing_view)


def test_locust_workers_get_their_options_off_the_command_line(throng, cluster):
    scenario = throng.write("s.lua", STEADY + 'assert(throng.env.A .. throng.env.B == "hush,2")')
    parent = cluster.add_worker("--locust", scenario, "--processes", 2, "-e", "A=hush,", "-eB=2",
                                "-H", f"http://{cluster.address}")
    parent.wait_for_log(r"(?s)no authentication.*no authentication")
    for child in parent.children():
        assert "hush" not in Path(f"/proc/{child}/cmdline").read_text()
    parent.signal(signal.SIGTERM)
    assert parent.wait().code == 0
