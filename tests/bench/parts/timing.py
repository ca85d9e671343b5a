"""How truly Throng keeps time: its arrival schedule, and the latency that it adds."""

import re
import statistics
from collections.abc import Iterator

from rig import Failure, Rig
from rows import Cells, Effort, Row, Table, spread
from tools import wrk_succeeded

MICROSECONDS = {"us": 1, "ms": 1000, "s": 1_000_000}


def pacing(rig: Rig, effort: Effort) -> Iterator[Cells]:
    for rate in 20000, 50000:
        # Dropped arrivals are a figure here, and no reason to fail.
        runs = [rig.summary("items", "--rate", rate, "-t", 3 * effort.seconds,
                            "--threshold", "dropped >= 0")["iterations"]
                for _ in range(effort.rounds)]
        p50, p99 = ([run["lateness_ms"][key] for run in runs] for key in ("p50", "p99"))
        yield (f"Lateness of arrivals at {rate:,}/s",
               f"p50 {statistics.median(p50):.2f} ms, p99 {spread(p99, '.2f', 'ms')};"
               f" {sum(run['dropped'] for run in runs):,} dropped")


def median_of_wrk(rig: Rig, seconds: float) -> float:
    output = rig.output(["wrk", "-t1", "-c1", f"-d{max(1, seconds):.0f}s", "--latency",
                         f"{rig.nginx.url}/items/1"])
    match = re.search(r"50%\s+([\d.]+)(\w+)", output)
    if not match or not wrk_succeeded(0, output):
        raise Failure(output)
    return float(match[1]) * MICROSECONDS[match[2]]


def latency(rig: Rig, effort: Effort) -> Iterator[Cells]:
    ours, theirs = [], []
    for _ in range(effort.rounds):
        ours.append(rig.summary("items", "-t", effort.seconds)["total"]["latency_ms"]["p50"] * 1000)
        if effort.peers:
            theirs.append(median_of_wrk(rig, effort.seconds))
    beside = f", against wrk's {statistics.median(theirs):.0f} µs" if theirs else ""
    yield "Median latency on one connection", f"{statistics.median(ours):.0f} µs{beside}"


TABLES = [Table("timing", "Timing", ("Measure", "Result"),
                [Row("pacing", pacing), Row("latency", latency)])]
