"""WebSocket, against python3-websockets and against frames written by hand."""

import asyncio
import ssl
import threading
import zlib

import pytest

from harness import wait_until
from harness.http_support import RawServer, failures
from harness.nginx import Authority
from harness.stream_servers import WebSocketServer, frame, handshake, read_to_end, send_bytewise

pytest_plugins = ["harness.http_support"]


def echo_into(heard):
    async def echo(socket):
        async for message in socket:
            heard.append(message)
            await socket.send(message)

    return echo


@pytest.mark.parametrize("compress", ["false", "true"])
@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_messages_of_every_kind_and_length_come_back(play_auto, tmp_path, scheme, compress):
    heard, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*Authority(tmp_path).issue("server"))
    with WebSocketServer(echo_into(heard), subprotocols=["v2"],
                         ssl=context if scheme == "wss" else None) as server:
        result = play_auto(f"""
            local ws = u:websocket("{scheme}://127.0.0.1:{server.port}/room",
                                   {{ protocols = {{ "v1", "v2" }}, compress = {compress} }})
            same(ws.status, 101); same(ws.protocol, "v2")
            same(ws.headers["Sec-WebSocket-Extensions"] ~= nil, {compress})
            for _, length in ipairs {{ 0, 1, 125, 126, 65535, 65536, 3000000 }} do
              local text = ("é\\0x"):rep(length / 4) .. ("y"):rep(length % 4)
              assert(ws:call(text, {{ name = "echo" }}).data == text)
            end
            assert(ws:send {{ binary = "\\255" }} and ws:send {{ json = {{ a = {{ 7 }} }} }})
            assert(not pcall(ws.send, ws, "\\255"))
            local m = ws:receive()
            assert(m.binary and m.data == "\\255" and m.time > 0)
            same(ws:receive():json("a", 1), 7)
            ws:close(4000, "bye")
            assert(ws.ok and not ws.open and not pcall(ws.send, ws, "late"))
        """, server.url, users=2, http="insecure = true")
        wait_until(lambda: server.close_codes == [4000, 4000], "both to close")
    assert (result.code, len(heard)) == (0, 18)
    assert (result.row("/room", "WS")["count"], result.row("echo", "WS")["count"]) == (2, 14)


def test_nothing_is_lost_while_the_user_sleeps_and_pings_are_answered(play_auto, target):
    answered = threading.Event()

    async def talk(socket):
        await socket.send(iter(["in ", "frag", "ments"]))
        for number in range(5):
            await socket.send(f"news {number}")
        await (await socket.ping())
        answered.set()
        await echo_into([])(socket)

    target.route("/wait", lambda request: answered.wait(20) and None)
    with WebSocketServer(talk) as server:
        result = play_auto(f"""
            local ws = u:websocket("/")
            u:get("{target.url}/wait")
            same(ws:call("news 9").data, "news 9")
            same(ws:receive {{ match = "3$" }}.data, "news 3")
            same(ws:receive {{ match = function(m) return m.data == "news 1" end }}.data, "news 1")
            local rest = {{}}
            for m in ws:messages {{ timeout = 0.05 }} do rest[#rest + 1] = m.data end
            same(table.concat(rest, ","), "in fragments,news 0,news 2,news 4")
            assert(ws.ok and ws.open)
        """, server.url)
        wait_until(lambda: server.close_codes == [1000], "the user's end to close it")
    assert (result.code, answered.is_set()) == (0, True)


def test_a_stream_lasts_across_iterations_with_its_users_cookies(play_auto, target):
    heard, cookies = [], []

    async def echo(socket):
        request = getattr(socket, "request", None)
        cookies.append((request.headers if request else socket.request_headers)["Cookie"])
        await echo_into(heard)(socket)

    target.route("/login", headers={"Set-Cookie": "id=7"})
    with WebSocketServer(echo) as server:
        result = play_auto(f"""
            if not u.vars.ws then u:get("{target.url}/login"); u.vars.ws = u:websocket("/") end
            u.vars.ws:call("hello")
        """, server.url, users=3, loops=20)
    assert (result.code, cookies, len(heard)) == (0, ["id=7"] * 3, 60)
    assert result.row("/ call")["count"] == 60


