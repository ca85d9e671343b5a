"""The wall time of commands that a user waits for."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from harness import BINARY
from rig import Command, Failure, Rig
from rows import Cells, Effort, Row, Table, spread
from tools import K6_RUN


@dataclass(frozen=True)
class Wait:
    name: str
    title: str
    throng: Command  # {url} is filled in
    k6: Command = ()
    file: str = ""
    requests: int = 0


def check(flow: str, *options: object) -> Command:
    return [BINARY, "check", "flows.lua", "-H", "{url}", "-e", f"FLOW={flow}", *options]


def inspect(flow: str, *options: object) -> Command:
    return ["k6", "inspect", "-e", f"FLOW={flow}", *options, "flows.js"]


def groups(count: int, *options: object) -> Command:
    return [BINARY, "run", "groups.lua", "-H", "{url}", "-e", f"COUNT={count}", *options]


ONE_REQUEST = "-e", "FLOW=items", "--iterations", 1
WAITS = [
    Wait("run-one", "`throng run` of one request",
         [BINARY, "run", "flows.lua", "-H", "{url}", *ONE_REQUEST],
         [*K6_RUN, "-e", "HOST={url}", *ONE_REQUEST, "flows.js"], requests=1),
    Wait("run-chain", "`throng run` of 300 groups in a chain", groups(300, "-e", "CHAIN=1"),
         requests=300),
    Wait("run-groups", "`throng run` of 3,000 groups", groups(3000), requests=3000),
    Wait("run-groups-large", "`throng run` of 30,000 groups", groups(30_000), requests=30_000),
    Wait("check-small", "`throng check` of a small scenario", check("shop"), inspect("shop")),
    Wait("check-classes", "`throng check` of 1,000 classes and ten million users",
         [BINARY, "check", "classes.lua", "-H", "{url}", "-u", 10_000_000, "--workers", 100]),
    Wait("check-data", "`throng check` with a CSV file of 100,000 rows",
         check("data", "-e", "FILE=accounts-100000.csv"),
         inspect("load", "-e", "FILE=accounts-100000.csv"), "accounts-100000.csv"),
    Wait("check-data-large", "`throng check` with a CSV file of a million rows",
         check("data", "-e", "FILE=accounts-1000000.csv"), file="accounts-1000000.csv"),
]


def milliseconds(rig: Rig, command: Command, requests: int) -> float:
    rig.await_quiet()
    before, began = rig.nginx.served(), time.monotonic()
    rig.output([str(word).replace("{url}", rig.nginx.url) for word in command])
    elapsed = time.monotonic() - began
    if (served := rig.nginx.served() - before) != requests:
        raise Failure(f"{command[0]} sent {served} requests, not {requests}")
    return 1000 * elapsed


def measure(wait: Wait, rig: Rig, effort: Effort) -> Iterator[Cells]:
    if wait.file:
        rig.provide(wait.file)
    beside = wait.k6 and effort.peers and shutil.which("k6")
    commands = [wait.throng, wait.k6] if beside else [wait.throng]
    rounds = [[milliseconds(rig, command, wait.requests) for command in commands]
              for _ in range(effort.rounds)]
    times = [spread(figures, ",.0f", "ms") for figures in zip(*rounds)]
    yield wait.title, times[0], times[1] if beside else ""


TABLES = [Table("wide", "Start-up", ("Command", "Wall time (range)", "k6"),
                [Row(wait.name, partial(measure, wait), "startup") for wait in WAITS])]
