"""Puts a delay between the lab's clients and its secured broker, for kernels that have no netem.

Every packet waits in this process, so TCP's windows meet the whole round trip. A proxy would hide it from them.
"""

import fcntl
import multiprocessing
import os
import select
import socket
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

from .relay import BROKER_PORTS, HOST

DEVICE, TABLE = "distance", 100
TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
# IFF_TUN, IFF_NO_PI and IFF_VNET_HDR.
FLAGS = 0x0001 | 0x1000 | 0x4000
# Checksums and segmentation are left to the device, so that 64 KiB pass in one piece, as with a network card.
OFFLOADS = 0x01 | 0x02
LARGEST_READ = 2**16 + 64


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def hold_back(device: int, seconds: float) -> None:
    held: deque[tuple[float, bytes]] = deque()
    while True:
        if select.select([device], [], [], max(held[0][0] - time.monotonic(), 0) if held else None)[0]:
            with suppress(BlockingIOError):
                while True:
                    held.append((time.monotonic() + seconds, os.read(device, LARGEST_READ)))
        while held and held[0][0] <= time.monotonic():
            os.write(device, held.popleft()[1])


@contextmanager
def distance(round_trip_ms: float) -> Iterator[None]:
    with ExitStack() as stack:
        device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        stack.callback(os.close, device)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), FLAGS))
        fcntl.ioctl(device, TUNSETOFFLOAD, OFFLOADS)
        for name, value in [("accept_local", "1"), ("rp_filter", "0")]:
            Path("/proc/sys/net/ipv4/conf", DEVICE, name).write_text(value)
        ip(f"link set {DEVICE} mtu 9001 txqueuelen 10000 up")
        ip(f"route add default dev {DEVICE} table {TABLE}")
        delayer = multiprocessing.get_context("fork").Process(target=hold_back, args=(device, round_trip_ms / 2000))
        delayer.start()
        stack.callback(delayer.kill)

        def change_rule(verb: str, undo: str, rule: str) -> None:
            ip(f"rule {verb} {rule}")
            stack.callback(ip, f"rule {undo} {rule}")

        # The broker's address is a local one, so these rules must come before the one for local addresses.
        change_rule("add", "delete", "priority 2 table local")
        change_rule("delete", "add", "priority 0 table local")
        for port in BROKER_PORTS.values():
            for end in ["sport", "dport"]:
                change_rule("add", "delete", f"priority 1 iif lo ipproto tcp {end} {port} table {TABLE}")
        yield


def round_trip_ms() -> float:
    def connect() -> float:
        began = time.perf_counter()
        with socket.create_connection((HOST, BROKER_PORTS[False])):
            return (time.perf_counter() - began) * 1000

    return median(connect() for _ in range(21))
