"""An offline gazetteer, and outlines for a map. CREDITS.md says where the data comes from."""

from stream.places.gazetteer import Kind, name_at, on_sphere, outlines, towns_around
from stream.places.mentions import places_named_by

__all__ = ["Kind", "name_at", "on_sphere", "outlines", "places_named_by", "towns_around"]
