"""Topics, records and commits for tests, without waiting for a JVM."""

import argparse
import json
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    OffsetSpec,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

TIMEOUT_SECONDS = 60


class Cluster:
    def __init__(self, servers: str) -> None:
        self.settings = {"bootstrap.servers": servers, "log_level": "3"}
        self.admin = AdminClient(dict(self.settings))

    def partitions(self, topic: str) -> list[int]:
        """The partitions that have a leader; none if the topic does not exist."""
        found = self.admin.list_topics(topic, timeout=TIMEOUT_SECONDS).topics[topic].partitions
        return sorted(number for number, partition in found.items() if partition.leader >= 0)

    def await_partitions(self, topic: str, count: int) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while len(self.partitions(topic)) != count:
            if time.monotonic() > deadline:
                sys.exit(f"{topic} did not reach {count} partitions")
            time.sleep(0.05)

    def existing_partitions(self, topic: str) -> list[int]:
        return self.partitions(topic) or sys.exit(f"there is no topic {topic}")

    def producer(self, extra: dict[str, str]) -> Producer:
        return Producer(self.settings | extra)

    def create_topic(self, topic: str, partitions: int) -> None:
        """Create a topic."""
        self.admin.create_topics([NewTopic(topic, partitions, -1)])[topic].result()
        self.await_partitions(topic, partitions)

    def add_partitions(self, topic: str, total: int) -> None:
        """Grow a topic to a total number of partitions."""
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        self.await_partitions(topic, total)

    def delete_topic(self, topic: str) -> None:
        """Delete a topic."""
        self.admin.delete_topics([topic])[topic].result()
        self.await_partitions(topic, 0)

    def produce(self, topic: str, records: int) -> None:
        """Write this many records to each partition."""
        write(self.producer({}), topic, self.existing_partitions(topic), records)

    def produce_steadily(self, topic: str, rates: str) -> None:
        """Write so many records a second to each partition, new ones too, until SIGTERM or the end of input.

        With a list such as 20,5,1 each partition has a rate of its own, and the last holds for all the rest."""
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())

        def stop_at_end_of_input() -> None:
            while os.read(sys.stdin.fileno(), 1024):
                pass
            stopping.set()

        threading.Thread(target=stop_at_end_of_input, daemon=True).start()
        producer = self.producer({"topic.metadata.refresh.interval.ms": "1000"})
        partitions = self.existing_partitions(topic)
        listed = [float(rate) for rate in rates.split(",")]
        began, written = time.monotonic(), 0.0
        print("producing", flush=True)
        while not stopping.wait(max(0.1, min(1, 1 / max(listed)))):
            due = time.monotonic() - began
            try:
                partitions = list(producer.list_topics(topic, timeout=1).topics[topic].partitions)
            except KafkaException as outage:
                print(f"keeping the known partitions: {outage}", file=sys.stderr)
            for partition in partitions:
                rate = listed[min(partition, len(listed) - 1)]
                enqueue(producer, topic, [partition], int(due * rate) - int(written * rate))
            written = due
        flush(producer)

    def hold_transaction(self, topic: str, records: int) -> None:
        """Write this many records to each partition in a transaction, and commit it at the end of input."""
        self.transaction(topic, records).commit_transaction(TIMEOUT_SECONDS)

    def abort_transaction(self, topic: str, records: int) -> None:
        """The same, but abort it."""
        self.transaction(topic, records).abort_transaction(TIMEOUT_SECONDS)

    def transaction(self, topic: str, records: int) -> Producer:
        producer = self.producer({"transactional.id": str(uuid.uuid4()), "transaction.timeout.ms": "900000"})
        producer.init_transactions(TIMEOUT_SECONDS)
        producer.begin_transaction()
        write(producer, topic, self.existing_partitions(topic), records)
        print("open", flush=True)
        sys.stdin.read()
        return producer

    def create_compacted_topic(self, topic: str, records: int) -> None:
        """Create a topic of one partition, write one key this often, and have the broker compact it soon."""
        settings = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
        self.admin.create_topics([NewTopic(topic, 1, -1, config=settings)])[topic].result()
        self.await_partitions(topic, 1)
        producer = self.producer({})
        # Only a segment that a later record has closed is compacted.
        for count in (records - 1, 1):
            for _ in range(count):
                producer.produce(topic, b"", b"key", on_delivery=require_delivery)
            flush(producer)
            time.sleep(0.2)

    def commit(self, group: str, topic: str, partition: int, offset: int) -> None:
        """Commit an offset for a group that has no members."""
        consumer = Consumer(self.settings | {"group.id": group})
        consumer.commit(offsets=[TopicPartition(topic, partition, offset)], asynchronous=False)
        consumer.close()

    def delete_group(self, group: str) -> None:
        """Delete a group that has no members, with its commits."""
        self.admin.delete_consumer_groups([group])[group].result()

    def allow(self, user: str, operation: str, kind: str, name: str) -> None:
        """Allow a user an operation, such as read, on a topic or a group."""
        binding = AclBinding(
            ResourceType[kind.upper()],
            name,
            ResourcePatternType.LITERAL,
            f"User:{user}",
            "*",
            AclOperation[operation.upper()],
            AclPermissionType.ALLOW,
        )
        self.admin.create_acls([binding])[binding].result()

    def set_password(self, user: str, password: str) -> None:
        """Set a user's password, for both SCRAM mechanisms."""
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            change = UserScramCredentialUpsertion(user, ScramCredentialInfo(mechanism, 4096), password.encode())
            self.admin.alter_user_scram_credentials([change])[user].result()

    def coordinator(self, group: str) -> None:
        """Print the port of a group's coordinator."""
        print(self.admin.describe_consumer_groups([group])[group].result().coordinator.port)

    def leaders(self, topic: str) -> None:
        """Print the port of each partition's leader and its number of replicas in sync, as a JSON list."""
        found = self.admin.list_topics(topic, timeout=TIMEOUT_SECONDS)
        ports = {number: broker.port for number, broker in found.brokers.items()}
        print(
            json.dumps([[ports.get(each.leader), len(each.isrs)] for each in found.topics[topic].partitions.values()])
        )

    def delete_records(self, topic: str, partition: int, before: int) -> None:
        """Delete a partition's records before an offset."""
        for deletion in self.admin.delete_records([TopicPartition(topic, partition, before)]).values():
            deletion.result()

    def values(self, topic: str) -> None:
        """Print the values of a topic's committed records, as a JSON list."""
        consumer = Consumer(self.settings | {"group.id": str(uuid.uuid4()), "enable.partition.eof": True})
        unfinished, values = set(self.existing_partitions(topic)), []
        consumer.assign([TopicPartition(topic, partition, 0) for partition in unfinished])
        while unfinished:
            message = consumer.poll(TIMEOUT_SECONDS)
            if message is None:
                sys.exit(f"{topic} was not read to its end")
            if (error := message.error()) is None:
                values.append((message.value() or b"").decode())
            elif error.code() == KafkaError._PARTITION_EOF:
                unfinished.discard(message.partition())
        consumer.close()
        print(json.dumps(values))

    def end_offsets(self, topic: str) -> None:
        """Print each partition's high watermark, as a JSON list."""
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        wanted = {TopicPartition(topic, number): latest for number in self.existing_partitions(topic)}
        answers = self.admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED)
        print(json.dumps([answers[partition].result().offset for partition in wanted]))


