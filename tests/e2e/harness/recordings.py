"""HAR recordings for the importer: written by a test, or taken from a visit in Chromium."""

import itertools
import json
from datetime import datetime, timedelta, timezone

START = datetime(2024, 5, 1, tzinfo=timezone.utc)
FORM, JSON = "application/x-www-form-urlencoded", "application/json"


def listed(headers):
    return [{"name": name, "value": value} for name, value in (headers or {}).items()]


def entry(at, url, headers=None, post=None, status=200, reply_headers=None, kind="text/html",
          reply="", took=10, **extensions):
    """`post` is a type and a text or a list of parts. `extensions` are a browser's own keys."""
    request = {"method": "POST" if post else "GET", "url": url, "headers": listed(headers)}
    if post:
        request["postData"] = {"mimeType": post[0],
                               "text" if isinstance(post[1], str) else "params": post[1]}
    content = {"mimeType": kind, "text": reply}
    return {"startedDateTime": (START + timedelta(seconds=at)).isoformat(), "time": took,
            "request": request, **extensions,
            "response": {"status": status, "headers": listed(reply_headers), "content": content}}


def recording(*entries, creator="test"):
    return json.dumps({"log": {"version": "1.2", "creator": {"name": creator}, "entries": entries}},
                      indent=1)


def record_target(target):
    """What a Target that `remembering` routes has served, as a recording."""
    return recording(*(
        entry(0.02 * number, target.url + request.target, request.headers,
              (request.headers["content-type"], request.body.decode()) if request.body else None,
              reply.status, dict(reply.headers),
              JSON if reply.json is not None else dict(reply.headers).get("Content-Type", ""),
              reply.body if reply.json is None else json.dumps(reply.json))
        for number, (request, reply) in enumerate(target.served)))


def remembering(target, handler):
    def serve(request):
        target.served.append((request, handler(request)))
        return target.served[-1][1]

    target.served = []
    target.route("*", serve)


class Recorder:
    """Makes entries of the network events of a Chromium that logs them, as its DevTools does."""

    def __init__(self, driver):
        self._driver = driver
        self._ticks = itertools.count()  # in place of real times, so that a replay has no pauses
        self._hops = {}  # request id -> its entries, one for each redirect
        self._raw = {}  # (request id, "request" or "response") -> their headers on the wire

    def collect(self):
        """Call it on each page, since the bodies are gone after the next navigation."""
        for line in self._driver.get_log("performance"):
            message = json.loads(line["message"])["message"]
            if message["method"].startswith("Network.") and "requestId" in message["params"]:
                self._take(message["method"].removeprefix("Network."), message["params"])

    def _take(self, name, event):
        key = event["requestId"]
        hops = self._hops.setdefault(key, [])
        if name.endswith("ExtraInfo"):
            side = "request" if name.startswith("request") else "response"
            self._raw.setdefault((key, side), []).append(event["headers"])
        elif name == "requestWillBeSent":
            if "redirectResponse" in event:
                self._answer(hops[-1], event["redirectResponse"])
            request = event["request"]
            post = request.get("postData") and (request["headers"]["Content-Type"],
                                                request["postData"])
            hops.append(entry(next(self._ticks) / 100, request["url"], request["headers"], post,
                              status=0, took=1, _resourceType=event["type"].lower()))
        elif name == "responseReceived" and hops:
            self._answer(hops[-1], event["response"])
        elif name == "loadingFinished" and hops and hops[-1]["_resourceType"] == "document":
            if hops[-1]["request"]["url"].startswith("http"):
                hops[-1]["response"]["content"]["text"] = self._driver.execute_cdp_cmd(
                    "Network.getResponseBody", {"requestId": key})["body"]

    @staticmethod
    def _answer(hop, response):
        hop["response"] = {"status": response["status"], "headers": listed(response["headers"]),
                           "content": {"mimeType": response["mimeType"]}}

    def export(self, with_cookies):
        entries = []
        for key, hops in json.loads(json.dumps(self._hops)).items():
            for side in ("request", "response") if with_cookies else ():
                for hop, headers in zip(hops, self._raw.get((key, side), [])):
                    hop[side]["headers"] = listed(headers)
            entries += hops
        return recording(*entries, creator="WebInspector")
