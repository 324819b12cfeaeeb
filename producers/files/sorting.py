"""Stories in time order, however their files were ordered."""

from array import array
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Self

import numpy as np
from msgspec import msgpack

from copmht.records import Story
from producers.files.rows import BadLine

_IN_MEMORY_BYTES = 32 * 2**20


class SortedStories:
    """Reads all its input at once. Large input waits on disk, so memory holds little but times.

    Stories with equal times keep their order.
    """

    def __init__(self, items: Iterable[Story | BadLine]) -> None:
        self.bad: list[BadLine] = []
        self._spool = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (closed on exit)
        self._offsets = array("q", [0])
        times = array("d")
        for item in items:
            if isinstance(item, BadLine):
                self.bad.append(item)
            else:
                times.append(item.time)
                self._offsets.append(self._offsets[-1] + self._spool.write(msgpack.encode(item)))
        self._order = np.argsort(times, kind="stable")
        self.times = np.asarray(times)[self._order]

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Story]:
        decoder = msgpack.Decoder(Story)
        for index in self._order:
            start, end = self._offsets[index : index + 2]
            self._spool.seek(start)
            yield decoder.decode(self._spool.read(end - start))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()
