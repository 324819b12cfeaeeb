"""A million stories through the embedded log and the consumer: does anything keep growing?

python -m benchmarks.soak

It fails if memory, checkpoint size or time per advance in the last tenth is more than 20 % away
from the third tenth.
"""

import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click

from copmht import Settings
from copmht.settings import HOUR
from copmht.simulate import busy_stream
from stream.consumer.loop import Consumer
from stream.consumer.settings import Tracking
from stream.log import LogSettings, Shard, open_log
from stream.monitor import Monitor
from stream.sending import send, send_watermark

BATCH = 1000
JUDGED = ("memory MB", "checkpoint MB", "ms per advance")


@click.command(help=__doc__)
@click.option("--stories", default=1_000_000)
@click.option("--per-day", default=4000)
@click.option("--live-events", default=40)
def main(stories: int, per_day: int, live_events: int) -> None:
    stream = (story for story, _ in busy_stream(stories / per_day, per_day, live_events))
    monitor, tenths = Monitor(), []

    def total(metric: str) -> float:
        families = monitor.registry.collect()
        return sum(s.value for family in families for s in family.samples if s.name == metric)

    with (
        TemporaryDirectory() as folder,
        open_log(LogSettings(data=Path(folder), retention=10)) as log,
        closing(Consumer(log, Tracking(tracker=Settings(step=HOUR)), monitor)) as consumer,
    ):
        for tenth in range(1, 11):
            advances, busy, memory, checkpoint = total("copmht_advances_total"), 0.0, [], []
            for number in range(stories // 10 // BATCH):
                batch = list(islice(stream, BATCH))
                send(log, batch)
                send_watermark(log, batch[0].watch, batch[-1].time)
                started = time.process_time()  # so that other work on the machine counts less
                consumer.catch_up()
                busy += time.process_time() - started
                if number % 10 == 0:
                    memory.append(total("process_resident_memory_bytes"))
                    checkpoint.append(sum(map(len, log.latest(Shard("checkpoints", 0)).values())))
            figures = {
                "memory MB": fmean(memory) / 1e6,
                "checkpoint MB": fmean(checkpoint) / 1e6,
                "ms per advance": 1000 * busy / (total("copmht_advances_total") - advances),
                "log MB": sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6,
                "live events": total("copmht_live_events"),
            }
            tenths.append(figures)
            print(f"{tenth:2}/10", *(f"{v:8.1f} {name}" for name, v in figures.items()), flush=True)

    ratios = {name: tenths[9][name] / tenths[2][name] for name in JUDGED}
    print("last tenth against third:", *(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    sys.exit(any(abs(ratio - 1) > 0.2 for ratio in ratios.values()))


if __name__ == "__main__":
    main()
