"""A daemon master on the rig, driven with `throng ctl`."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from harness import BINARY, free_port
from rig import Failure, Rig


@dataclass
class Lab:
    rig: Rig
    address: str
    master: int

    def ctl(self, verb: str, *options: object) -> Any:
        command = [BINARY, "ctl", verb, "--master", self.address, "--json", *options]
        return json.loads(self.rig.output(command))

    def stats(self) -> Any:
        """The summary of a run in which nothing has gone wrong."""
        summary = self.ctl("stats")
        if summary["verdict"] != "pass":
            raise Failure(" ".join(summary["reasons"]))
        return summary

    def timed(self, verb: str, *options: object) -> float:
        began = time.monotonic()
        self.ctl(verb, *options)
        return time.monotonic() - began

    def await_state(self, state: str) -> None:
        self.ctl("wait", "--state", state, "--max-wait", "3m")

    @contextmanager
    def worker(self) -> Iterator[int]:
        with self.rig.running([BINARY, "worker", "--master", self.address]) as process:
            self.ctl("wait", "--workers", 1, "--max-wait", 30)
            yield process.pid


@contextmanager
def open_lab(rig: Rig, flow: str, *options: object) -> Iterator[Lab]:
    address = f"127.0.0.1:{free_port()}"
    with rig.running([BINARY, "master", "flows.lua", "-e", f"FLOW={flow}", "-H", rig.nginx.url,
                      "--bind", address, "--web", "127.0.0.1:0", *options]) as process:
        yield Lab(rig, address, process.pid)
