"""How much a busy generator adds to the latency that it reports for a target that never varies."""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import delay_target
from harness import free_port
from rig import Program, Rig, cpu_percent, family
from rows import Cells, Effort, Row, Table, progress, spread
from tools import K6, LOCUST, THRONG, Tool, Work, with_peers

DELAY_S = 0.010
WARM_UP_S = 0.5
REQUESTERS = 8
COMPUTERS = 4  # each of which computes for 20 ms in every 100

IDLE = Work("accuracy", "", "probe", [K6, LOCUST], size=REQUESTERS, users=REQUESTERS,
            env={"WARM_UP": WARM_UP_S},
            options=["--warm-up", WARM_UP_S, "--summary", "summary.json"])
BUSY = replace(IDLE, users=REQUESTERS + COMPUTERS)


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def reported_p99(rig: Rig, tool: Tool, program: Program) -> float:
    if tool is THRONG:
        summary = json.loads((rig.directory / "summary.json").read_text())
        return float(summary["total"]["latency_ms"]["p99"])
    figures = re.findall(r"^p99: ([\d.]+)$", program.output(), re.MULTILINE)
    program.require(figures, "gave no p99")
    return float(figures[0])


def observe(rig: Rig, tool: Tool, work: Work, scheme: str, seconds: float) -> tuple[float, float]:
    """The p99 that the tool reports, and the percentage of a core that it used."""
    port = free_port()
    identity = [rig.nginx.certificate, rig.nginx.key] if scheme == "https" else []
    command = [sys.executable, delay_target.__file__, port, DELAY_S, *identity]
    with (rig.serving(command, port) as target,
          tool.running(rig, work, f"{scheme}://127.0.0.1:{port}", seconds) as program):
        # The target has five of its own: the standard three, its listener and its epoll.
        program.run_until(lambda: descriptors(target.pid) >= 5 + REQUESTERS, "its connections")
        pids = family(program.pid)
        time.sleep(WARM_UP_S)
        share = cpu_percent(pids, seconds)
    p99 = reported_p99(rig, tool, program)
    progress(f"  accuracy over {scheme}: {tool.name:7} p99 {p99:6.2f} ms at {share:.0f}% of a core")
    return p99, share


def measure(label: str, scheme: str, rig: Rig, effort: Effort) -> Iterator[Cells]:
    for tool in with_peers(IDLE.peers, effort.peers):
        rounds = [[figure for work in (IDLE, BUSY)
                   for figure in observe(rig, tool, work, scheme, 2 * effort.seconds)]
                  for _ in range(effort.rounds)]
        idle, idle_share, busy, busy_share = map(statistics.median, zip(*rounds))
        errors = [one[2] - one[0] for one in rounds]
        yield (label, tool.name, f"{idle:.2f} ms at {idle_share:.0f}% CPU",
               f"{busy:.2f} ms at {busy_share:.0f}% CPU", spread(errors, "+z.2f", "ms"))


TABLES = [Table("accuracy", "Latency under a busy generator",
                ("Target", "Tool", "p99, idle", "p99, busy", "Error (range)"),
                [Row("accuracy-plain", partial(measure, "10 ms", "http")),
                 Row("accuracy-tls", partial(measure, "10 ms over TLS", "https"))])]
