"""Thirty brokers that answer each fetch with 8 MiB, which go unread. They are fakes, as is their client."""

import resource
import socket
import ssl
import struct
import threading
import time
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

from .relay import HOST, PORT, SECURED, Relay, broker, relay

BROKERS = 30
REPLY_MIB = 8
UNREAD_SECONDS = 2
REST_SECONDS = 2
MIB = bytes(2**20)
METADATA, FETCH, API_VERSIONS = 3, 1, 18


def request(key: int) -> bytes:
    """Of version 0, with no client id and an empty list."""
    return struct.pack(">ihhihi", 14, key, 0, 1, -1, 0)


def receive(stream: socket.socket, length: int) -> bytes:
    """Returns the last piece."""
    piece = b""
    while length:
        if not (piece := stream.recv(min(length, len(MIB)))):
            raise ConnectionError("the other side hung up")
        length -= len(piece)
    return piece


def serve(stream: socket.socket, ports: list[int], tls: ssl.SSLContext | None) -> None:
    # Kafka's own default.
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 100 * 2**10)
    with suppress(OSError), tls.wrap_socket(stream, server_side=True) if tls else stream as client:
        while True:
            if receive(client, len(request(FETCH))) == request(METADATA):
                entries = (
                    struct.pack(f">ih{len(HOST)}si", node, len(HOST), HOST.encode(), port)
                    for node, port in enumerate(ports)
                )
                reply = struct.pack(">ii", 1, len(ports)) + b"".join(entries) + bytes(4)
                client.sendall(struct.pack(">i", len(reply)) + reply)
            else:
                client.sendall(struct.pack(">ii", 4 + REPLY_MIB * len(MIB), 1))
                for _ in range(REPLY_MIB):
                    client.sendall(MIB)


def accept(listener: socket.socket, ports: list[int], tls: ssl.SSLContext | None) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0], ports, tls), daemon=True).start()


def local_ports() -> list[int]:
    with socket.create_connection(("127.0.0.1", PORT)) as stream:
        stream.sendall(request(METADATA))
        reply = stream.makefile("rb").read(struct.unpack(">i", receive(stream, 4))[0])
    return [port for _, _, _, port in struct.iter_unpack(">ih9si", reply[8:-4])]


def leave_unread(running: Relay, streams: list[socket.socket]) -> float:
    """Fetches on each. Returns the most that the kernel held for the relay before the replies were read."""
    for stream in streams:
        stream.sendall(request(FETCH))
    for stream in streams:
        stream.recv(1, socket.MSG_PEEK)
    most, until = 0.0, time.monotonic() + UNREAD_SECONDS
    while time.monotonic() < until:
        time.sleep(0.2)
        most = max(most, running.kernel_mib())
    for stream in streams:
        receive(stream, 8 + REPLY_MIB * len(MIB))
    return most


def at_rest(binary: Path, tls: bool) -> tuple[float, float]:
    """Resident and anonymous memory in MiB, with one idle connection to the lab's broker."""
    with relay(binary, broker(tls), "rest", tls) as running, socket.create_connection(("127.0.0.1", PORT)) as stream:
        stream.sendall(struct.pack(">ihhih", 10, API_VERSIONS, 0, 1, -1))
        receive(stream, struct.unpack(">i", receive(stream, 4))[0])
        time.sleep(REST_SECONDS)
        return running.status_mib("VmRSS"), running.status_mib("RssAnon")


def memory(binary: Path, tls: bool, connections: int) -> tuple[float, float]:
    """The relay's peak, and the most that the kernel held for it, in MiB."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(SECURED / "server.pem")
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(BROKERS)]
        ports = [listener.getsockname()[1] for listener in listeners]
        for listener in listeners:
            threading.Thread(target=accept, args=(listener, ports, context if tls else None), daemon=True).start()
        running = stack.enter_context(relay(binary, f"{HOST}:{ports[0]}", "crowd", tls))
        streams = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            for port in islice(cycle(local_ports()), connections)
        ]
        # By the second round, the kernel would have enlarged every buffer that it may.
        kernel = max(leave_unread(running, streams) for _round in range(2))
        return running.peak_mib(), kernel
