"""TLS, client certificates and HTTP/2, against a real nginx."""

import collections
import contextlib
import queue
import select
import socket
import ssl
import threading
import uuid

import pytest

from harness import Reply
from harness.http_support import RawServer, failures
from harness.nginx import Nginx

pytest_plugins = ["harness.http_support"]

LOCATIONS = """
    location / { return 200 "ok"; }
    location ~ /close$ { keepalive_timeout 0; return 200 "ok"; }
    location ~ /drop$ { return 444; }
    location ~ /moved$ { add_header Set-Cookie "a=1; Secure"; return 302 "cookie"; }
    location ~ /cookie$ { return 200 "$http_cookie"; }
    location ~ /proxy$ { return 200 "$http_proxy_authorization"; }
    location ~ /stored$ { root .; dav_methods PUT; create_full_put_path on; }
"""
TRUST = 'ca_file = "ca.pem"'


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx"), LOCATIONS) as server:
        yield server


@pytest.fixture
def base(throng, nginx):
    """A path that sets this test's requests apart in the log. Also writes ca.pem."""
    throng.write("ca.pem", nginx.authority.certificate.read_bytes())
    return f"/{uuid.uuid4().hex}"


def tally(requests, field):
    return collections.Counter(request[field] for request in requests)


def test_tls_carries_large_bodies_both_ways_on_one_connection(play, nginx, base):
    result = play("""
        local body = ("0123456789"):rep(500000)
        same(u:put("/stored", { body = body }).status, 201)
        assert(u:get("/stored").body == body)
        same(u:get("/moved").body, "a=1")
    """, f"https://localhost:{nginx.tls_port}{base}", http=TRUST)
    requests = nginx.requests(4, base)
    assert (result.code, len(tally(requests, "connection"))) == (0, 1)
    assert tally(requests, "server_protocol") == {"HTTP/1.1": 4}
    assert tally(requests, "ssl_server_name") == {"localhost": 4}


def test_an_unknown_authority_is_refused_unless_told_otherwise(play, nginx, base):
    result = play('assert(u:get("/").error:find("certificate not accepted: unable to get local"))',
                  nginx.tls_url + base)
    assert (failures(result), nginx.requests(0, base)) == ({"/": "tls"}, [])
    assert play('u:get("/")', nginx.tls_url, http="insecure = true").code == 0
    assert play('u:get("/")', nginx.tls_url, env={"SSL_CERT_FILE": "ca.pem"}).code == 0


def test_the_wrong_name_or_no_tls_at_all_is_a_tls_failure(play, nginx, base):
    result = play(f"""
        same(u:get("/name").error, "certificate not accepted: hostname mismatch")
        u:get("https://127.0.0.1:{nginx.port}/", {{ name = "plain" }})
    """, f"https://other.test:{nginx.tls_port}{base}",
                  http=TRUST + ', resolve = { ["other.test"] = "127.0.0.1" }')
    assert (failures(result), nginx.requests(0, base)) == ({"/name": "tls", "plain": "tls"}, [])


def test_users_present_their_own_certificates_and_resume_their_own_sessions(play, nginx, base):
    files = {}
    for user in 1, 2, 3:
        certificate, key = nginx.authority.issue(f"user{user}")
        files[f"{user}.pem"] = certificate.read_bytes() + key.read_bytes()
    play('u:get("/" .. u.id .. "/close")', nginx.mutual_url + base, users=3, loops=3, files=files,
         http=TRUST + ', client_cert = { "1.pem", "2.pem", "3.pem" }')
    for user in 1, 2, 3:
        requests = nginx.requests(3, f"{base}/{user}/")
        assert tally(requests, "ssl_client_s_dn") == {f"CN=user{user}": 3}
        assert [request["ssl_session_reused"] for request in requests] == [".", "r", "r"]


@pytest.mark.parametrize("url", ["tls_url", "h2c_url"])
def test_http2_multiplexes_on_one_connection_for_each_user(play, nginx, base, url):
    result = play("""
        for _, r in ipairs(u:batch { "/a", "/b", "/c" }) do same(r.body, "ok") end
        local chunked = { body = "x", headers = { ["Transfer-Encoding"] = "chunked" } }
        same(u:post("/d", chunked).headers["Content-Length"], "2")
        same(u:head("/e").status_line, "HTTP/2 200")
    """, getattr(nginx, url) + base, users=3, loops=4, http=TRUST + ', version = "2"')
    requests = nginx.requests(60, base)
    assert (result.code, tally(requests, "server_protocol")) == (0, {"HTTP/2.0": 60})
    assert list(tally(requests, "connection").values()) == [20] * 3


