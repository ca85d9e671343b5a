"""A master and three workers, each in a network namespace of its own, with a real partition."""

import functools
import time

from harness.clustering import VISITORS, assert_ids_are_held_once, event_kinds, wait_for_shares
from harness import wait_until
from harness.network import MASTER


def test_a_short_cut_stops_nobody_and_a_long_one_loses_no_results(network, cluster):
    with network.target() as target:
        cluster.address = f"{MASTER}:5557"
        cluster.ctl = functools.partial(cluster.ctl, prefix=network.inside("master"))
        cluster.start_master(VISITORS, "-H", target.url, "--heartbeat-timeout", 5,
                             prefix=network.inside("master"))
        for number in range(3):
            cluster.add_worker(prefix=network.inside(number))
        cluster.wait_for_workers(3)
        cluster.ctl("start", "-u", 6, "-r", 100)
        wait_for_shares(cluster, [2, 2, 2])

        network.cut(0)
        cut_at = time.monotonic()
        wait_until(lambda: target.requests[-1].time > cut_at + 1.5, "the load to go on")
        network.heal(0)
        wait_until(lambda: target.requests[-1].time > cut_at + 5.5, "the timeout to pass")
        assert len(target.requests_to("/start")) == 6 and cluster.stats()["events"] == []

        network.cut(0)
        wait_for_shares(cluster, [3, 3])
        network.heal(0)
        wait_for_shares(cluster, [2, 2, 2])
        cluster.ctl("stop")
        summary = cluster.stats()

    total = summary["total"]
    assert total["count"] <= target.count <= total["count"] + total["interrupted"]
    assert total["interrupted"] <= 2
    assert event_kinds(summary) == ["lost", "returned", "delivered", "joined", "stop"]
    assert summary["verdict"] == "invalid"
    assert_ids_are_held_once(target)
