"""One master with many workers. They are stand-ins that speak the real protocol over CURVE."""

import time
from collections.abc import Iterator
from functools import partial

from harness import BINARY
from lab import open_lab
from rig import SERVER_CORE, Failure, Rig, cpu_percent, memory_bytes
from rows import Cells, Effort, Row, Table


def measure(workers: int, rig: Rig, effort: Effort) -> Iterator[Cells]:
    with open_lab(rig, "items", "-e", "POOL=1") as lab:
        command = [BINARY.parent / "tests/bench/stand_ins", lab.address, workers]
        with rig.running(command, SERVER_CORE) as stand_ins:
            time.sleep(0.1)
            stand_ins.require_running()
            lab.ctl("wait", "--workers", workers, "--max-wait", "2m")
            began = time.monotonic()
            lab.ctl("start", "-u", 100 * workers, "--ramp-up", 0)
            lab.await_state("running")
            started = time.monotonic() - began
            time.sleep(2)
            cpu = cpu_percent([lab.master], 8 * effort.seconds)
            stopped = lab.timed("stop")
            if (names := len(lab.stats()["requests"])) != 50:
                raise Failure(f"the master has {names} of the 50 names")
            yield (f"{workers:,}", f"{cpu:.1f}% of a core",
                   f"{memory_bytes(lab.master, 'VmHWM') / 1e6:.0f} MB",
                   f"{started:.2f} s", f"{stopped:.2f} s")
            lab.ctl("quit")


TABLES = [Table("scale", "The master",
                ("Workers", "CPU", "Peak memory", "`ctl start` until all run", "`ctl stop`"),
                [Row(f"scale-{workers}", partial(measure, workers)) for workers in (100, 1000)])]
