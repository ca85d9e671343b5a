"""Loopback ports that tests running side by side never share."""

import random
import socket

# Below the range from which the kernel numbers outgoing connections.
PORTS = range(15000, 32000)

_claims = []
_random = random.SystemRandom()


def free_port():
    """A port that is free now, and that no other test process is given while this one lives."""
    while True:
        port = _random.choice(PORTS)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0throng-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
