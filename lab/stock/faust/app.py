"""A Faust worker. Its assignor is its own, and puts each worker's URL in the assignment."""

import asyncio
import json
import os
import time
from pathlib import Path

import faust

POD = os.environ["HOSTNAME"]
app = faust.App(
    os.environ["KAFKA_GROUP"],
    broker=f"kafka://{os.environ['KAFKA_BROKERS']}",
    datadir="/tmp/faust",
    value_serializer="raw",
    topic_disable_leader=True,
    stream_buffer_maxsize=32,
)


@app.agent(app.topic(os.environ["KAFKA_TOPIC"]))
async def handle(stream: faust.StreamT) -> None:
    async for event in stream.events():
        await asyncio.sleep(int(os.environ.get("KAFKA_WORK_MS", "0")) / 1000)
        entry = {"at": time.time_ns() // 1_000_000, "pod": POD, "event": "record"}
        place = {"topic": event.message.topic, "partition": event.message.partition, "offset": event.message.offset}
        with Path(os.environ["JOURNAL"], f"{POD}.jsonl").open("a") as journal:
            journal.write(json.dumps(entry | place) + "\n")


if __name__ == "__main__":
    app.main()
