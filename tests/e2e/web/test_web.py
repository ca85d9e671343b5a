"""The dashboard's port: the JSON API, /metrics, access and limits."""

import contextlib
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from harness import wait_until
from harness.stream_servers import WebSocketServer
from harness.web_client import WebClient

STEADY = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.02,
      tasks = { { name = "read", run = function(u) u:get("/page") end } } }
"""

ROUTES = [("GET", path) for path in (
    "/", "/report", "/metrics", "/api/view", "/api/status", "/api/stats", "/api/result", "/stop",
    "/stats/reset", "/stats/requests", "/stats/report", "/exceptions", "/worker-count",
    "/stats/requests/csv", "/stats/requests_full_history/csv", "/stats/failures/csv",
    "/exceptions/csv", "/favicon.ico", "/api/runs", "/api/request", "/compare",
)] + [("POST", path) for path in ("/api/start", "/api/stop", "/api/reset", "/api/quit", "/swarm")]


@pytest.fixture
def web(cluster, target):
    return WebClient(cluster.start(STEADY, "-H", target.url, web=True))


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def checked_metrics(web):
    text = web.get("/metrics").text
    check = subprocess.run(["promtool", "check", "metrics"], input=text, text=True,
                           capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in samples}


def test_the_api_runs_the_commands_of_ctl(web, cluster, target):
    assert web.get("/api/stats").status == 404
    assert web.get("/report").status == 404

    web.command("start", users=2, spawn_rate=100.5, env=["A=1", "B=2"], seed=None)
    web.wait_for_users(2)
    web.command("start", **{"users": "5", "spawn-rate": "100"})
    web.wait_for_users(5)
    assert "histogram" not in web.get("/api/stats?brief").json()["total"]
    assert web.command("stop")["state"] == "stopped"

    summary = web.get("/api/stats").json()
    assert summary["total"]["count"] == target.count
    assert summary["settings"]["env_names"] == ["A", "B"]
    assert summary["total"]["count"] == cluster.stats()["total"]["count"]
    assert "attachment" in web.get("/report?download").headers["Content-Disposition"]

    web.command("start", iterations=7)
    assert web.get("/api/result").json()["total"]["count"] == 7
    web.command("quit")
    assert cluster.master.wait().code == 0


def test_bad_commands_name_their_cause_and_start_nothing(web, target, tmp_path):
    for body, cause in [
        ('{"users": 0}', "users"),
        ('{"userz": 1}', "userz"),
        ('{"users": {"a": 1}}', "must be a text"),
        ('{"users": 1, "users": 2}', "duplicate"),
        ('{"users": ', "line 1"),
        ("[1]", "JSON object"),
        ("[" * 60000, "not JSON"),
        (b'{"host": "\xff"}', "not JSON"),
        ('{"summary": "written.json"}', "summary"),
        ('{"scenario": "scenario.lua"}', "scenario"),
    ]:
        answer = web.request("POST", "/api/start", body)
        assert answer.status == 400 and cause in answer.json()["error"], answer.text
    assert web.get("/api/start").status == 405
    assert web.get("/../scenario.lua").status == 404
    assert (web.status()["state"], target.count) == ("ready", 0)
    assert not (tmp_path / "written.json").exists()


def test_every_route_needs_the_web_token(web, throng):
    web.command("start")
    for method, path in ROUTES:
        for query, headers in [
            ("", {}),
            ("?token=", {}),
            (f"?token={web.token[:-1]}", {}),
            ("", {"Authorization": f"Bearer {web.token}x"}),
            ("", {"Authorization": f"Bearer {throng.token}"}),
            ("", {"Cookie": f"token={web.token}"}),
        ]:
            answer = web.request(method, path + query, headers=headers, authorized=False)
            assert answer.status == 401, (path, query, headers)
            assert web.token not in answer.text
    assert web.status()["state"] in ("hatching", "running")


def test_the_printed_link_opens_a_page_that_keeps_its_token(web, cluster):
    link = urlsplit(cluster.master.wait_for_log(r"http://\S+token=\S+")[0])
    page = web.get(f"{link.path}?{link.query}", authorized=False)
    assert (page.status, link.port) == (200, web.port)
    assert web.request("HEAD", "/").status == 200
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert page.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert "Set-Cookie" not in page.headers
    assert "default-src 'none'" in page.text and "unsafe-" not in page.text


def test_other_sites_are_refused_even_with_the_token(web):
    web.command("start")
    for headers in [{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"},
                    {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}]:
        for method, path in [("GET", "/stop"), ("POST", "/api/stop"), ("OPTIONS", "/api/stop")]:
            answer = web.request(method, path, headers=headers)
            assert answer.status == 403
            assert not [name for name in answer.headers if name.startswith("Access-Control")]
    assert web.get("/api/status", headers={"Origin": web.url}).json()["state"] != "stopped"


def test_oversized_requests_are_refused(web):
    with web.send(web.head("POST", "/api/start", "Content-Length: 1000000000")) as announced:
        assert announced.recv(12) == b"HTTP/1.1 413"
    with web.send(web.head("GET", "/api/status", "Padding: " + "x" * 40000)) as padded:
        assert padded.recv(12) == b"HTTP/1.1 431"
    head = web.head("POST", "/api/start", "Transfer-Encoding: chunked")
    with web.send(head + b"10001\r\n" + b" " * 0x10001) as chunked:
        assert is_closed(chunked)
    assert web.status()["state"] == "ready"


def test_slow_and_silent_clients_stall_neither_the_run_nor_the_dashboard(web, target):
    with contextlib.ExitStack() as stack:
        stack.enter_context(web.send(web.head("POST", "/api/stop", "Content-Length: 9") + b"{"))
        deaf = stack.enter_context(web.send(b""))
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.sendall(web.head("GET", "/") * 100)
        web.status()
        silent = [stack.enter_context(web.send(b"GET / HT")) for _ in range(300)]

        web.command("start", users=4, iterations=20)
        assert web.get("/api/result").json()["total"]["count"] == target.count == 20
        assert is_closed(silent[0])


def test_abandoned_waits_do_not_fill_the_port(web, cluster):
    web.command("start")
    for _ in range(300):
        with web.send(web.head("GET", "/api/result")):
            web.status()

    with web.send(web.head("GET", "/api/result")) as waiting:
        web.status()
        cluster.ctl("quit")
        assert waiting.recv(12) == b"HTTP/1.1 200"
    assert cluster.master.wait().code == 0


def test_a_busy_port_is_one_clear_error(cluster, throng):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        place = f"127.0.0.1:{busy.getsockname()[1]}"
        result = throng("master", "--bind", cluster.address, "--web", place)
    assert result.code == 2
    assert f"dashboard on {place}: Address already in use" in result.stderr


def test_metrics_pass_promtool_and_match_the_target(cluster, target):
    target.route("/bad", status=500)
    web = WebClient(cluster.start(r"""
        local throng = require "throng"
        local sales, till = throng.counter("sales"), throng.timer("till")
        throng.user { name = 'a "class"', wait = 0.02, tasks = { { name = "t", run = function(u)
          u:transaction("visit", function() u:get("/good", { name = 'a"b\\c\n\255} 1' }) end)
          u:get("/bad")
          sales:add(2)
          till:record(5)
        end } } }
        throng.threshold { "failure_rate < 1%" }
    """, "-H", target.url, "--threshold", "failure_rate < 1%", web=True))
    assert checked_metrics(web)['throng_state{state="ready"}'] == 1

    web.command("start", users=3, spawn_rate=100)
    wait_until(lambda: "current_latency_seconds{" in web.get("/metrics").text, "a whole second")
    running = checked_metrics(web)
    assert running[r'throng_class_users{class="a \"class\""}'] == running["throng_users"] == 3
    assert running["throng_workers"] == 1

    web.command("stop")
    final = checked_metrics(web)
    count = len(target.requests_to("/bad"))
    p95 = next(row for row in cluster.stats()["requests"] if row["name"] == "/bad")["latency_ms"]
    bad = 'method="GET",name="/bad"'
    assert final[f"throng_request_failures_total{{{bad}}}"] == count
    assert final[f'throng_request_duration_seconds{{{bad},quantile="0.95"}}'] == pytest.approx(
        p95["p95"] / 1000)
    assert final[r'throng_requests_total{method="GET",name="a\"b\\c\\n\\xff} 1"}'] == count
    assert final['throng_transaction_duration_seconds_count{name="visit"}'] == count
    assert final['throng_custom_total{name="sales"}'] == 2 * count
    assert final['throng_threshold_passed{threshold="failure_rate < 1%"}'] == 0
    assert web.get("/metrics").text.count("throng_threshold_passed{") == 1


def test_metrics_have_streams_and_gauges(cluster):
    async def greet(socket):
        for word in ("one", "two", "three"):
            await socket.send(word)
        await socket.wait_closed()

    with WebSocketServer(greet) as server:
        web = WebClient(cluster.start("""
            local throng = require "throng"
            throng.user { name = "a", wait = 600, tasks = { { name = "t", run = function(u)
              u.room = u:websocket("/room")
              throng.gauge("depth"):set(-2.5)
            end } } }
        """, "-H", server.url, web=True))
        web.command("start", users=2, spawn_rate=100)
        room = '{protocol="WS",name="/room"}'
        wait_until(lambda: f"streams_open{room} 2" in web.get("/metrics").text, "two open streams")
        wait_until(lambda: f"received_total{room} 6" in web.get("/metrics").text, "every message")
        web.command("stop")
    final = checked_metrics(web)
    assert final[f"throng_streams_open{room}"] == 0
    assert final[f"throng_message_gap_seconds_count{room}"] == 4
    assert final['throng_custom_level{name="depth"}'] == -2.5
