"""What a receiver is sent: a few lines that read well on a phone, and the same as JSON."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote, urlencode

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from copmht.records import DEFAULT_WATCH
from copmht.results import Alert, Example, iso_time
from stream.alerts.defuse import defuse, defuse_url
from stream.places import name_at, places_named_by

_LINKS = 3
_KEYWORDS = 6
_DIGEST_LINES = 15
_HEADINGS = {"new": "New", "surge": "Surging", "corroborated": "Confirmed", "watched": "Followed"}

NoticeKind = Literal["feeds-stalled", "feeds-resumed", "tracker-stalled", "tracker-resumed"]


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    record: dict[str, Any]  # with a `type`, and an `id` that a repeat shares

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"


def alert_message(alert: Alert, web_url: str | None) -> Message:
    place, page = _place_name(alert), _page(alert, web_url)
    alert = _defused(alert)
    counts = f"{alert.news} news, {alert.social} social"
    watch = None if alert.watch == DEFAULT_WATCH else f"watch {defuse(alert.watch)}"
    when = f"{alert.time[:10]} {alert.time[11:16]} UTC"
    keywords = ", ".join(alert.keywords[:_KEYWORDS])
    lines = [
        alert.followed and f"You follow: {alert.followed}",
        " · ".join(filter(None, [place, counts, when, watch])),
        keywords,
        *map(_citation, _varied(alert.examples)),
        page or f"Event {defuse(alert.event)}",
    ]
    record = msgspec.to_builtins(alert) | {"place_name": place, "page": page}
    title = f"{_HEADINGS[alert.reason]}: {alert.title or keywords}"
    return Message(title, "\n".join(filter(None, lines)), record)


def digest_message(alerts: Sequence[Message]) -> Message:
    """One line and one link for each event, the latest first."""
    latest = {(a.record["watch"], a.record["event"]): a for a in alerts}
    shown = sorted(latest.values(), key=lambda a: a.record["time"], reverse=True)[:_DIGEST_LINES]
    lines = []
    for alert in shown:
        record = alert.record
        links = [record["page"], *(example.get("url") for example in record["examples"])]
        lines.append(f"• {alert.title} ({record['time'][5:10]} {record['time'][11:16]} UTC)")
        lines += [link for link in links if link][:1]
    if len(latest) > len(shown):
        lines.append(f"… and {len(latest) - len(shown)} more events")
    ids = "\n".join(alert.record["id"] for alert in alerts)
    return Message(
        f"Digest: {len(alerts)} delayed alert{'s' * (len(alerts) > 1)}",
        "\n".join(lines),
        {
            "type": "digest",
            "id": f"digest-{xxh3_64_hexdigest(ids.encode())}",
            "alerts": [alert.record for alert in alerts],
        },
    )


def notice_message(kind: NoticeKind, watch: str | None, detail: str) -> Message:
    title = f"copmht: {kind.replace('-', ' ')}"
    if watch not in (None, DEFAULT_WATCH):
        title += f" (watch {defuse(watch or '')})"
    record = {"type": "notice", "id": f"notice-{uuid.uuid4().hex}", "kind": kind, "watch": watch}
    return Message(title, defuse(detail, 400), record | {"time": iso_time(time.time())})


def trial_message() -> Message:
    """It has an alert's shape, so that it tests the receiver's own code too."""
    trial = Alert(
        watch=DEFAULT_WATCH,
        time=iso_time(time.time()),
        id=f"test-{uuid.uuid4().hex}",
        event="test",
        reason="new",
        title="Test alert from copmht",
        keywords=["test", "not a real event"],
        news=0,
        social=0,
        examples=[],
    )
    message = alert_message(trial, None)
    return Message(message.title, message.body, message.record | {"test": True})


def _defused(alert: Alert) -> Alert:
    return replace(
        alert,
        title=defuse(alert.title),
        keywords=[defuse(keyword, 40) for keyword in alert.keywords],
        followed=alert.followed and defuse(alert.followed),
        image=defuse_url(alert.image),
        examples=[
            replace(
                example,
                title=defuse(example.title, 120),
                url=defuse_url(example.url),
                source=example.source and defuse(example.source, 60),
            )
            for example in alert.examples
        ],
    )


def _varied(examples: list[Example]) -> list[Example]:
    """A few, with each domain's first among them."""
    firsts = list({example.domain: example for example in reversed(examples)}.values())
    return sorted(examples, key=lambda example: example not in firsts)[:_LINKS]


def _citation(example: Example) -> str:
    line = "• " + ": ".join(filter(None, [example.source, example.title]))
    return f"{line}\n{example.url}" if example.url else line


def _place_name(alert: Alert) -> str | None:
    if place := alert.place:
        return name_at(place.lat, place.lon) or f"{place.lat:.2f}, {place.lon:.2f}"
    named = places_named_by([example.title] for example in alert.examples)
    return next((place.name for place, _ in named), None)


def _page(alert: Alert, web_url: str | None) -> str | None:
    path = f"events/{quote(alert.event, safe='')}?{urlencode({'watch': alert.watch})}"
    return f"{web_url.rstrip('/')}/{path}" if web_url else None
