"""Starts the program under test in a private environment, and ends what it started."""

import itertools
import json
import os
import re
import secrets
import signal
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .waiting import wait_until

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("THRONG_BINARY", ROOT / "build/throng")).resolve()
SANITIZED = BINARY.exists() and b"__asan_init" in BINARY.read_bytes()

# A relay kills its workers once the master has gone, and they may be on their way out by then.
KILLED_IN_LEAK_CHECK = re.compile(r"(==\d+==Unable to get registers from thread \d+\.\n)+")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error:")
CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL}


def read_fixture(name):
    return json.loads((ROOT / "tests/fixtures" / name).read_text())


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@dataclass(repr=False)
class Result:
    code: int
    stdout: str
    stderr: str
    summary: dict | None = None

    @property
    def output(self):
        return self.stdout + self.stderr

    def json(self):
        assert self.stdout, self
        return json.loads(self.stdout)

    def row(self, name, method=None):
        """The summary's one row for a request name."""
        rows = [row for row in self.summary["requests"]
                if row["name"] == name and method in (None, row["method"])]
        assert len(rows) == 1, [(row["method"], row["name"]) for row in self.summary["requests"]]
        return rows[0]

    def __repr__(self):
        return f"exit {self.code}\n{self.stderr}{self.stdout}"


class Process:
    """A running program, the leader of its own session, with its output in files."""

    def __init__(self, command, log_prefix, summary_path=None, **popen):
        self.command = command
        self._summary_path = summary_path
        self._stdout, self._stderr = Path(f"{log_prefix}.out"), Path(f"{log_prefix}.err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self._popen = subprocess.Popen(command, start_new_session=True, **streams | popen)
        self.pid = self._popen.pid

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    @property
    def log(self):
        return self.stderr + self.stdout

    @property
    def code(self):
        """The exit code, minus the signal that killed it, or None while it runs."""
        return self._popen.poll()

    @property
    def running(self):
        return self.code is None

    def children(self):
        return children_of(self.pid)

    def signal(self, number):
        self._popen.send_signal(number)

    def interrupt(self):
        """Ctrl-C as a terminal sends it: to the whole process group."""
        os.killpg(self.pid, signal.SIGINT)

    def kill(self):
        self._popen.kill()
        self._popen.wait()

    def wait_for_log(self, pattern, timeout=30):
        """Returns the match of a regular expression, once the output has one."""
        wait_until(lambda: not self.running or re.search(pattern, self.log), pattern, timeout)
        match = re.search(pattern, self.log)
        assert match, f"exit {self.code} without {pattern!r}:\n{self.log}"
        return match

    def wait(self, timeout=60):
        code = self._popen.wait(timeout)
        written = self._summary_path and self._summary_path.exists()
        summary = json.loads(self._summary_path.read_text()) if written else None
        return Result(code, self.stdout, self.stderr, summary)

    def stop(self, timeout=5):
        """Asks first, so that the leak checker gets to run."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        try:
            self._popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()


class Throng:
    """`throng("check", path)` runs a command to its end; `throng.start(...)` leaves it running.

    Commands run in `directory`. In `env`, None removes a variable. `prefix` is a command to run
    the program under, such as ["prlimit", "--nofile=64"]. Other keywords go to Popen.
    """

    def __init__(self, directory, private):
        self.directory = directory
        self.token = secrets.token_hex(16)
        self.config = private / "config"
        self.state = private / "state"
        self.processes = []
        self._private = private
        self._numbers = itertools.count(1)
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith("THRONG_") and not name.lower().endswith("_proxy")}
        self.env |= {"THRONG_TOKEN": self.token, "XDG_CONFIG_HOME": str(self.config),
                     "XDG_STATE_HOME": str(self.state)}
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            self.env[name] = f"{os.environ.get(name, '')}:log_path={private}/sanitizer"

    def start(self, *arguments, env=None, cwd=None, prefix=(), binary=BINARY, **popen):
        merged = {name: str(value) for name, value in (self.env | (env or {})).items()
                  if value is not None}
        command = [str(word) for word in (*prefix, binary, *arguments)]
        process = Process(command, self._private / f"process-{next(self._numbers)}",
                          env=merged, cwd=cwd or self.directory, **popen)
        self.processes.append(process)
        return process

    def __call__(self, *arguments, timeout=60, **keywords):
        return self.start(*arguments, **keywords).wait(timeout)

    def write(self, name, content):
        """Writes bytes as they are, or text without its common indentation. Returns the path."""
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes)
                         else textwrap.dedent(content).encode())
        return path

    def scenario(self, scenario, files=None):
        """Writes Lua text as scenario.lua, and `files` beside it. A Path or URL is passed on."""
        for name, content in (files or {}).items():
            self.write(name, content)
        if isinstance(scenario, Path) or re.match(r"https?://", scenario):
            return scenario
        return self.write("scenario.lua", scenario).name

    def start_run(self, scenario, *options, files=None, **keywords):
        """`throng run`, on one worker unless the options say otherwise, with a summary."""
        options = [str(option) for option in options]
        if not any(option.startswith("--workers") for option in options):
            options += ["--workers", "1"]
        if "--summary" not in options:
            options += ["--summary", str(self._private / f"summary-{next(self._numbers)}.json")]
        summary_path = self.directory / options[options.index("--summary") + 1]
        return self.start("run", self.scenario(scenario, files), *options,
                          summary_path=summary_path, **keywords)

    def run(self, scenario, *options, timeout=60, **keywords):
        return self.start_run(scenario, *options, **keywords).wait(timeout)

    def close(self):
        """Ends every process, and fails if one crashed or a sanitizer reported anything."""
        # Workers go first, while they still have a master to take leave of.
        for process in sorted(reversed(self.processes), key=lambda p: "worker" not in p.command):
            process.stop()
            if process.log and "--json" not in process.command:
                print("$", *process.command, f"\n{process.log[-4000:]}")
        logs = [path.read_text(errors="replace") for path in self._private.glob("sanitizer.*")]
        faults = [log for log in logs if not KILLED_IN_LEAK_CHECK.fullmatch(log)]
        faults += [f"{process.command}: exit {process.code}\n{process.stderr}"
                   for process in self.processes
                   if process.code in CRASHES or SANITIZER_REPORT.search(process.stderr)]
        assert not faults, "\n".join(faults)
