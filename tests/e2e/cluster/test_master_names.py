"""A master that is known by a name. Each worker gets its own view of /etc."""

import socket

import pytest
import zmq
from harness import free_port
from harness.clustering import VISITORS
from harness.network import MASTER, TARGET


def with_etc(throng, **files):
    """A command prefix under which these files replace those of /etc."""
    mounts = [f"mount --bind {throng.write(name, text)} /etc/{name.replace('_', '.')}"
              for name, text in files.items()]
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh"]


def test_a_name_that_is_slow_to_look_up_is_joined_at_the_address_that_answers(network, cluster):
    network.cut(0)
    slow = [*network.inside(0), *with_etc(
        cluster.throng, nsswitch_conf="hosts: dns files\n",
        resolv_conf=f"nameserver {MASTER}\noptions timeout:6 attempts:1\n",
        hosts=f"127.0.0.1 lab.test\n{TARGET} lab.test\n", host_conf="multi on\n")]
    cluster.address = f"{TARGET}:5557"
    cluster.start_master(prefix=network.inside("target"))
    cluster.address = "lab.test"
    cluster.add_worker(prefix=slow)
    cluster.ctl("status", prefix=slow)
    cluster.master.wait_for_log("joined")


def test_a_name_that_does_not_exist_is_named(network, cluster):
    cluster.address = "lab.test"
    files = with_etc(cluster.throng, nsswitch_conf="hosts: files\n")
    worker = cluster.add_worker(prefix=[*network.inside(0), *files])
    worker.wait_for_log("cannot find the address of lab.test")


def test_a_locust_master_is_joined_by_a_name_that_has_only_an_ipv6_address(network, throng):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    port = free_port()
    files = with_etc(throng, hosts="::1 lab.test\n", nsswitch_conf="hosts: files\n")
    with zmq.Context() as context, context.socket(zmq.ROUTER) as master:
        master.ipv6, master.linger = True, 0
        master.bind(f"tcp://[::1]:{port}")
        throng.start("worker", "--locust", throng.scenario(VISITORS),
                     "--master", f"lab.test:{port}", prefix=files)
        assert master.poll(30_000) and b"client_ready" in master.recv_multipart()[1]
