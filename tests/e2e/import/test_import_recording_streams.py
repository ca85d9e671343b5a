"""Recorded WebSockets and event streams are replayed among the requests."""

import json
import threading
import uuid

from harness.http_support import RawServer
from harness.importing import convert, replay
from harness.recordings import START, entry, recording
from harness.stream_servers import WebSocketServer

ROOM, TICKET = (str(uuid.UUID(int=number * 0x1234567890abcdef1234567)) for number in (1, 2))


def message(at, direction, data, opcode=1):
    return {"type": direction, "time": START.timestamp() + at, "opcode": opcode,
            "data": data if isinstance(data, str) else json.dumps(data)}


def test_messages_are_sent_in_order_with_the_values_that_came(throng):
    sessions = []

    async def chat(socket):
        room, ticket, got = str(uuid.uuid4()), str(uuid.uuid4()), []
        path = getattr(socket, "request", socket).path
        sessions.append((path, socket.subprotocol, room, ticket, got))
        await socket.send('0{"sid":"%s"}' % room)
        async for data in socket:
            got.append(data)
            if len(got) == 1:
                for answer in {"type": "noise"}, {"type": "joined"}, {"type": "push"}, {
                        "type": "push", "ticket": ticket}:
                    await socket.send(json.dumps(answer))

    messages = [
        message(0.01, "receive", '0{"sid":"%s"}' % ROOM),
        message(0.02, "send", {"join": ROOM}),
        message(0.03, "receive", {"type": "joined"}),
        message(0.04, "receive", {"type": "push"}),
        message(0.05, "receive", {"type": "push", "ticket": TICKET}),
        message(0.06, "receive", {"type": "never again"}),
        message(0.07, "send", "", opcode=9),
        message(0.25, "send", f"use {TICKET}"),
        message(0.26, "send", "AP8=", opcode=2),
    ]
    headers = {"Sec-WebSocket-Key": "old", "Sec-WebSocket-Protocol": "v1", "Upgrade": "websocket"}
    text = recording(entry(0, "wss://chat.test/room?a=1", headers, status=101, took=9000,
                           _webSocketMessages=messages))
    with WebSocketServer(chat, subprotocols=["v1"]) as server:
        scenario, _ = convert(throng, "visit.har", text, "-H", server.url)
        result = replay(throng, scenario, "--iterations", 2)

    assert len(sessions) == 2 and "u:sleep(0.2)" in scenario.read_text()
    for path, protocol, room, ticket, got in sessions:
        assert (path, protocol) == ("/room?a=1", "v1")
        assert got == ['{"join":"%s"}' % room, f"use {ticket}", b"\0\xff"]
    assert server.close_codes == [1000, 1000] and result.row("/room call")["count"] == 2


def test_an_event_stream_stays_open_while_the_visit_goes_on(throng):
    next_came, seen = threading.Event(), []

    def serve(client, method, path, headers):
        if path == "/events":
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            seen.append(next_came.wait(20))
            client.recv(1)
        else:
            next_came.set()
            client.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")

    with RawServer(serve) as server:
        text = recording(entry(0, f"{server.url}/events", kind="text/event-stream", took=200),
                         entry(0.02, f"{server.url}/next", kind=""))
        result = replay(throng, convert(throng, "visit.har", text)[0], "--iterations", 1)
    assert (seen, result.summary["total"]["count"]) == ([True], 2)
