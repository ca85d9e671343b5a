"""Reaching a server: by another name, in an IPv6 zone, through proxies, and with old TLS."""

import ssl

import pytest

from harness.http_support import failures
from harness.network import ip
from harness.nginx import Authority
from harness.proxies import CipherServer, SocksProxy, TunnelProxy, server_context

pytest_plugins = ["harness.http_support"]

TRUST = 'ca_file = "ca.pem"'


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def tls(throng, authority):
    """A server's context for shop.test and localhost. Also writes ca.pem."""
    throng.write("ca.pem", authority.certificate.read_bytes())
    return server_context(*authority.issue("shop", ["DNS:shop.test", "DNS:localhost"]))


def test_resolve_takes_a_name_and_a_unicode_key(play, target, tls):
    with CipherServer(tls) as server:
        result = play(f'u:get("/"); u:get("http://Bücher.test:{target.port}/")',
                      f"https://shop.test:{server.port}", http=TRUST + """,
                      resolve = { ["shop.test"] = "LocalHost", ["bücher.test"] = "127.0.0.1" }""")
    assert result.code == 0
    assert target.requests[0].headers["host"] == f"xn--bcher-kva.test:{target.port}"


def test_an_ipv6_zone_works_in_urls_and_addresses(play, network):
    for host, address in ("target", "fe80::2/64"), (0, "fe80::9/64"):
        ip(*network.inside(host)[1:], "ip", "address", "add", address, "dev", "eth0", "nodad")
    with network.target("::") as target:
        result = play(f'u:get("/"); u:get("http://shop.test:{target.port}/")',
                      f"http://[fe80::2%25eth0]:{target.port}", prefix=network.inside(0),
                      http='resolve = { ["shop.test"] = "fe80::2%eth0" }, '
                           'source_addresses = { "fe80::9%eth0" }')
    assert (result.code, [request.peer[0] for request in target.requests]) == (0, ["fe80::9"] * 2)
    assert target.requests[0].headers["host"] == f"[fe80::2]:{target.port}"


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_old_tls_is_spoken_only_when_asked_for(play, tls):
    tls.set_ciphers("ALL:@SECLEVEL=0")
    tls.minimum_version = tls.maximum_version = ssl.TLSVersion.TLSv1
    with CipherServer(tls) as server:
        url = f"https://localhost:{server.port}"
        assert failures(play('u:get("/")', url, http="insecure = true")) == {"/": "tls"}
        play('same(u:get("/").body:match("%S+"), "TLSv1")', url, http=TRUST + ', tls_min = "1.0"')


@pytest.mark.parametrize("options, agreed", [
    ('tls_max = "1.2"', "TLSv1.2 "),
    ('ciphers = "ECDHE-ECDSA-AES128-GCM-SHA256"', "TLSv1.2 ECDHE-ECDSA-AES128-GCM-SHA256"),
    ('ciphers = { "TLS_CHACHA20_POLY1305_SHA256", "HIGH" }', "TLSv1.3 TLS_CHACHA20_POLY1305"),
])
def test_versions_and_ciphers_can_be_chosen(play, tls, options, agreed):
    with CipherServer(tls) as server:
        play(f'same(u:get("/").body:sub(1, {len(agreed)}), "{agreed}")',
             f"https://localhost:{server.port}", http=f"{TRUST}, {options}")


@pytest.mark.parametrize("options, message", [
    ('ciphers = "NONSENSE"', 'OpenSSL does not know "NONSENSE"'),
    ('tls_min = "1.3", tls_max = "1.2"', "tls_min is above TLS 1.2"),
    ('resolve = { a = { "b", "127.0.0.1" } }', '"b" is not an IP address'),
])
def test_wrong_options_are_refused_before_any_load(run, target, options, message):
    result = run('require("throng").user { http = { %s }, tasks = { function(u) u:get("/") end } }'
                 % options, "-H", target.url, "--iterations", 1)
    assert (result.code != 0, target.count) == (True, 0)
    assert message in result.stdout + result.stderr


def test_a_socks_proxy_carries_plain_and_tls_requests(play_auto, target, tls):
    with SocksProxy(target.port) as proxy:
        def through(url):
            return play_auto('u:get("/a"); u:post("/b", { body = "b" })', target.url,
                             http=f'proxy = "{url}@127.0.0.1:{proxy.port}"')

        assert through("socks5://ann:pw").code == 0
        assert failures(through("socks5://ann:wrong")) == {"/a": "connect", "/b": "connect"}
    assert (proxy.seen, target.paths) == ([("127.0.0.1", target.port)], ["/a", "/b"])
    with CipherServer(tls) as server, SocksProxy(server.port) as proxy:
        result = play_auto('u:get("/")', "https://shop.test",
                           http=f'{TRUST}, proxy = "socks5h://ann:pw@127.0.0.1:{proxy.port}"')
    assert (result.code, proxy.seen) == (0, [("shop.test", 443)])


def test_an_https_proxy_tunnels_and_is_named_when_its_certificate_is_wrong(play_auto, tls):
    with CipherServer(tls) as server, TunnelProxy(server.port, tls) as proxy:
        def error_of(host, proxy_host, trust):
            result = play_auto('u:get("/")', f"https://{host}",
                               http=f'proxy = "https://ann:pw@{proxy_host}:{proxy.port}", {trust}')
            return " ".join(error["message"] for error in result.summary["errors"])

        assert error_of("shop.test", "localhost", TRUST) == ""
        assert proxy.seen == [("CONNECT shop.test:443 HTTP/1.1", "Basic YW5uOnB3")]
        assert error_of("shop.test", "localhost", "") == (
            "proxy certificate not accepted: unable to get local issuer certificate")
        assert error_of("shop.test", "127.0.0.1", TRUST) == (
            "proxy certificate not accepted: hostname mismatch")
        assert error_of("other.test", "localhost", TRUST) == (
            "certificate not accepted: hostname mismatch")
