"""The relay as a plain process, and what the kernel says that it uses."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PORT = 19092
SECURED = Path(os.environ.get("LAB_STATE", ""), "secured")
CA = SECURED / "ca.crt"
HOST = os.environ.get("LAB_NODE_IP", "")
# Without TLS and with it.
BROKER_PORTS = {False: 9100, True: 9102}
# What the kernel needs for a socket besides its queues, rounded up, and the most that one of the relay's pipes holds.
SOCKET_BYTES, PIPE_BYTES = 5 * 2**10, 2**20


def broker(tls: bool) -> str:
    """The lab's secured broker serves the same topics on both."""
    return f"{HOST}:{BROKER_PORTS[tls]}"


@dataclass
class Relay:
    pid: int
    address = f"127.0.0.1:{PORT}"

    def cpu_seconds(self) -> float:
        return sum(map(int, Path(f"/proc/{self.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return self.status_mib("VmHWM")

    def status_mib(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024

    def kernel_mib(self) -> float:
        """What cgroup v2 charges to the relay beside its own pages: its sockets, with their queues, and its pipes."""
        rows = subprocess.run(["ss", "-tnpmHO"], capture_output=True, text=True, check=True).stdout.splitlines()
        total = 0
        for row in rows:
            if f"pid={self.pid}," in row:
                used = dict(re.findall(r"([a-z]+)(\d+)", row.partition("skmem:")[2]))
                # Received, to be sent, reserved, and in the backlog.
                total += SOCKET_BYTES + sum(int(used[part]) for part in ["r", "w", "f", "bl"])
        # The first three are its standard streams.
        files = {os.path.realpath(file) for file in Path(f"/proc/{self.pid}/fd").iterdir() if int(file.name) > 2}
        return (total + PIPE_BYTES * sum("pipe:" in file for file in files)) / 2**20


@contextmanager
def relay(binary: Path, servers: str, group: str, tls: bool) -> Iterator[Relay]:
    with tempfile.TemporaryDirectory() as folder:
        variables = {
            "RELAY_POD_UID": "bench",
            "RELAY_INSTANCE_ID": "bench-1",
            "RELAY_GROUP_ID": group,
            "RELAY_TICKET_HASH": "none",
            "RELAY_CONTROL_PORT": str(PORT - 1),
            "RELAY_STATE_FOLDER": folder,
            "RELAY_BOOTSTRAP_SERVERS": servers,
        } | ({"RELAY_TLS": "true", "RELAY_TLS_CA_FILE": str(CA)} if tls else {})
        with subprocess.Popen([binary, "relay"], env=variables, stdout=subprocess.DEVNULL) as process:
            try:
                subprocess.run([binary, "relay", "await-ports"], env=variables, check=True)
                yield Relay(process.pid)
            finally:
                process.kill()
