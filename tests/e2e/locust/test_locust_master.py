"""`throng worker --locust` against a real Locust master. LOCUST names another build to try."""

import json
import os
import shutil
import signal
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from harness import accepts_connections, free_port, wait_until
from harness.stream_servers import WebSocketServer

LOCUST = os.environ.get("LOCUST") or shutil.which("locust", path="/usr/bin") or "locust"

# Locust rewrites its CSV files once a second, so the final figures are taken as it exits.
LOCUSTFILE = """
    import json
    from locust import User, events, task

    class {first}(User):
        @task
        def nothing(self):
            pass

    class {second}({first}):
        pass

    @events.quit.add_listener
    def save(**_):
        rows = {{row.name: row.serialize() for row in (stats.total, *stats.entries.values())}}
        with open("final.json", "w") as file:
            json.dump(rows, file)

    @events.init.add_listener
    def remember(environment, **_):
        global stats
        stats = environment.stats
"""

SHOP = """
    local throng = require "throng"
    throng.user { name = "browser", weight = 3, wait = 0.02,
      on_start = function(u) u:get("/in?class=browser&id=" .. u.id) end,
      on_stop = function(u) u:get("/out") end,
      tasks = { { name = "list", run = function(u) u:get("/items") end } } }
    throng.user { name = "buyer", wait = 0.02,
      on_start = function(u) u:get("/in?class=buyer&id=" .. u.id) end,
      on_stop = function(u) u:get("/out") end,
      tasks = { { name = "pay", run = function(u) u:post("/pay") end } } }
"""


class Locust:
    def __init__(self, throng):
        self.throng = throng
        self.port, self.web_port = free_port(), free_port()
        self.process = None

    def start(self, *options, classes=("Dummy", "Other")):
        self.throng.write("locustfile.py", LOCUSTFILE.format(first=classes[0], second=classes[1]))
        self.process = self.throng.start(
            "--master", "--master-bind-host", "127.0.0.1", "--master-bind-port", self.port,
            "--web-host", "127.0.0.1", "--web-port", self.web_port, "--only-summary", *options,
            binary=LOCUST)

    def add_worker(self, scenario, *options, files=None):
        return self.throng.start("worker", "--locust", self.throng.scenario(scenario, files),
                                 "--master", f"127.0.0.1:{self.port}", *options)

    def call(self, path, **form):
        wait_until(lambda: accepts_connections(self.web_port), "Locust's web port")
        url = f"http://127.0.0.1:{self.web_port}{path}"
        with build_opener(ProxyHandler({})).open(url, urlencode(form).encode() or None) as reply:
            return json.load(reply)

    def swarm(self, users, host):
        assert self.call("/swarm", user_count=users, spawn_rate=100, host=host)["success"]

    def exceptions(self):
        return [entry["msg"] for entry in self.call("/exceptions")["exceptions"]]

    def final(self):
        result = self.process.wait()
        assert "Traceback" not in result.stderr.partition("Exception ignored")[0]
        return json.loads((self.throng.directory / "final.json").read_text())


@pytest.fixture
def locust(throng):
    return Locust(throng)


def classes_started(target):
    return sorted(request.query["class"] for request in target.requests_to("/in"))


def test_a_headless_run_counts_what_the_target_counts(locust, target):
    target.route("/pay", delay=60)
    target.route("/items", status=503)
    # Locust leaves half a second to report, so nothing but the two payments is then in flight.
    scenario = SHOP.replace('u:get("/out")', "").replace(
        "weight = 3, wait = 0.02",
        "weight = 3, wait = function(u) return u.iteration < 5 and 0.25 or 600 end")
    worker = locust.add_worker(scenario)
    locust.start("--headless", "-u", 8, "-r", 100, "-H", target.url, "--csv", "live")
    target.wait_for(2, "/pay")
    live = locust.throng.directory / "live_stats.csv"
    wait_until(lambda: live.exists() and "/items,30," in live.read_text(), "every item in Locust")
    locust.process.signal(signal.SIGTERM)

    rows = locust.final()
    assert worker.wait().code == 0
    assert "no authentication" in worker.log
    assert classes_started(target) == ["browser"] * 6 + ["buyer"] * 2
    assert rows["Aggregated"]["num_requests"] == target.count
    assert rows["/pay"]["num_requests"] == rows["/pay"]["num_none_requests"] == 2
    items, count = rows["/items"], len(target.requests_to("/items"))
    assert items["num_failures"] == sum(items["response_times"].values()) == count
    assert sum(items["num_reqs_per_sec"].values()) == count
    assert 0 < items["min_response_time"] <= items["total_response_time"] / count


