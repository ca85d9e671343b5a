"""HTTP replies read as they come: server-sent events, lines and chunks."""

import gzip
import threading
import time
import zlib

import pytest
import zstandard

from harness.h2_server import H2Server
from harness.http_support import RawServer, failures
from harness.stream_servers import read_to_end, send_bytewise

pytest_plugins = ["harness.http_support"]

SSE = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
EVENTS = (b"\xef\xbb\xbfdata: one\r\n\r\n: comment\nevent: add\rid: 7\rdata:two\r\ndata:  2\n\n"
          b"event: none\n\nretry: 5\ndata\nid: a\0b\n\ndata: unfinished\n")
READ_EVENTS = """
    local s, all = u:stream("GET", "/"), {}
    for e in s:events() do all[#all + 1] = e.event .. "|" .. e.data .. "|" .. tostring(e.id) end
    same(table.concat(all, ","), "message|one|nil,add|two\\n 2|7,message||7")
    assert(s.ok and not s.open)
"""


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def test_events_may_be_split_at_any_byte(play):
    with RawServer(lambda client, *_: send_bytewise(client, SSE + b"\r\n" + EVENTS)) as server:
        assert play(READ_EVENTS, server.url).code == 0


def test_events_come_over_http2(play):
    def answer(stream):
        stream.reply(EVENTS[:9], headers=[("content-type", "text/event-stream")], end=False)
        stream.peer.h2.send_data(stream.id, EVENTS[9:], end_stream=True)

    with H2Server(answer) as server:
        assert play(READ_EVENTS, server.url, http='version = "2"').code == 0


@pytest.mark.parametrize("encoding", ["identity", "gzip", "zstd"])
def test_each_line_is_decoded_and_timed_before_the_next_is_sent(play, target, encoding):
    heard = threading.Semaphore(0)
    packer, flush = {"gzip": (zlib.compressobj(wbits=31), zlib.Z_SYNC_FLUSH), "identity": (None, 0),
                     "zstd": (zstandard.ZstdCompressor().compressobj(),
                              zstandard.COMPRESSOBJ_FLUSH_BLOCK)}[encoding]

    def talk(client, *request):
        client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: "
                       + encoding.encode() + b"\r\nSet-Cookie: a=1\r\n\r\n")
        for line in b'{"n": 1}\n', b'{"n": 2}\r\n', b'{"n": 3}':
            time.sleep(0.05)
            client.sendall(chunk(packer.compress(line) + packer.flush(flush) if packer else line))
            if line.endswith(b"\n"):
                heard.acquire(timeout=20)
        client.sendall((chunk(packer.flush()) if packer else b"") + chunk(b""))

    target.route("/heard", lambda request: heard.release())
    with RawServer(talk) as server:
        result = play(f"""
            local s, count = u:stream("POST", "/"), 0
            for m in s:lines() do
              count = count + 1
              same(m:json().n, count); assert(m.time >= 50 * count)
              u:get("{target.url}/heard")
            end
            same(count, 3); same(s.error, nil); assert(not pcall(s.events, s))
        """, server.url)
    assert (result.code, target.requests[0].headers["cookie"]) == (0, "a=1")


def test_a_body_that_decodes_to_more_than_the_inbox_is_read_at_the_scripts_pace(play, target):
    target.route("/", body=gzip.compress(b"".join(b"line %d\n" % i for i in range(1, 100001))),
                 headers={"Content-Encoding": "gzip"})
    result = play("""
        local count = 0
        for m in u:stream("GET", "/", { inbox = 2000000 }):lines() do
          count = count + 1
          same(m.data, "line " .. count)
        end
        local s = u:stream("GET", "/", { inbox = 2000000, name = "left" })
        same(s:lines()().data, "line 1")
        s:close()
    """, target.url)
    streams = {stream["name"]: stream for stream in result.summary["streams"]}
    assert (result.code, streams["/"]["received"]) == (0, 100000)


def test_a_stream_follows_redirects_and_a_refusal_has_its_body(play, target):
    target.route("/old", status=307, headers={"Location": "/new"})
    target.route("/new", body="x" * 3000000)
    target.route("/denied", status=429, json={"error": "slow down"})
    result = play("""
        local length = 0
        for m in u:stream("GET", "/old"):chunks() do length = length + #m.data end
        same(length, 3000000)
        local s = u:stream("GET", "/denied")
        same(s.ok, false); same(s:json("error"), "slow down"); same(s:receive(), nil)
    """, target.url)
    assert (failures(result), target.connections) == ({"/denied": "status"}, 1)


def test_silence_slowness_and_a_cut_fail_the_stream(play):
    def misbehave(client, method, path, headers):
        client.sendall(SSE + b"Transfer-Encoding: chunked\r\n\r\n")
        if path in ("/idle", "/cut"):
            client.sendall(chunk(b"data: a\n\n"))
        while path in ("/total", "/first", "/long"):
            client.sendall(chunk({"/total": b"data: a\n\n", "/first": b": ping\n\n",
                                  "/long": b"data: " + b"a" * 500 + b"\n"}[path]))
            time.sleep(0.01)
        if path != "/cut":
            read_to_end(client)

    with RawServer(misbehave) as server:
        result = play("""
            local function error_of(path, options)
              local s = u:stream("GET", path, options)
              for _ in s:events() do end
              return s.error
            end
            assert(error_of("/first", { first_message_timeout = 0.2 }):find("first_message_t"))
            assert(error_of("/idle", { idle_timeout = 0.2 }):find("idle_timeout"))
            assert(error_of("/total", { total_timeout = 0.2 }):find("total_timeout"))
            assert(error_of("/long", { max_message = 2000 }):find("max_message"))
            same(error_of("/default"), "timed out waiting for a message")
            same(error_of("/cut"), "connection closed in mid-reply")
        """, server.url, "--timeout", 1)
    assert failures(result) == {"/first": "timeout", "/idle": "timeout", "/total": "timeout",
                                "/default": "timeout", "/long": "protocol", "/cut": "reset"}
    assert (result.code, result.summary["total"]["failures"]) == (1, 0)


def test_mistakes_are_named(play_auto, target):
    play_auto("""
        local function says(words, call, ...)
          local _, message = pcall(call, ...)
          assert(message:find("scenario.lua:%d+: ") and message:find(words, 1, true), message)
        end
        says('did you mean "idle_timeout"', u.stream, u, "GET", "/", { idle_timout = 1 })
        says("tcp://HOST:PORT", u.connect, u, "tcp://127.0.0.1")
        local s = u:stream("GET", "/")
        says("with a colon", s.receive)
        says('did you mean "match"', s.receive, s, { mach = "a" })
        says("regex", s.receive, s, { match = "(" })
        says("only receives", s.send, s, "a")
        u.stream, u.connect = 1, 2
        same(u.stream + u.connect, 3)
    """, target.url)
