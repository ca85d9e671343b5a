"""The nginx that the generators load, and its count of their requests."""

import http.client
import json
from pathlib import Path

import content
from harness import free_port
from harness.nginx import PROGRAM, Authority

HEADER_COUNTS = 10, 60
COOKIE_COUNTS = 3, 50
MOST_HOPS = 8

ITEMS = json.dumps({"items": [{"id": n, "name": f"Item {n}", "price": n + 0.5} for n in range(10)]})
ITEM = """return 200 '{"id": 1, "name": "Item 1", "price": 1.5}';"""

CONFIG = """
load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
daemon off;
master_process off;
pid nginx.pid;
worker_rlimit_nofile 12100;
events {{ worker_connections 12000; multi_accept on; }}
http {{
    {temporary_paths}
    access_log off;
    keepalive_requests 1000000000;
    keepalive_timeout 600;
    absolute_redirect off;
    sendfile on;
    open_file_cache max=100;
    client_max_body_size 0;
    client_body_buffer_size 8m;
    types {{ text/html html gz br zst; application/octet-stream bin; }}
    default_type application/json;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate {certificate};
    ssl_certificate_key {key};
    # With no resumption, every new connection is a full handshake, for every generator.
    ssl_session_tickets off;
    server {{
        listen 127.0.0.1:{ports[http]} backlog=4096;
        listen 127.0.0.1:{ports[tls]} backlog=4096 ssl;
        root {files};
        {locations}
    }}
    server {{
        listen 127.0.0.1:{ports[h2c]} http2;
        listen 127.0.0.1:{ports[h2]} ssl http2;
        if ($http2 = "") {{ return 505; }}
        root {files};
        location /items/ {{ {item} }}
        location = /bench.Items/Echo {{
            default_type application/grpc;
            add_trailer grpc-status 0;
            echo_read_request_body;
            echo_request_body;
        }}
    }}
}}
"""


def locations(files: Path) -> dict[str, str]:
    table = {
        "= /count": "stub_status;",
        "/items/": ITEM,
        # `return` alone would answer before the body has come.
        "= /upload": "echo_read_request_body; echo_exec /items/1;",
        # An addition hides the length, so each buffer goes out as a chunk.
        "/chunked/": f"alias {files}/; sendfile off; output_buffers 1 8k; add_after_body /nothing;",
        "= /nothing": "return 204;",
        "= /hops/0": ITEM,
        "= /login": """add_header Set-Cookie "session=0123456789abcdef; Path=/";
            return 200 '{"token": "fedcba9876543210"}';""",
        "/shop/": f"""set $proof "$cookie_session $http_authorization";
            if ($proof != "0123456789abcdef Bearer fedcba9876543210") {{ return 401; }}
            if ($uri = /shop/items) {{ return 200 '{ITEMS}'; }}
            return 200 '{{"ok": true, "id": 1, "name": "Item 1", "price": 1.5}}';""",
    }
    for extension, encoding in ("gz", "gzip"), ("br", "br"), ("zst", "zstd"):
        table[f"/{extension}/"] = f"alias {files}/; add_header Content-Encoding {encoding};"
    for hop in range(MOST_HOPS):
        table[f"= /hops/{hop + 1}"] = f"return 302 /hops/{hop};"
    for count in HEADER_COUNTS:
        lines = content.generate(f"fields-{count}.txt").decode().splitlines()
        table[f"= /headers/{count}"] = "".join(
            'add_header {} "{}";'.format(*line.split("=")) for line in lines) + ITEM
    for count in COOKIE_COUNTS:
        table[f"= /cookies/set/{count}"] = "".join(
            f'add_header Set-Cookie "c{n}=$request_id; Path=/; Max-Age=3600; HttpOnly";'
            for n in range(count)) + ITEM
        table[f"= /cookies/need/{count}"] = "".join(
            f'if ($cookie_c{n} = "") {{ return 401; }}' for n in (0, count - 1)) + ITEM
    return table


class Target:
    """A server that gives its counts at /count, as nginx's stub_status does."""

    def __init__(self, port: int, urls: dict[str, str]) -> None:
        self.urls = urls
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        self._own_requests = 0

    def _status(self) -> list[str]:
        self._own_requests += 1
        try:
            self._connection.request("GET", "/count")
            return self._connection.getresponse().read().decode().split()
        except OSError:
            self._connection.close()
            raise

    def served(self) -> int:
        """Its own count of the requests that generators have sent it."""
        return int(self._status()[9]) - self._own_requests

    def connections(self) -> int:
        return int(self._status()[2]) - 1


class Server(Target):
    """Serves the files in `files`. `urls` has each origin: http and tls speak HTTP/1.1, and h2c and
    h2 only HTTP/2."""

    def __init__(self, directory: Path, files: Path) -> None:
        directory.mkdir()
        authority = Authority(directory)
        self.authority = authority.certificate
        self.certificate, self.key = authority.issue("server")
        schemes = {"http": "http", "tls": "https", "h2c": "http", "h2": "https"}
        ports = {origin: free_port() for origin in schemes}
        self.urls = {origin: f"{schemes[origin]}://127.0.0.1:{ports[origin]}" for origin in schemes}
        self.port, self.url = ports["http"], self.urls["http"]
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (directory / "nginx.conf").write_text(CONFIG.format(
            ports=ports, certificate=self.certificate, key=self.key, files=files, item=ITEM,
            temporary_paths=" ".join(f"{kind}_temp_path {kind};" for kind in kinds),
            locations="\n".join(f"location {path} {{ {body} }}"
                                for path, body in locations(files).items())))
        # Otherwise malloc gives back each upload's buffer, and page faults make nginx the limit.
        keep_memory = f"MALLOC_TRIM_THRESHOLD_={1 << 30}", f"MALLOC_MMAP_THRESHOLD_={1 << 24}"
        self.command = ["env", *keep_memory, PROGRAM, "-p", directory, "-c", "nginx.conf",
                        "-e", "stderr"]
        super().__init__(self.port, self.urls)
