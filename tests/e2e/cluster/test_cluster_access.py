"""Who gets in, and what happens to messages that make no sense."""

import contextlib
from pathlib import Path

import msgpack
import zmq
from harness.clustering import VISITORS, wait_for_shares
from harness.peer import PROTOCOL, Peer, keys


def test_a_wrong_token_is_refused_and_both_sides_say_so(cluster):
    cluster.start(VISITORS)
    stranger = {"THRONG_TOKEN": "not-the-token-of-this-cluster"}
    for result in (cluster.add_worker(env=stranger).wait(),
                   cluster.ctl("quit", env=stranger, check=False)):
        assert result.code == 2 and "refused the token" in result.stderr
    cluster.master.wait_for_log("wrong or missing token")
    assert len(cluster.status()["workers"]) == 1


def test_neither_a_plain_socket_nor_a_key_of_ones_own_gets_in(cluster, throng):
    cluster.start(VISITORS)
    for token, own_keys in (None, None), (throng.token, zmq.curve_keypair()):
        with Peer(cluster.address, token, own_keys=own_keys) as peer:
            with contextlib.suppress(zmq.Again):
                peer.socket.send(peer.frame("client_ready", protocol=PROTOCOL), zmq.DONTWAIT)
            assert peer.monitor.poll(30_000) and not peer.socket.poll(0)
    assert len(cluster.status()["workers"]) == 1


def test_the_master_refuses_another_protocol_and_names_both(cluster, throng):
    cluster.start_master(VISITORS)
    with Peer(cluster.address, throng.token) as peer:
        peer.send("client_ready", protocol=99, version="9.9.9")
        reason = peer.expect("refused")["reason"]
    assert "protocol 99 (version 9.9.9)" in reason and f"protocol {PROTOCOL} " in reason
    assert reason in cluster.master.wait_for_log("refused worker.*")[0]
    assert cluster.status()["workers"] == []


def test_a_worker_that_is_refused_prints_why_and_fails(cluster, throng):
    with zmq.Context() as context, context.socket(zmq.ROUTER) as master:
        master.curve_server = True
        master.curve_secretkey = keys(throng.token, "throng master")[1]
        master.bind(f"tcp://{cluster.address}")
        worker = cluster.add_worker()
        assert master.poll(30_000)
        node, _ = master.recv_multipart()
        refusal = ["refused", {"reason": "protocol 1 is not protocol 2"}, node.decode()]
        master.send_multipart([node, msgpack.packb(refusal)])
        result = worker.wait()
    assert result.code == 2 and "protocol 1 is not protocol 2" in result.stderr


def test_bad_messages_are_counted_and_dropped_while_the_run_goes_on(cluster, throng, target):
    cluster.start(VISITORS, "-H", target.url)
    cluster.ctl("start", "-u", 2)
    wait_for_shares(cluster, [2])
    with Peer(cluster.address, throng.token) as peer:
        peer.register()
        run = peer.expect("prepare")["run"]
        whole = peer.frame("heartbeat", sent_at=1)
        frames = [whole[:-3], whole + b"\0", b"\x93\xa4quit\x80\xa1\xff", b"\x91" * 100 + b"\0",
                  b"\xdd\x7f\xff\xff\xff", b"", peer.frame("ack", pad=bytes(17 << 20)),
                  msgpack.packb(["quit", {}, "someone-else"]), peer.frame("no such type")]
        for frame in frames:
            peer.socket.send(frame)
        peer.socket.send_multipart([whole, whole])
        peer.report("users", run=run, member=1, events=[0, 0, 0, 0, 0])
        peer.report("stop_test", run=run, member=0, at_once=True, reason="for another worker")
        peer.report("hatch", group=0, users=[], rate=[], lane=0, lanes=1, ends_at=0, **{"from": 0})
        status = cluster.wait_for_status(lambda s: s["dropped_messages"] == len(frames) + 4)
    assert (status["state"], status["users"]) == ("running", 2)
    cluster.ctl("stop")
    summary = cluster.stats()
    assert (summary["verdict"], summary["total"]["count"]) == ("pass", target.count)


def test_a_worker_in_another_language_gets_its_files_and_orders(cluster, throng):
    cluster.start_master(VISITORS)
    with Peer(cluster.address, throng.token) as peer:
        peer.register()
        start = throng.start("ctl", "start", "-u", 4, "-r", 2, "--master", cluster.address)
        prepare = peer.expect("prepare")
        run = {"run": prepare["run"], "member": prepare.get("member", 0)}
        assert prepare["names"] == ["scenario.lua"] and "users=4" in prepare["settings"]
        peer.report("need", hashes=prepare["hashes"], **run)
        assert b"throng.user" in peer.expect("file")["bytes"]
        peer.report("prepared", **run)
        assert peer.expect("hatch")["users"] == [0, 0, 2_000_000, 4]
        assert peer.expect("seat")["seats"] == [0, 1, 0, 0, 1, 2, 0, 0, 2, 3, 1, 0, 3, 4, 0, 0]
        assert start.wait().code == 0
        peer.report("client_stopped", **run)
        cluster.wait_for_state("stopped")


def test_files_from_the_master_touch_no_disk_on_the_worker(cluster, throng, target, tmp_path):
    throng.write("outside.txt", "/sent")
    scenario = throng.write("plans/test.lua", """
        local throng = require "throng"
        local sent = throng.file("../outside.txt")
        throng.user { name = "a", tasks = { function(u)
          u:get(sent)
          u:get(throng.file("../" .. "secret.txt"))
        end } }
    """)
    throng.write("host/secret.txt", "/secret")
    (tmp_path / "host/cwd").mkdir()
    cluster.start_master(scenario, "-H", target.url)
    cluster.add_worker(cwd=tmp_path / "host/cwd")
    cluster.wait_for_workers(1)
    assert cluster.ctl("start", "--iterations", 1, "--wait", check=False).code == 3
    assert target.paths == ["/sent"]
    assert sorted(path.name for path in (tmp_path / "host").rglob("*")) == ["cwd", "secret.txt"]


def test_tokens_and_env_values_stay_out_of_logs_reports_and_command_lines(throng, target, tmp_path):
    process = throng.start_run(VISITORS, "-H", target.url, "-e", "KEY=hunter2hunter2", "-u", 2,
                               "--workers", 2, "--html", "out.html", "--junit", "out.xml")
    target.wait_for()
    texts = [Path(f"/proc/{child}/cmdline").read_text() for child in process.children()]
    process.interrupt()
    result = process.wait()
    texts += [result.output, str(result.summary), *(p.read_text() for p in tmp_path.glob("out.*"))]
    assert len(texts) == 6
    assert not [text for text in texts if "hunter2" in text or throng.token in text]
