"""Reading committed results."""

import logging
from collections.abc import Iterator, Mapping
from typing import Literal, Self

import msgspec

from copmht.results import Result
from stream.log import Log, Shard
from stream.wire import decode_result

logger = logging.getLogger(__name__)

Positions = dict[int, int]  # partition -> next offset


class ResultReader:
    """Each watch's results in order: from the start, from now on, or from earlier `positions`."""

    def __init__(
        self, log: Log, start: Literal["start", "now"] | Mapping[int, int] = "start"
    ) -> None:
        self._log = log
        if start == "now":
            start = self._ends()
        known = {} if isinstance(start, str) else start
        self.positions: Positions = {p: known.get(p, 0) for p in range(log.partitions)}
        self._reader = log.reader()

    def poll_lines(self, timeout: float = 0.5) -> list[bytes]:
        """The next results as JSON, undecoded; none after `timeout` seconds of quiet."""
        wanted = {Shard("results", p): offset for p, offset in self.positions.items()}
        lines: list[bytes] = []
        for shard, batch in self._reader.read(wanted, timeout).items():
            lines += [record.value for record in batch.records if record.value]
            self.positions[shard.partition] = batch.position
        return lines

    def poll(self, timeout: float = 0.5) -> list[Result]:
        return list(decoded(self.poll_lines(timeout)))

    def caught_up(self) -> bool:
        """Raises `LogUnavailable` if the broker is down, which `poll` cannot tell from quiet."""
        return self._reached(self._ends())

    def drain_lines(self) -> Iterator[list[bytes]]:
        """Everything that is committed now, in batches."""
        ends = self._ends()
        while not self._reached(ends):
            if lines := self.poll_lines():
                yield lines
            else:
                self._ends()  # fails if the broker is gone

    def drain(self) -> Iterator[Result]:
        """Everything that is committed now."""
        for lines in self.drain_lines():
            yield from decoded(lines)

    def close(self) -> None:
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ends(self) -> Positions:
        return {shard.partition: end for shard, end in self._log.ends("results").items()}

    def _reached(self, ends: Positions) -> bool:
        return all(self.positions[partition] >= end for partition, end in ends.items())


def decoded(lines: list[bytes]) -> Iterator[Result]:
    for line in lines:
        try:
            yield decode_result(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            logger.warning("Skipped a message on the results topic: %s", error)
