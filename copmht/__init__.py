"""Live event tracking across news and social streams with CO-PMHT."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from copmht.records import Follow, Story, StoryError
from copmht.settings import Settings

if TYPE_CHECKING:
    from copmht.tracker import Tracker

__all__ = ["Follow", "Settings", "Story", "StoryError", "Tracker"]


def __getattr__(name: str) -> Any:
    """Import the tracker on first use, so that reading records does not load numpy."""
    if name == "Tracker":
        return import_module("copmht.tracker").Tracker
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
