"""The argument is librdkafka or aiokafka."""

import asyncio
import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from aiokafka import AIOKafkaConsumer
from confluent_kafka import Consumer, KafkaException

BROKERS, GROUP, TOPIC = (os.environ[f"KAFKA_{name}"] for name in ("BROKERS", "GROUP", "TOPIC"))
POD = os.environ["HOSTNAME"]
WORK_SECONDS = int(os.environ.get("KAFKA_WORK_MS", "0")) / 1000


def handle(topic: str, partition: int, offset: int) -> None:
    entry = {"at": time.time_ns() // 1_000_000, "pod": POD, "event": "record"}
    with Path(os.environ["JOURNAL"], f"{POD}.jsonl").open("a") as journal:
        journal.write(json.dumps(entry | {"topic": topic, "partition": partition, "offset": offset}) + "\n")


def with_librdkafka() -> None:
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    settings = dict(line.split("=", 1) for line in os.environ.get("KAFKA_SETTINGS", "").splitlines())
    consumer = Consumer({"bootstrap.servers": BROKERS, "group.id": GROUP, "auto.offset.reset": "earliest"} | settings)
    # A topic that starts with ^ is a pattern.
    consumer.subscribe([TOPIC])
    try:
        while not stopping.is_set():
            message = consumer.poll(0.1)
            if message is None:
                continue
            if error := message.error():
                raise KafkaException(error)
            time.sleep(WORK_SECONDS)
            handle(message.topic(), message.partition(), message.offset())
    finally:
        consumer.close()


async def with_aiokafka() -> None:
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    consumer = AIOKafkaConsumer(TOPIC, bootstrap_servers=BROKERS, group_id=GROUP, auto_offset_reset="earliest")
    try:
        with suppress(asyncio.CancelledError):
            await consumer.start()
            async for message in consumer:
                handle(message.topic, message.partition, message.offset)
                await asyncio.sleep(WORK_SECONDS)
    finally:
        await consumer.stop()


if __name__ == "__main__":
    {"librdkafka": with_librdkafka, "aiokafka": lambda: asyncio.run(with_aiokafka())}[sys.argv[1]]()
