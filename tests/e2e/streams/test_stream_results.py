"""Streams and gauges in the results, thresholds and outputs."""

import asyncio
import csv
from xml.etree import ElementTree

import pytest

from harness.stream_servers import NotesServer, WebSocketServer

ROOM = """
    local throng = require "throng"
    throng.user { name = "member", tasks = { { name = "chat", run = function(u)
      local ws = u:websocket("/room")
      ws:receive()
      for _ = 1, 10 do ws:call("ping", { name = "ping" }) end
      throng.gauge("seat"):set(u.id)
      ws:send(u.id == 1 and "crash" or "bye")
      ws:receive()
    end } } }
    throng.group { name = "all", classes = { "member" }, users = 6, loops = 1, ramp_up = 0 }
"""


class Room:
    """Greets its six members 50 ms after all have come, and then echoes."""

    def __init__(self):
        self.members, self.heard, self.said = 0, 0, 0

    async def __call__(self, socket):
        self.members += 1
        while self.members < 6:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        message = "welcome"
        while message not in ("bye", "crash"):
            await socket.send(message)
            self.said += 1
            message = await socket.recv()
            self.heard += 1
        await socket.close(1011 if message == "crash" else 1000)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_two_workers_count_what_the_server_counts_in_every_output(throng):
    room = Room()
    with WebSocketServer(room) as server:
        result = throng.run(ROOM, "-H", server.url, "--workers", 2, "--csv", "out",
                            "--junit", "out.xml")
    (stream,) = result.summary["streams"]
    assert (room.heard, room.said) == (66, 66)
    assert [stream[key] for key in ("protocol", "name", "opened", "peak_open", "failed", "sent",
                                    "received")] == ["WS", "/room", 6, 6, 1, 66, 66]
    assert (stream["bytes_sent"], stream["bytes_received"]) == (260, 282)
    assert stream["close_codes"] == {"1000": 5, "1011": 1}
    assert [stream[key]["count"] for key in ("first_message_ms", "gap_ms", "duration_ms")] == [
        6, 60, 6]
    (gauge,) = result.summary["gauges"]
    assert [gauge[key] for key in ("count", "min", "mean", "max")] == [6, 1, 3.5, 6]

    assert result.code == 1
    assert result.summary["reasons"][0].startswith("WS /room: 1 of 6 streams failed")
    assert "WS /room: first message" in result.stdout and "6 opened, 1 failed" in result.stdout
    (line,) = rows_of(throng.directory / "out_streams.csv")
    assert (line["Name"], line["Received"], line["Failed"]) == ("/room", "66", "1")
    assert line["Open At Most"] == "6"
    assert rows_of(throng.directory / "out_gauges.csv")[0]["Mean"] == "3.5"
    case = ElementTree.parse(throng.directory / "out.xml").find(".//*[@classname='throng.streams']")
    assert case.find("failure").text.startswith("1 of 6 failed")


def test_thresholds_reach_each_figure(run):
    with WebSocketServer(Room()) as server:
        result = run(ROOM + """
            throng.threshold { "failure_rate < 20%", "count >= 6", stream = "WS /r*" }
            throng.threshold { "p50 >= 50ms", stream = "/room" }
            throng.threshold { "count <= 66", stream = "/room", of = "received" }
            throng.threshold { "max < 7", metric = "seat" }
        """, "-H", server.url, "--threshold", "max < 1m, stream=/room, of=gap")
    stream, thresholds = result.summary["streams"][0], result.summary["thresholds"]
    assert result.code == 0, result
    assert [threshold["value"] for threshold in thresholds] == pytest.approx([
        1 / 6, 6, stream["first_message_ms"]["p50"], 66, 6, stream["gap_ms"]["max"]])


@pytest.mark.parametrize("scope, code", [("stream=/feed", 0), ("request=/feed", 0),
                                         ("stream=/other", 1)])
def test_a_failed_check_on_a_stream_is_that_streams(run, target, scope, code):
    result = run("""require("throng").user { tasks = { function(u)
          u:stream("GET", "/feed"):check(u.iteration > 1, "is fresh")
          u:stream("GET", "/other"):close()
        end } }""", "-H", target.url, "-u", 1, "--iterations", 4,
                 "--threshold", f"failure_rate <= 25%, {scope}")
    assert result.code == code, result
    assert ('HTTP /feed: the check "is fresh" failed 1 time' in result.stdout) == bool(code)


def test_a_check_on_an_expected_refusal_fails_its_request(run, target):
    target.route("/denied", status=403)
    result = run("""require("throng").user { tasks = { function(u)
          local ws = u:websocket("/denied", { expect = 403 })
          assert(ws.ok and ws:check(true, "a") and not ws:check(false, "b") and not ws.ok)
        end } }""", "-H", target.url, "-u", 1, "--iterations", 1)
    assert (result.row("/denied")["failures"], result.summary["script_errors"]) == (1, [])


def test_a_silent_server_fails_a_stream_of_each_protocol(throng, target):
    with NotesServer(throng.directory) as notes, WebSocketServer(lambda s: s.wait_closed()) as room:
        result = throng.run("""
            local throng = require "throng"
            local api = throng.proto("notes.proto")
            throng.user { parallel = true, steps = {
              { name = "ws", run = function(u) u:websocket("%s/"):receive() end },
              { name = "tcp", run = function(u) u:connect("%s"):receive() end },
              { name = "grpc", run = function(u)
                u:grpc_stream(api, "test.Notes/Chat"):receive()
              end } } }
        """ % (room.url, target.url.replace("http", "tcp")), "-H", notes.url, "-t", 2,
            "--stop-timeout", 1)
    assert result.code == 1
    assert {stream["protocol"]: stream["failed"] for stream in result.summary["streams"]} == {
        "WS": 1, "TCP": 1, "GRPC": 1}


def test_grpc_statuses_go_by_name(throng):
    with NotesServer(throng.directory) as server:
        result = throng.run("""
            local throng = require "throng"
            local api = throng.proto("notes.proto")
            throng.user { name = "a", tasks = { { name = "t", run = function(u)
              u:grpc(api, "test.Notes/Echo", { text = "fine" })
              u:grpc(api, "test.Notes/Echo", { text = "NOT_FOUND" })
            end } } }
            throng.group { name = "all", classes = { "a" }, users = 1, loops = 1 }
        """, "-H", server.url, "--samples", "out.jtl")
    assert result.summary["total"]["status_codes"] == {"OK": 1, "NOT_FOUND": 1}
    assert result.summary["examples"]["failed"][0]["status_text"] == "NOT_FOUND"
    assert sorted(row["responseCode"] for row in rows_of(throng.directory / "out.jtl")) == [
        "NOT_FOUND", "OK"]
