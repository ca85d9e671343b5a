"""A keep-alive HTTP/1.1 server that records every request, with a thread for each connection."""

import contextlib
import itertools
import json
import socket
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from .waiting import wait_until


class Headers(dict):
    """Looks names up in any letter case."""

    def __getitem__(self, name):
        return super().__getitem__(name.lower())

    def __contains__(self, name):
        return super().__contains__(name.lower())

    def get(self, name, default=None):
        return super().get(name.lower(), default)


@dataclass
class Request:
    time: float  # time.monotonic() when its first line came
    method: str
    target: str  # the path with its query
    headers: Headers
    body: bytes
    connection: int  # from 1, in the order of accepting
    peer: tuple

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: str | bytes = "ok"
    headers: dict | list = field(default_factory=dict)  # a list of pairs can repeat a name
    json: object = None  # replaces the body
    delay: float = 0
    raw: bytes | None = None  # replaces the whole reply
    close: bool = False  # hang up afterwards, without saying so

    def encode(self, method):
        if self.raw is not None:
            return self.raw
        body = self.body if self.json is None else json.dumps(self.json)
        body = body.encode() if isinstance(body, str) else body
        headers = list(self.headers.items() if isinstance(self.headers, dict) else self.headers)
        if self.json is not None:
            headers.append(("Content-Type", "application/json"))
        bodiless = self.status in (204, 304)
        if not bodiless:
            headers.append(("Content-Length", len(body)))
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
        head = f"HTTP/1.1 {self.status} Status\r\n{lines}\r\n".encode("latin-1")
        return head if bodiless or method == "HEAD" else head + body


def read_headers(stream):
    headers = Headers()
    while line := stream.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        earlier = f"{headers[name]}, " if name in headers else ""
        headers[name.lower()] = earlier + value.strip()
    return headers


def read_body(stream, headers):
    if headers.get("transfer-encoding") != "chunked":
        return stream.read(int(headers.get("content-length", 0)))
    chunks = []
    while size := int(stream.readline(), 16):
        chunks.append(stream.read(size))
        stream.readline()
    read_headers(stream)
    return b"".join(chunks)


class Target:
    """Answers 200 "ok" unless a route says otherwise.

        target.route("/slow", delay=0.2, status=503)        # the fields of a Reply
        target.route("/id", lambda request: Reply(json={"id": request.connection}))
        target.route("*", status=404)                       # every other path

    A handler may block: it holds up only its own connection.
    """

    def __init__(self, host="127.0.0.1", port=0):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family, backlog=4096)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        self.requests = []
        self.connections = 0
        self._routes = {"*": lambda request: Reply()}
        self._open = set()
        self._closed = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def route(self, path, handler=None, **reply):
        self._routes[path] = handler or (lambda request: Reply(**reply))

    def serve_in_turn(self, path, per_second):
        """One queue, which answers that many requests a second however busy this machine is."""
        lock, free_at = threading.Lock(), 0

        def answer(request):
            nonlocal free_at
            with lock:
                free_at = max(free_at, request.time) + 1 / per_second
                return Reply(delay=max(free_at - time.monotonic(), 0))

        self.route(path, answer)

    @property
    def count(self):
        return len(self.requests)

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def requests_to(self, path):
        return [request for request in self.requests if request.path == path]

    def wait_for(self, count=1, path=None, timeout=30):
        wait_until(lambda: len(self.requests_to(path) if path else self.requests) >= count,
                   f"{count} requests to {path or 'the target'}", timeout)

    def close(self):
        self._closed.set()
        for endpoint in (self._listener, *self._open):
            with contextlib.suppress(OSError):
                endpoint.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            for number in itertools.count(1):
                client, peer = self._listener.accept()
                self.connections = number
                self._open.add(client)
                threading.Thread(target=self._serve, args=(client, number, peer),
                                 daemon=True).start()

    def _serve(self, client, number, peer):
        with client, client.makefile("rb") as stream, contextlib.suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while line := stream.readline():
                arrived = time.monotonic()
                method, target, _ = line.decode("latin-1").split(" ")
                headers = read_headers(stream)
                body = read_body(stream, headers)
                request = Request(arrived, method, target, headers, body, number, peer)
                if not self._answer(client, request):
                    break
        self._open.discard(client)

    def _answer(self, client, request):
        """Returns whether the connection stays open."""
        self.requests.append(request)
        reply = self._routes.get(request.path, self._routes["*"])(request) or Reply()
        if reply.delay:
            self._closed.wait(reply.delay)
        client.sendall(reply.encode(request.method))
        return not reply.close and request.headers.get("connection", "").lower() != "close"
