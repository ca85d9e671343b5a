"""gRPC's four kinds of call, against python3-grpcio and a scripted HTTP/2 server."""

import grpc
import pytest

from harness import free_port
from harness.h2_server import H2Server
from harness.http_support import SCENARIO, failures
from harness.stream_servers import NOTES_PROTO, NotesServer


@pytest.fixture
def play(run):
    def play(script, host, *options, users=1, loops=1):
        scenario = SCENARIO.replace("\n", '\nlocal api = throng.proto("notes.proto")\n', 1)
        result = run(scenario % ("", script, users, loops), "-H", host, *options,
                     files={"notes.proto": NOTES_PROTO})
        assert result.summary and not result.summary["script_errors"], result
        return result

    return play


@pytest.fixture
def notes(tmp_path_factory):
    with NotesServer(tmp_path_factory.mktemp("notes")) as server:
        yield server


def test_unary_calls_carry_messages_metadata_and_deadlines(play, notes):
    result = play("""
        u.headers.Authorization = "Bearer t"
        local r = u:grpc(api, "test.Notes/Echo", { text = "é", number = "9007199254740993" },
                         { metadata = { ["a-bin"] = "\\0\\255" }, timeout = 20 })
        assert(r.ok); same(r.status, "OK"); same(r.trailers["Served-By"], "notes")
        same(r.message.text, "é"); same(tostring(r:json("number")), "9007199254740993")
        same(r.headers["content-type"], "application/grpc")
        same(u:grpc(api, "test.Notes/Echo").message.number, 0)
        local long = ("x"):rep(1000000)
        assert(u:grpc(api, "test.Notes/Echo", { text = long }).message.text == long)
    """, notes.url, users=2, loops=2)
    metadata, remaining = notes.calls[0]
    assert (metadata["a-bin"], metadata["authorization"]) == (b"\0\xff", "Bearer t")
    assert 0 < remaining < 21
    assert (result.code, result.row("test.Notes/Echo", "GRPC")["count"]) == (0, len(notes.calls))


def test_a_status_other_than_ok_is_a_failure_unless_expected(play, notes):
    result = play(f"""
        local r = u:grpc(api, "test.Notes/Echo", {{ text = "NOT_FOUND" }}, {{ name = "missing" }})
        same(r.ok, false); same(r.status, "NOT_FOUND"); same(r.message, nil)
        same(r.details, "no such nöte")
        assert(u:grpc(api, "test.Notes/Echo", {{ text = "ABORTED" }}, {{ expect = "ABORTED" }}).ok)
        same(u:grpc(api, "test.Notes/Echo", {{ text = "hang" }},
                    {{ name = "slow", timeout = 0.2 }}).status, "DEADLINE_EXCEEDED")
        same(u:grpc(api, "test.Notes/Echo", {{ text = ("x"):rep(200) }},
                    {{ name = "long", max_message = 100 }}).status, "RESOURCE_EXHAUSTED")
        same(u:grpc(api, "test.Notes/Echo", nil, {{ name = "down",
                    host = "http://127.0.0.1:{free_port()}" }}).status, "UNAVAILABLE")
    """, notes.url)
    assert failures(result) == {"missing": "status", "slow": "timeout", "long": "protocol",
                                "down": "connect"}


def test_the_three_streaming_kinds(play, notes):
    result = play("""
        local count, last = u:grpc_stream(api, "test.Notes/Count"), 0
        count:send { number = 50 }
        for m in count:messages() do same(m.message.number, last + 1); last = last + 1 end
        same(last, 50); same(count.status, "OK"); same(count.trailers["served-by"], "notes")

        local sum = u:grpc_stream(api, "test.Notes/Sum")
        for i = 1, 100 do assert(sum:send { number = i, text = ("x"):rep(20000) }) end
        sum:finish()
        same(sum:receive():json("number"), 5050)

        local chat = u:grpc_stream(api, "test.Notes/Chat")
        u:sleep(0.5)
        for i = 1, 10 do same(chat:call({ number = i }, { name = "chat" }).message.number, i) end
        chat:close()
    """, notes.url, users=2)
    assert (result.code, len(notes.calls), len(notes.notes)) == (0, 6, 222)
    assert result.summary["total"]["count"] == 6 + 20
    assert result.row("test.Notes/Chat")["latency_ms"]["min"] < 500


