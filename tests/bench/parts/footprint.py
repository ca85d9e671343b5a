"""Memory and CPU at rest, at a million users, and over a long run."""

import itertools
import time
from collections.abc import Iterator

from harness import wait_until
from lab import open_lab
from rig import Failure, Rig, cpu_percent, memory_bytes
from rows import Cells, Effort, Row, Table

MB = 1_000_000
RESIZE_S = 10


def idle(rig: Rig, effort: Effort) -> Iterator[Cells]:
    with open_lab(rig, "items") as lab, lab.worker() as worker:
        shares = (f"{cpu_percent([pid], 4):.2f}%" for pid in (lab.master, worker))
        yield "An idle master; an idle worker", f"{'; '.join(shares)} of a core"


def bytes_per_user(rig: Rig, flow: str, *options: str) -> str:
    sizes = []
    rig.await_quiet()
    with open_lab(rig, flow, *options) as lab, lab.worker() as worker:
        for users in 1000, 10000:
            lab.ctl("start", "-u", users, "-r", 5000)
            lab.await_state("running")
            time.sleep(1)
            if rig.target.connections() != users:
                raise Failure(f"{users} users have {rig.target.connections()} connections")
            sizes.append(memory_bytes(worker))
    return f"{(sizes[1] - sizes[0]) / 9000:,.0f} bytes"


def memory(rig: Rig, effort: Effort) -> Iterator[Cells]:
    yield ("Each connected, waiting user, without TLS or the kernel's socket",
           bytes_per_user(rig, "items", "-e", "WAIT=600"))
    with rig.echoing():
        yield ("Each user with an idle WebSocket, likewise",
               bytes_per_user(rig, "idle", "-e", "WAIT=600", "-e",
                              f"ROUTE={rig.target.urls['ws']}/echo"))


def large_upload(rig: Rig, effort: Effort) -> Iterator[Cells]:
    rig.provide(file := "blob-200000.bin")
    with (open_lab(rig, "upload", "-e", f"FILE={file}", "-e", "ROUTE=/upload") as lab,
          lab.worker() as worker):
        lab.ctl("start", "-u", 3, "--iterations", 3)
        wait_until(lambda: lab.ctl("stats")["complete"], "the uploads")
        if (sent := lab.stats()["total"]["bytes_sent"]) < 600 * MB:
            raise Failure(f"only {sent:,} bytes were uploaded")
        yield ("Three users that upload one file of 200 MB: the worker's peak; the master's",
               "; ".join(f"{memory_bytes(pid, 'VmHWM') / MB:.0f} MB"
                         for pid in (worker, lab.master)))


def million(rig: Rig, effort: Effort) -> Iterator[Cells]:
    with open_lab(rig, "items", "-e", "WAIT=30", "-e", "POOL=256") as lab, lab.worker() as worker:
        began = time.monotonic()
        lab.ctl("start", "-u", 1_000_000, "-r", 40_000)
        lab.await_state("running")
        hatched = time.monotonic() - began
        time.sleep(31)  # until each has made its second request
        stopped = lab.timed("stop")
        if (peak := lab.stats()["users"]["peak"]) != 1_000_000:
            raise Failure(f"only {peak:,} users ran")
        yield ("A million users in one worker, waiting 30 s between requests, over 256 connections",
               f"{memory_bytes(worker, 'VmHWM') / MB:,.0f} MB")
        yield "Starting them at 40,000 a second, from `ctl start` to `running`", f"{hatched:.1f} s"
        yield "Stopping them", f"{stopped:.1f} s"


def soak(rig: Rig, effort: Effort) -> Iterator[Cells]:
    sizes = itertools.cycle((20, 100))
    end = 60 * effort.soak_minutes
    with open_lab(rig, "shop", "--summary", "soak.json") as lab, lab.worker() as worker:
        for second in range(RESIZE_S, round(end) + 1, RESIZE_S):
            lab.ctl("start", "-u", next(sizes))
            time.sleep(RESIZE_S)
            if second == RESIZE_S or second % 60 == 0 or second + RESIZE_S > end:
                yield (f"{second // 60}:{second % 60:02}", f"{lab.stats()['total']['count']:,}",
                       *(f"{memory_bytes(pid) / MB:.1f} MB" for pid in (worker, lab.master)))


TABLES = [
    Table("footprint", "Memory and rest", ("Measure", "Result"),
          [Row("memory", memory), Row("large-upload", large_upload), Row("million", million),
           Row("idle", idle)]),
    Table("soak", "Soak", ("Time", "Requests", "Worker", "Master"), [Row("soak", soak)]),
]
