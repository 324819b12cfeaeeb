"""Keeps a stranger's text from acting in a chat, a mail or a terminal.

Every service escapes in its own way, and a webhook may relay to any of them. So the characters
that start a mention or markup are swapped for ones that look alike and mean nothing.
"""

from urllib.parse import quote

import regex

from producers.feeds.urls import web_url

# Control codes, and the marks that turn the direction of the text around.
_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")
_LOOKALIKES = str.maketrans("@<>[]*`~|\\", "＠‹›［］∗ʼ∼¦⧵")
_EMPHASIS = regex.compile(r"(?<![^\W_])_|_(?![^\W_])")
_ENTITY = regex.compile(r"&(?=#?\w+;)")
_LINE_MARK = regex.compile(r"^(?:[/!]|#+ |-# )+")  # a bot's command, or a heading


def defuse(text: str, limit: int = 200) -> str:
    """One harmless line of at most `limit` characters."""
    line = " ".join(_INVISIBLE.sub(" ", text).split()).translate(_LOOKALIKES)
    line = _ENTITY.sub("＆", _EMPHASIS.sub("＿", _LINE_MARK.sub("", line)))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def defuse_url(url: str | None) -> str | None:
    """An http(s) link that cannot break out of its place in a message; otherwise None."""
    link = web_url(url)
    return link and quote(link, safe="%/:?=&#+,;")
