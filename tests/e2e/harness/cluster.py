"""A master and its workers as separate processes, driven with `throng ctl`."""

import tempfile

from .ports import free_port
from .waiting import wait_until


class Cluster:
    def __init__(self, throng):
        self.throng = throng
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.master = None
        self.workers = []
        self.web_url = None

    def start_master(self, scenario=None, *options, files=None, web=False, **keywords):
        """Starts, or restarts, the master. `scenario` is Lua text, a Path or None."""
        arguments = [] if scenario is None else [self.throng.scenario(scenario, files)]
        if web and not self.web_url:
            self.web_url = f"http://127.0.0.1:{free_port()}"
        dashboard = self.web_url.removeprefix("http://") if web else "off"
        self.master = self.throng.start("master", *arguments, "--bind", self.address,
                                        "--web", dashboard, *options, **keywords)
        return self.master

    def add_worker(self, *options, **keywords):
        """Starts a worker in an empty directory. It does not wait for it to register."""
        keywords.setdefault("cwd", tempfile.mkdtemp(prefix="worker-", dir=self.throng.directory))
        worker = self.throng.start("worker", "--master", self.address, *options, **keywords)
        self.workers.append(worker)
        return worker

    def start(self, scenario=None, *options, workers=1, **keywords):
        """Starts a master and workers, and returns once all have registered."""
        self.start_master(scenario, *options, **keywords)
        for _ in range(workers):
            self.add_worker()
        self.wait_for_workers(workers)
        return self

    def ctl(self, verb, *options, check=True, **keywords):
        """Fails the test unless the exit code is 0, or `check` is false."""
        result = self.throng("ctl", verb, "--master", self.address, *options, **keywords)
        assert result.code == 0 or not check, result
        return result

    def status(self):
        return self.ctl("status", "--json").json()

    def stats(self):
        return self.ctl("stats", "--json").json()

    def wait_for_workers(self, count):
        self.ctl("wait", "--workers", count, "--max-wait", 30)

    def wait_for_state(self, state):
        self.ctl("wait", "--state", state, "--max-wait", 45)

    def wait_for_status(self, condition, timeout=30):
        """Returns the first status for which `condition(status)` holds."""
        def matching():
            status = self.status()
            return status if condition(status) else None

        return wait_until(matching, "the status to match", timeout, interval=0.1)

    @property
    def web_token(self):
        return self.throng("token", "--web").stdout.strip()

    @property
    def logs(self):
        return "".join(process.log for process in (self.master, *self.workers))
