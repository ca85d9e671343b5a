"""The samplers of JMeter's WebSocket plugin, imported."""

import pytest
from harness import wait_until
from harness.importing import convert, replay
from harness.jmeter_plan import (
    assertion, element, group, http, json_path, part, plan, regex, server)
from harness.stream_servers import WebSocketServer


def sampler(kind, *children, **props):
    return element(f"eu.luminis.jmeter.wssampler.{kind}WebSocketSampler", kind, props, *children)


@pytest.fixture
def room():
    """Echoes all but "greet" and "quiet", and keeps each message in `heard`."""
    heard = []

    async def serve(socket):
        async for message in socket:
            heard.append(message)
            if message != "quiet":
                await socket.send("hello id=7" if message == "greet" else message)

    with WebSocketServer(serve) as site:
        site.heard = heard
        yield site


def test_messages_are_sent_and_read_in_order(throng, room):
    users = group(
        sampler("Open", assertion("", 8, "101", field="response_code"),
                server="recorded.test", port=8080, path="/room"),
        sampler("SingleWrite", requestData="greet"),
        sampler("SingleRead", regex("id", r"id=(\d)"), assertion("", 16, "hello")),
        sampler("RequestResponse", json_path("n", "$.n"), part("DurationAssertion", duration=60000),
                assertion("", 8, "200", field="response_code"), requestData='{"n": ${id}}'),
        sampler("SingleRead", regex("id", "(.+)", default="none"), optional=True, readTimeout=10),
        sampler("RequestResponse", requestData="0x1 0xff 0a0b", payloadType="Binary"),
        sampler("RequestResponse", requestData="${n} ${id}"),
        sampler("Close", statusCode=4000),
    )
    scenario, _ = convert(throng, "plan.jmx", plan(users), "-H", f"http://127.0.0.1:{room.port}")
    result = replay(throng, scenario)

    wait_until(lambda: room.close_codes == [4000], "the close")
    assert room.heard == ["greet", '{"n": 7}', b"\x01\xff\x0a\x0b", "7 none"]
    assert result.row("RequestResponse")["count"] == 3


def test_a_new_connection_on_another_host_replaces_the_last(throng, target, room):
    address = {"createNewConnection": True, "server": "127.0.0.1", "port": room.port, "path": "x"}
    users = group(http("/"), http("/"), sampler("RequestResponse", requestData="a", **address),
                  loops=2)
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), users))

    assert throng("run", scenario).code == 2 and room.heard == []
    replay(throng, scenario, "-e", f"ALLOW_HOSTS=http://127.0.0.1:{room.port}")
    wait_until(lambda: room.close_codes == [1000, 1000], "both closes")
    assert room.heard == ["a", "a"]


@pytest.mark.parametrize("kind, props", [
    ("SingleRead", {}), ("RequestResponse", {"requestData": "quiet"})])
def test_a_message_that_does_not_come_is_a_failure(throng, room, kind, props):
    address = {"createNewConnection": True, "server": "127.0.0.1", "port": room.port}
    waiting = sampler(kind, regex("id", "(.+)", default="none"), readTimeout=10, **address, **props)
    scenario, _ = convert(throng, "plan.jmx",
                          plan(group(waiting, sampler("RequestResponse", requestData="${id}"))))
    replay(throng, scenario, code=1)

    assert "none" in room.heard
