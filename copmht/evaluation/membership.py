"""Where each story ended up, from a tracker's results."""

from collections.abc import Iterable

from copmht.records import Domain
from copmht.results import Assignment, EventChange, Result


def last_events(results: Iterable[Result]) -> dict[tuple[str, Domain, str], str]:
    """The event of each (watch, domain, story) that has one, with later merges followed."""
    assigned: dict[tuple[str, Domain, str], str | None] = {}
    merged: dict[tuple[str, str], str] = {}
    for result in results:
        if isinstance(result, Assignment):
            assigned[result.watch, result.domain, result.story] = result.event
        elif isinstance(result, EventChange) and result.into:
            merged[result.watch, result.event] = result.into
    survivors: dict[tuple[str, str], str] = {}
    for (watch, event), into in reversed(merged.items()):
        survivors[watch, event] = survivors.get((watch, into), into)
    return {
        story: survivors.get((story[0], event), event) for story, event in assigned.items() if event
    }
