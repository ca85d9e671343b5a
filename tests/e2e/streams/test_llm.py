"""throng.llm against a mock of an OpenAI-style server."""

import json
import re
import statistics
import time

import pytest

from harness.http_support import RawServer

pytest_plugins = ["harness.http_support"]

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
CHAT = 'local r = require("throng.llm").chat(u, "/chat", { json = { model = "m" } })\n'
DONE = b"data: [DONE]\n\n"


def event(value):
    return b"data: %s\n\n" % json.dumps(value).encode()


def delta(finish_reason=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}],
                  "usage": None, "error": None})


ROLE = delta(role="assistant", content="", tool_calls=[], reasoning=None)


@pytest.fixture
def chat(play_auto, target):
    def chat(events, script):
        target.route("/chat", body=b"".join(events), headers={"Content-Type": "text/event-stream"})
        return play_auto(CHAT + script, target.url)

    return chat


def named(result, table):
    return {row["name"]: row for row in result.summary[table]}


def test_a_reply_is_put_together_and_counted_by_the_servers_usage(chat, target):
    def call(**part):
        return delta(tool_calls=[{"index": 0, **part}])

    result = chat([ROLE, delta(reasoning_content="hm"), b": ping\n\n", delta(content="Hé"),
                   delta(content="llo"), call(id="c1", function={"name": "f", "arguments": "{"}),
                   call(function={"arguments": "}"}), delta("tool_calls"),
                   event({"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 9}}),
                   DONE], """
        assert(r.ok); same(r.text, "Héllo"); same(r.reasoning, "hm"); same(r.tokens, 9)
        same(r.finish_reason, "tool_calls"); same(r.prompt_tokens, 3); same(#r.tool_calls, 1)
        local call = r.tool_calls[1]
        same(call.id .. call.name .. call.arguments, "c1f{}")
    """)
    assert target.requests[0].json() == {"model": "m", "stream": True,
                                         "stream_options": {"include_usage": True}}
    timers, counters = named(result, "timers"), named(result, "counters")
    assert (timers["llm first token"]["count"], timers["llm token gap"]["count"]) == (1, 4)
    assert (counters["llm tokens"]["total"], counters["llm prompt tokens"]["total"]) == (9, 3)
    assert result.code == 0


@pytest.mark.parametrize("end", [DONE, delta("stop")], ids=["done", "finish"])
def test_either_end_mark_will_do_and_events_are_counted_without_usage(chat, end):
    result = chat([ROLE, delta(content="a"), delta(content="b"), end], "same(r.tokens, 2)")
    assert (result.code, named(result, "counters")["llm tokens"]["total"]) == (0, 2)


@pytest.mark.parametrize("end, reason, details", [
    (b"", "no finish reason", "nil"),
    (event({"error": {"message": "overloaded"}}) + DONE, "error event", '"overloaded"'),
    (b"event: error\ndata: busy\n\n" + DONE, "error event", '"busy"'),
    (b"data: {\n\n" + DONE, "not a JSON object", "nil"),
], ids=["cut", "error", "named", "malformed"])
def test_a_reply_that_goes_wrong_after_its_200_fails(chat, end, reason, details):
    result = chat([ROLE, delta(content="a"), end], f"""
        same(r.ok, false); same(r.text, "a"); same(r.details, {details})
        assert(r.error:find("{reason}"))
    """)
    assert result.code == 1 and reason in result.stdout, result
    assert result.summary["streams"][0]["failed"] == 1


def test_a_refusal_is_one_failed_request(play_auto, target):
    target.route("/chat", status=429, body=b"slow down")
    result = play_auto(CHAT + 'same(r.error, "HTTP 429"); same(r.stream.body, "slow down")',
                       target.url)
    assert [error["count"] for error in result.summary["errors"]] == [1]
    assert result.summary["timers"] == []


def test_misuse_names_the_scripts_line(throng):
    scenario = throng.scenario("""local llm = require "throng.llm"
        require("throng").user { tasks = { function(u) llm.chat("/chat", {}) end } }""")
    assert re.search(r"\.lua:2: call it as in llm.chat\(u, ",
                     throng("debug", scenario, "-H", "http://127.0.0.1:1").output)


def test_times_agree_with_the_servers_record_and_reach_thresholds(play_auto):
    """The server can only bracket a moment, by reading its clock before and after. So the error
    of a time is its distance from that bracket, however busy the machine is."""
    writes = []

    def talk(client, method, target, headers):
        client.recv(int(headers["content-length"]))
        times = [time.time()]
        writes.append(times)
        client.sendall(HEAD + ROLE)
        for pause in 0.06, 0.03:
            time.sleep(pause)
            times.append(time.time())
            client.sendall(delta(content="a"))
            times.append(time.time())
        time.sleep(0.03)
        client.sendall(DONE)

    with RawServer(talk) as server:
        result = play_auto("""
            local began = throng.now()
            local r = require("throng.llm").chat(u, "/", { json = {}, metric = "m" .. u.iteration })
            print(("began %.6f pace %.6f"):format(began, r.tokens_per_second or 0))
        """, server.url, "--threshold", "max < 50ms, metric=m1 first token", loops=11)
    assert result.code == 1 and result.summary["errors"] == []

    def error(measured, least, most):
        return max(1000 * least - measured, measured - 1000 * most, 0)

    timers, first_errors, gap_errors, pace_errors = named(result, "timers"), [], [], []
    logged = re.findall(r"began ([\d.]+) pace ([\d.]+)", result.output)
    for number, ((began, pace), (heard, *at)) in enumerate(zip(logged, writes, strict=True), 1):
        first, gap = (timers[f"m{number} {name}"]["latency_ms"]["max"]
                      for name in ("first token", "token gap"))
        first_errors.append(error(first, at[0] - heard, at[1] - float(began)))
        gap_errors.append(error(gap, at[2] - at[1], at[3] - at[0]))
        pace_errors.append(abs(float(pace) * gap / 1000 - 1))
    assert statistics.median(first_errors) < 2 and statistics.median(gap_errors) < 2
    assert statistics.median(pace_errors) < 0.01
