"""The test rig: nginx on one core, a generator on the other, and meters for both."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import BINARY, children_of, wait_until
from harness.nginx import Nginx

Command = Sequence[object]

GENERATOR_CORE, SERVER_CORE = (
    ["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2])

ITEMS = json.dumps({"items": [{"id": n, "name": f"Item {n}", "price": n + 0.5} for n in range(10)]})

# With resumption off, every new TLS connection is a full handshake, for every generator.
LOCATIONS = f"""
    ssl_session_tickets off;
    keepalive_timeout 600;
    default_type application/json;
    location /items/ {{ return 200 '{{"id": 1, "name": "Item 1", "price": 1.5}}'; }}
    location = /count {{ stub_status; }}
    location = /login {{
        add_header Set-Cookie "session=0123456789abcdef; Path=/";
        return 200 '{{"token": "fedcba9876543210"}}';
    }}
    location /shop/ {{
        set $proof "$cookie_session $http_authorization";
        if ($proof != "0123456789abcdef Bearer fedcba9876543210") {{ return 401; }}
        if ($uri = /shop/items) {{ return 200 '{ITEMS}'; }}
        return 200 '{{"ok": true, "id": 1, "name": "Item 1", "price": 1.5}}';
    }}
"""


def family(pid: int) -> list[int]:
    return [pid, *(member for child in children_of(pid) for member in family(child))]


def cpu_seconds(pids: Sequence[int]) -> float:
    """User and system time of all their threads, from each process's CPU clock."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


def cpu_percent(pid: int, seconds: float) -> float:
    before = cpu_seconds([pid])
    time.sleep(seconds)
    return 100 * (cpu_seconds([pid]) - before) / seconds


class Rig:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.env = os.environ | {"THRONG_TOKEN": secrets.token_hex(16)}
        self.nginx = Nginx(directory / "nginx", LOCATIONS, log=False, connections=12000,
                           prefix=SERVER_CORE)
        self._own_requests = 0
        shutil.copytree(Path(__file__).parent / "scripts", directory, dirs_exist_ok=True)
        shutil.copy(self.nginx.authority.certificate, directory / "ca.pem")

    def _status(self) -> list[str]:
        self._own_requests += 1
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.nginx.url}/count") as reply:
            return reply.read().decode().split()

    def served(self) -> int:
        """nginx's own count of the requests that generators have sent it."""
        return int(self._status()[9]) - self._own_requests

    def connections(self) -> int:
        return int(self._status()[2]) - 1

    @contextmanager
    def running(self, command: Command,
                core: Command = GENERATOR_CORE) -> Iterator["subprocess.Popen[str]"]:
        with (self.directory / "output.log").open("a") as log:
            process = subprocess.Popen([str(word) for word in (*core, *command)], text=True,
                                       cwd=self.directory, env=self.env, stdout=log, stderr=log,
                                       stdin=subprocess.DEVNULL)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def output(self, command: Command) -> str:
        return subprocess.run([str(word) for word in (*GENERATOR_CORE, *command)], text=True,
                              cwd=self.directory, env=self.env, capture_output=True).stdout

    def summary(self, *arguments: object) -> Any:
        """The summary of one `throng run`."""
        self.output([BINARY, "run", *arguments, "--workers", 1, "--summary", "summary.json"])
        return json.loads((self.directory / "summary.json").read_text())

    def efficiency(self, command: Command, seconds: float, connections: int = 0,
                   settle: float = 1) -> float:
        """Requests that nginx counts for each CPU-second of the generator and its children, once
        the load is up. So no generator pays for its start or its report."""
        idle = self.served()
        with self.running(command) as process:
            wait_until(lambda: process.poll() is not None or (
                self.served() > idle + 100 and self.connections() >= connections),
                f"load from {command}", timeout=90, interval=0.1)
            assert process.poll() is None, (self.directory / "output.log").read_text()[-2000:]
            time.sleep(settle)
            pids = family(process.pid)
            requests, cpu = self.served(), cpu_seconds(pids)
            time.sleep(seconds)
            return (self.served() - requests) / (cpu_seconds(pids) - cpu)
