"""Keeps the public record of events, and writes each advance's results."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from copmht.life.entry import Entry
from copmht.publishing.alerts import Reason
from copmht.publishing.chronicle import Chronicle, event_id, mentions
from copmht.publishing.summary import TEXT_LENGTH
from copmht.records import Story
from copmht.results import (
    Activity,
    Alert,
    Assignment,
    Change,
    EventChange,
    Place,
    Result,
    State,
    StoryResult,
    iso_time,
)


class Record(Struct):
    """The public record of a watch. A serial is the number in an event's id; 0 is no event."""

    watch: str
    last_serial: int = 0
    chronicles: dict[int, Chronicle] = {}
    keywords: dict[str, Literal["follow", "mute"]] = {}

    def find(self, name: str) -> int | None:
        """The event with this name, or else with this id, also if that id has merged."""
        by_id = (s for s, c in self.chronicles.items() if name in (event_id(s), *c.aliases))
        return self.named(name) or next(by_id, None)

    def named(self, name: str) -> int | None:
        return next((serial for serial, c in self.chronicles.items() if c.name == name), None)


class Publisher:
    """One advance's results. Calls may come in any order; `results` puts them in the right one."""

    def __init__(self, record: Record, now: float) -> None:
        self.record, self.now = record, now
        self._head: tuple[str, str] = (record.watch, iso_time(now))
        self._stories: list[Result] = []
        self._changes: list[Result] = []
        self._assignments: list[Result] = []
        self._states: list[Result] = []
        self._alerts: list[Result] = []
        self._joined: dict[int, list[tuple[Entry, float]]] = defaultdict(list)
        self.changed: set[int] = set()  # serials whose state is due

    def results(self) -> list[Result]:
        return self._stories + self._changes + self._assignments + self._states + self._alerts

    def stories(self, stories: Iterable[Story]) -> None:
        self._stories += [
            StoryResult(
                *self._head,
                s.id,
                s.domain,
                iso_time(s.time),
                s.title[:TEXT_LENGTH],
                s.text[:TEXT_LENGTH],
                s.words,
                s.url,
                s.images[0] if s.images else None,
                s.source,
                None if s.lat is None or s.lon is None else Place(s.lat, s.lon),
                s.meta,
            )
            for s in stories
        ]

    def edit(self, story: Story) -> None:
        self.stories([story])
        chronicles = self.record.chronicles
        self.changed |= {serial for serial, c in chronicles.items() if c.summary.edit(story)}

    def born(self, name: str | None = None, parent: int = 0) -> int:
        self.record.last_serial = serial = self.record.last_serial + 1
        self.record.chronicles[serial] = Chronicle.blank()
        self.record.chronicles[serial].name = name
        if parent in self.record.chronicles:
            self.change(serial, "split", parent=event_id(parent))
        else:
            self.change(serial, "born", name=name)
        return serial

    def merged(self, serial: int, survivor: int) -> None:
        chronicles = self.record.chronicles
        chronicles[survivor].absorb(chronicles.pop(serial), event_id(serial))
        self.change(serial, "merged", into=event_id(survivor))
        self.changed.add(survivor)

    def ended(self, serial: int) -> None:
        del self.record.chronicles[serial]
        self.change(serial, "ended")

    def change(self, serial: int, change: Change, **details: Any) -> None:
        self._changes.append(EventChange(*self._head, event_id(serial), change, **details))
        self.changed.add(serial)

    def assign(
        self,
        entries: list[Entry],
        told: list[int],
        serials: list[int],
        probabilities: list[float],
        fits: list[float],
        finals: list[bool],
    ) -> None:
        """Publish stories' events, where `told` are the ones they were last published with."""
        chronicles = self.record.chronicles
        for entry, former, serial, fit in zip(entries, told, serials, fits, strict=True):
            if serial != former:
                domain = entry.story.domain == "social"
                if former in chronicles:
                    chronicles[former].summary.stories[domain] -= 1
                    chronicles[former].summary.retract(entry.story)
                    self.changed.add(former)
                if serial:
                    chronicles[serial].summary.stories[domain] += 1
                    self._joined[serial].append((entry, fit))
        ids = {serial: event_id(serial) if serial else None for serial in set(serials)}
        watch, time = self._head
        self._assignments += [
            Assignment(
                watch, time, e.story.id, e.story.domain, ids[s], p, final, e.duplicate_of, e.late
            )
            for e, s, p, final in zip(entries, serials, probabilities, finals, strict=True)
        ]

    def leave_unassigned(self, entries: list[Entry]) -> None:
        n = len(entries)
        self.assign(entries, [0] * n, [0] * n, [1.0] * n, [0.0] * n, [True] * n)

    def digest(self, sensitivity: float, resemblance: dict[int, float]) -> None:
        """Bring summaries and evidence up to date with the assignments, and raise alerts."""
        for serial, joined in sorted(self._joined.items()):
            chronicle = self.record.chronicles[serial]
            self.changed.add(serial)
            originals = [(e.story, fit) for e, fit in joined if e.duplicate_of is None]
            if originals:
                chronicle.summary.add(*zip(*originals, strict=True))
            witnesses = []
            for entry, _ in joined:
                if not entry.witnessed and entry.is_witness:
                    entry.witnessed = True
                    if chronicle.evidence.add(entry.story):
                        witnesses.append(entry.story)
            if witnesses:
                chronicle.evidence.forget_rested_sources()
                self._consider(serial, witnesses, sensitivity, resemblance[serial])

    def _consider(
        self, serial: int, witnesses: list[Story], sensitivity: float, resemblance: float
    ) -> None:
        chronicle = self.record.chronicles[serial]
        live = [story for story in witnesses if not story.backlog]
        for keyword, action in self.record.keywords.items():
            if action == "mute":
                if mentions(" ".join([chronicle.title, *chronicle.summary.keywords]), keyword):
                    chronicle.muted = chronicle.muted or keyword
            elif not chronicle.followed and any(
                mentions(f"{story.title} {story.text}", keyword) for story in witnesses
            ):
                chronicle.followed = keyword
        history, evidence = chronicle.alerts, chronicle.evidence
        reason = history.due(evidence, resemblance, self.now, sensitivity)  # spent on a backlog too
        if live and not chronicle.muted:
            if reason:
                self._alert(serial, chronicle, reason)
            if chronicle.followed and history.development(
                evidence, chronicle.summary.keywords, self.now
            ):
                self._alert(serial, chronicle, "watched")

    def _alert(self, serial: int, chronicle: Chronicle, reason: Reason) -> None:
        summary = chronicle.summary
        chronicle.alerts.count += 1
        self._alerts.append(
            Alert(
                *self._head,
                id=f"{self.record.watch}/{event_id(serial)}/{chronicle.alerts.count}/{self.now:.0f}",
                event=event_id(serial),
                reason=reason,
                title=chronicle.title,
                keywords=summary.keywords,
                news=summary.stories[0],
                social=summary.stories[1],
                examples=summary.examples,
                followed=chronicle.followed if reason == "watched" else None,
                place=summary.place,
                image=summary.image,
            )
        )

    def state(
        self, serial: int, priors: list[float], uncertainties: list[float], vectors: Any
    ) -> None:
        chronicle = self.record.chronicles[serial]
        summary = chronicle.summary
        news, social = (
            Activity(
                summary.stories[domain],
                round(chronicle.evidence.rate(domain, self.now), 3),
                priors[domain],
                uncertainties[domain],
            )
            for domain in (0, 1)
        )
        self._states.append(
            State(
                *self._head,
                event_id(serial),
                chronicle.title,
                summary.keywords,
                news,
                social,
                chronicle.name,
                summary.place,
                summary.image,
                vectors,
            )
        )
