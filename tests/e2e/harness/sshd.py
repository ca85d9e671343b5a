"""Real SSH servers on a Network's hosts. They forward no ports, and admit one ordinary user."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from .waiting import wait_until

USER, UID = "ann", 61234

CONFIG = """
HostKey {keys}/host
AuthorizedKeysCommand /bin/cat /run/authorized_keys
AuthorizedKeysCommandUser root
PidFile none
UsePAM no
DisableForwarding yes
"""

# Each server sees its own directory as /mnt, and its own list of users.
START = """
mount --bind passwd /etc/passwd
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd
cp ../user.pub /run/authorized_keys
if [ -d root/proc ]; then
    mount -t proc none root/proc
    mount --bind /dev/null root/dev/null
fi
mount --no-canonicalize --rbind root /mnt
exec /usr/sbin/sshd -D -e -f sshd_config
"""


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


def make_bare_system(root):
    """BusyBox and nothing else. One that is not static gets a libc that differs from ours."""
    for name in "bin", "dev", "proc":
        (root / name).mkdir()
    (root / "dev/null").touch()
    busybox = shutil.copy(shutil.which("busybox"), root / "bin")
    needs = subprocess.run(["ldd", busybox], capture_output=True, text=True).stdout
    for library in re.findall(r"/(\S+) \(0x", needs):
        (root / library).parent.mkdir(parents=True, exist_ok=True)
        with open(shutil.copy(f"/{library}", root / library), "ab") as copy:
            copy.write(b"\0")
    for tool in "sh cat chmod head ln ls mkdir mktemp mv rm sha256sum stat tail timeout touch " \
                "uname".split():
        (root / "bin" / tool).symlink_to("busybox")


class SshHosts:
    """Host 0 is "lab0" to `command`, and so on."""

    def __init__(self, network, directory):
        self._network, self._directory = network, directory
        self._servers = {}
        directory.mkdir()
        make_key(directory / "user")
        self.known_hosts = directory / "known_hosts"
        self.known_hosts.write_text("* " + make_key(directory / "host"))
        self._config = directory / "ssh_config"
        self._config.write_text(f"User {USER}\nIdentityFile {directory}/user\nIdentitiesOnly yes\n"
                                f"UserKnownHostsFile {self.known_hosts}\n")
        self.command = f"ssh -F {self._config}"

    def home(self, number):
        return self._directory / f"lab{number}/root/home"

    def name(self, number):
        """Gives the host its name, whether or not it has a server."""
        with self._config.open("a") as config:
            config.write(f"Host lab{number}\nHostName {self._network.address(number)}\n")
        return f"lab{number}"

    def start(self, number, bare=False, shell="/bin/sh", config=""):
        """A host has this machine's programs and libraries unless it is bare. Returns its name."""
        home = self.home(number)
        home.mkdir(parents=True)
        os.chown(home, UID, UID)
        place = home.parents[1]
        if bare:
            make_bare_system(home.parent)
            config += "\nChrootDirectory /mnt"
        (place / "sshd_config").write_text(config + CONFIG.format(keys=self._directory))
        (place / "passwd").write_text(
            "root:*:0:0::/:/bin/sh\nsshd:*:61233:61233::/run/sshd:/bin/false\n"
            f"{USER}:*:{UID}:{UID}::{'/home' if bare else '/mnt/home'}:{shell}\n")
        with (place / "log").open("w") as log:
            server = self._servers[number] = subprocess.Popen(
                [*self._network.inside(number), "sh", "-ec", START], cwd=place,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_until(lambda: server.poll() is not None or "listening" in (place / "log").read_text())
        assert server.poll() is None, (place / "log").read_text()
        return self.name(number)

    def processes(self, number):
        """The command line of each process on the host, by pid, but for sshd's own."""
        found = {}
        for pid in self._network.pids(number):
            with contextlib.suppress(OSError):
                found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
        return {pid: line for pid, line in found.items() if not line.startswith("sshd")}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for number, server in self._servers.items():
            for pid in self._network.pids(number):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            server.wait()
            shutil.rmtree(self.home(number))
