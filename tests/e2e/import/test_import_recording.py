"""Imported browser recordings replay the visit, without its credentials."""

import base64
import re
import threading

from harness import Reply, Target
from harness.importing import HOSTILE, convert, gaps, replay
from harness.recordings import entry, recording


def test_a_visit_is_replayed_in_order_with_its_pauses(throng, target):
    site = "https://www.shop.example"
    browser = {
        ":authority": "www.shop.example",
        "user-agent": "Browser",
        "Connection": "keep-alive",
        "Host": "www.shop.example",
        "Content-Length": "999",
    }
    target.route("/buy", status=303, headers={"Location": "/done", "Set-Cookie": "cart=new"})
    target.route("/away", status=302, headers={"Location": "/not-followed"})
    target.route("/gone", status=404)
    text = recording(
        entry(
            0.31,
            f"{site}/buy",
            browser | {"Referer": f"{site}/"},
            ("application/json", '{"b": 1,"a":2}'),
            status=303,
            reply_headers={"Location": "/done", "Set-Cookie": "cart=old; Path=/"},
        ),
        entry(0, f"{site}/#top", browser),
        entry(0.02, f"{site}/app.JS?v=1", kind=""),
        entry(0.02, f"{site}/logo", kind="image/png"),
        entry(0.03, "https://tracker.example/hit"),
        entry(0.03, "data:image/png;base64,AA"),
        entry(0.32, f"{site}/done", browser | {"Cookie": "cart=old"}),
        entry(0.34, f"{site}/gone", browser | {"Cookie": "cart=old"}, status=404),
        entry(
            0.36,
            f"{site}/away",
            browser,
            status=302,
            reply_headers={"Location": "https://pay.example/"},
        ),
        entry(0.37, "https://pay.example/"),
        entry(0.4, f"{site}/blocked", status=0),
    )
    scenario, _ = convert(throng, "VISIT.HAR", "\ufeff" + text, "-H", target.url)
    replay(throng, scenario, "--iterations", 1)

    assert target.paths == ["/", "/buy", "/done", "/gone", "/away"]
    buy, gone = target.requests[1], target.requests[3]
    assert gaps(target.requests)[0] > 0.29 and re.findall(
        r"sleep\((.*)\)", scenario.read_text()
    ) == ["0.3"]
    assert (buy.body, buy.headers["Content-Type"]) == (b'{"b": 1,"a":2}', "application/json")
    assert (buy.headers["Referer"], buy.headers["User-Agent"]) == (f"{target.url}/", "Browser")
    assert (
        gone.headers["Cookie"] == "cart=new" and gone.headers["Host"] == f"127.0.0.1:{target.port}"
    )


def test_requests_that_overlapped_are_sent_at_once(throng, target):
    both = threading.Barrier(2, timeout=20)
    for path in "/a", "/b":
        target.route(path, lambda request: Reply(body=str(both.wait())))
    text = recording(
        entry(0, f"{target.url}/a", took=30),
        entry(0.01, f"{target.url}/b", took=30),
        entry(0.05, f"{target.url}/c"),
    )
    replay(throng, convert(throng, "visit", text)[0], "--iterations", 1)

    assert sorted(target.paths[:2]) == ["/a", "/b"] and target.paths[2:] == ["/c"]


def test_assets_and_other_sites_are_kept_when_asked(throng, target):
    with Target("127.0.0.2") as other:
        text = recording(
            entry(0, f"{target.url}/"),
            entry(0.02, f"{target.url}/a.css"),
            entry(0.04, f"{other.url}/hit"),
        )
        scenario, _ = convert(throng, "visit.har", text, "--static-assets", "--third-party")
        replay(throng, scenario, "--iterations", 1)

        assert (target.paths, other.paths) == (["/", "/a.css"], ["/hit"])


