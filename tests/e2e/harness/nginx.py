"""A real nginx on loopback, with certificates from a throwaway authority.

    with Nginx(directory, 'location / { return 200 "ok"; }') as server:
        ...  # load server.url or server.tls_url, trusting server.authority.certificate
        server.requests(100)
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from .ports import accepts_connections, free_port
from .waiting import wait_until

PROGRAM = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")

LOGGED = ("request_method", "request_uri", "status", "server_protocol", "server_addr", "connection",
          "ssl_server_name", "ssl_session_reused", "ssl_client_s_dn")

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
worker_rlimit_nofile {descriptors};
events {{ worker_connections {connections}; multi_accept on; }}
http {{
    log_format fields escape=json '{fields}';
    access_log {log};
    {temporary_paths}
    keepalive_requests 1000000000;
    client_max_body_size 0;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate {certificate};
    ssl_certificate_key {key};
    server {{
        listen 127.0.0.1:{ports[0]} backlog=4096;
        listen 127.0.0.1:{ports[1]} backlog=4096 ssl http2;
        listen 127.0.0.1:{ports[2]} http2;
        {locations}
    }}
    server {{
        listen 127.0.0.1:{ports[3]} ssl http2;
        ssl_verify_client on;
        ssl_client_certificate {authority};
        {locations}
    }}
}}
"""


class Authority:
    """Issues certificates as PEM files in `directory`."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.certificate, self._key = self._make("authority")

    def issue(self, name, hosts=("DNS:localhost", "IP:127.0.0.1")):
        """Returns the paths of a certificate for CN=name and of its key."""
        return self._make(name, "-CA", self.certificate, "-CAkey", self._key,
                          "-addext", "basicConstraints=CA:FALSE",
                          "-addext", f"subjectAltName={','.join(hosts)}")

    def _make(self, name, *options):
        certificate, key = self.directory / f"{name}.pem", self.directory / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
                        "-out", certificate, "-keyout", key, *options],
                       check=True, capture_output=True)
        return certificate, key


class Nginx:
    """One process, which serves `locations` in four ways.

    url: HTTP/1.1.  tls_url: TLS, with HTTP/1.1 or HTTP/2.  h2c_url: HTTP/2 without TLS.
    mutual_url: as tls_url, for clients with a certificate from `authority`.
    `prefix` is a command to run it under, such as ["taskset", "-c", "1"].
    """

    def __init__(self, directory, locations='location / { return 200 "ok"; }', *, log=True,
                 connections=1024, prefix=()):
        self.directory = Path(directory).resolve()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.authority = Authority(self.directory)
        ports = [free_port() for _ in range(4)]
        self.port, self.tls_port = ports[:2]
        self.url, self.tls_url, self.h2c_url, self.mutual_url = (
            f"{scheme}://127.0.0.1:{port}" for scheme, port in zip(["http", "https"] * 2, ports))
        self._configure(ports, locations, log, connections)
        self._process = subprocess.Popen(
            [*prefix, PROGRAM, "-p", self.directory, "-c", "nginx.conf", "-e", "error.log"],
            cwd=self.directory)
        self.pid = self._process.pid
        wait_until(lambda: self._process.poll() is not None or accepts_connections(self.port),
                   "nginx to listen")
        assert self._process.poll() is None, (self.directory / "error.log").read_text()

    def _configure(self, ports, locations, log, connections):
        certificate, key = self.authority.issue("server")
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (self.directory / "nginx.conf").write_text(CONFIG.format(
            ports=ports, locations=locations, certificate=certificate, key=key,
            authority=self.authority.certificate, connections=connections,
            descriptors=connections + 64, log="access.log fields" if log else "off",
            fields=json.dumps({name: f"${name}" for name in LOGGED}),
            temporary_paths=" ".join(f"{kind}_temp_path {kind};" for kind in kinds)))

    def requests(self, count=0, path=""):
        """The logged requests whose path starts with `path`, once there are at least `count`.
        Each is a dict of the variables in LOGGED."""
        def read():
            lines = (self.directory / "access.log").read_text().split("\n")[:-1]
            return [entry for entry in map(json.loads, lines)
                    if entry["request_uri"].startswith(path)]

        wait_until(lambda: len(read()) >= count, f"nginx to log {count} requests")
        return read()

    def close(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
