"""Real clients: a backlog read at full speed, and single records timed from their writer to their reader."""

import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from .relay import CA, SECURED, broker

LAB = Path(__file__).parents[2] / "lab/lab"
TOPIC = "backlog"
PARTITIONS = 8
RECORD = bytes(1024)
GAP_SECONDS = 0.002


def create_topic(name: str, partitions: int) -> None:
    subprocess.run(
        [LAB, "client", "--bootstrap-servers", broker(False), "create-topic", name, str(partitions)], check=True
    )


def write_backlog(records: int) -> None:
    create_topic(TOPIC, PARTITIONS)
    producer = Producer({"bootstrap.servers": broker(False), "linger.ms": 50})
    for number in range(records):
        while len(producer) > 50_000:
            producer.poll(0.01)
        producer.produce(TOPIC, RECORD, partition=number % PARTITIONS)
    if producer.flush(60):
        raise TimeoutError("the backlog was not written")


def consumer(servers: str, group: str, tls: bool) -> Consumer:
    # By default it rests for a second whenever its queue is full, which would hide any other cost.
    settings = {
        "bootstrap.servers": servers,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "fetch.queue.backoff.ms": "5",
    }
    return Consumer(settings | ({"security.protocol": "SSL", "ssl.ca.location": str(CA)} if tls else {}))


def read_with_librdkafka(servers: str, group: str, tls: bool, records: int) -> float:
    reader = consumer(servers, group, tls)
    reader.subscribe([TOPIC])
    left, began = records - len(reader.consume(1, 60)), time.monotonic()
    while left > 0:
        if not (batch := reader.consume(min(left, 1000), 60)):
            raise TimeoutError(f"{left} records did not come")
        left -= len(batch)
    seconds = time.monotonic() - began
    reader.close()
    return records * len(RECORD) / 2**20 / seconds


def read_with_java(servers: str, group: str, tls: bool, records: int) -> float:
    settings = SECURED / "bench.properties"
    settings.write_text(f"security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location={CA}" if tls else "")
    flags = {
        "bootstrap-server": servers,
        "group": group,
        "topic": TOPIC,
        "num-records": records,
        "command-config": settings,
    }
    command = [str(LAB), "kafka-consumer-perf-test", *(f"--{name}={value}" for name, value in flags.items())]
    names, values = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-2:]
    result = dict(zip(names.split(", "), values.split(", "), strict=True))
    if int(result["data.consumed.in.nMsg"]) < records:
        raise TimeoutError(f"the backlog was not read: {result}")
    return float(result["fetch.MB.sec"])


# Each returns MiB a second, without the time that it takes to join.
READERS: dict[str, Callable[[str, str, bool, int], float]] = {
    "librdkafka": read_with_librdkafka,
    "Java": read_with_java,
}


def delays(ways: list[tuple[str, bool]], records: int) -> list[list[float]]:
    """Milliseconds for each way's records. The ways take turns, so that they meet the same noise."""
    producer = Producer({"bootstrap.servers": broker(False), "linger.ms": 0, "socket.nagle.disable": True})
    readers = {str(uuid.uuid4()): consumer(servers, "delays", tls) for servers, tls in ways}
    taken: dict[str, list[float]] = {topic: [] for topic in readers}
    for topic, reader in readers.items():
        create_topic(topic, 1)
        reader.assign([TopicPartition(topic, 0, 0)])
    warm_up = records // 2
    for _ in range(warm_up + records):
        for topic, reader in readers.items():
            time.sleep(GAP_SECONDS)
            began = time.perf_counter()
            producer.produce(topic, RECORD)
            message = reader.poll(60)
            taken[topic].append((time.perf_counter() - began) * 1000)
            if message is None or message.error():
                raise KafkaException(message.error() if message else "a record did not come")
    for reader in readers.values():
        reader.close()
    return [times[warm_up:] for times in taken.values()]
