"""The test rig: nginx on one core, a generator on the other, and meters for both."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import content
from harness import BINARY, accepts_connections, children_of, free_port, wait_until
from server import Server, Target

Command = Sequence[object]

GENERATOR_CORE, SERVER_CORE = (
    ["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2])


class Failure(Exception):
    """A program did not do the work that was to be measured."""


def family(pid: int) -> list[int]:
    return [pid, *(member for child in children_of(pid) for member in family(child))]


def cpu_seconds(pids: Sequence[int]) -> float:
    """User and system time of all their threads, from each process's CPU clock."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


def cpu_percent(pids: Sequence[int], seconds: float) -> float:
    before = cpu_seconds(pids)
    time.sleep(seconds)
    return 100 * (cpu_seconds(pids) - before) / seconds


class Program(subprocess.Popen[bytes]):
    """A process whose output is kept."""

    def __init__(self, command: Command, directory: Path, env: dict[str, str]) -> None:
        self._words = [str(word) for word in command]
        self._log = tempfile.TemporaryFile("a+", errors="replace")
        super().__init__(self._words, cwd=directory, env=env, stdin=subprocess.DEVNULL,
                         stdout=self._log, stderr=self._log)

    def output(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def require(self, condition: object, otherwise: str) -> None:
        if not condition:
            raise Failure(f"{otherwise}: {' '.join(self._words)}\n{self.output()[-2000:]}")

    def require_running(self) -> None:
        self.require(self.poll() is None, "ended early")

    def run_until(self, condition: Callable[[], bool], what: str, timeout: float = 30) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            self.require_running()
            self.require(time.monotonic() < deadline, f"waited {timeout} s for {what}")
            time.sleep(0.02)


class Rig:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.env = os.environ | {"THRONG_TOKEN": secrets.token_hex(16),
                                 "XDG_STATE_HOME": str(self.directory / "state")}
        self.nginx = Server(directory / "nginx", directory)
        self.target: Target = self.nginx
        shutil.copytree(Path(__file__).parent / "scripts", directory, dirs_exist_ok=True)
        shutil.copy(self.nginx.authority, directory / "ca.pem")

    def provide(self, name: str) -> None:
        """Puts a file of content.py where nginx and the scripts find it."""
        if not (path := self.directory / name).exists():
            path.write_bytes(content.generate(name))

    @contextmanager
    def running(self, command: Command, core: Command = GENERATOR_CORE,
                stop: int = signal.SIGTERM) -> Iterator[Program]:
        program = Program([*core, *command], self.directory, self.env)
        try:
            yield program
        finally:
            program.send_signal(stop)
            try:
                program.wait(20)
            except subprocess.TimeoutExpired:
                for pid in family(program.pid):
                    os.kill(pid, signal.SIGKILL)
                program.wait()

    @contextmanager
    def serving(self, command: Command, port: int) -> Iterator[Program]:
        with self.running(command, SERVER_CORE) as program:
            program.run_until(lambda: accepts_connections(port), "its port")
            yield program

    @contextmanager
    def echoing(self) -> Iterator[None]:
        """Makes a WebSocket server the target."""
        port = free_port()
        with self.serving([sys.executable, Path(__file__).with_name("echo_target.py"), port], port):
            self.target = Target(port, {"ws": f"ws://127.0.0.1:{port}"})
            try:
                yield
            finally:
                self.target = self.nginx

    def await_quiet(self) -> None:
        """Until the target has finished with the last generator."""
        wait_until(lambda: self.target.connections() == 0, "the target's connections to close")

    def output(self, command: Command) -> str:
        """Runs a command that must succeed."""
        words = [str(word) for word in (*GENERATOR_CORE, *command)]
        done = subprocess.run(words, text=True, cwd=self.directory, env=self.env, timeout=240,
                              stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise Failure(f"exit status {done.returncode}: {' '.join(words)}\n"
                          + (done.stdout + done.stderr)[-2000:])
        return done.stdout

    def summary(self, flow: str, *options: object) -> Any:
        """The summary of one `throng run`, which must pass."""
        self.output([BINARY, "run", "flows.lua", "-e", f"FLOW={flow}", "-H", self.nginx.url,
                     "--workers", 1, "--summary", "summary.json", *options])
        summary = json.loads((self.directory / "summary.json").read_text())
        if summary["errors"]:
            raise Failure(f"requests failed: {summary['errors']}")
        return summary
