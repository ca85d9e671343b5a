"""Messages over bare TCP and TLS."""

import contextlib
import socket
import ssl
import threading

import pytest

from harness import free_port
from harness.http_support import failures
from harness.nginx import Authority
from harness.stream_servers import read_to_end, send_bytewise

pytest_plugins = ["harness.http_support"]


@contextlib.contextmanager
def serving(handler, context=None):
    """Gives the address of a server that calls `handler(client)` and hangs up."""
    def serve(client):
        with contextlib.suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with context.wrap_socket(client, True) if context else client as stream:
                handler(stream)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"{'tls' if context else 'tcp'}://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("send", [socket.socket.sendall, send_bytewise])
@pytest.mark.parametrize("options, data, messages", [
    ('delimiter = "\\r\\n"', b"a\rb\r\n\r\nc\r\r\n", "a\\rb,,c\\r"),
    ("bytes = 3", b"abcdef", "abc,def"),
    ("length_prefix = 2", b"\0\2ab\0\0\0\1c", "ab,,c"),
    ("length_prefix = 4, little_endian = true", b"\2\0\0\0ab\1\0\0\0c", "ab,c"),
])
def test_each_framing_may_be_split_at_any_byte(play_auto, send, options, data, messages):
    with serving(lambda client: send(client, data)) as address:
        result = play_auto(f"""
            local c, all = u:connect("{address}", {{ {options} }}), {{}}
            for m in c:messages() do all[#all + 1] = m.data end
            same(table.concat(all, ","), "{messages}"); same(c.error, nil)
        """, "http://127.0.0.1:1")
    assert (result.code, result.row(address, "TCP")["connections"]) == (0, 1)


def test_tls_carries_calls(play_auto, tmp_path):
    authority, context = Authority(tmp_path / "."), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue("server"))
    lines = []

    def echo(client):
        for line in client.makefile("rb"):
            lines.append(line)
            client.sendall(line)

    with serving(echo, context) as address:
        script = f"""
            local c = u:connect("{address}", {{ delimiter = "\\n", name = "echo" }})
            for i = 1, c.ok and 10 or 0 do same(c:call(i .. "\\n").data, tostring(i)) end
        """
        result = play_auto(script, "http://127.0.0.1:1", users=3, http='ca_file = "authority.pem"')
        assert failures(play_auto(script, "http://127.0.0.1:1")) == {"echo": "tls"}
    assert (result.code, result.row("echo call", "TCP")["count"], len(lines)) == (0, 30, 30)


def test_all_that_was_sent_arrives_before_the_end_of_sending(play_auto):
    with serving(lambda client: client.sendall(b"%d" % len(read_to_end(client)))) as address:
        result = play_auto(f"""
            local c = u:connect("{address}")
            for _ = 1, 200 do assert(c:send(("x"):rep(100000))) end
            c:finish()
            same(c:receive().data, "20000000")
        """, "http://127.0.0.1:1")
    assert result.code == 0


def test_the_inbox_grows_with_max_message(play_auto):
    with serving(lambda client: client.sendall(bytes(17000000) + b"\nb\n")) as address:
        result = play_auto(f"""
            local c = u:connect("{address}", {{ delimiter = "\\n", max_message = 17000000 }})
            while c.open do u:sleep(0.01) end
            same(#c:receive().data, 17000000); same(c:receive().data, "b")
        """, "http://127.0.0.1:1")
    assert result.code == 0


def test_failures_are_named(play_auto):
    with serving(lambda client: client.sendall(b"\xff\xff\xff\xffa")) as address:
        result = play_auto(f"""
            assert(not u:connect("tcp://127.0.0.1:{free_port()}", {{ name = "down" }}).ok)
            u:connect("{address}", {{ name = "long", length_prefix = 4 }}):receive()
            u:connect("{address}", {{ name = "cut", bytes = 9 }}):receive()
            local c = u:connect("{address}", {{ name = "late" }})
            for _ in c:messages() do end
            assert(c.ok and not c:send("a") and not c.ok)
        """, "http://127.0.0.1:1")
    assert failures(result) == {"down": "connect", "long": "protocol", "cut": "reset",
                                "late": "reset"}
