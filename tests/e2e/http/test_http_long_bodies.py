"""Bodies that come in parts, on a connection whose window has grown enough to hold them whole."""

import socket
import time
from pathlib import Path

import pytest

from harness.http_support import failures
from harness.nginx import Authority
from harness.proxies import Server, read_head, server_context

pytest_plugins = ["harness.http_support"]

WIDEN = 'for _ = 1, 10 do u:get("/4000000/4000000/next") end\n'


def is_all_read(client):
    """Whether what was sent has left the queues of both ends."""
    ends = {f"0100007F:{port:04X}" for _, port in (client.getsockname(), client.getpeername())}
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return all(row[4] == "00000000:00000000" for row in rows if {row[1], row[2]} == ends)


class PartsServer(Server):
    """/LENGTH/SENT/THEN sends that much of a body, and then hangs up if THEN is `close`. If THEN is
    `paced`, each part waits until the last was read, and the rest of the body follows them."""

    def serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while line := read_head(client)[0]:
            _, length, sent, then = line.split()[1].split("/")
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % int(length))
            for part in int(sent) // 2, int(sent) - int(sent) // 2 - 1, 1:
                time.sleep(0.005)
                client.sendall(b"x" * part)
                while then == "paced" and not is_all_read(client):
                    time.sleep(0.005)
            if then == "paced":
                client.sendall(b"x" * (int(length) - int(sent)))
            if then == "close":
                return


@pytest.fixture(params=["http", "https"])
def url(request, tmp_path):
    tls = server_context(*Authority(tmp_path).issue("parts"))
    with PartsServer(tls if request.param == "https" else None) as server:
        yield f"{request.param}://127.0.0.1:{server.port}"


def test_each_is_read_to_its_last_byte_and_so_is_a_short_one_after_it(play_auto, url):
    result = play_auto(WIDEN + """
        for _, size in ipairs { 32767, 32768, 51200, 65536, 140000, 1048576, 1048577 } do
          same(#u:get(("/%d/%d/next"):format(size, size)).body, size)
          same(u:get("/2/2/next").body, "xx")
        end
    """, url, http="insecure = true")
    assert result.code == 0 and result.summary["total"]["count"] == 24


def test_what_came_of_one_that_broke_off_is_counted(play_auto, url):
    result = play_auto(WIDEN + 'u:get("/140000/60000/next", { name = "stalls", timeout = 1.5 })\n' +
                       WIDEN + 'u:get("/140000/60000/close", { name = "closes" })',
                       url, http="insecure = true")
    assert failures(result) == {"stalls": "timeout", "closes": "reset"}
    assert [result.row(name)["bytes_received"] for name in ("stalls", "closes")] == [60000] * 2


def test_parts_are_read_as_they_come(play_auto, url):
    """Left unread they are acknowledged up to 40 ms late, which can hold the server back."""
    result = play_auto(WIDEN + 'u:get("/140000/8000/paced", { timeout = 10 })', url,
                       http="insecure = true")
    assert result.code == 0 and result.summary["total"]["count"] == 11
