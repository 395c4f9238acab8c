"""A consumer that takes its seat through Evenkeel's Warm handover."""

import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer, KafkaException

log = logging.getLogger("orders")

# Each variable is set only if the ConsumerGroup declares its field.
VARIABLE_OF_SETTING = {
    "bootstrap.servers": "EVENKEEL_BOOTSTRAP_SERVERS",
    "group.id": "EVENKEEL_GROUP_ID",
    "client.id": "EVENKEEL_CLIENT_ID",
    "partition.assignment.strategy": "EVENKEEL_ASSIGNOR",
    "auto.offset.reset": "EVENKEEL_AUTO_OFFSET_RESET",
    "session.timeout.ms": "EVENKEEL_SESSION_TIMEOUT_MS",
}


def await_instance_id() -> str:
    """Blocks until the pod is given its seat, so do any slow start-up before it."""
    file = Path(os.environ["EVENKEEL_INSTANCE_ID_FILE"])
    while not (instance_id := file.read_text()):
        time.sleep(0.1)
    return instance_id


def consume(consumer: Consumer, stopping: threading.Event) -> None:
    consumer.subscribe(os.environ["EVENKEEL_TOPICS"].split(","))
    while not stopping.is_set():
        order = consumer.poll(0.1)
        if order is None:
            continue
        if error := order.error():
            if error.fatal():
                raise KafkaException(error)
            log.warning("%s", error)
            continue
        log.info("handled topic=%s partition=%s offset=%s", order.topic(), order.partition(), order.offset())
        consumer.store_offsets(order)


def main() -> None:
    logging.basicConfig(level=logging.INFO)
    settings = {setting: os.environ[name] for setting, name in VARIABLE_OF_SETTING.items() if name in os.environ}

    # A container's first process ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    settings["group.instance.id"] = await_instance_id()
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    consumer = Consumer(settings | {"enable.auto.offset.store": "false"})
    try:
        consume(consumer, stopping)
    finally:
        # This commits. Calling unsubscribe() first would leave the group, and so cost a rebalance.
        consumer.close()


if __name__ == "__main__":
    main()
