"""Memory and CPU at rest, at a million users, and over a long run."""

import itertools
import time

from lab import open_lab
from rig import Rig, cpu_percent, memory_bytes

MB = 1_000_000


def idle(rig: Rig) -> None:
    with open_lab(rig, "items.lua") as lab, lab.worker() as worker:
        print("\nIdle (goal: under 0.5% of a core)")
        print(f"  master {cpu_percent(lab.master, 5):.2f}%, worker {cpu_percent(worker, 5):.2f}%")


def memory(rig: Rig) -> None:
    sizes = []
    with open_lab(rig, "items.lua", "-e", "WAIT=600") as lab, lab.worker() as worker:
        for users in 1000, 10000:
            lab.ctl("start", "-u", users, "-r", 5000)
            lab.await_state("running")
            time.sleep(1)
            assert rig.connections() == users
            sizes.append(memory_bytes(worker))
    print("\nMemory for each connected, waiting user (goal: 3,000 bytes)")
    print(f"  {(sizes[1] - sizes[0]) / 9000:,.0f} bytes")


def million(rig: Rig) -> None:
    options = ("-e", "WAIT=30", "-e", "POOL=256")
    with open_lab(rig, "items.lua", *options) as lab, lab.worker() as worker:
        began = time.monotonic()
        lab.ctl("start", "-u", 1_000_000, "-r", 40_000)
        lab.await_state("running")
        hatched = time.monotonic() - began
        time.sleep(35)
        stopped = lab.timed("stop")
        summary = lab.ctl("stats")
        print("\nA million users in one worker, waiting 30 s, over 256 connections")
        print(f"  {summary['users']['peak']:,} hatched in {hatched:.1f} s (goal: 25)")
        print(f"  {summary['total']['count']:,} requests, {summary['total']['failures']} failed")
        print(f"  peak memory {memory_bytes(worker, 'VmHWM') / MB:,.0f} MB (goal: 2,000),"
              f" master {memory_bytes(lab.master, 'VmHWM') / MB:,.0f} MB")
        print(f"  stopped in {stopped:.2f} s (goal: 2)")


def soak(rig: Rig, minutes: int) -> None:
    print(f"\nSoak: the shop flow at full speed for {minutes} minutes, resized every 10 s")
    sizes = itertools.cycle((20, 100))
    with open_lab(rig, "shop.lua", "--summary", "soak.json") as lab, lab.worker() as worker:
        for minute in range(1, minutes + 1):
            for _ in range(6):
                lab.ctl("start", "-u", next(sizes))
                time.sleep(10)
            print(f"  minute {minute:2}: {lab.ctl('stats')['total']['count']:13,} requests,"
                  f" worker {memory_bytes(worker) / MB:.1f} MB,"
                  f" master {memory_bytes(lab.master) / MB:.1f} MB", flush=True)
