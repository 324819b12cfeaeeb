"""Sorting one partition of one story topic into its watches' lanes, in bounded memory.

A lane that is full skips its records, and the topic is read again from there once its watch needs
them. So a watch that is far ahead in one domain never stops the reading that another waits for.
"""

from collections.abc import Callable

from stream.consumer.merge import Lane
from stream.log import Record
from stream.log.base import Batch

LANE_BYTES = 16 << 20
TOTAL_BYTES = 64 << 20  # past this, lanes share LANE_BYTES between them


class Intake:
    def __init__(self, position: int) -> None:
        self.lanes: dict[bytes | None, Lane] = {}
        self.scanned = position  # every lane has been offered the records before this

    def position(self, awaited: list[Lane], other_is_behind: bool) -> int | None:
        """Where to read next, given the lanes that their watches wait on. None is a pause."""
        if missed := [lane.next for lane in awaited if lane.skipping]:
            return min(missed)
        ahead = any(lane.size > LANE_BYTES // 4 for lane in self.lanes.values())
        return None if ahead and other_is_behind and not awaited else self.scanned

    def unmerged(self) -> int:
        """The first offset that a watch has yet to merge."""
        offsets = (lane.unmerged() for lane in self.lanes.values())
        return min([self.scanned, *(offset for offset in offsets if offset is not None)])

    def backlog(self) -> int:
        """Records that are read and not merged; those to be read again are estimated."""
        lanes = self.lanes.values()
        skipped = max((self.scanned - lane.next for lane in lanes if lane.skipping), default=0)
        return skipped + sum(len(lane.queue) for lane in lanes)

    def sort(self, start: int, batch: Batch, unknown: Callable[[Record], Lane | None]) -> None:
        """Takes a batch read from `start`. `unknown` is asked about a record with a new key."""
        rereading = [lane for lane in self.lanes.values() if lane.skipping and lane.next >= start]
        for resumed in rereading:
            resumed.skipping = False
        total = sum(lane.size for lane in self.lanes.values())
        for record in batch.records:
            lane = self.lanes.get(record.key) or unknown(record)
            if lane is None or lane.skipping or record.offset < lane.next:
                continue
            if lane.size > LANE_BYTES // (len(self.lanes) if total > TOTAL_BYTES else 1):
                lane.skipping, lane.next = True, record.offset
            else:
                total += lane.push(record)
        if batch.position < self.scanned:
            for resumed in rereading:
                if not resumed.skipping:
                    resumed.skipping, resumed.next = True, max(resumed.next, batch.position)
        self.scanned = max(self.scanned, batch.position)
