"""Answers every GET after a fixed delay. It never sleeps, since waking takes an uneven time.

Usage: delay_target.py PORT SECONDS [CERTIFICATE KEY]
"""

import gc
import select
import socket
import ssl
import sys
import time
from collections import deque
from contextlib import suppress

REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nok"


def serve(listener: socket.socket, delay: float, tls: ssl.SSLContext | None) -> None:
    poller = select.epoll()
    poller.register(listener, select.EPOLLIN)
    clients: dict[int, socket.socket] = {}
    replies: deque[tuple[float, socket.socket]] = deque()

    def accept() -> None:
        client, _ = listener.accept()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.setblocking(False)
        if tls:  # Reading carries the handshake on.
            client = tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        clients[client.fileno()] = client
        poller.register(client, select.EPOLLIN)

    def read(descriptor: int, due: float) -> None:
        try:
            data = clients[descriptor].recv(4096)
        except ssl.SSLWantReadError:
            return
        except OSError:
            data = b""
        if not data:
            clients.pop(descriptor).close()
        elif data.endswith(b"\r\n\r\n"):
            replies.append((due, clients[descriptor]))

    while True:
        ready = poller.poll(0)
        now = time.monotonic()
        for descriptor, _ in ready:
            with suppress(OSError):
                if descriptor in clients:
                    read(descriptor, now + delay)
                else:
                    accept()
        if replies and replies[0][0] <= now:
            with suppress(OSError):
                replies.popleft()[1].send(REPLY)


def main() -> None:
    port, delay, *identity = sys.argv[1:]
    tls = None
    if identity:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity[0], identity[1])
    gc.disable()
    serve(socket.create_server(("127.0.0.1", int(port))), float(delay), tls)


if __name__ == "__main__":
    main()
