"""Network namespaces joined by a bridge, with no route to anywhere else."""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor

from .target import Target

# From the range that is set aside for benchmarks.
MASTER, TARGET = "198.18.0.1", "198.18.0.2"
CLONE_NEWNET = 0x40000000


def ip(*arguments):
    subprocess.run(["ip", *map(str, arguments)], check=True, capture_output=True)


class Network:
    """Its hosts are "master", "target" and the workers 0, 1, and so on."""

    def __init__(self, name, workers):
        self._name = name
        self._addresses = {"master": MASTER, "target": TARGET}
        self._addresses |= {number: f"198.18.0.{10 + number}" for number in range(workers)}
        self._made = []
        try:
            self._build()
        except BaseException:
            self.__exit__()
            raise

    def _namespace(self, host):
        return f"{self._name}-{host}"

    def _add(self, host):
        ip("netns", "add", self._namespace(host))
        self._made.append(self._namespace(host))
        ip("-n", self._namespace(host), "link", "set", "lo", "up")
        return self._namespace(host)

    def _build(self):
        switch = self._add("switch")
        ip("-n", switch, "link", "add", "bridge", "up", "type", "bridge")
        for host, address in self._addresses.items():
            namespace = self._add(host)
            ip("-n", switch, "link", "add", f"to-{host}", "up", "master", "bridge", "type", "veth",
               "peer", "eth0", "netns", namespace)
            ip("-n", namespace, "address", "add", f"{address}/24", "dev", "eth0")
            ip("-n", namespace, "link", "set", "eth0", "up")

    def address(self, host):
        return self._addresses[host]

    def pids(self, host):
        listed = subprocess.run(["ip", "netns", "pids", self._namespace(host)], check=True,
                                capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def inside(self, host):
        """A command prefix."""
        return ["ip", "netns", "exec", self._namespace(host)]

    def target(self, address=TARGET):
        """A socket belongs to the namespace of the thread that made it."""
        def listen():
            with open(f"/run/netns/{self._namespace('target')}") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            return Target(address)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(listen).result()

    def _filter(self, commands):
        subprocess.run([*self.inside("master"), "nft", commands], check=True)

    def cut(self, worker):
        """Silently drops all between a worker and the master. It still reaches the target."""
        address = self._addresses[worker]
        self._filter(f"""table ip cut{worker} {{
            chain in {{ type filter hook input priority 0; ip saddr {address} drop; }}
            chain out {{ type filter hook postrouting priority 0; ip daddr {address} drop; }}
        }}""")

    def close_master(self):
        """Lets nothing connect to the master's machine. Its own connections still work."""
        self._filter("""table ip closed {
            chain in { type filter hook input priority 0;
                       iifname eth0 tcp flags & (syn | ack) == syn drop; }
        }""")

    def heal(self, worker):
        self._filter(f"delete table ip cut{worker}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for namespace in self._made:
            ip("netns", "delete", namespace)
