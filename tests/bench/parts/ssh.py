"""How long `throng run --ssh` takes to send its first request, on hosts that have only sshd."""

import os
import subprocess
import time
from collections.abc import Iterator

from harness import BINARY
from harness.network import Network
from harness.sshd import SshHosts
from harness.target import Target
from rig import Failure, Rig
from rows import Cells, Effort, Row, Table, progress, spread

HOSTS = 10
GOAL_SECONDS = 5


def seconds_to_first_request(rig: Rig, command: list[object], target: Target, source: str) -> float:
    before, began = target.count, time.monotonic()
    with rig.running(command, core=()) as program:
        program.require(program.wait(240) == 0, "the run did not pass")
        program.require(program.output().count(f"({source})") == HOSTS, f"not all were {source}")
    return float(target.requests[before].time - began)


def measure(rig: Rig, effort: Effort) -> Iterator[Cells]:
    try:
        network = Network(f"throng{os.getpid()}", HOSTS)
    except (OSError, subprocess.CalledProcessError):
        progress("Leaving out `ssh`, which takes root to make network namespaces")
        return
    with network, network.target() as target, SshHosts(network, rig.directory / "hosts") as hosts:
        names = ",".join(hosts.start(number, bare=True) for number in range(HOSTS))
        command = [*network.inside("master"), BINARY, "run", target.url, "--iterations", 100,
                   "-u", HOSTS, "--ssh", names, "--ssh-command", hosts.command]
        first = seconds_to_first_request(rig, command, target, "copied")
        later = [seconds_to_first_request(rig, command, target, "cached")
                 for _ in range(effort.rounds)]
    yield "The first time, with every library copied", f"{first:.1f} s"
    yield "Once cached", spread(later, ".2f", "s")
    if min(later) > GOAL_SECONDS:
        raise Failure(f"cached hosts took over {GOAL_SECONDS} s to start")


TABLES = [Table("ssh", f"From `throng run --ssh` to the first request, on {HOSTS} bare hosts",
                ("Run", "Wall time (range)"), [Row("ssh-start", measure)])]
