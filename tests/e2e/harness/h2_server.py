"""An HTTP/2 server without TLS that does what a test scripts, however wrong that is."""

import contextlib
import socket
import threading
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings


@dataclass
class Stream:
    peer: "Peer"
    id: int
    headers: dict
    body: bytes = b""

    @property
    def path(self):
        return self.headers[":path"]

    def reply(self, body=b"ok", status=200, headers=(), end=True):
        self.peer.h2.send_headers(self.id, [(":status", str(status)), *headers])
        self.peer.h2.send_data(self.id, body, end_stream=end)

    def reset(self, code):
        self.peer.h2.reset_stream(self.id, code)


@dataclass
class Peer:
    socket: socket.socket
    h2: h2.connection.H2Connection
    streams: dict = field(default_factory=dict)

    def flush(self, raw=b""):
        self.socket.sendall(self.h2.data_to_send() + raw)

    def frame(self, kind, flags, stream, payload):
        """Sends a frame that the h2 package knows nothing of."""
        self.flush(len(payload).to_bytes(3, "big") + bytes([kind, flags])
                   + stream.to_bytes(4, "big") + payload)

    def go_away(self, last_stream, code=0):
        self.frame(7, 0, 0, last_stream.to_bytes(4, "big") + code.to_bytes(4, "big"))

    def hang_up(self):
        self.flush()
        self.socket.shutdown(socket.SHUT_RDWR)


class H2Server:
    """Calls `handler(stream)` for each whole request, or with `early` for each request's head."""

    def __init__(self, handler, max_streams=100, early=False):
        self._handler, self._max_streams, self._early = handler, max_streams, early
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.peers, self.streams, self.resets = [], [], []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer = Peer(client, h2.connection.H2Connection(h2.config.H2Configuration(
            client_side=False, header_encoding="utf-8", validate_outbound_headers=False,
            normalize_outbound_headers=False)))
        self.peers.append(peer)
        peer.h2.local_settings = h2.settings.Settings(False, {
            h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: self._max_streams})
        peer.h2.initiate_connection()
        with client, contextlib.suppress(OSError, h2.exceptions.ProtocolError):
            peer.flush()
            while data := client.recv(65536):
                for event in peer.h2.receive_data(data):
                    self._take(peer, event)
                peer.flush()

    def _take(self, peer, event):
        if isinstance(event, h2.events.RequestReceived):
            stream = Stream(peer, event.stream_id, dict(event.headers))
            peer.streams[stream.id] = stream
            self.streams.append(stream)
            if self._early:
                self._handler(stream)
        elif isinstance(event, h2.events.DataReceived) and not self._early:
            peer.streams[event.stream_id].body += event.data
            peer.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamEnded) and not self._early:
            self._handler(peer.streams[event.stream_id])
        elif isinstance(event, h2.events.StreamReset):
            self.resets.append(peer.streams[event.stream_id].path)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
