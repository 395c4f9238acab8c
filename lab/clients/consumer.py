"""A test consumer on librdkafka that journals what it handles. docs/lab.md lists its variables."""

import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

POD = os.environ.get("EVENKEEL_CLIENT_ID") or socket.gethostname()

stopping = threading.Event()


def variable(name: str) -> str | None:
    return os.environ.get(name) or None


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


def settings(instance: str | None, suffix: str) -> dict[str, str]:
    chosen = {
        "bootstrap.servers": os.environ["EVENKEEL_BOOTSTRAP_SERVERS"],
        "group.id": os.environ["EVENKEEL_GROUP_ID"],
        "group.instance.id": instance,
        "group.protocol": variable("EVENKEEL_GROUP_PROTOCOL"),
        "isolation.level": variable("EVENKEEL_ISOLATION_LEVEL"),
        "auto.offset.reset": variable("EVENKEEL_AUTO_OFFSET_RESET") or "earliest",
        "max.poll.interval.ms": variable("EVENKEEL_MAX_POLL_INTERVAL_MS"),
        "topic.metadata.refresh.interval.ms": variable("LAB_METADATA_MAX_AGE_MS") or "3000",
        "auto.commit.interval.ms": "1000",
        # An offset may be committed only once its record is in the journal.
        "enable.auto.offset.store": "false",
    }
    if (client := variable("EVENKEEL_CLIENT_ID")) and variable("LAB_NO_CLIENT_ID") != "1":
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


def handle_next(consumer: Consumer, journal: Journal) -> None:
    message = consumer.poll(0.2)
    if message is None:
        return
    if error := message.error():
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise KafkaException(error)
        print(error, file=sys.stderr)
        return
    journal.write("record", topic=message.topic(), partition=message.partition(), offset=message.offset())
    try:
        consumer.store_offsets(message)
    except KafkaException as refusal:
        # The partition has just been taken away; its next owner reads the record again.
        if refusal.args[0].code() != KafkaError._STATE:
            raise


def consume(journal: Journal, suffix: str) -> None:
    if stopping.wait(float(variable("LAB_START_SECONDS") or 0)) or variable("LAB_NEVER_JOIN") == "1":
        stopping.wait()
        return
    consumer = Consumer(settings(journal.instance, suffix))
    consumer.subscribe(subscription(), on_assign=journal.listener("assigned"), on_revoke=journal.listener("revoked"))
    while not stopping.is_set():
        handle_next(consumer, journal)
    time.sleep(float(variable("LAB_STOP_SECONDS") or 0))
    # Closing commits. Unsubscribing first would make a static member leave its group.
    consumer.close()


def run_member(suffix: str) -> None:
    instance = variable("EVENKEEL_INSTANCE_ID")
    try:
        journal = Journal(instance and instance + suffix)
        journal.write("started")
        consume(journal, suffix)
        journal.write("exited")
    except Exception:
        traceback.print_exc()
        os._exit(1)


def crash_if_asked() -> None:
    marker = variable("LAB_CRASH_IF_FILE")
    if variable("LAB_CRASH") == "1" or (marker and Path(marker).exists()):
        os._exit(1)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    crash_if_asked()
    count = int(variable("EVENKEEL_MEMBERS_PER_POD") or 1)
    members = [threading.Thread(target=run_member, args=[f"-{n}" if count > 1 else ""]) for n in range(count)]
    for member in members:
        member.start()
    for member in members:
        while member.is_alive():
            member.join(0.1)
            crash_if_asked()


if __name__ == "__main__":
    main()
