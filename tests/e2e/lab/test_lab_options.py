"""--ssh with a stand-in for ssh that runs each host's session on this machine."""

import os
import re
import signal

import pytest
from harness import children_of, is_running, wait_until
from harness.clustering import VISITORS, event_kinds, wait_for_shares

# All hosts share one home, as in a lab with NFS. The file `before` runs first in each session.
SSH = """\
    #!/bin/sh
    echo "$@" >> sessions
    [ ! -f before ] || . ./before
    shift
    exec env -u XDG_CACHE_HOME HOME="$PWD/home" PATH="$PWD/bin:/usr/bin:/bin" "$@"
"""


@pytest.fixture
def ssh(throng):
    path = throng.write("remote shell", SSH)
    path.chmod(0o755)
    return "--ssh-command", f"'{path}'"


def sessions(throng):
    return sorted((throng.directory / "sessions").read_text().splitlines())


def descendants(pid):
    return [member for child in children_of(pid) for member in (child, *descendants(child))]


LISTED = ["ann@lab3 sh", "lab1 sh", "lab2 sh", "ssh://[::1]:22 sh", "ssh://lab4:2222 sh"]
TEXT = "# The lab\nlab1, lab2  # fast\n\n  ann@lab3\t\nlab4:2222;[::1]:22,\n\"lab1\""


@pytest.mark.parametrize("content", [
    TEXT.encode(), TEXT.replace("\n", "\r").encode(),
    TEXT.replace("\n", "\r\n").encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode("utf-16"),
    TEXT.replace("fast", "café").encode("latin-1"),
    TEXT.replace(" ", "\N{NO-BREAK SPACE}").encode(),
], ids=["plain", "cr", "bom", "utf-16", "latin-1", "no-break-space"])
def test_a_hosts_file_is_read_however_it_was_saved(throng, ssh, content):
    throng.write("my hosts.txt", content)
    throng.write("before", "exit 1")
    result = throng.run("http://127.0.0.1:9/", "--ssh", "@my hosts.txt", *ssh)
    assert result.code == 2 and "5 of 5 hosts cannot be used" in result.stderr
    assert sessions(throng) == LISTED


@pytest.mark.parametrize("line, complaint", [
    ("-oProxyCommand=true", "is not of the form"), ("ann@-lab", "is not of the form"),
    ("$(true)", "is not of the form"), ("a`true`@lab", "is not of the form"),
    ("lab2 4", '"4" is not of the form'), ("[workers]", "is not of the form"),
    ("lab2:ssh", "is not of the form"), ("127.0.0.2 lab2", "may be one machine"),
])
def test_what_is_not_a_host_is_refused_with_its_line(throng, ssh, line, complaint):
    throng.write("hosts", f"lab1\r\n\r\n{line}\r\n".encode())
    result = throng.run("http://127.0.0.1:9/", "--ssh", "@hosts", *ssh)
    assert result.code == 2 and "--ssh: hosts:3: " in result.stderr and complaint in result.stderr
    assert not (throng.directory / "sessions").exists()


@pytest.mark.parametrize("options, complaint", [
    (["--ssh", "@missing"], "cannot read missing: No such file"),
    (["--ssh", "@/dev/null"], "names no host"), (["--ssh", "@/dev/zero"], "larger than 1 MB"),
    (["--ssh", ",".join(f"lab{n}" for n in range(1001))], "more than 1000 hosts"),
    (["--ssh", "lab1", "--workers", 0], "neither auto nor a number"),
    (["--ssh", "lab1", "--ssh-command", "no-such-ssh"], "no-such-ssh, which was not found"),
    (["--ssh", "lab1", "--ssh-command", "'ssh"], "unclosed quote"),
    ([], "--ssh-command goes with --ssh"), (["--workers", 2], "--workers goes with --ssh"),
])
def test_bad_options_are_refused(throng, ssh, options, complaint):
    result = throng("master", *ssh, *options)
    assert result.code == 2 and complaint in result.stderr


def test_hosts_that_share_a_home_fill_and_mend_one_cache(throng, ssh, target):
    builds = throng.directory / "home/.cache/throng/builds"
    for number in range(5):
        (builds / f"abc{number}").mkdir(parents=True)
        os.utime(builds / f"abc{number}", (number, number))

    def sources(hosts):
        before = target.count
        result = throng.run(target.url, "--ssh", hosts, *ssh, "--iterations", 9, "-u", 3)
        assert result.code == 0 and result.summary["total"]["count"] == target.count - before == 9
        return set(re.findall(r"ready with 1 worker \((\w+)\)", result.stderr))

    assert "copied" in sources("a,b,c")
    assert sorted(path.name for path in builds.glob("abc?")) == ["abc2", "abc3", "abc4"]
    assert sources("a") == {"cached"}
    [program] = builds.glob("*/throng")
    os.truncate(program, 1000)
    assert sources("a") == {"copied"}
    assert not list(builds.glob("*/.part*"))


