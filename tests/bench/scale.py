"""One master with many workers. They are stand-ins that speak the real protocol over CURVE."""

import time

from harness import BINARY
from lab import open_lab
from rig import SERVER_CORE, Rig, cpu_percent, memory_bytes


def measure(rig: Rig, workers: int) -> None:
    with open_lab(rig, "items.lua", "-e", "POOL=1") as lab:
        command = [BINARY.parent / "tests/bench/stand_ins", lab.address, workers]
        with rig.running(command, SERVER_CORE):
            lab.ctl("wait", "--workers", workers, "--max-wait", "2m")
            began = time.monotonic()
            lab.ctl("start", "-u", 100 * workers, "--ramp-up", 0)
            lab.await_state("running")
            started = time.monotonic() - began
            time.sleep(2)
            cpu = cpu_percent(lab.master, 20)
            stopped = lab.timed("stop")
            summary = lab.ctl("stats")
            assert summary["verdict"] == "pass" and len(summary["requests"]) == 50
            print(f"  {workers:5,} workers: {cpu:4.1f}% of a core,"
                  f" {memory_bytes(lab.master, 'VmHWM') / 1e6:.0f} MB;"
                  f" all running after {started:.2f} s, all stopped after {stopped:.2f} s")
            lab.ctl("quit")


def scale(rig: Rig) -> None:
    print("\nThe master, with stand-in workers that each report 50 names a second")
    print("(goals at 1,000: 25% of a core, 300 MB, 2 s to start and to stop)")
    for workers in 100, 1000:
        measure(rig, workers)
