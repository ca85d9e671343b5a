"""The status and the results group workers by their host."""

import re
import signal

from harness import Reply, wait_until
from harness.clustering import VISITORS, event_kinds, wait_for_shares


def test_one_slow_host_stands_out(cluster, target):
    target.route("/work", lambda request: Reply(delay=0.4 * ("lab10" in request.query["worker"])))
    cluster.start_master(VISITORS, "-H", target.url)
    cluster.add_worker("--machine", "lab10")
    cluster.add_worker("--machine", "lab-2", "--processes", 2)
    cluster.wait_for_workers(3)
    cluster.ctl("start", "-u", 60, "-r", 1000)
    status = cluster.wait_for_status(lambda s: any(host["slow"] for host in s["hosts"]))
    assert [(host["name"], host["workers"], host["users"], host["slow"])
            for host in status["hosts"]] == [("lab-2", 2, 40, False), ("lab10", 1, 20, True)]
    assert re.search(r"^lab10 .*\(slow\) +running +1 +20 .*\n  lab10-\d+",
                     cluster.ctl("status").stdout, re.M)

    cluster.ctl("stop")
    summary = cluster.stats()
    for host in summary["hosts"]:
        served = [r for r in target.requests if r.query["worker"].startswith(host["name"])]
        own = [w["requests"] for w in summary["workers"] if w["host"] == host["name"]]
        assert host["requests"] == sum(own) == len(served)
    assert summary["hosts"][1]["latency_ms"]["p95"] >= 396
    wait_until(lambda: re.search(r"^Host +Workers.*\nlab10 .*\(slow\) +1 .*\nlab-2.* +2 ",
                                 cluster.master.stdout, re.M), "the closing view")


def test_many_workers_are_one_row_that_opens(cluster):
    cluster.start_master()
    cluster.add_worker("--machine", "big", "--processes", 17)
    cluster.wait_for_workers(17)
    assert re.search(r"\nbig +ready +17 [^\n]*\n$", cluster.ctl("status").stdout)
    assert cluster.ctl("status", "--each-worker").stdout.count("  big-") == 17


def test_the_verdict_names_one_worker_of_a_lost_host(cluster, target):
    cluster.start_master(VISITORS, "-H", target.url, "--heartbeat-timeout", 4)
    host = cluster.add_worker("--machine", "big", "--processes", 4)
    cluster.wait_for_workers(4)
    cluster.ctl("start", "-u", 4, "-r", 100)
    wait_for_shares(cluster, [1] * 4)
    host.signal(signal.SIGKILL)
    cluster.wait_for_state("stopped")
    summary = cluster.stats()
    first, more = [reason for reason in summary["reasons"] if "big" in reason]
    assert first.startswith("worker big-") and more == "other workers on big were lost too"
    assert event_kinds(summary).count("lost") == 4


def test_a_name_that_is_not_plain_is_refused(cluster):
    result = cluster.add_worker("--machine", "my \x1b[2Jlab").wait()
    assert result.code == 2 and "--machine: a name has" in result.stderr
