"""Requests for each CPU-second, beside other load generators doing the same work."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from parts.works import GROWTH, HEADLINE, WIDE
from rig import Failure, Program, Rig, cpu_seconds, family
from rows import Cells, Effort, Row, Table, progress, spread
from tools import THRONG, Tool, Work, with_peers

# With fewer, those in flight at a window's two ends would count for too much.
LEAST_REQUESTS = 640
LONGEST_WINDOW = 3  # times the one asked for

# By the name of each work that has been measured, and of each tool: Throng's speed over the tool's.
ratios: dict[str, dict[str, float]] = {}


@contextmanager
def under_load(rig: Rig, tool: Tool, work: Work, seconds: float) -> Iterator[Program]:
    """Enters once the load is up, so that no generator pays for its start or its report."""
    if work.file:
        rig.provide(work.filename)
    with rig.echoing() if work.origin == "ws" else nullcontext():
        target = rig.target
        rig.await_quiet()
        least = target.served() + work.users
        with tool.running(rig, work, target.urls[work.origin], work.settle + seconds) as program:
            program.run_until(
                lambda: target.served() > least and target.connections() >= work.connections,
                "the load")
            time.sleep(work.settle)
            yield program


def window(rig: Rig, program: Program, seconds: float, label: str) -> float:
    """Requests that the target counts for each CPU-second of the program and its children."""
    program.require_running()
    pids = family(program.pid)
    served, cpu, began = rig.target.served(), cpu_seconds(pids), time.monotonic()
    time.sleep(seconds)
    while ((requests := rig.target.served() - served) < LEAST_REQUESTS
           and time.monotonic() - began < LONGEST_WINDOW * seconds):
        time.sleep(0.1)
    program.require_running()
    cpu, elapsed = cpu_seconds(pids) - cpu, time.monotonic() - began
    program.require(requests, "sent nothing")
    progress(f"  {label:44}{1e6 * cpu / requests:9,.1f} µs a request,"
             f" {cpu / elapsed:4.0%} of a core")
    return requests / cpu


def efficiency(rig: Rig, tool: Tool, work: Work, seconds: float) -> float:
    with under_load(rig, tool, work, seconds) as program:
        return window(rig, program, seconds, f"{work.name}: {tool.name}")


def hold(rig: Rig, tool: Tool, work: Work, seconds: int) -> None:
    """Keeps one tool at work for a profiler, which can read the process ids from the output."""
    with under_load(rig, tool, work, seconds) as program:
        print(",".join(map(str, family(program.pid))), flush=True)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            window(rig, program, 1, f"{work.name}: {tool.name}")


def compare(work: Work, rig: Rig, effort: Effort) -> Iterator[Cells]:
    tools = with_peers(work.peers, effort.peers)
    rounds = [[efficiency(rig, tool, work, effort.seconds) for tool in tools]
              for _ in range(effort.rounds)]
    # The median of each round's ratio, so that a drift in the machine's speed cancels.
    ratios[work.name] = {tool.name: statistics.median(one[0] / one[place] for one in rounds)
                         for place, tool in enumerate(tools)}
    ours = [one[0] for one in rounds]
    beside = (f"{ratio:.{2 if ratio < 10 else 1}f} × {name}"
              for name, ratio in ratios[work.name].items() if name != THRONG.name)
    yield work.label, spread(ours, ",.0f"), "; ".join(beside)


def growth(rig: Rig, effort: Effort) -> Iterator[Cells]:
    rounds = [[1e6 / efficiency(rig, THRONG, work, effort.seconds) for work in GROWTH]
              for _ in range(effort.rounds)]
    for work, costs in zip(GROWTH, zip(*rounds)):
        yield work.label, spread(costs, ".1f", "µs")


def count(rig: Rig, effort: Effort) -> Iterator[Cells]:
    rig.await_quiet()
    before = rig.nginx.served()
    counted = rig.summary("shop", "-u", 64, "-t", 2 * effort.seconds)["total"]["count"]
    served = rig.nginx.served() - before
    if counted != served:
        raise Failure(f"Throng counted {counted:,} requests and nginx {served:,}")
    yield f"{counted:,}", f"{served:,}"


def comparisons(works: Sequence[Work]) -> list[Row]:
    return [Row(work.name, partial(compare, work), work.family) for work in works]


COLUMNS = "Work", "Requests per CPU-second (range)", "Throng is"
TABLES = [
    Table("count", "Requests counted", ("By Throng", "By nginx"), [Row("count", count)]),
    Table("speed", "Speed", COLUMNS, comparisons(HEADLINE), rounds=5),
    Table("wide", "Other work", COLUMNS, comparisons(WIDE)),
    Table("growth", "Larger tests", ("Test", "CPU for each request (range)"),
          [Row("growth", growth)]),
]
