"""Echoes WebSocket messages of under 126 bytes, and counts them in the form of nginx's stub_status.

Usage: echo_target.py PORT
"""

import base64
import hashlib
import re
import select
import socket
import sys

MAGIC = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
UPGRADE = (b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
           b"Sec-WebSocket-Accept: %s\r\n\r\n")


def answer(request: bytes, connections: int, count: int) -> bytes:
    if key := re.search(rb"(?i)sec-websocket-key: *(\S+)", request):
        return UPGRADE % base64.b64encode(hashlib.sha1(key[1] + MAGIC).digest())
    counts = b"Active connections: %d server accepts handled requests 0 0 %d" % (connections, count)
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(counts), counts)


def echo(frame: bytes) -> bytes:
    """A client waits for each echo, so a read holds one whole frame."""
    length = frame[1] & 127
    mask = (frame[2:6] * 32)[:length]
    payload = int.from_bytes(frame[6:6 + length], "little") ^ int.from_bytes(mask, "little")
    return bytes((frame[0], length)) + payload.to_bytes(length, "little")


def serve(listener: socket.socket) -> None:
    poller = select.epoll()
    poller.register(listener, select.EPOLLIN)
    clients: dict[int, socket.socket] = {}
    served = 0
    while True:
        for descriptor, _ in poller.poll():
            if not (client := clients.get(descriptor)):
                client = listener.accept()[0]
                clients[client.fileno()] = client
                poller.register(client, select.EPOLLIN)
                continue
            try:
                data = client.recv(4096)
                served += bool(data)
                client.send(echo(data) if data[0] & 128 else answer(data, len(clients), served))
                is_open = data[0] != 0x88
            except (OSError, IndexError):
                is_open = False
            if not is_open:
                clients.pop(descriptor).close()


if __name__ == "__main__":
    serve(socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=4096))
