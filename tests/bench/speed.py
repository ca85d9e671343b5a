"""Requests for each CPU-second, beside other load generators doing the same work."""

import shutil
import statistics
from dataclasses import dataclass, field

from harness import BINARY
from rig import Command, Rig

# Every generator is stopped long before this.
LIMIT_S = 300


@dataclass
class Work:
    key: str
    title: str
    generators: dict[str, Command]  # Throng first
    goals: dict[str, float]  # the least ratio of Throng's figure to a peer's
    connections: int = 64
    figures: dict[str, list[float]] = field(default_factory=dict)

    def median(self, name: str) -> float:
        return statistics.median(self.figures[name])

    def ratio(self, name: str) -> float:
        """The median over rounds, so that a drift in the machine's speed cancels."""
        pairs = zip(self.figures["Throng"], self.figures[name])
        return statistics.median(ours / theirs for ours, theirs in pairs)


def throng(url: str, *options: object, users: int = 64, script: str = "items.lua") -> Command:
    return [BINARY, "run", script, "-H", url, "-u", users, "-t", LIMIT_S, "--workers", 1, *options]


def wrk(url: str, *options: object, connections: int = 64) -> Command:
    return ["wrk", "-t1", f"-c{connections}", f"-d{LIMIT_S}s", *options, f"{url}/items/1"]


def k6(url: str, flow: str = "items") -> Command:
    return ["k6", "run", "--quiet", "--no-usage-report", "--address", "127.0.0.1:0",
            "--insecure-skip-tls-verify", "-u", 64, "-d", f"{LIMIT_S}s",
            "-e", f"HOST={url}", "-e", f"FLOW={flow}", "k6.js"]


def locust(url: str, user: str) -> Command:
    return ["locust", "--headless", "--only-summary", "-u", 64, "-r", 64, "-t", LIMIT_S, "-H", url,
            user]


def works(rig: Rig) -> list[Work]:
    url, tls = rig.nginx.url, rig.nginx.tls_url
    trust, curl = ("-e", "CA=ca.pem"), ("--engine", "curl")
    return [
        Work("plain", "64 users, each URL built and each status checked",
             {"Throng": throng(url), "wrk": wrk(url),
              "wrk with Lua": wrk(url, "-s", "items_wrk.lua"), "k6": k6(url),
              "Locust": locust(url, "Items")},
             {"wrk": 1.05, "wrk with Lua": 1.2, "k6": 7, "Locust": 13}),
        Work("tls", "The same over TLS", {"Throng": throng(tls, *trust), "wrk": wrk(tls)},
             {"wrk": 1}),
        Work("connections", "The same with 10,000 connections",
             {"Throng": throng(url, users=10000), "wrk": wrk(url, connections=10000)},
             {"wrk": 1}, connections=10000),
        Work("handshakes", "A new TLS connection for each request",
             {"Throng": throng(tls, *trust, "-e", "CLOSE=1"),
              "wrk": wrk(tls, "-H", "Connection: close")}, {"wrk": 0.9}, connections=0),
        Work("shop", "Shop flow: JSON login, cookie, token, parsed replies",
             {"Throng": throng(url, script="shop.lua"), "k6": k6(url, "shop"),
              "Locust": locust(url, "Shop")}, {"k6": 6, "Locust": 8}),
        Work("curl", "libcurl engine, HTTP/1.1", {"Throng": throng(url, *curl), "k6": k6(url)},
             {"k6": 3}),
        Work("curl-connections", "libcurl engine, 5,000 connections",
             {"Throng": throng(url, *curl, users=5000), "itself at 64": throng(url, *curl)},
             {"itself at 64": 0.5}),
        Work("http2", "libcurl engine, HTTP/2 over TLS",
             {"Throng": throng(tls, *trust, "-e", "VERSION=2"), "k6": k6(tls),
              "h2load": ["h2load", "-c64", "-m1", "-D", LIMIT_S, f"{tls}/items/1"]}, {"k6": 2}),
    ]


def settling_time(command: Command) -> float:
    """Long enough for a second's ramp, and for thousands of connections to open."""
    return 3 if any(word in (5000, 10000, "-c10000") for word in command) else 1


def measure(rig: Rig, work: Work, rounds: int, seconds: float) -> None:
    present = {name: command for name, command in work.generators.items()
               if shutil.which(str(command[0]))}
    for _ in range(rounds):
        for name, command in present.items():
            figure = rig.efficiency(command, seconds, work.connections, settling_time(command))
            work.figures.setdefault(name, []).append(figure)

    print(f"\n{work.title}")
    for name in work.generators:
        if name not in present:
            print(f"  {name:14} skipped: not installed")
            continue
        figures = work.figures[name]
        line = f"  {name:14}{work.median(name):9,.0f}  ({min(figures):,.0f} to {max(figures):,.0f})"
        if name != "Throng":
            line = f"{line:48}Throng is {work.ratio(name):5.2f} x"
        if name in work.goals:
            met = work.ratio(name) >= work.goals[name]
            line += f"  goal {work.goals[name]:g} {'met' if met else 'MISSED'}"
        print(line, flush=True)


def check_count(rig: Rig) -> None:
    before = rig.served()
    total = rig.summary("shop.lua", "-H", rig.nginx.url, "-u", 64, "-t", 2)["total"]
    served = rig.served() - before
    print(f"Throng counted {total['count']:,} requests and nginx {served:,}.")
    assert (total["count"], total["failures"]) == (served, 0)


def growth(rig: Rig, rounds: int, seconds: float) -> None:
    url = rig.nginx.url
    pooled = ("-e", "POOL=64")
    cases: dict[str, tuple[Command, float]] = {
        "64 users, 100 names": (throng(url, *pooled, "-e", "NAMES=100"), 1),
        "640 users": (throng(url, *pooled, "-e", "NAMES=100", users=640), 1),
        "1,000 names": (throng(url, *pooled, "-e", "NAMES=1000"), 1),
        "ten times as long": (throng(url, *pooled, "-e", "NAMES=100"), 1 + 9 * seconds),
    }
    figures: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, (command, settle) in cases.items():
            figures[name].append(1e6 / rig.efficiency(command, seconds, settle=settle))
    print("\nCPU microseconds for each request over 64 connections, at ten times each size")
    for name, costs in figures.items():
        print(f"  {name:22}{statistics.median(costs):6.2f}  ({min(costs):.2f} to {max(costs):.2f})")
