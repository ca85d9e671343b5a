"""Scenarios and readings that the cluster tests share."""

from itertools import pairwise

# Each user says when it starts and stops, and on which worker.
VISITORS = """
    local throng = require "throng"
    local function report(path)
      return function(u) u:get(path, { query = { id = u.id, worker = u.worker } }) end
    end
    local function class(name, weight)
      throng.user { name = name, weight = weight, wait = 0.1,
        on_start = report("/start"), on_stop = report("/stop"), tasks = { report("/work") } }
    end
    class("browser", 3)
    class("buyer", 1)
"""


def shares(status):
    """The users on each worker that is not lost, most first."""
    return sorted((worker["users"] for worker in status["workers"] if worker["state"] != "lost"),
                  reverse=True)


def wait_for_shares(cluster, expected):
    return cluster.wait_for_status(lambda s: shares(s) == expected and s["state"] == "running")


def workers_seen(target, path="/work"):
    return {request.query["worker"] for request in target.requests_to(path)}


def event_kinds(summary):
    return [event["kind"] for event in summary["events"]]


def assert_paced(times, interval):
    """A busy machine can make nearly every request late, but none early, so only the least late
    are judged. In bursts no two of those are neighbours; at another rate all are at one end."""
    offsets = [time - index * interval for index, time in enumerate(sorted(times))]

    def late_by_less_than(margin):
        return [index for index, offset in enumerate(offsets) if offset - min(offsets) < margin]

    assert any(b - a == 1 for a, b in pairwise(late_by_less_than(interval / 2))), offsets
    punctual = late_by_less_than(max(interval / 2, 0.05))
    assert punctual[-1] - punctual[0] >= len(offsets) // 2, offsets


def assert_ids_are_held_once(target):
    """Once another worker has started a user with an id, the earlier one sends nothing more."""
    holders = {}
    for request in target.requests:
        user, worker = request.query["id"], request.query["worker"]
        if request.path == "/start":
            holders[user] = worker
        assert holders[user] == worker, f"user {user} ran on two workers"