def test_the_server_is_not_blamed_for_a_stream_that_a_fresh_iteration_has_closed(run):
    with WebSocketServer(echo_into([])) as server:
        result = run("""local throng = require "throng"
            throng.user { name = "a", on_start = function(u) u.vars.ws = u:websocket("/") end,
                          tasks = { function(u) u.vars.ws:call("hello") end } }
            throng.group { name = "g", classes = { "a" }, users = 1, loops = 1, same_user = false }
        """, "-H", server.url)
    assert result.summary["errors"] == [] and "same_user = false has closed" in result.stdout


def test_frames_may_follow_the_handshake_and_be_split_at_any_byte(play_auto):
    packer = zlib.compressobj(wbits=-15)
    packed = (packer.compress("zürich".encode()) + packer.flush(zlib.Z_SYNC_FLUSH))[:-4]
    frames = (frame(0x01, b"a\xc3") + frame(0x89, b"hi") + frame(0x80, b"\xa9") + frame(0x81)
              + frame(0x41, packed[:3]) + frame(0x80, packed[3:]) + frame(0x82, b"b" * 130)
              + frame(0x88, b"\x03\xe9away"))

    def talk(client, method, path, headers):
        head = handshake(headers, b"Sec-WebSocket-Extensions: permessage-deflate\r\n")
        (send_bytewise if path == "/split" else type(client).sendall)(client, head + frames)
        client.recv(100)

    with RawServer(talk) as server:
        result = play_auto("""
            for _, path in ipairs { "/whole", "/split" } do
              local ws, all = u:websocket(path, { compress = true }), {}
              for m in ws:messages() do all[#all + 1] = m.data end
              same(table.concat(all, ","), "aé,,zürich," .. ("b"):rep(130))
              same(ws.close_code, 1001); same(ws.close_reason, "away"); same(ws.error, nil)
            end
        """, server.url)
    assert result.code == 0


def test_a_peer_that_breaks_the_rules_fails_only_its_own_stream(play_auto):
    bomb = zlib.compressobj(wbits=-15)
    faults = {
        "/masked": (b"\x81\x81abcda", 1002), "/reserved": (frame(0xa1), 1002),
        "/opcode": (frame(0x83), 1002), "/long-ping": (frame(0x89, bytes(126)), 1002),
        "/split-ping": (frame(0x09), 1002), "/stray": (frame(0x80), 1002),
        "/restart": (frame(0x01) + frame(0x81), 1002), "/text": (frame(0x81, b"\xff"), 1007),
        "/short-close": (frame(0x88, b"\x03"), 1002), "/code": (frame(0x88, b"\x03\xed"), 1002),
        "/huge": (b"\x82\x7f" + b"\xff" * 8, 1009), "/corrupt": (frame(0xc2, b"\xff\xff"), 1007),
        "/bomb": (frame(0xc2, bomb.compress(bytes(50000000)) + bomb.flush(zlib.Z_SYNC_FLUSH)),
                  1009),
        "/error": (frame(0x88, b"\x03\xf3"), 1011), "/gone": (b"", 1006),
    }

    def talk(client, method, path, headers):
        client.sendall(handshake(headers, b"Sec-WebSocket-Extensions: permessage-deflate\r\n")
                       + faults[path][0])
        if path != "/gone":
            client.recv(100)

    with RawServer(talk) as server:
        result = play_auto("local ws\n" + "".join(f"""
            ws = u:websocket("{path}", {{ compress = true }})
            same(ws:receive(), nil); same(ws.ok, false); same(ws.close_code, {code})
        """ for path, (_, code) in faults.items()), server.url)
    assert failures(result) == dict.fromkeys(faults, "protocol") | {
        "/error": "status", "/gone": "reset"}
    assert result.code == 1


