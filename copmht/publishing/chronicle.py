"""Everything that is known in public about one event."""

import re
from functools import lru_cache
from typing import Self

from msgspec import Struct

from copmht.publishing.alerts import AlertHistory, Evidence
from copmht.publishing.summary import Summary
from copmht.records import Story

ALIASES = 100


def event_id(serial: int) -> str:
    return f"e{serial}"


class Chronicle(Struct):
    summary: Summary
    evidence: Evidence
    alerts: AlertHistory
    name: str | None = None  # of a given event
    examples: list[Story] = []  # that a given event started from
    aliases: list[str] = []  # ids that merged into it
    followed: str | None = None  # the name, id or keyword that it is followed by
    muted: str | None = None  # likewise

    @classmethod
    def blank(cls) -> Self:
        return cls(Summary([0, 0]), Evidence([0, 0], [0.0, 0.0]), AlertHistory())

    @property
    def title(self) -> str:
        return self.summary.title or self.name or ", ".join(self.summary.keywords[:3])

    def absorb(self, other: "Chronicle", its_id: str) -> None:
        self.summary.absorb(other.summary)
        self.evidence.absorb(other.evidence)
        self.alerts.absorb(other.alerts)
        self.aliases = [*other.aliases, *self.aliases, its_id][-ALIASES:]
        self.followed = self.followed or other.followed
        self.muted = self.muted or other.muted


def mentions(text: str, keyword: str) -> bool:
    """
    >>> mentions("Floods hit Harwick", "flood"), mentions("A training day", "rain")
    (True, False)
    """
    return _pattern(keyword).search(text) is not None


@lru_cache(maxsize=4096)
def _pattern(keyword: str) -> re.Pattern[str]:
    # Only Latin letters bound a word, since some scripts are written without spaces.
    return re.compile(rf"(?<![a-z]){re.escape(keyword)}(?:e?s|ed|ing)?(?![a-z])", re.IGNORECASE)
