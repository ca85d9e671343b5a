"""The load generators: how each is given a piece of work, stopped, and found to have succeeded."""

import re
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from harness import BINARY
from rig import Command, Program, Rig

K6_RUN = ["k6", "run", "--quiet", "--no-usage-report", "--address", "127.0.0.1:0"]


@dataclass(frozen=True)
class Work:
    """The scripts in scripts/ read it from `variables`."""

    name: str
    title: str
    flow: str
    peers: Sequence["Tool"]
    path: str = "/items/1"  # {file} and {size} are filled in, here and in `title` and `file`
    file: str = ""  # a name that content.py understands
    size: int = 0
    origin: str = "http"  # a key of Server.urls
    users: int = 64
    connections: int = 64  # how many are open once the load is up; 0 if they come and go
    streams: int = 1  # on each connection
    samples: bool = False  # whether every request is written to a file
    env: Mapping[str, object] = field(default_factory=dict)
    options: Command = ()  # for Throng alone
    settle: float = 0.3  # seconds from the load being up to its being measured
    family: str = ""

    def variables(self, url: str) -> list[str]:
        values = {"FLOW": self.flow, "HOST": url, "ROUTE": self.route, "FILE": self.filename,
                  "SIZE": self.size, **self.env}
        return [f"{key}={value}" for key, value in values.items() if value]

    @property
    def filename(self) -> str:
        return self.file.format(size=self.size)

    @property
    def route(self) -> str:
        return self.path.format(size=self.size, file=self.filename)

    @property
    def label(self) -> str:
        return self.title.format(size=self.size)


@dataclass(frozen=True)
class Tool:
    name: str
    program: str
    command: Callable[[Work, str, float], Command]  # of the work, its URL and the seconds needed
    succeeded: Callable[[int, str], object]  # of its exit status and output
    stop: int = signal.SIGTERM  # makes it report and exit; 0 if it ends by itself

    @contextmanager
    def running(self, rig: Rig, work: Work, url: str, seconds: float) -> Iterator[Program]:
        with rig.running(self.command(work, url, seconds), stop=self.stop) as program:
            yield program
            program.require_running()
        program.require(self.succeeded(program.returncode, program.output()), "reported failures")


def each(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def limit(seconds: float) -> str:
    """A duration that ends a generator if the benchmark dies before it can."""
    return f"{seconds + 90:.0f}s"


def throng(work: Work, url: str, seconds: float) -> Command:
    return [BINARY, "run", "flows.lua", "-H", url.replace("ws:", "http:"),
            "-u", work.users, "-t", limit(seconds), "--workers", 1,
            "--ramp-up", work.users // 1000 / 20, *each("-e", work.variables(url)),
            *(["-e", "VERSION=2"] if work.origin.startswith("h2") else []),
            *(["-e", f"POOL={work.connections}"] if work.streams > 1 else []),
            *(["--samples", "samples.csv"] if work.samples else []), *work.options]


def wrk(work: Work, url: str, seconds: float) -> Command:
    return ["env", *work.variables(url), "wrk", "-t1", "-c", work.connections or work.users,
            "-d", limit(seconds), "--timeout", "30s", "-s", "flows_wrk.lua", url + work.route]


def static_wrk(work: Work, url: str, seconds: float) -> Command:
    return wrk(replace(work, flow="fetch"), url, seconds)


def h2load(work: Work, url: str, seconds: float) -> Command:
    # It reports nothing when signalled, so it is given little more time than is needed.
    return ["h2load", "-c", work.connections, "-m", work.streams,
            "-D", f"{1000 * (seconds + 0.6):.0f}ms", url + work.route]


def h2load_grpc(work: Work, url: str, seconds: float) -> Command:
    return [*h2load(work, url, seconds), "-d", work.filename,
            *each("-H", ["content-type: application/grpc", "te: trailers"])]


def k6(work: Work, url: str, seconds: float) -> Command:
    if work.streams > 1:  # Its users share no connections, so only a batch fills one.
        work = replace(work, flow="batch", users=work.connections, size=work.streams)
    return [*K6_RUN, "--insecure-skip-tls-verify", "-u", work.users, "-d", limit(seconds),
            *each("-e", work.variables(url)),
            *(["--out", "csv=samples.csv"] if work.samples else []), "flows.js"]


def locust(work: Work, url: str, seconds: float) -> Command:
    return ["env", *work.variables(url), "locust", "--headless", "--only-summary", "-H", url,
            "-u", work.users, "-r", work.users, "-t", limit(seconds), work.flow.title()]


def throng_succeeded(status: int, output: str) -> object:
    # After a signal, the exit status names the signal and not the verdict.
    return re.search(r"^(PASS\b|Cut short \(pass)", output, re.MULTILINE)


def locust_succeeded(status: int, output: str) -> bool:
    return status == 0


def wrk_succeeded(status: int, output: str) -> bool:
    return status == 0 and not re.search("Socket errors|Non-2xx", output)


def h2load_succeeded(status: int, output: str) -> object:
    return re.search(r" 0 failed, 0 errored, 0 timeout\n.* 0 3xx, 0 4xx, 0 5xx", output)


def k6_succeeded(status: int, output: str) -> bool:
    errors = [line for line in output.splitlines() if "level=error" in line]
    return "failures: 0\n" in output and all("k6 received a" in line for line in errors)


THRONG = Tool("Throng", str(BINARY), throng, throng_succeeded)
WRK = Tool("wrk", "wrk", static_wrk, wrk_succeeded, signal.SIGINT)
WRK_PREPARED = replace(WRK, command=wrk)
WRK_LUA = replace(WRK_PREPARED, name="wrk with Lua")
WRK_ENCODED = replace(WRK_PREPARED, name="wrk, which encodes once")
H2LOAD = Tool("h2load", "h2load", h2load, h2load_succeeded, 0)
H2LOAD_GRPC = replace(H2LOAD, name="h2load, posting the same bytes", command=h2load_grpc)
K6 = Tool("k6", "k6", k6, k6_succeeded)
LOCUST = Tool("Locust", "locust", locust, locust_succeeded)

PEER_PROGRAMS = [tool.program for tool in (WRK, H2LOAD, K6, LOCUST)]


def with_peers(peers: Sequence[Tool], wanted: bool) -> list[Tool]:
    """Throng, and then those of the peers that are installed."""
    return [THRONG, *(peer for peer in peers if wanted and shutil.which(peer.program))]
