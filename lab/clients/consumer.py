"""A test consumer on librdkafka that journals what it handles. lab/README.md lists its variables."""

import json
import os
import queue
import random
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

POD = os.environ.get("EVENKEEL_CLIENT_ID") or socket.gethostname()

stopping = threading.Event()
first_record_at: float | None = None


def variable(name: str) -> str | None:
    return os.environ.get(name) or None


def is_on(name: str) -> bool:
    return variable(name) == "1"


def spawn(work: Callable[[], object], daemon: bool = False) -> threading.Thread:
    """A thread whose failure ends the process."""

    def run() -> None:
        try:
            work()
        except Exception:
            traceback.print_exc()
            os._exit(1)

    thread = threading.Thread(target=run, daemon=daemon)
    thread.start()
    return thread


class Journal:
    """Writes each line in one unbuffered call, so that threads do not interleave and SIGKILL loses nothing."""

    def __init__(self, instance: str | None) -> None:
        self.instance = instance
        self.outputs = [sys.stdout.fileno()]
        if directory := variable("LAB_JOURNAL"):
            self.outputs.append(os.open(Path(directory, f"{POD}.jsonl"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644))

    def write(self, event: str, **place: str | int | None) -> None:
        entry = {"at": time.time_ns() // 1_000_000, "pod": POD, "instance": self.instance, "event": event}
        line = json.dumps(entry | {"topic": None, "partition": None, "offset": None} | place) + "\n"
        for output in self.outputs:
            os.write(output, line.encode())

    def listener(self, event: str) -> Callable[[Consumer, list[TopicPartition]], None]:
        def write_each(_: Consumer, partitions: list[TopicPartition]) -> None:
            for each in partitions:
                self.write(event, topic=each.topic, partition=each.partition)

        return write_each


def settings(group: str, instance: str | None, suffix: str) -> dict[str, str]:
    chosen = {
        "bootstrap.servers": os.environ["EVENKEEL_BOOTSTRAP_SERVERS"],
        "group.id": group,
        "group.instance.id": instance,
        "group.protocol": variable("EVENKEEL_GROUP_PROTOCOL"),
        "isolation.level": variable("EVENKEEL_ISOLATION_LEVEL"),
        "auto.offset.reset": variable("EVENKEEL_AUTO_OFFSET_RESET") or "earliest",
        "max.poll.interval.ms": variable("EVENKEEL_MAX_POLL_INTERVAL_MS"),
        "topic.metadata.refresh.interval.ms": variable("LAB_METADATA_MAX_AGE_MS") or "3000",
        "auto.commit.interval.ms": variable("LAB_COMMIT_INTERVAL_MS") or "1000",
        # An offset may be committed only once its record is in the journal.
        "enable.auto.offset.store": "false",
    }
    if variable("LAB_COMMIT_EVERY_RECORDS"):
        chosen["enable.auto.commit"] = "false"
    if (client := variable("EVENKEEL_CLIENT_ID")) and not is_on("LAB_NO_CLIENT_ID"):
        chosen["client.id"] = client + suffix
    if chosen["group.protocol"] == "consumer":
        chosen["group.remote.assignor"] = variable("EVENKEEL_ASSIGNOR")
    else:
        chosen["partition.assignment.strategy"] = variable("EVENKEEL_ASSIGNOR")
        chosen["session.timeout.ms"] = variable("EVENKEEL_SESSION_TIMEOUT_MS")
        chosen["heartbeat.interval.ms"] = variable("EVENKEEL_HEARTBEAT_INTERVAL_MS")
    return {name: value for name, value in chosen.items() if value is not None}


def subscription() -> list[str]:
    if pattern := variable("EVENKEEL_TOPIC_PATTERN"):
        return [f"^({pattern})$"]
    return os.environ["EVENKEEL_TOPICS"].split(",")


def hang_if_due() -> None:
    """Never returns once LAB_HANG_AFTER_SECONDS have passed since the process got its first record."""
    global first_record_at
    if first_record_at is None:
        first_record_at = time.monotonic()
    if (seconds := variable("LAB_HANG_AFTER_SECONDS")) and time.monotonic() - first_record_at >= float(seconds):
        threading.Event().wait()


def is_listed(word: str, file_variable: str) -> bool:
    if not (path := variable(file_variable)):
        return False
    try:
        return word in Path(path).read_text().split()
    except FileNotFoundError:
        return False


def handle_next(consumer: Consumer, journal: Journal) -> None:
    message = consumer.poll(0.1)
    if message is None:
        return
    if error := message.error():
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise KafkaException(error)
        print(error, file=sys.stderr)
        return
    if is_on("LAB_NO_PROGRESS"):
        return
    if is_on("LAB_CRASH_ON_RECORD") or is_listed(f"{message.partition()}/{message.offset()}", "LAB_BAD_RECORD_FILE"):
        os._exit(1)
    if is_on("LAB_HANG"):
        # As with librdkafka's defaults, the record that it hangs on is committed.
        journal.write("record", topic=message.topic(), partition=message.partition(), offset=message.offset())
        consumer.store_offsets(message)
        threading.Event().wait()
    hang_if_due()
    while is_listed(str(message.partition()), "LAB_POISON_FILE"):
        if stopping.wait(0.1):
            return
    slow_partition, _, seconds = (variable("LAB_SLOW_RECORD") or "").partition(":")
    if slow_partition == f"{message.partition()}/{message.offset()}":
        time.sleep(float(seconds))
    if work := variable("LAB_WORK_MS"):
        time.sleep(float(work) / 1000)
    journal.write("record", topic=message.topic(), partition=message.partition(), offset=message.offset())
    if records := variable("LAB_COMMIT_EVERY_RECORDS"):
        if ((message.offset() or 0) + 1) % int(records) == 0:
            consumer.commit(message=message, asynchronous=True)
        return
    try:
        consumer.store_offsets(message)
    except KafkaException as refusal:
        # The partition has just been taken away; its next owner reads the record again.
        if refusal.args[0].code() != KafkaError._STATE:
            raise


def consume(group: str, topics: list[str], journal: Journal, suffix: str) -> None:
    consumer = Consumer(settings(group, journal.instance, suffix))
    consumer.subscribe(topics, on_assign=journal.listener("assigned"), on_revoke=journal.listener("revoked"))
    while not stopping.is_set():
        handle_next(consumer, journal)
        if (directory := variable("LAB_JOURNAL")) and is_on("LAB_MORTAL") and Path(directory, f"{POD}.die").exists():
            consumer.close()
            stopping.wait()
            return
    while (hold := variable("LAB_STOP_AFTER_FILE")) and not Path(hold).exists():
        time.sleep(0.1)
    time.sleep(float(variable("LAB_STOP_SECONDS") or 0))
    # Closing commits. Unsubscribing first would make a static member leave its group.
    consumer.close()


def await_id(path: Path) -> str | None:
    """None if told to stop first. Nothing interrupts the read of a pipe, so it has a thread that can be left behind."""
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def read() -> None:
        while not (answer := path.read_text()):
            if stopping.wait(0.1):
                return
        answers.put(answer)

    def give_up() -> None:
        stopping.wait()
        answers.put(None)

    spawn(read, daemon=True)
    spawn(give_up, daemon=True)
    return answers.get()


def run_member(suffix: str, start_up_ends: float) -> None:
    id_file = variable("EVENKEEL_INSTANCE_ID_FILE")
    instance = None if id_file or is_on("LAB_IGNORE_ID") else variable("EVENKEEL_INSTANCE_ID")
    journal = Journal(instance and instance + suffix)
    journal.write("started")
    if not stopping.wait(start_up_ends - time.monotonic()) and id_file and not is_on("LAB_IGNORE_ID"):
        instance = await_id(Path(id_file))
        journal.instance = instance and instance + suffix
    if is_on("LAB_NEVER_JOIN"):
        stopping.wait()
    if not stopping.is_set():
        subscriptions = [(os.environ["EVENKEEL_GROUP_ID"], subscription())]
        if also := variable("LAB_ALSO_GROUP"):
            group, _, topic = also.rpartition(":")
            subscriptions.append((group, [topic]))
        for consumer in [spawn(partial(consume, group, topics, journal, suffix)) for group, topics in subscriptions]:
            consumer.join()
    journal.write("exited")


def answer_request(connection: socket.socket) -> None:
    connection.settimeout(5)
    with suppress(OSError), connection, connection.makefile("rb") as request:
        while request.readline().strip():
            pass
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


@contextmanager
def serving_http(start_up_ends: float) -> Iterator[None]:
    """Serves from the end of start-up to the end of the block. The process outlives every request that it accepted."""
    finished, finish = os.pipe()

    def serve() -> None:
        if not (port := variable("LAB_HTTP_PORT")) or stopping.wait(start_up_ends - time.monotonic()):
            return
        with socket.create_server(("", int(port))) as listener:
            while listener.fileno() in select.select([listener.fileno(), finished], [], [])[0]:
                spawn(partial(answer_request, listener.accept()[0]))

    server = spawn(serve)
    yield
    os.close(finish)
    server.join()


def start_up_seconds() -> float:
    least, _, most = (variable("LAB_START_SECONDS") or "0").partition("-")
    return random.uniform(float(least), float(most or least))


def crash_if_asked() -> None:
    marker = variable("LAB_CRASH_IF_FILE")
    if is_on("LAB_CRASH") or (marker and Path(marker).exists()):
        os._exit(1)


def crash_after(seconds: float) -> None:
    time.sleep(seconds)
    os._exit(1)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    crash_if_asked()
    if seconds := variable("LAB_CRASH_AFTER_SECONDS"):
        spawn(partial(crash_after, float(seconds)), daemon=True)
    while (hold := variable("LAB_START_UNLESS_FILE")) and Path(hold).exists() and not stopping.wait(0.1):
        pass
    start_up_ends = time.monotonic() + start_up_seconds()
    count = int(variable("EVENKEEL_MEMBERS_PER_POD") or 1)
    with serving_http(start_up_ends):
        members = [spawn(partial(run_member, f"-{n}" if count > 1 else "", start_up_ends)) for n in range(count)]
        for member in members:
            while member.is_alive():
                member.join(0.1 if variable("LAB_CRASH_IF_FILE") else 1)
                crash_if_asked()


if __name__ == "__main__":
    main()