@pytest.mark.parametrize("url", ["tls_url", "h2c_url"])
def test_http2_posts_that_were_turned_away_are_sent_again(play, target, tmp_path, url):
    """nginx passes them on, since its own `return` answers with the body unread and then resets
    the stream, and libcurl 7.88 can lose such a reply just before a GOAWAY."""
    with Nginx(tmp_path / "brief", f"""keepalive_requests 5;
            location / {{ proxy_pass {target.url}; }}
            location /drop {{ return 444; }}""") as brief:
        result = play("""
            local post = { "POST", "/", { body = "x" } }
            for _ = 1, 10 do u:batch { post, post, post, post } end
            u:post("/drop"); u:get("/after")
        """, getattr(brief, url), http='insecure = true, version = "2"')
        assert failures(result) == {"/drop": "reset"}
        assert tally(brief.requests(42), "server_protocol") == {"HTTP/2.0": 42}
    assert target.paths == ["/"] * 40 + ["/after"]


def test_http2_goes_on_after_a_connections_first_request_fails(play, nginx, base):
    result = play('u:post("/drop"); u:batch { "/a", "/b" }', nginx.h2c_url + base,
                  http='version = "2"')
    assert failures(result) == {"/drop": "reset"} and result.summary["total"]["count"] == 3


def test_requests_that_time_out_behind_a_handshake_took_that_long(play):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = play('u:batch { { "/a", { timeout = 0.6 } }, { "/b", { timeout = 0.2 } } }',
                      f"https://127.0.0.1:{silent.getsockname()[1]}", http='version = "2"')
    assert failures(result) == {"/a": "timeout", "/b": "timeout"}
    assert result.row("/b")["latency_ms"]["min"] > 100


def test_an_http2_pool_spreads_users_over_its_connections(play, nginx, base):
    result = play('u:post("/", { body = "x" })', nginx.h2c_url + base, users=30, loops=5,
                  http='version = "2", connections = 2')
    assert (result.code, len(tally(nginx.requests(150, base), "connection"))) == (0, 2)


def test_tls_goes_through_a_proxys_tunnel(play_auto, nginx, base):
    asked = []

    def tunnel(client, method, authority, headers):
        asked.append((method, authority, headers["proxy-authorization"]))
        with socket.create_connection(("127.0.0.1", nginx.tls_port)) as server:
            client.sendall(b"HTTP/1.1 200 OK\r\nSet-Cookie: proxy=1\r\n\r\n")
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (server if ready is client else client).sendall(data)

    with RawServer(tunnel) as proxy:
        result = play_auto("""
            u.headers["Proxy-Authorization"] = "Bearer for-the-proxy"
            same(u:post("/moved", { body = "x" }).body, "a=1")
            same(u:get("/proxy").body, "")
        """, f"https://localhost:{nginx.tls_port}{base}",
                           http=f'{TRUST}, version = "2", proxy = "{proxy.url}"')
    assert (result.code, asked) == (
        0, [("CONNECT", f"localhost:{nginx.tls_port}", "Bearer for-the-proxy")])


def test_http2_keeps_its_count_while_nginx_retires_connections(play_auto, tmp_path):
    with Nginx(tmp_path / "brief", "keepalive_requests 50;" + LOCATIONS) as brief:
        result = play_auto('u:post("/", { body = "x" })', brief.tls_url, users=200, loops=5,
                           http='insecure = true, version = "2", connections = 2')
        assert (result.code, result.summary["total"]["count"]) == (0, 1000)
        assert len(brief.requests(1000)) == 1000


class Http1OverTls:
    """Offers no HTTP/2, and notes whether each client said goodbye before it closed."""

    def __init__(self, authority):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(*authority.issue("old"))
        self.context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self.listener.getsockname()[1]}"
        self.requests, self.endings = [], queue.Queue()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()
                threading.Thread(target=self._serve, args=client, daemon=True).start()

    def _serve(self, client, address):
        try:
            with self.context.wrap_socket(client, True, suppress_ragged_eofs=False) as secured:
                while request := secured.recv(65536):
                    self.requests.append(request)
                    secured.sendall(Reply().encode("GET"))
            self.endings.put("close_notify")
        except OSError as error:
            self.endings.put(error)


def test_closing_a_tls_connection_says_goodbye(play_auto, nginx):
    server = Http1OverTls(nginx.authority)
    with server.listener:
        play_auto('u:get("/")', server.url, http="insecure = true")
        assert server.endings.get(timeout=30) == "close_notify"


@pytest.mark.parametrize("pool", ["", ", connections = 2"])
def test_http2_falls_back_where_tls_does_not_agree_on_it(play, nginx, pool):
    server = Http1OverTls(nginx.authority)
    with server.listener:
        result = play('for _, r in ipairs(u:batch { "/a", "/b", "/c" }) do same(r.body, "ok") end',
                      server.url, users=3, loops=2, http='insecure = true, version = "2"' + pool)
    assert (result.code, len(server.requests)) == (0, 18)
