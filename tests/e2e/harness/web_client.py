"""A client for the dashboard's port."""

import http.client
import json
import socket
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from .ports import accepts_connections
from .waiting import wait_until


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class WebClient:
    def __init__(self, cluster):
        self.url = cluster.web_url
        self.port = urlsplit(self.url).port
        self.token = cluster.web_token
        self.link = f"{self.url}/?token={self.token}"
        wait_until(lambda: accepts_connections(self.port), "the dashboard's port")

    def request(self, method, path, body=None, headers=None, authorized=True):
        credentials = {"Authorization": f"Bearer {self.token}"} if authorized else {}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, credentials | (headers or {}))
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def get(self, path, **keywords):
        return self.request("GET", path, **keywords)

    def command(self, verb, **options):
        """Returns the answer of a command that must succeed."""
        answer = self.request("POST", f"/api/{verb}", json.dumps(options))
        assert answer.status == 200, answer.text
        return answer.json()

    def post_form(self, path, **fields):
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(fields), headers)

    def status(self):
        return self.get("/api/status").json()

    def wait_for_users(self, count):
        wait_until(lambda: self.status()["users"] == count, f"{count} users")

    def head(self, method, path, *lines):
        """The bytes of a request's head, with the token."""
        return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost",
                            f"Authorization: Bearer {self.token}", *lines, "", ""]).encode()

    def send(self, data):
        """Opens a connection, sends bytes and returns the socket."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(data)
        return connection