def test_a_bad_handshake_is_a_failed_request(play_auto):
    def answer(client, method, path, headers):
        client.sendall({
            "/key": handshake({"sec-websocket-key": "other"}),
            "/protocol": handshake(headers, b"Sec-WebSocket-Protocol: v9\r\n"),
            "/extension": handshake(headers, b"Sec-WebSocket-Extensions: permessage-deflate\r\n"),
            "/page": b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
            "/denied": b"HTTP/1.1 403 No\r\nContent-Length: 2\r\n\r\nno",
        }[path])
        read_to_end(client)

    with RawServer(answer) as server:
        result = play_auto("""
            for _, path in ipairs { "/key", "/protocol", "/extension", "/page", "/denied" } do
              local ws = u:websocket(path)
              assert(not ws.ok and ws.error and not ws:send("a") and not ws:receive())
              if path == "/denied" then same(ws.status, 403); same(ws.body, "no") end
            end
        """, server.url)
    assert failures(result) == {"/key": "protocol", "/protocol": "protocol", "/page": "status",
                                "/extension": "protocol", "/denied": "status"}
    assert result.summary["total"]["failures"] == 5


def test_a_peer_that_floods_or_never_reads_fails_its_stream(play_auto):
    over = threading.Event()

    def misbehave(client, method, path, headers):
        client.sendall(handshake(headers))
        while path == "/flood":
            client.sendall(frame(0x81, b"x" * 100) * 1000)
        over.wait()

    with RawServer(misbehave) as server:
        result = play_auto("""
            local flood = u:websocket("/flood", { inbox = 1000000 })
            while flood.open do u:sleep(0.01) end
            assert(flood.error:find("inbox"))
            local deaf, message = u:websocket("/deaf"), ("x"):rep(1000000)
            while deaf:send(message) do end
        """, server.url, "--timeout", 1)
    over.set()
    assert failures(result) == {"/flood": "protocol", "/deaf": "timeout"}


def test_calls_and_checks_fail_as_requests_and_silence_as_a_stream(play_auto):
    async def answer_some(socket):
        async for message in socket:
            if message == "close":
                return
            if message != "ignored":
                await asyncio.sleep(0.1)
                await socket.send(message)

    with WebSocketServer(answer_some) as server:
        result = play_auto("""
            local ws = u:websocket("/calls")
            local m = ws:call("a", { name = "checked" })
            assert(m.latency >= 100 and not m:check(m.data == "b", "is b") and not m.ok)
            same(ws:call("ignored", { name = "unanswered", timeout = 0.1 }).ok, false)
            same(ws:call("close", { name = "closed" }).error, "the stream ended with no answer")
            assert(ws:call("a", { name = "late" }).error:find("closed the stream before the call"))
            same(u:websocket("/silent", { idle_timeout = 0.1 }):receive(), nil)
        """, server.url)
    assert failures(result) == {"checked": "check", "unanswered": "timeout", "closed": "reset",
                                "late": "reset", "/silent": "timeout"}


def test_a_wait_is_still_limited_after_a_first_message_that_does_not_match(play_auto):
    with WebSocketServer(echo_into([])) as server:
        result = play_auto("""
            local ws = u:websocket("/", { first_message_timeout = 60 })
            ws:send("a")
            same(select(2, ws:receive { match = "b" }), "timed out waiting for a message")
        """, server.url, "--timeout", 1)
    assert failures(result) == {"/": "timeout"}


def test_an_iterator_tries_each_message_once(play_auto):
    async def count(socket):
        for number in range(100):
            await socket.send(str(number))

    with WebSocketServer(count) as server:
        play_auto("""
            local ws, tried = u:websocket("/"), 0
            local function is_odd(m) tried = tried + 1; return m.data % 2 == 1 end
            for _ in ws:messages { match = is_odd } do end
            same(tried, 100); same(ws:receive().data, "0")
        """, server.url)


def test_the_end_of_a_run_closes_listeners_cleanly(run):
    with WebSocketServer(echo_into([])) as server:
        result = run("""
            require("throng").user { tasks = { function(u)
              u:websocket("/"):receive { timeout = 60 }
            end } }
        """, "-H", server.url, "-u", 3, "--ramp-up", 0, "-t", 1.5, "--stop-timeout", 0)
        wait_until(lambda: server.close_codes == [1000] * 3, "all to close")
    assert result.code == 0
