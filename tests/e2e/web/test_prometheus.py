"""A real Prometheus scrapes a real master, and answers the Grafana dashboard's queries."""

import itertools
import json
import math
import re
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from harness import ROOT, free_port, wait_until
from harness.target import Reply
from harness.web_client import WebClient

SCENARIO = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.05, tasks = { function(u) u:get("/search") end } }
    throng.user { name = "buyer", tasks = { function(u) u:get("/pay"):check(true, "paid") end } }
    throng.group { name = "readers", classes = { "reader" }, users = 4, ramp_up = 0 }
    throng.group { name = "buyers", classes = { "buyer" }, rate = 20 }
    throng.threshold { "failure_rate < 1%" }
"""
HISTOGRAM = "throng_request_latency_seconds"


class Prometheus:
    def __init__(self, throng, web):
        self.address = f"127.0.0.1:{free_port()}"
        throng.write("prometheus.yml", json.dumps({"scrape_configs": [{
            "job_name": "throng", "scrape_interval": "500ms",
            "authorization": {"credentials": web.token},
            "static_configs": [{"targets": [f"127.0.0.1:{web.port}"]}]}]}))
        throng.start("--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                     f"--web.listen-address={self.address}", binary="prometheus",
                     ).wait_for_log("ready to receive web requests")

    def query(self, expression):
        """Pairs of labels and a value, without those that are not numbers."""
        url = f"http://{self.address}/api/v1/query?{urlencode({'query': expression})}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
            rows = json.load(reply)["data"]["result"]
        pairs = [(row["metric"], float(row["value"][1])) for row in rows]
        return [(labels, value) for labels, value in pairs if math.isfinite(value)]

    def wait_for(self, expression):
        return wait_until(lambda: self.query(expression), expression, interval=0.2)


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/throng.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    values = {"__rate_interval": "1m"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f'count by ({label}) ({series}) unless on ({label}) vector(1)')
            values[variable["name"]] = variable["allValue"]
    return [re.sub(r"\$(\w+)", lambda match: values[match[1]], query) for query in queries]


def test_a_slow_spell_shows_and_passes_and_every_panel_has_data(throng, cluster, target):
    payments = itertools.cycle([Reply(), Reply(status=503, delay=0.12)])
    target.route("/pay", lambda _: next(payments))
    web = WebClient(cluster.start(SCENARIO, "-H", target.url, workers=2, web=True))
    prometheus = Prometheus(throng, web)
    prometheus.wait_for("up == 1")
    web.command("start")
    median = f'histogram_quantile(0.5, rate({HISTOGRAM}_bucket{{name="/search"}}[2s]))'
    target.route("/search", delay=0.51)
    [(labels, _)] = prometheus.wait_for(f"{median} > 0.5")
    assert (labels["group"], labels["method"], labels["status"]) == ("readers", "GET", "200")
    target.route("/search")
    prometheus.wait_for(f"{median} < 0.3")
    for query in dashboard_queries():
        prometheus.wait_for(query)

    web.command("stop")
    prometheus.wait_for('throng_state{state="stopped"} == 1')
    counts = prometheus.query(f"{HISTOGRAM}_count")
    assert sum(count for _, count in counts) == target.count
    row = next(row for row in cluster.stats()["requests"] if row["name"] == "/pay")
    assert {labels["status"]: count for labels, count in counts
            if labels["group"] == "buyers"} == row["status_codes"]
    assert prometheus.query(f'{HISTOGRAM}_bucket{{status="503",le="0.1"}}')[0][1] == 0
    [(_, failed_time)] = prometheus.query(f'{HISTOGRAM}_sum{{status="503"}}')
    assert failed_time == pytest.approx(row["failures"] * row["failed_latency_ms"]["mean"] / 1000)
    text = web.get("/metrics").text
    for name in set(re.findall(r"^(\w+_(?:total|bucket|sum|count))\b", text, re.M)):
        assert prometheus.query(f"resets({name}[5m]) > 0") == [], name
