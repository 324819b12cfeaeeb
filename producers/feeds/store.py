"""Small state that outlives a restart: the feeds' cursors, and alerts that wait for delivery."""

from typing import Protocol, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

T = TypeVar("T")


class Cursors(Protocol):
    def save_cursor(self, name: str, value: bytes | None) -> None: ...

    def load_cursor(self, name: str) -> bytes | None: ...


class Store:
    """Typed values by name, kept in the log. Saving what has not changed costs nothing."""

    def __init__(self, cursors: Cursors, scope: str) -> None:
        self._cursors, self._scope = cursors, scope
        self._saved: dict[str, int] = {}

    def load(self, name: str, kind: type[T], default: T) -> T:
        saved = self._cursors.load_cursor(f"{self._scope}/{name}")
        return msgspec.json.decode(saved, type=kind) if saved else default

    def save(self, name: str, value: object) -> None:
        data = msgspec.json.encode(value)
        if self._saved.get(name) != (digest := xxh3_64_intdigest(data)):
            self._cursors.save_cursor(f"{self._scope}/{name}", data)
            self._saved[name] = digest
