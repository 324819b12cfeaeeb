"""Prints alerts as they are published, with kafka-python alone.

python examples/subscriber.py localhost:9092 [TOPIC]
"""

import json
import sys

from kafka import KafkaConsumer

consumer = KafkaConsumer(
    sys.argv[2] if len(sys.argv) > 2 else "copmht.results",
    bootstrap_servers=sys.argv[1],
    group_id="example-subscriber",  # Kafka remembers the group's place across restarts
    auto_offset_reset="earliest",
    enable_auto_commit=False,
    isolation_level="read_committed",  # or it would see results that a crash took back
)
try:
    while True:
        batches = consumer.poll(timeout_ms=1000)
        for message in (message for batch in batches.values() for message in batch):
            result = json.loads(message.value)
            if result["type"] == "alert":
                # A title is a stranger's text: `!r` keeps terminal escapes from acting.
                print(f"{result['id']} {result['reason']}: {result['title']!r}", flush=True)
        if batches:
            consumer.commit()  # afterwards: a crash may repeat an id, but skips none
finally:
    consumer.close()
