"""--monitor against the real node_exporter, and against endpoints that misbehave."""

import base64
import contextlib
import gzip
import itertools
import re
import socket
import ssl
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from harness import Target, free_port, wait_until
from harness.ports import accepts_connections
from harness.scripts import by_name, one_task
from harness.target import Reply
from harness.web_client import WebClient

STEADY = one_task('u:get("/page")', user="wait = 0.05,")
MEMORY = "process_resident_memory_bytes 1.5e+09\n"


def values(monitor):
    return [point["value"] for point in monitor["series"]]


def read_until(cluster, condition):
    """The running summary's monitors, once `condition` holds for them."""
    def matching():
        monitors = cluster.stats()["monitors"]
        return monitors if condition(monitors) else None

    return wait_until(matching, "the readings", interval=0.25)


@contextlib.contextmanager
def raw_server(serve):
    """Gives each connection to `serve`, one at a time. Yields the address."""
    def accept():
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            with client, contextlib.suppress(OSError):
                serve(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def node_exporter(throng):
    port = free_port()
    throng.start(f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults",
                 *(f"--collector.{name}" for name in ("cpu", "meminfo", "netstat", "time")),
                 binary="prometheus-node-exporter")
    wait_until(lambda: accepts_connections(port), "node_exporter")
    return f"127.0.0.1:{port}"


def test_node_exporter_is_recognised(cluster, target, node_exporter):
    cluster.start(STEADY + f"""
        throng.monitor {{ url = "http://{node_exporter}/metrics", name = "clock",
                          metric = "node_time_seconds", rate = true }}""", "-H", target.url)
    cluster.ctl("start", "--monitor", f"http://{node_exporter}",
                "--threshold", "max <= 100%, metric=cpu", "--threshold", "max < 1MB, metric=memory")
    read_until(cluster, lambda monitors: len(monitors[0]["series"]) >= 2)
    cluster.ctl("stop")
    summary = cluster.stats()
    monitors = by_name(summary["monitors"])
    total = int(re.search(r"MemTotal: +(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    assert 0 < monitors["cpu"]["max"] <= monitors["cpu_core"]["max"] <= 1
    assert monitors["memory"]["max"] / monitors["memory_share"]["max"] == pytest.approx(total)
    assert monitors["clock"]["mean"] == pytest.approx(1, abs=0.5)
    assert monitors["listen_overflows"]["unit"] == "per_s" and "descriptors" not in monitors
    assert all(each["source"] == node_exporter and not each["error"] for each in monitors.values())
    assert [threshold["passed"] for threshold in summary["thresholds"]] == [True, False]
    cluster.master.wait_for_log(
        rf"Monitor {node_exporter} +Mean +Max\n(.*\n)*cpu +[\d.]+% +[\d.]+%\n")


def test_a_threshold_on_a_monitor_aborts_the_run(run, target):
    readings = itertools.chain([1, 2], itertools.repeat(50))
    target.route("/metrics", lambda _: Reply(
        body=gzip.compress(f'depth{{queue="a"}} {next(readings)}\ndepth 99\n'.encode()),
        headers={"Content-Encoding": "gzip"}))
    result = run(STEADY + f"""
        throng.monitor {{ url = "{target.url}", metric = "depth", labels = {{ queue = "a" }} }}
        throng.threshold {{ "max < 10", metric = "depth", abort = true }}""", "-H", target.url)
    assert (result.code, result.summary["ended"]) == (1, "threshold"), result
    assert values(result.summary["monitors"][0])[:2] == [2, 50]
    assert "gzip" in target.requests_to("/metrics")[0].headers["accept-encoding"]


def test_endpoints_that_fail_are_named_and_leave_gaps(cluster, target):
    def reset(client):
        client.recv(4096)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def flood(client):
        client.recv(4096)
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            client.sendall(MEMORY.encode() + b"#" * 60_000 + b"\n")

    statuses = itertools.chain([200, 200, 503], itertools.repeat(200))
    target.route("/flaky", lambda _: Reply(status=next(statuses), body=MEMORY))
    target.route("/hang", delay=600)
    target.route("/moved", status=302, headers={"Location": "/elsewhere"})
    target.route("/html", body="<html>private words</html>")
    target.route("/bare", body="up 1\n")
    target.route("/cut", raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + MEMORY.encode(),
                 close=True)
    target.route("/bomb", body=gzip.compress((b"#" * 9999 + b"\n") * 4000, 1),
                 headers={"Content-Encoding": "gzip"})
    host = target.url.removeprefix("http://")
    with raw_server(reset) as resetting, raw_server(flood) as flooding:
        expected = {
            f"{host}/flaky": "HTTP 503",
            f"{host}/hang": "no answer within 5s",
            f"{host}/moved": "a redirect, which is not followed",
            f"{host}/html": "no metrics in Prometheus's text format; the usual path is /metrics",
            f"{host}/bare": "neither node_exporter's metrics nor the process_* ones",
            f"{host}/cut": "partial file",
            f"{host}/bomb": "longer than 32 MiB",
            flooding: "longer than 32 MiB",
            resetting: "Failure when receiving data",
            f"127.0.0.1:{free_port()}": "Connection refused",
        }
        cluster.start(STEADY, "-H", target.url,
                      *(f"--monitor=http://{source}" for source in expected))
        cluster.ctl("start")
        for source, error in expected.items():
            cluster.master.wait_for_log(f"monitor {source}: .*{re.escape(error)}")
        read_until(cluster, lambda monitors: len(monitors[0]["series"]) >= 3)
        cluster.ctl("stop")
    summary = cluster.stats()
    flaky, *others = summary["monitors"]
    assert values(flaky)[:3] == [1.5e9, None, 1.5e9] and flaky["mean"] == 1.5e9
    assert all(each["max"] is None and set(values(each)) <= {None} for each in others)
    warnings = [warning for warning in summary["warnings"] if warning.startswith("monitor")]
    for (source, error), monitor, warning in zip(expected.items(), summary["monitors"], warnings,
                                                 strict=True):
        assert monitor["source"] == source and error in monitor["error"]
        assert source in warning and error in warning
    assert summary["verdict"] == "pass"
    assert summary["total"]["count"] == len(target.requests_to("/page"))
    assert not target.requests_to("/elsewhere") and "private words" not in cluster.logs


def test_the_end_of_a_run_does_not_wait_for_a_scrape(run, target):
    target.route("/metrics", delay=600)
    target.route("/page", lambda _: target.wait_for(1, "/metrics") and None)
    result = run(STEADY, "-H", target.url, "--iterations", 1, "--monitor", target.url,
                 "--threshold", "max < 80%, metric=cpu")
    assert result.code == 1 and result.summary["thresholds"][0]["value"] is None
    assert "did not answer before the run ended" in result.summary["warnings"][0]


def test_credentials_are_sent_to_the_endpoint_alone_and_never_shown(throng, target):
    target.route("/metrics", body=MEMORY)
    target.route("/page", lambda _: target.wait_for(2, "/metrics") and Reply(delay=0.2))
    url = target.url.replace("//", "//ann:hun%40ter@") + "/metrics?who=swordfish"
    with Target() as proxy:
        result = throng.run(STEADY, "-H", target.url, "--iterations", 1, "--monitor", url,
                            "--html", "report.html",
                            env={"http_proxy": proxy.url, "ALL_PROXY": proxy.url})
        assert proxy.count == 0
    scrape = target.requests_to("/metrics")[0]
    assert scrape.headers["authorization"] == "Basic " + base64.b64encode(b"ann:hun@ter").decode()
    assert scrape.query == {"who": "swordfish"}
    checked = throng("check", "scenario.lua", "--monitor", url)
    refused = throng("check", "scenario.lua", "--monitor", url.replace("http", "ftp"))
    assert f"{target.url.removeprefix('http://')}  cpu, memory" in checked.stdout
    assert refused.code == 2 and "--monitor: the URL must start with http" in refused.stderr
    shown = [result.output, str(result.summary), checked.output, refused.output,
             (throng.directory / "report.html").read_text()]
    assert not re.search("hun(%40|@)ter|swordfish|ann:", "".join(shown))


def test_a_certificate_is_checked_unless_the_monitor_is_insecure(cluster, target, tmp_path):
    key = tmp_path / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-keyout", key, "-out", tmp_path / "cert.pem"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", key)

    def serve(client):
        with context.wrap_socket(client, server_side=True) as secure:
            secure.recv(4096)
            secure.sendall(Reply(body=MEMORY, headers={"Connection": "close"}).encode("GET"))

    with raw_server(serve) as address:
        cluster.start(STEADY + f"""
            throng.monitor {{ url = "https://{address}/a", insecure = true }}
            throng.monitor {{ url = "https://{address}/b" }}""", "-H", target.url).ctl("start")
        trusting, checking = read_until(cluster, lambda both: both[0]["max"] and both[1]["error"])
    assert trusting["max"] == 1.5e9
    assert checking["max"] is None and "insecure = true" in checking["error"]


def test_the_web_port_cannot_add_a_monitor(cluster, target):
    web = WebClient(cluster.start(STEADY, "-H", target.url, web=True))
    answer = web.request("POST", "/api/start", f'{{"monitor": ["{target.url}"]}}')
    assert answer.status == 400 and "cannot be added through this port" in answer.text
    assert not web.post_form("/swarm", user_count=1, monitor=target.url).json()["success"]
    assert web.status()["state"] == "ready" and target.count == 0
