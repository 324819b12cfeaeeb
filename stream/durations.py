"""Lengths of time as users write them: 90s, 5m, 1.5h, 2d, 1w or a bare number of seconds."""

import re

from copmht.settings import DAY, HOUR, MINUTE

UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1.0}


def read_duration(text: str) -> float | None:
    """
    >>> read_duration("1.5h"), read_duration("soon")
    (5400.0, None)
    """
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([wdhms]?)", text.strip().lower())
    return float(match[1]) * UNITS[match[2] or "s"] if match else None


def spell_duration(seconds: float) -> str:
    unit = next((u for u in "dhm" if seconds and seconds % UNITS[u] == 0), "s")
    return f"{seconds / UNITS[unit]:g}{unit}"
