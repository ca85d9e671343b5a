"""How truly Throng keeps time: its arrival schedule, and the latency that it adds."""

import re
import statistics

from rig import Rig

MICROSECONDS = {"us": 1, "ms": 1000, "s": 1_000_000}


def pacing(rig: Rig, rounds: int, seconds: float) -> None:
    print("\nOpen model: how late arrivals start (goal: p99 within 1 ms at 20,000/s)")
    for rate in 20000, 50000:
        runs = [rig.summary("items.lua", "-H", rig.nginx.url, "--rate", rate,
                            "-t", 3 * seconds)["iterations"] for _ in range(rounds)]
        late = {key: [run["lateness_ms"][key] for run in runs] for key in ("p50", "p99")}
        print(f"  {rate:,}/s: p50 {statistics.median(late['p50']):.3f} ms,"
              f" p99 {statistics.median(late['p99']):.3f} ms"
              f" ({min(late['p99']):.3f} to {max(late['p99']):.3f}),"
              f" {sum(run['dropped'] for run in runs)} dropped")


def median_of_wrk(rig: Rig, seconds: float) -> float:
    output = rig.output(["wrk", "-t1", "-c1", f"-d{seconds:.0f}s", "--latency",
                         f"{rig.nginx.url}/items/1"])
    match = re.search(r"50%\s+([\d.]+)(\w+)", output)
    assert match, output
    return float(match[1]) * MICROSECONDS[match[2]]


def latency(rig: Rig, rounds: int, seconds: float) -> None:
    ours, theirs = [], []
    for _ in range(rounds):
        summary = rig.summary("items.lua", "-H", rig.nginx.url, "-t", seconds)
        ours.append(summary["total"]["latency_ms"]["p50"] * 1000)
        theirs.append(median_of_wrk(rig, seconds))
    print("\nMedian latency on one connection (goal: within 20 µs of wrk's)")
    print(f"  Throng {statistics.median(ours):.0f} µs, wrk {statistics.median(theirs):.0f} µs")
