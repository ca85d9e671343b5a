"""A worker's end of the control port, written from docs/protocol.md and nothing else."""

import hmac

import msgpack
import zmq
from zmq.utils import z85

PROTOCOL = 2


def keys(token, purpose):
    secret = z85.encode(hmac.digest(token.encode(), purpose.encode(), "sha256"))
    return zmq.curve_public(secret), secret


class Peer:
    """`own_keys` replaces the key pair that the token gives; with no token there is no CURVE."""

    def __init__(self, address, token, node_id="peer", own_keys=None):
        self.node_id = node_id
        self.link = self.sent = self.received = 0
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.routing_id = node_id.encode()
        if token:
            self.socket.curve_serverkey = keys(token, "throng master")[0]
            self.socket.curve_publickey, self.socket.curve_secretkey = (
                own_keys or keys(token, "throng peer"))
        self.monitor = self.socket.get_monitor_socket(
            zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH)
        self.socket.connect(f"tcp://{address}")

    def frame(self, kind, **data):
        data |= {"link": self.link, "ack": self.received}
        return msgpack.packb([kind, data, self.node_id])

    def send(self, kind, **data):
        self.socket.send(self.frame(kind, **data))

    def report(self, kind, **data):
        self.sent += 1
        self.send(kind, seq=self.sent, **data)

    def expect(self, wanted):
        """The data of the next message of that type."""
        while True:
            assert self.socket.poll(30_000), f"no {wanted} came"
            kind, data, _ = msgpack.unpackb(self.socket.recv())
            self.received = max(self.received, data.get("seq", 0))
            if kind == wanted:
                return data

    def register(self):
        self.send("client_ready", protocol=PROTOCOL)
        self.link = self.expect("welcome")["link"]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.disable_monitor()
        self.monitor.close(0)
        self.socket.close()
