"""Thirty brokers that each answer a fetch with 50 MiB. They are fakes, as is their client."""

import socket
import ssl
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from .relay import HOST, PORT, SECURED, relay

BROKERS = 30
REPLY_MIB = 50
ROUNDS = 2
MIB = bytes(2**20)
METADATA, FETCH = 3, 1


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


def fetch(port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as stream:
        for _ in range(ROUNDS):
            stream.sendall(request(FETCH))
            receive(stream, 8 + REPLY_MIB // 2 * len(MIB))
            # An app that is busy with its records reads nothing.
            time.sleep(1)
            receive(stream, REPLY_MIB // 2 * len(MIB))


def memory(binary: Path, tls: bool) -> tuple[float, float]:
    """The relay's peak, and the most that was seen queued in its sockets, in MiB."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(SECURED / "server.pem")
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(BROKERS)]
        ports = [listener.getsockname()[1] for listener in listeners]
        for listener in listeners:
            threading.Thread(target=accept, args=(listener, ports, context if tls else None), daemon=True).start()
        running = stack.enter_context(relay(binary, f"{HOST}:{ports[0]}", "crowd", tls))
        pool = stack.enter_context(ThreadPoolExecutor(BROKERS))
        fetches, queued = [pool.submit(fetch, port) for port in local_ports()], 0.0
        while not all(each.done() for each in fetches):
            queued = max(queued, running.queued_mib())
            time.sleep(0.2)
        if [each.result() for each in fetches] != [None] * BROKERS:
            raise ConnectionError("not every broker has a port")
        return running.peak_mib(), queued