def require_delivery(error: KafkaError | None, _: Message) -> None:
    if error:
        raise KafkaException(error)


def enqueue(producer: Producer, topic: str, partitions: list[int], records: int) -> None:
    for number in range(records):
        for partition in partitions:
            while len(producer) > 50_000:
                producer.poll(0.1)
            producer.produce(topic, str(number).encode(), partition=partition, on_delivery=require_delivery)
    producer.poll(0)


def flush(producer: Producer) -> None:
    if undelivered := producer.flush(TIMEOUT_SECONDS):
        sys.exit(f"{undelivered} records were not delivered")


def write(producer: Producer, topic: str, partitions: list[int], records: int) -> None:
    enqueue(producer, topic, partitions, records)
    flush(producer)


COMMANDS: list[Callable[..., None]] = [
    Cluster.create_topic,
    Cluster.add_partitions,
    Cluster.delete_topic,
    Cluster.produce,
    Cluster.produce_steadily,
    Cluster.hold_transaction,
    Cluster.abort_transaction,
    Cluster.create_compacted_topic,
    Cluster.commit,
    Cluster.delete_group,
    Cluster.allow,
    Cluster.set_password,
    Cluster.coordinator,
    Cluster.leaders,
    Cluster.delete_records,
    Cluster.values,
    Cluster.end_offsets,
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab client", description=__doc__)
    parser.add_argument("--bootstrap-servers", default=os.environ["LAB_BROKER"])
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for method in COMMANDS:
        command = commands.add_parser(method.__name__.replace("_", "-"), help=method.__doc__)
        command.set_defaults(method=method)
        for name, kind in method.__annotations__.items():
            if name != "return":
                command.add_argument(name, type=kind)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("method")(Cluster(arguments.pop("bootstrap_servers")), **arguments)
    except KafkaException as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
