"""--ssh against real SSH servers in network namespaces. Nothing can connect to the master."""

import functools
import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import BINARY, wait_until
from harness.clustering import VISITORS, assert_ids_are_held_once, event_kinds, wait_for_shares
from harness.network import MASTER
from harness.sshd import SshHosts


@pytest.fixture
def hosts(network, tmp_path):
    network.close_master()
    with SshHosts(network, tmp_path / "hosts") as servers:
        yield servers


@pytest.fixture
def target(network):
    with network.target() as server:
        yield server


@pytest.fixture
def start(throng, network, hosts, target):
    def start_run(names, *options):
        return throng.start_run(VISITORS, "-H", target.url, "--ssh", ",".join(names),
                                "--ssh-command", hosts.command, *options,
                                prefix=network.inside("master"))

    return start_run


def host_of(worker):
    return worker.rsplit("-", 2)[0]


def requests_by_host(target):
    return Counter(host_of(request.query["worker"]) for request in target.requests)


def wait_until_nothing_runs(hosts, *numbers):
    wait_until(lambda: not any(map(hosts.processes, numbers)), "the hosts' processes to end")


def test_three_unlike_hosts_need_nothing_and_their_totals_are_the_targets(start, hosts, target):
    names = [hosts.start(0, bare=True), hosts.start(1, shell="/bin/tcsh"), hosts.start(2)]
    (hosts.home(1) / ".tcshrc").write_text("echo -n Welcome\n")
    (hosts.home(2) / ".local/bin").mkdir(parents=True)
    shutil.copy(BINARY, hosts.home(2) / ".local/bin/throng")

    for sources in ["copied", "copied", "installed"], ["cached", "cached", "installed"]:
        before = target.count
        result = start(names, "--workers", 2, "-u", 6, "--iterations", 30).wait()
        assert result.code == 0, result
        assert result.summary["total"]["count"] == target.count - before > 30
        ready = re.findall(r"(lab\d): ready with 2 workers \((\w+)\)", result.stderr)
        assert sorted(ready) == list(zip(names, sources))
        assert sorted(host_of(w["id"]) for w in result.summary["workers"]) == sorted(2 * names)
        wait_until_nothing_runs(hosts, 0, 1, 2)

    def copied(number):
        files = hosts.home(number).glob(".cache/throng/builds/*/*")
        return {file.name for file in files if not file.is_symlink()}

    assert {"throng", "loader", "libc.so.6", "certificates.pem"} <= copied(0)
    assert "throng" in copied(1) and not {"loader", "libc.so.6"} & copied(1)
    assert not copied(2)


def test_a_host_that_is_cut_off_is_lost_and_ends_its_own_processes(start, network, hosts, target):
    names = [hosts.start(number) for number in range(3)]
    process = start(names, "-u", 6, "-r", 100, "--heartbeat-timeout", 4)
    wait_until(lambda: len(target.requests_to("/start")) == 6 and target.count > 80, "some load")
    network.cut(0)
    wait_until(lambda: len(target.requests_to("/start")) == 8, "two users to move")
    wait_until_nothing_runs(hosts, 0)
    process.interrupt()
    result = process.wait()
    wait_until_nothing_runs(hosts, 1, 2)
    assert network.pids("master") == []

    assert result.code == 3 and event_kinds(result.summary) == ["lost", "stop"], result
    workers = {host_of(worker["id"]): worker for worker in result.summary["workers"]}
    served = requests_by_host(target)
    assert workers["lab0"]["state"] == "lost" and workers["lab0"]["requests"] <= served["lab0"]
    assert [workers[name]["requests"] for name in names[1:]] == [served[name] for name in names[1:]]
    assert_ids_are_held_once(target)


def test_no_token_is_written_down_and_a_killed_master_leaves_nothing(throng, cluster, network,
                                                                     hosts, target):
    cluster.address = f"{MASTER}:5557"
    cluster.ctl = functools.partial(cluster.ctl, prefix=network.inside("master"))
    cluster.start_master(VISITORS, "-H", target.url, "--ssh", f"{hosts.start(0)},{hosts.start(1)}",
                         "--ssh-command", hosts.command, "--workers", 1,
                         prefix=network.inside("master"))
    cluster.wait_for_workers(2)
    cluster.ctl("start", "-u", 2)
    wait_for_shares(cluster, [1, 1])

    pids = network.pids("master") + network.pids(0)
    assert len(hosts.processes(0)) >= 2
    files = [Path(f"/proc/{pid}/cmdline") for pid in pids]
    files += [path for path in hosts.home(0).rglob("*") if path.is_file() and not path.is_symlink()]
    assert not [path for path in files if throng.token.encode() in path.read_bytes()]

    os.kill(cluster.master.pid, signal.SIGKILL)
    wait_until_nothing_runs(hosts, 0, 1)
    wait_until(lambda: network.pids("master") == [], "ssh to end")


def test_each_host_that_cannot_be_used_is_named_with_its_cause(start, network, hosts, target):
    good = hosts.start(0)
    wants_password = hosts.start(1, config="AuthenticationMethods password")
    result = start([good, wants_password, hosts.name(2)], "--iterations", 1).wait()
    assert result.code == 2 and "2 of 3 hosts cannot be used" in result.stderr, result
    assert re.search(r"lab1: .*Permission denied \(password\).*ssh-copy-id", result.stderr)
    assert re.search(r"lab2: .*Connection refused", result.stderr)
    wait_until_nothing_runs(hosts, 0)

    result = start([hosts.start(2, shell="/usr/sbin/nologin")], "--iterations", 1).wait()
    assert result.code == 2 and "lab2: This account is currently not available" in result.stderr

    hosts.known_hosts.write_text("")
    result = start([good], "--iterations", 1).wait()
    assert result.code == 2 and "lab0: Host key verification failed" in result.stderr, result
    assert target.count == 0 and hosts.known_hosts.read_text() == ""