def test_a_stream_fails_by_its_status(play, notes):
    result = play("""
        local count, received = u:grpc_stream(api, "test.Notes/Count"), 0
        count:send { number = 3, text = "DATA_LOSS" }
        for _ in count:messages() do received = received + 1 end
        same(received, 3); same(count.error, "gRPC DATA_LOSS"); same(count.details, "no such nöte")
        local missing = u:grpc_stream(api, "test.Notes/Missing")
        same(missing:receive(), nil); same(missing.status, "UNIMPLEMENTED")
    """, notes.url)
    assert failures(result) == {"test.Notes/Count": "status", "test.Notes/Missing": "status"}
    assert [error["count"] for error in result.summary["errors"]] == [1, 1]
    assert [stream["failed"] for stream in result.summary["streams"]] == [1, 1]
    assert result.summary["total"]["failures"] == 0


def test_a_streams_deadline_has_its_status_whichever_side_notices(play):
    with H2Server(lambda stream: None) as server:
        result = play("""
            for name, expect in pairs { late = "OK", expected = "DEADLINE_EXCEEDED" } do
              local s = u:grpc_stream(api, "test.Notes/Chat",
                                      { name = name, expect = expect, total_timeout = 0.5 })
              same(s:receive(), nil); same(s.status, "DEADLINE_EXCEEDED")
            end
            local s = u:grpc_stream(api, "test.Notes/Count")
            assert(select(2, pcall(s.receive, s)):find("s:send first"))
        """, server.url)
    assert failures(result) == {"late": "timeout"}


def test_debug_shows_messages(throng, notes):
    (throng.directory / "notes.proto").write_text(NOTES_PROTO)
    result = throng("debug", throng.scenario("""local throng = require "throng"
        local api = throng.proto("notes.proto")
        throng.user { tasks = { function(u)
          u:grpc(api, "test.Notes/Echo", { text = throng.env.API_KEY })
          u:grpc(api, "test.Notes/Echo", { text = ("."):rep(1985) .. throng.env.API_KEY })
          u:grpc_stream(api, "test.Notes/Chat"):call { number = 7 }
        end } }"""), "-H", notes.url, "-e", "API_KEY=hidden-1234")
    for line in '{"text":"${API_KEY}"}', '{"number":7}':
        assert f"> {line}" in result.stdout and f"< {line}" in result.stdout, result
    assert "hidden" not in result.stdout, "a secret is masked before the message is shortened"


def test_gzip_goes_both_ways(play, tmp_path_factory):
    with NotesServer(tmp_path_factory.mktemp("notes"), compression=grpc.Compression.Gzip) as notes:
        result = play("""
            local note = { text = ("x"):rep(100000) }
            local r = u:grpc(api, "test.Notes/Echo", note, { compress = true })
            assert(r.message.text == note.text and r.size < 1000)
            local chat = u:grpc_stream(api, "test.Notes/Chat", { compress = true })
            assert(chat:call(note).message.text == note.text)
        """, notes.url)
    assert (result.code, len(notes.notes)) == (0, 2)
    assert result.row("test.Notes/Echo")["bytes_sent"] < 1000


def test_no_proxy_is_invited_to_compress_the_body(play):
    heads = []

    def answer(stream):
        heads.append(stream.headers)
        stream.reply(b"", headers=[("grpc-status", "5")])

    with H2Server(answer) as server:
        play('u:grpc(api, "test.Notes/Echo")', server.url)
    assert heads[0]["grpc-accept-encoding"] == "gzip" and "accept-encoding" not in heads[0]


def test_replies_that_are_not_grpc_get_their_statuses(play):
    def answer(stream):
        kind, h2 = stream.headers["kind"], stream.peer.h2
        if kind == "reset":
            stream.reset(11)
        elif kind.isdigit():
            stream.reply(b"page", int(kind))
        else:
            stream.reply({"none": b"", "short": b"\0\0\0\0\x09a", "two": bytes(10),
                          "zipped": b"\1\0\0\0\1a", "junk": b"\0\0\0\0\1\xff"}[kind],
                         headers=[("content-type", "application/grpc")], end=False)
            h2.send_headers(stream.id, [("grpc-status", "0")], end_stream=True)

    statuses = {"reset": "RESOURCE_EXHAUSTED", "503": "UNAVAILABLE", "401": "UNAUTHENTICATED",
                "200": "UNKNOWN", "none": "INTERNAL", "short": "INTERNAL", "two": "INTERNAL",
                "zipped": "INTERNAL"}
    with H2Server(answer) as server:
        result = play("""
            local function call(kind)
              return u:grpc(api, "test.Notes/Echo", nil,
                            { name = kind, metadata = { kind = kind } })
            end
        """ + "".join(f'same(call("{kind}").status, "{status}")\n'
                      for kind, status in statuses.items())
                      + 'local _ = call("junk").message; error("that ends the task")', server.url)
    assert set(failures(result)) == {*statuses, "junk"}
