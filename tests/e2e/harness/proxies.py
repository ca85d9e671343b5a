"""Servers on loopback for TLS settings and proxies. A proxy connects only to its one target."""

import contextlib
import select
import socket
import ssl
import threading

from .target import Reply, read_headers


def server_context(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


class Server:
    """Calls `serve(client)` on a thread for each connection, after a handshake if it has `tls`."""

    def __init__(self, tls=None):
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.seen = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._run, args=(client,), daemon=True).start()

    def _run(self, client):
        with client, contextlib.suppress(OSError):
            with self._tls.wrap_socket(client, server_side=True) if self._tls else client as peer:
                self.serve(peer)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def read_head(client):
    with client.makefile("rb", buffering=0) as stream:
        return stream.readline().decode().strip(), read_headers(stream)


class CipherServer(Server):
    """Answers with the version and cipher that were agreed."""

    def serve(self, client):
        read_head(client)
        client.sendall(Reply(body=f"{client.version()} {client.cipher()[0]}",
                             headers={"Connection": "close"}).encode("GET"))


class Proxy(Server):
    def __init__(self, target_port, tls=None):
        self._target_port = target_port
        super().__init__(tls)

    def relay(self, client):
        with socket.create_connection(("127.0.0.1", self._target_port)) as target:
            while True:
                source = select.select([client, target], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (target if source is client else client).sendall(data)


class TunnelProxy(Proxy):
    """`seen` has each CONNECT line and its credentials."""

    def serve(self, client):
        line, headers = read_head(client)
        self.seen.append((line, headers.get("proxy-authorization")))
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        self.relay(client)


class SocksProxy(Proxy):
    """SOCKS 5 for ann:pw. `seen` has each host and port that was asked for."""

    def serve(self, client):
        def take(count):
            return client.recv(count, socket.MSG_WAITALL)

        def take_counted():
            return take(int.from_bytes(take(1), "big"))

        take(1)
        take_counted()
        client.sendall(b"\5\2")
        take(1)
        is_known = (take_counted(), take_counted()) == (b"ann", b"pw")
        client.sendall(b"\1\0" if is_known else b"\1\1")
        if is_known:
            host = take_counted().decode() if take(4)[3] == 3 else socket.inet_ntoa(take(4))
            self.seen.append((host, int.from_bytes(take(2), "big")))
            client.sendall(b"\5\0\0\1" + bytes(6))
            self.relay(client)
