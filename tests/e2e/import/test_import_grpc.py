"""`throng import grpc://`, against python3-grpcio with a reflection service written here."""

import contextlib
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import free_port
from harness.nginx import Authority

PROTO = """
syntax = "proto3";
package test;
import "google/protobuf/any.proto";
import "google/protobuf/api.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum Size { SMALL = 0; LARGE = 1; }
message Order {
  string end = 1; repeated int64 ids = 2; map<bool, Line> lines = 3; Size size = 4;
  oneof payment { string card = 5; double cash = 6; }
  Order parent = 7; google.protobuf.Any extra = 8; google.protobuf.Timestamp at = 9;
  google.protobuf.Struct notes = 10; google.protobuf.Api api = 11;
  message Line { float price = 1; }
}
service Orders {
  rpc One(Order) returns (Order);
  rpc Down(Order) returns (stream Order);
  rpc Up(stream Order) returns (Order);
  rpc Both(stream Order) returns (stream Order);
  rpc Wrapped(google.protobuf.Int32Value) returns (Order);
}
service NotServed { rpc One(Order) returns (Order); }

// Reflection's messages, by their field numbers.
message Question { string file = 3; string symbol = 4; string services = 7; }
message Answer {
  message Files { repeated bytes files = 1; }
  message Service { string name = 1; }
  message Services { repeated Service services = 1; }
  message Error { int32 code = 1; }
  Files files = 4; Services services = 6; Error error = 7;
}
"""


@pytest.fixture(scope="module", name="files")
def compiled_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("protos")
    (directory / "orders.proto").write_text(PROTO)
    subprocess.run(["protoc", "--include_imports", "-o", "set.pb", "orders.proto"], cwd=directory,
                   check=True)
    return descriptor_pb2.FileDescriptorSet.FromString((directory / "set.pb").read_bytes()).file


@contextlib.contextmanager
def serving(files, version="v1", listed=("test.Orders",), credentials=None, reflect=None):
    """Yields its address and the orders that it gets. Each import must be asked for."""
    pool, orders = descriptor_pool.DescriptorPool(), []
    for file in files:
        pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    Order, Question, Answer = (factory.GetPrototype(pool.FindMessageTypeByName("test." + name))
                               for name in ("Order", "Question", "Answer"))
    reflection = f"grpc.reflection.{version}.ServerReflection"

    def answer(questions, context):
        for question in map(Question.FromString, questions):
            name = "orders.proto" if question.symbol == "test.Orders" else question.file
            found = [file.SerializeToString() for file in files if file.name == name]
            services = [{"name": name} for name in (*listed, reflection)]
            yield Answer(**{"services": {"services": services}} if question.services else
                         {"files": {"files": found}} if found else
                         {"error": {"code": 5}}).SerializeToString()

    def take(method):
        def handle(requests, context):
            for request in requests:
                orders.append((method, request if method == "Wrapped" else
                               Order.FromString(request)))
            yield b""
        return grpc.stream_stream_rpc_method_handler(handle)

    server = grpc.server(ThreadPoolExecutor(8), handlers=[
        grpc.method_handlers_generic_handler(reflection, {
            "ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(reflect or answer)}),
        grpc.method_handlers_generic_handler("test.Orders", {
            method: take(method) for method in ("One", "Down", "Up", "Both", "Wrapped")})])
    port = (server.add_secure_port("127.0.0.1:0", credentials) if credentials
            else server.add_insecure_port("127.0.0.1:0"))
    server.start()
    try:
        yield f"127.0.0.1:{port}", orders
    finally:
        server.stop(0).wait()


def run_without_waits(throng, path):
    text = path.read_text().replace("wait = 1", "wait = 0")
    path.write_text(text.replace("timeout = 1 ", "timeout = 30 "))  # for a busy machine
    result = throng.run(path, "-u", 1, "--iterations", 100)
    assert result.code == 0, result
    return result


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_the_starter_calls_every_method_with_a_sample(throng, tmp_path, files, version):
    (tmp_path / "load").mkdir()
    with serving(files, version) as (address, orders):
        imported = throng("import", f"grpc://{address}", "-o", "load/orders.lua")
        assert imported.code == 0 and "load/orders.pb" in imported.stderr, imported
        result = run_without_waits(throng, tmp_path / "load/orders.lua")
    assert result.summary["total"]["count"] == len(orders) == 100
    samples = dict(orders)
    assert set(samples) == {"One", "Down", "Up", "Both", "Wrapped"}
    order = samples["Up"]
    assert (order.end, order.ids, order.card) == ("text", [1], "text")
    assert order.lines[False].price == 1.5
    assert order.at.seconds > 0 and order.api.source_context.file_name == "text"
    assert samples["Wrapped"] == b"\x08\x01"


def test_tls_is_verified(throng, tmp_path, tmp_path_factory, files):
    authority = Authority(tmp_path_factory.mktemp("tls"))
    certificate, key = (path.read_bytes() for path in authority.issue("server"))
    with serving(files, credentials=grpc.ssl_server_credentials([(key, certificate)])) as (at, _):
        assert "--ca-file" in throng("import", f"grpcs://{at}").stderr
        assert "grpcs:// if" in throng("import", f"grpc://{at}").stderr
        for name, options in ("a.lua", ["--ca-file", authority.certificate]), ("b", ["--insecure"]):
            assert throng("import", f"grpcs://{at}", "-o", name, *options).code == 0
            run_without_waits(throng, tmp_path / name)


def test_the_servers_text_stays_text_and_files_are_not_replaced(throng, files):
    with serving(files, listed=("test.Orders", 'x\nerror("ran")\x1b[2J')) as (address, _):
        result = throng("import", f"grpc://{address}")
        assert result.code == 1 and "does not describe x" in result.stderr, result
        assert "\x1b" not in result.output and "-- TODO: " in result.stdout
        assert "grpc.pb exists" in throng("import", f"grpc://{address}").stderr
        assert throng("import", f"grpc://{address}", "-o", "orders.lua").code == 1
        assert throng("check", "orders.lua").code == 0


def refuse(questions, context):
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "who are you")


@pytest.mark.parametrize("server, reason", [
    ({"version": "none"}, "has no reflection"),
    ({"listed": ()}, "no method to call"),
    ({"listed": [f"s{number}" for number in range(10001)]}, "over 10000 services"),
    ({"reflect": refuse}, "UNAUTHENTICATED (who are you)"),
    ({"reflect": lambda *_: iter([b"\xff"])}, "malformed"),
    ({"reflect": lambda *_: iter([bytes(1 << 20)] * 70)}, "the limit is 64 MB"),
], ids=["absent", "empty", "many", "refused", "malformed", "large"])
def test_a_server_that_cannot_be_imported_leaves_no_files(throng, tmp_path, files, server, reason):
    with serving(files, **server) as (address, _):
        result = throng("import", f"grpc://{address}", "-o", "a.lua")
    assert result.code == 2 and f"{address}: " in result.stderr and reason in result.stderr, result
    assert list(tmp_path.glob("a.*")) == []


def test_an_address_that_does_not_answer(throng):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, reason in [(f"grpc://127.0.0.1:{silent.getsockname()[1]}", "no answer within"),
                            (f"grpc://127.0.0.1:{free_port()}", "cannot reach"),
                            ("grpc://127.0.0.1", "grpc://HOST:PORT")]:
            result = throng("import", url, "--timeout", "300ms" if "within" in reason else "20s")
            assert result.code == 2 and reason in result.stderr, result
