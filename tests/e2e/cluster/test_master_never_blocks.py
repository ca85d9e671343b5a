"""A master goes on serving whatever its terminal, its files and strangers at its ports do."""

import contextlib
import os
import pty
import select
import signal
import socket
import termios

import pytest
from harness import wait_until
from harness.clustering import VISITORS, wait_for_shares

TALKATIVE = """
    local throng = require "throng"
    throng.user { wait = 0.05, tasks = { function(u) print("at work") u:get("/") end } }
"""


def stopped_terminal():
    """As after Ctrl-S. Returns its two ends, and what lets it go on."""
    reader, writer = pty.openpty()
    termios.tcflow(writer, termios.TCOOFF)
    return reader, writer, lambda: termios.tcflow(writer, termios.TCOON)


def full_pipe():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return reader, writer, lambda: None


@pytest.mark.parametrize("make_output", [stopped_terminal, full_pipe])
def test_a_run_goes_on_while_its_output_is_not_read(throng, target, tmp_path, make_output):
    reader, writer, release = make_output()
    process = throng.start_run(TALKATIVE, "-H", target.url, "-t", 3, "--html", "report.html",
                               stdout=writer, stderr=writer, env={"TERM": "xterm"})
    wait_until((tmp_path / "report.html").exists, "the run to end")
    assert process.running
    release()
    output = b""
    while b"PASS" not in output:
        assert select.select([reader], [], [], 30)[0], output
        output += os.read(reader, 1 << 16)
    result = process.wait()
    os.close(reader)
    os.close(writer)
    assert result.code == 0 and result.summary["total"]["count"] == target.count
    assert target.requests[-1].time - target.requests[0].time > 1.5


def test_a_signal_ends_the_wait_for_a_reader(throng, target, tmp_path):
    reader, writer, _ = full_pipe()
    process = throng.start_run(target.url, "--iterations", 1, "--html", "report.html",
                               stdout=writer)
    wait_until((tmp_path / "report.html").exists, "the run to end")
    process.signal(signal.SIGTERM)
    assert process.wait().summary["verdict"] == "pass"
    os.close(reader)
    os.close(writer)


def test_a_signal_ends_a_master_whose_last_error_is_not_read(throng, target, tmp_path):
    reader, writer, _ = full_pipe()
    process = throng.start_run(target.url, "--ssh", "lab1", "--ssh-command", "sh -c 'touch tried'",
                               stderr=writer)
    wait_until(lambda: (tmp_path / "tried").exists() and not process.children(), "the host to fail")
    wait_until(lambda: process.signal(signal.SIGTERM) or not process.running, "it to end")
    assert process.wait().code in (-signal.SIGTERM, 128 + signal.SIGTERM)
    os.close(reader)
    os.close(writer)


def test_files_that_cannot_be_written_yet_hold_up_only_those_who_wait_for_them(cluster, target,
                                                                               tmp_path):
    for name in "report", "samples":
        os.mkfifo(tmp_path / name)
    cluster.start(VISITORS, "-H", target.url, "--html", "report", "--samples", "samples")
    cluster.ctl("start", "--iterations", 1)
    wait_until(lambda: target.count == 3, "the run's requests")
    samples = open(tmp_path / "samples")
    wait_until(lambda: cluster.stats()["complete"], "the run to end")
    with samples:
        assert [samples.readline().split(",")[2] for _ in range(4)] == [
            "label", "/start", "/work", "/stop"]
    assert cluster.status()["state"] == "stopping"
    wait_until(lambda: [run["complete"] for run in cluster.ctl("runs", "--json").json()["runs"]]
               == [True], "the history to list the run")

    # The next run would write the same files, and so waits behind the report.
    start = cluster.throng.start("ctl", "start", "--master", cluster.address)
    cluster.wait_for_state("hatching")
    stop = cluster.throng.start("ctl", "stop", "--master", cluster.address)
    assert start.wait().code == 2 and "stopped before it began" in start.stderr
    stop.wait_for_log("waiting for the users, the teardown and the output files")
    assert "</html>" in (tmp_path / "report").read_text()
    assert stop.wait().code == 0 and cluster.status()["state"] == "stopped" and target.count == 3


def test_a_start_that_waits_gets_its_own_result_though_another_run_follows(cluster, target,
                                                                           tmp_path):
    os.mkfifo(tmp_path / "junit")
    cluster.start(VISITORS, "-H", target.url, "--junit", "junit")
    start = "ctl", "start", "--master", cluster.address, "--wait", "--json", "--iterations"
    first = cluster.throng.start(*start, 1, "--threshold", "p95 < 1us")
    wait_until(lambda: target.count == 3 and cluster.stats()["complete"], "the first run to end")
    second = cluster.throng.start(*start, 2)
    cluster.wait_for_state("hatching")
    for process, code, count in (first, 1, 3), (second, 0, 4):
        assert "<testsuite" in (tmp_path / "junit").read_text()
        result = process.wait()
        assert (result.code, result.json()["total"]["count"]) == (code, count)


def test_two_signals_end_the_wait_for_a_file(throng, target, tmp_path):
    os.mkfifo(tmp_path / "report")
    process = throng.start_run(target.url, "--iterations", 1, "--html", "report",
                               "--junit", "x.xml")
    wait_until((tmp_path / "x.xml").exists, "the other files")
    process.signal(signal.SIGTERM)
    process.signal(signal.SIGINT)
    result = process.wait()
    assert result.code == 3 and "gave up waiting for a file" in result.stderr


@pytest.mark.parametrize("greeting", [b"", b"\xff"], ids=["silent", "half-a-greeting"])
def test_idle_connections_leave_room_for_commands_and_files(cluster, target, tmp_path, greeting):
    cluster.start(VISITORS, "-H", target.url, "--html", "report.html", web=True,
                  prefix=["prlimit", "--nofile=128"])
    cluster.ctl("start", "-u", 2)
    wait_for_shares(cluster, [2])
    with contextlib.ExitStack() as idle:
        ports = cluster.port, int(cluster.web_url.rpartition(":")[2])
        connections = [idle.enter_context(socket.create_connection(("127.0.0.1", port)))
                       for port in ports for _ in range(200)]
        for connection in connections[:200]:
            with contextlib.suppress(OSError):
                connection.send(greeting)
        cluster.ctl("stop", "--connect-timeout", 8)
        summary = cluster.stats()
    assert summary["verdict"] == "pass" and summary["total"]["count"] == target.count
    assert (tmp_path / "report.html").exists() and "lost" not in cluster.logs
