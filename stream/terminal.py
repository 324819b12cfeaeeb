"""Users' text on a terminal."""

from rich.text import Text


def plain(text: str) -> Text:
    """Story text carries neither markup nor terminal escapes."""
    return Text("".join(character if character.isprintable() else " " for character in text))