def test_credentials_become_look_ups(throng, target):
    url = target.url
    parts = [{"name": "user", "value": "ann"}, {"name": "passphrase", "value": "LEAK9"}]
    text = recording(
        entry(0, f"{url}/?api_key=LEAK1&page=2", {"Cookie": "sid=LEAK2", "X-CSRF-Token": "LEAK3"}),
        entry(
            0.02, f"{url}/form", post=("application/x-www-form-urlencoded", "user=ann&pwd=LEAK%264")
        ),
        entry(
            0.04,
            f"{url}/json",
            post=("application/json", '{"ids":[],"newPassword":{"a":"LEAK5"},"pin":98761}'),
            kind="application/json",
            reply='{"resetToken": "LEAK6-abcdef"}',
        ),
        entry(
            0.06,
            f"{url}/reset/LEAK6-abcdef",
            {"Authorization": "Bearer LEAK7", "Referer": f"{url}/?api_key=LEAK1"},
        ),
        entry(0.08, url.replace("//", "//ann:LEAK8@") + "/basic"),
        entry(0.10, f"{url}/parts", post=("multipart/form-data; boundary=x", parts)),
        entry(
            0.12,
            f"{url}/xml",
            {"X-Id": "eyJLEAK.eyJa.b"},
            ("text/xml", "<a><Secret>LEAKa</Secret></a>"),
        ),
    )
    target.route("/json", json={"resetToken": "issued"})
    scenario, result = convert(throng, "visit.har", text)
    lua = scenario.read_text()
    assert not re.search("LEAK|98761", lua + result.output)

    unset = replay(throng, scenario, "--iterations", 1, code=3)
    assert "-e API_KEY=" in unset.output and target.count == 0

    names = set(re.findall(r"throng\.env\.(\w+)", lua))
    values = {name: name.lower() for name in names} | {"PIN": 42, "API_KEY": "k&y"}
    result = replay(
        throng, scenario, "--iterations", 1, *[f"--env={n}={v}" for n, v in values.items()]
    )
    home, form, body, reset, basic, multipart, xml = target.requests
    assert home.query == {"api_key": "k&y", "page": "2"}
    assert (home.headers["Cookie"], home.headers["X-CSRF-Token"]) == (
        "sid=cookie_sid",
        "x_csrf_token",
    )
    assert form.form == {"user": "ann", "pwd": "pwd"}
    assert body.json() == {"ids": [], "newPassword": {"a": "new_password"}, "pin": 42}
    assert (reset.path, reset.headers["Authorization"]) == (
        "/reset/issued",
        "Bearer bearer_token",
    )
    assert basic.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:password").decode()
    assert b'name="passphrase"\r\n\r\npassphrase\r\n' in multipart.body
    assert (xml.body, xml.headers["X-Id"]) == (b"<a><Secret>secret</Secret></a>", "token")
    assert result.row("/reset/:id")["count"] == 1


def test_a_credential_in_a_path_stays_out_of_the_results(throng, target):
    text = recording(entry(0, f"{target.url}/reset/LEAK-abcdef", {"X-Api-Key": "LEAK-abcdef"}))
    scenario, _ = convert(throng, "visit.har", text)
    result = replay(throng, scenario, "--iterations", 1, "-e", "X_API_KEY=k1")

    assert "LEAK" not in scenario.read_text() and target.paths == ["/reset/k1"]
    assert result.row("/reset/...")["count"] == 1


def test_text_never_becomes_code(throng, target):
    text = recording(entry(0, f"{target.url}/", post=("text/plain", HOSTILE)))
    replay(throng, convert(throng, 'a\nerror(1)".har', text)[0], "--iterations", 1)

    assert target.requests[0].body == HOSTILE.encode()


def test_what_a_recording_lacks_is_listed(throng, target):
    upload = [{"name": "photo", "fileName": "me.png"}]
    text = recording(
        entry(0, f"{target.url}/", post=("multipart/form-data", upload)),
        entry(1, target.url.replace("http", "ws"), status=101),
    )
    scenario, result = convert(throng, "visit.har", text, code=1)

    assert re.search("entry 1: .*uploaded file", result.stderr)
    assert re.search("entry 2: .*WebSocket's messages", result.stderr)
    assert scenario.read_text().count("TODO: not imported") == 2


def test_a_numeric_credential_is_found_in_json_that_stays_text(throng, target):
    body = '{"order": 123456789012345678901234, "pin": 98761}'
    text = recording(entry(0, target.url, post=("application/json", body)))
    scenario, _ = convert(throng, "visit.har", text)
    assert "98761" not in scenario.read_text()

    replay(throng, scenario, "--iterations", 1, "-e", "PIN=42")
    assert target.requests[0].body.decode() == body.replace("98761", "42")
