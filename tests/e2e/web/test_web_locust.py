"""Locust's web routes, used as its scripts use them."""

import csv
import io

import pytest

from harness import wait_until
from harness.web_client import WebClient

SCENARIO = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.02, tasks = { { name = "read", run = function(u)
      u:get("/page", { query = { colour = throng.env.my_colour } })
      u:get("/bad")
      if u.id == 1 and u.iteration == 1 then error("a slip") end
    end } } }
"""

ROW_KEYS = {
    "method", "name", "num_requests", "num_failures", "min_response_time", "max_response_time",
    "current_rps", "current_fail_per_sec", "avg_response_time", "median_response_time",
    "total_rps", "total_fail_per_sec", "response_time_percentile_0.95",
    "response_time_percentile_0.99", "avg_content_length",
}


@pytest.fixture
def web(cluster):
    return WebClient(cluster.start(SCENARIO, web=True))


def csv_rows(web, path):
    answer = web.get(path)
    assert answer.headers["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(answer.text)))


def test_the_total_rates_at_the_top_are_the_current_ones(cluster, target):
    web = WebClient(cluster.start("""
        require("throng").user { wait = 60, tasks = { function(u) u:get("/") end } }
    """, web=True))
    target.route("/", status=500)
    cluster.ctl("start", "-H", target.url)
    wait_until(lambda: web.get("/stats/requests").json()["total_rps"] > 0, "a current rate")
    report = web.get("/stats/requests").json()
    total = report["stats"][-1]
    assert report["total_rps"] == total["current_rps"] != total["total_rps"]
    assert report["total_fail_per_sec"] == total["current_fail_per_sec"]


def test_a_script_swarms_resizes_stops_and_reads_the_results(web, target):
    target.route("/bad", status=500)
    fields = {"spawn_rate": 100, "host": target.url, "run_time": "5m", "my_colour": "red & blue"}
    assert web.post_form("/swarm", user_count=2, **fields).json() == {
        "success": True, "message": "Swarming started", "host": target.url, "run_time": 300}
    web.wait_for_users(2)
    assert web.post_form("/swarm", user_count=4, **fields).json()["success"]
    wait_until(lambda: web.get("/stats/requests").json()["user_count"] == 4, "4 users")
    assert web.get("/stop").json() == {"success": True, "message": "Test stopped"}

    report = web.get("/stats/requests").json()
    failures = len(target.requests_to("/bad"))
    assert [row["name"] for row in report["stats"]] == ["/bad", "/page", "Aggregated"]
    assert all(set(row) == ROW_KEYS for row in report["stats"])
    assert report["stats"][-1]["num_requests"] == target.count
    assert (report["state"], report["fail_ratio"], report["worker_count"]) == ("stopped", 0.5, 1)
    assert [(e["name"], e["occurrences"]) for e in report["errors"]] == [("/bad", failures)]
    assert target.requests_to("/page")[0].query == {"colour": "red & blue"}

    [exception] = web.get("/exceptions").json()["exceptions"]
    assert "a slip" in exception["msg"]
    assert (exception["count"], exception["nodes"]) == (1, report["workers"][0]["id"])

    assert csv_rows(web, "/stats/requests/csv")[-1]["Request Count"] == str(target.count)
    assert csv_rows(web, "/stats/failures/csv")[0]["Occurrences"] == str(failures)
    assert "a slip" in csv_rows(web, "/exceptions/csv")[0]["Message"]
    history = csv_rows(web, "/stats/requests_full_history/csv")
    assert history[-1]["Total Request Count"] == str(target.count)
    assert "Throng report" in web.get("/stats/report").text


def test_reset_drops_what_was_counted(web, target):
    body = "".join(f'--edge\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
                   for name, value in [("user_count", 2), ("host", target.url), ("run_time", "")])
    multipart = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert web.request("POST", "/swarm", body + "--edge--\r\n", multipart).json()["success"]

    def counted():
        return web.get("/stats/requests").json()["stats"][-1]["num_requests"]

    before = wait_until(counted, "requests to be counted")
    assert web.get("/stats/reset").text == "ok"
    web.get("/stop")
    assert counted() <= target.count - before

    web.post_form("/swarm", user_count=1, host=target.url, iterations=3)
    assert web.get("/api/result").json()["total"]["count"] == 6
    assert web.get("/stats/reset").text == "ok"
    assert counted() == 0


def test_routes_answer_before_the_first_run(web):
    report = web.get("/stats/requests").json()
    assert [(row["name"], row["num_requests"]) for row in report["stats"]] == [("Aggregated", 0)]
    assert (report["state"], report["user_count"], report["errors"]) == ("ready", 0, [])
    assert set(report["current_response_time_percentiles"].values()) == {None}
    assert web.get("/exceptions").json() == {"exceptions": []}
    assert web.get("/worker-count").json() == {"worker_count": 1}
    assert web.get("/stop").json()["success"]
    assert web.get("/stats/reset").text == "ok"
    assert csv_rows(web, "/stats/requests/csv")[0]["Request Count"] == "0"
    for path in "/stats/failures/csv", "/exceptions/csv", "/stats/requests_full_history/csv":
        assert csv_rows(web, path) == []


def test_a_bad_swarm_says_why_with_status_200(web, target):
    for answer, cause in [
        (web.post_form("/swarm", user_count=1, host=target.url, run_time="soon"), "soon"),
        (web.post_form("/swarm", user_count=b"\xff", host=target.url), "users"),
        (web.post_form("/swarm", user_count=1, host=target.url, user_classes="A"), "user_classes"),
        (web.post_form("/swarm", user_count="1\0", host=target.url), "must be a form"),
        (web.request("POST", "/swarm", '{"user_count": 1}'), "must be a form"),
    ]:
        assert (answer.status, answer.json()["success"]) == (200, False)
        assert cause in answer.json()["message"]
    assert (web.status()["state"], target.count) == ("ready", 0)