@pytest.mark.parametrize("name, content, cause", [
    ("bin/uname", "#!/bin/sh\necho Linux s390x", "it runs Linux s390x, and this build is for"),
    ("home", "not a directory", "cannot make a cache"),
    ("bin/head", "#!/bin/sh\necho No space left >&2; exit 1", "No space left | cannot copy throng"),
])
def test_a_host_that_cannot_run_the_program_says_why(throng, ssh, target, name, content, cause):
    throng.write(name, content).chmod(0o755)
    result = throng.run(target.url, "--ssh", "lab1", *ssh, "--iterations", 1)
    assert result.code == 2 and re.search(f"lab1: .*{re.escape(cause)}", result.stderr), result
    assert target.count == 0


def test_a_warning_does_not_hide_a_refusal(throng, ssh, target):
    throng.write("before", "echo Warning: no home >&2; echo This account is closed; exit 1")
    result = throng.run(target.url, "--ssh", "lab1", *ssh)
    assert result.code == 2 and "lab1: Warning: no home | This account is closed" in result.stderr


@pytest.mark.parametrize("name", ["hosts.txt", "./hosts.txt"])
def test_a_file_that_is_given_as_a_host_is_pointed_out(throng, ssh, target, name):
    throng.write("hosts.txt", "lab1")
    throng.write("before", "exit 255")
    result = throng.run(target.url, "--ssh", name, *ssh)
    assert result.code == 2 and "a file of hosts needs @ before its name" in result.stderr


def test_another_installed_version_is_passed_over(throng, ssh, target):
    throng.write("bin/throng", "#!/bin/sh\necho throng 0.0.1 --relay").chmod(0o755)
    result = throng.run(target.url, "--ssh", "lab1", *ssh, "--workers", "auto", "--iterations", 1)
    assert result.code == 0 and "(copied)" in result.stderr, result
    assert f"ready with {len(result.summary['workers'])} worker" in result.stderr


def test_a_signal_ends_the_wait_for_a_silent_host(throng, ssh, target):
    throng.write("before", "exec sleep 600")
    process = throng.start_run(target.url, "--ssh", "lab1", *ssh)
    [session] = wait_until(process.children, "the session to start")
    process.interrupt()
    assert process.wait().code == 128 + signal.SIGINT and not is_running(session)


def test_a_large_file_and_a_workers_log_pass_through_the_session(throng, ssh, target):
    scenario = """
        local throng = require "throng"
        local body = throng.file("body.bin")
        throng.user { tasks = { function(u)
          print("hello from", u.id)
          u:post("/", { body = body })
        end } }
    """
    body = os.urandom(3 << 20)
    result = throng.run(scenario, "-H", target.url, "--ssh", "lab1", *ssh, "--workers", 3, "-u", 3,
                        "--iterations", 3, files={"body.bin": body})
    assert result.code == 0 and [request.body == body for request in target.requests] == [True] * 3
    assert re.search(r"lab1: .*hello from", result.stderr), result


def test_a_stalled_host_delivers_late_and_a_dropped_one_is_reached_again(cluster, ssh, target):
    cluster.start_master(VISITORS, "-H", target.url, "--ssh", "lab1,lab2", *ssh, "--workers", 1,
                         "--heartbeat-timeout", 4)
    cluster.wait_for_workers(2)
    cluster.ctl("start", "-u", 2)
    wait_for_shares(cluster, [1, 1])
    relay = cluster.master.children()[0]
    os.kill(relay, signal.SIGSTOP)
    cluster.master.wait_for_log("is lost")
    os.kill(relay, signal.SIGCONT)
    wait_until(lambda: "joined" in event_kinds(cluster.stats()), "the worker to rejoin")
    cluster.ctl("stop")
    total = cluster.stats()["total"]
    assert total["count"] <= target.count <= total["count"] + total["interrupted"]

    known = {worker["id"] for worker in cluster.status()["workers"]}
    os.kill(relay, signal.SIGKILL)
    cluster.wait_for_status(lambda status: {worker["id"] for worker in status["workers"]} - known)
    assert "the connection was closed; connecting again" in cluster.master.stderr

    started = descendants(cluster.master.pid)
    cluster.master.signal(signal.SIGTERM)
    assert cluster.master.wait().code == 0
    wait_until(lambda: not any(map(is_running, started)), "the hosts' processes to end")


def test_a_host_that_shuts_down_loses_nothing_and_is_reached_again(cluster, ssh, target):
    cluster.start_master(VISITORS, "-H", target.url, "--ssh", "lab1,lab2", *ssh, "--workers", 1)
    cluster.wait_for_workers(2)
    cluster.ctl("start", "-u", 2)
    wait_for_shares(cluster, [1, 1])
    os.kill(cluster.master.children()[0], signal.SIGTERM)
    wait_until(lambda: "joined" in event_kinds(cluster.stats()), "a new worker to join")
    cluster.ctl("stop")
    summary = cluster.stats()
    assert summary["verdict"] == "pass" and summary["total"]["count"] == target.count


def test_a_headless_master_waits_for_every_hosts_workers(cluster, ssh, target):
    result = cluster.start_master(VISITORS, "-H", target.url, "--headless", "-u", 4, *ssh,
                                  "--ssh", "lab1", "--ssh", "lab2", "--workers", 2,
                                  "--iterations", 8).wait()
    assert result.code == 0 and "on 4 workers" in result.stderr, result
    assert "connecting again" not in result.stderr and len(target.requests_to("/work")) == 8
