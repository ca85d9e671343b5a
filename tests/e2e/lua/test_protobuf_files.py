"""throng.proto compiles where the scenario is read, and workers get only the descriptors."""

import shutil

import pytest
from harness.scripts import one_task

FILES = {
    "protos/shop.proto": """\
        syntax = "proto3";
        package shop;
        import "google/protobuf/timestamp.proto";
        import "item.proto";
        import "money/price.proto";
        message Cart { Item item = 1; Price price = 2; google.protobuf.Timestamp at = 3; }
        service Carts { rpc Add(Item) returns (Cart); }
    """,
    "protos/item.proto": 'syntax = "proto3"; package shop; message Item { int64 id = 1; }',
    "vendor/money/price.proto": 'syntax = "proto3"; package shop; message Price { int32 c = 1; }',
}
API = 'local api = throng.proto("protos/shop.proto", { import_paths = { "vendor" } })'
POST = 'u:post("/", { body = api:encode("shop.Cart", { item = { id = 7 }, at = 1 }) })'
CART = b"\x0a\x02\x08\x07\x1a\x02\x08\x01"
NO_PROTOC = {"PATH": "/nonexistent"}


def test_one_compilation_serves_every_worker(throng, target, tmp_path):
    throng.write("bin/protoc", f"""\
        #!/bin/sh
        echo ran >> {tmp_path}/runs
        exec {shutil.which("protoc")} "$@"
    """).chmod(0o755)
    result = throng.run(one_task(POST, API + " " + API), "-H", target.url, "--workers", 2, "-u", 2,
                        "--iterations", 4, files=FILES, env={"PATH": tmp_path / "bin"})
    assert result.code == 0, result
    assert [request.body for request in target.requests] == [CART] * 4
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_only_ctl_needs_protoc(throng, cluster, target):
    cluster.start_master(env=NO_PROTOC)
    cluster.add_worker(env=NO_PROTOC)
    cluster.wait_for_workers(1)
    cluster.ctl("start", throng.scenario(one_task(POST, API), FILES), "-H", target.url,
                "--iterations", 1)
    target.wait_for(1)
    assert target.requests[0].body == CART


@pytest.mark.parametrize("name", ["-a b;$(touch x).proto", "@list.proto", "../above.proto"])
def test_a_path_is_only_a_path(throng, name):
    throng.write(f"plan/{name}", FILES["protos/item.proto"])
    scenario = throng.write("plan/test.lua", one_task(
        "", f'assert(throng.proto("{name}"):encode("shop.Item", {{ id = 1 }}) == "\\8\\1")'))
    result = throng("check", scenario)
    assert result.code == 0 and f"{name} (compiled)" in result.stdout, result


@pytest.mark.parametrize("path, env, message", [
    ("bad.proto", {}, 'bad.proto:2:13: "strng" is not defined'),
    ("protos/shop.proto", {}, "money/price.proto: File not found"),
    ("gone.proto", {}, "gone.proto: No such file"),
    ("protos/item.proto", NO_PROTOC, "needs protoc, which is not on the PATH"),
    ("text.pb", {}, "text.pb: this is not a descriptor set"),
])
def test_a_schema_that_cannot_be_loaded_is_refused(throng, path, env, message):
    files = FILES | {"bad.proto": 'syntax = "proto3";\nmessage A { strng a = 1; }', "text.pb": "no"}
    result = throng("check", throng.scenario(one_task("", f'throng.proto("{path}")'), files),
                    env=env)
    assert result.code == 2
    assert "scenario.lua:1: throng.proto: " in result.stderr and message in result.stderr


@pytest.mark.parametrize("call, message", [
    ('u:grpc(api, "shop.Carts/Ad", {})', 'shop.Carts has no method "Ad"; did you mean "Add"?'),
    ("u:grpc_stream(apis['a'], 'Carts/Add')",
     'the schema has no service "Carts"; did you mean "shop.Carts"?'),
    ('u:grpc(api, "Add")', '"Add" names no service'),
])
def test_an_unknown_method_is_refused_before_any_load(run, target, call, message):
    result = run(one_task(f'u:get("/")\n{call}', API), "-H", target.url, files=FILES)
    assert (result.code, target.count) == (2, 0)
    assert f"scenario.lua:4: {message}" in result.stderr


@pytest.mark.parametrize("body", [
    'u:grpc(api, "shop.Carts/Add") u:grpc(api, "/shop.Carts/Add") u:grpc(api, "shop.Carts.Add")',
    'u:grpc(other, "b.B/Get")',
    '-- u:grpc(api, "shop.Carts/Old")\n--[[\nu:grpc(api, "shop.Carts/Old") ]]',
    """print('u:grpc(api, "shop.Carts/Old")', [[u:grpc(api, "shop.Carts/Old")]])""",
    'u:grpc(api, "shop.Carts/" .. u.vars.verb) u:grpc(api, ("shop.%s"):format("Carts/Add"))',
    'local own = {} function own:grpc() end own:grpc(u, "Add")',
])
def test_no_other_name_raises_an_alarm(throng, body):
    other = 'syntax = "proto3"; package b; message M {} service B { rpc Get(M) returns (M); }'
    scenario = one_task(body, API + ' local other = throng.proto("b.proto")')
    result = throng("check", throng.scenario(scenario, FILES | {"b.proto": other}))
    assert result.code == 0, result