def test_it_follows_the_web_ui_from_test_to_test(locust, target):
    locust.start(classes=("browser", "buyer"))
    worker = locust.add_worker(SHOP)
    worker.wait_for_log("joined")

    locust.swarm(6, target.url)
    target.wait_for(6, "/in")
    assert classes_started(target) == ["browser"] * 3 + ["buyer"] * 3
    locust.swarm(2, target.url)
    target.wait_for(4, "/out")
    locust.call("/stop")
    assert len(target.requests_to("/out")) == len(target.requests_to("/in")) == 6
    status = locust.call("/stats/requests")
    assert (status["user_count"], len(status["workers"])) == (0, 1)
    assert status["stats"][-1]["num_requests"] == target.count

    before = target.count
    locust.swarm(2, target.url)
    target.wait_for(8, "/in")
    worker.signal(signal.SIGTERM)
    assert worker.wait().code == 0
    locust.process.wait_for_log(r"\) quit\.")
    locust.process.signal(signal.SIGTERM)
    assert locust.final()["Aggregated"]["num_requests"] == target.count - before


def test_workers_share_ids_and_rows_and_an_extra_one_is_refused(locust, target):
    scenario = """
        local throng = require "throng"
        local accounts = throng.csv("rows.csv", { mode = "per_user" })
        local vouchers = throng.csv("rows.csv", { mode = "once" })
        throng.user { name = "buyer", tasks = { { name = "use", run = function(u)
          u:get("/use", { query = { account = accounts:next(u).n, voucher = vouchers:next(u).n,
                                    key = throng.env.KEY } })
          u:sleep(0.05)
        end } } }
    """
    files = {"rows.csv": "n\n" + "".join(f"{n}\n" for n in range(1, 22))}
    locust.start("--expect-workers", 2)
    locust.add_worker(scenario, "--processes", 2, "-e", "KEY=k", "-H", target.url, files=files)
    locust.process.wait_for_log("2 workers connected")
    locust.swarm(4, f"{target.url}/not-used")
    target.wait_for(21, "/use")

    locust.add_worker(scenario, "-H", target.url)
    assert "--expect-workers 3" in wait_until(locust.exceptions)[0]
    queries = [request.query for request in target.requests]
    assert sorted(int(query["voucher"]) for query in queries) == list(range(1, 22))
    assert {query["account"] for query in queries} == {"1", "2", "3", "4"}
    assert {query["key"] for query in queries} == {"k"}


def test_load_ends_with_the_master_and_its_successor_is_joined(locust, target):
    scenario = """
        local throng = require "throng"
        throng.user { name = "poller", wait = 0.02, tasks = {
          { name = "poll", tags = { "good" }, run = function(u) u:get("/poll") end },
          { name = "break", run = function(u) u:get("/break") error("boom") end } } }
    """
    locust.start("--tags", "good")
    worker = locust.add_worker(scenario)
    worker.wait_for_log("joined")
    locust.swarm(2, target.url)
    target.wait_for(20)
    locust.process.kill()
    worker.wait_for_log("lost the Locust master")

    locust.start()
    worker.wait_for_log(r"(?s)lost.*joined")
    count = target.count
    assert locust.exceptions() == []
    assert target.paths == ["/poll"] * count
    locust.swarm(2, target.url)
    assert "scenario.lua:5: boom" in wait_until(locust.exceptions)[0]


@pytest.mark.parametrize("addition, options, cause", [
    ("", ["-u", 5], "--users does not go with --locust"),
    ('throng.group { name = "g", rate = 5 }', [], "`rate` does not go with --locust"),
    ('throng.group { name = "a" } throng.group { name = "b" }', [], "only one group"),
    ("throng.usr {}", [], "scenario.lua:11:"),
])
def test_what_locust_cannot_run_is_refused_before_connecting(locust, addition, options, cause):
    result = locust.add_worker(SHOP + addition, *options).wait()
    assert result.code == 2
    assert cause in result.stderr


def test_reports_hold_no_secrets(locust, target):
    scenario = """
        local throng = require "throng"
        throng.user { name = "caller", tasks = { { name = "call", run = function(u)
          u:get("/" .. throng.env.TOKEN):check(false, "refused " .. throng.env.TOKEN)
          error("bad " .. throng.env.TOKEN)
        end } } }
    """
    locust.start()
    worker = locust.add_worker(scenario, "-e", "TOKEN=s3cret-1")
    locust.process.wait_for_log("1 workers connected")
    locust.swarm(1, target.url)
    assert wait_until(locust.exceptions)[0].endswith("bad ${TOKEN}")
    error = wait_until(lambda: locust.call("/stats/requests")["errors"])[0]
    assert error["name"] == "/${TOKEN}" and "refused ${TOKEN}" in error["error"]
    assert "s3cret" not in worker.log + locust.process.log


def test_a_failed_stream_is_a_failure_in_locust(locust):
    with WebSocketServer(lambda socket: socket.close(1011)) as server:
        locust.add_worker("""
            local throng = require "throng"
            throng.user { name = "a", wait = 600,
              tasks = { { name = "t", run = function(u) u:websocket("/room"):receive() end } } }
        """)
        locust.start("--headless", "-u", 2, "-r", 100, "-H", server.url, "--csv", "live")
        live = locust.throng.directory / "live_stats.csv"
        wait_until(lambda: live.exists() and "WS,/room,2,2," in live.read_text(), "both failures")
        locust.process.signal(signal.SIGTERM)
        assert locust.final()["Aggregated"]["num_failures"] == 2
