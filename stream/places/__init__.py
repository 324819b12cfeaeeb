"""An offline gazetteer, and outlines for a map. CREDITS.md says where the data comes from."""

from stream.places.gazetteer import NamedPlace, name_at, outlines
from stream.places.mentions import place_named_by, places_named_by

__all__ = ["NamedPlace", "name_at", "outlines", "place_named_by", "places_named_by"]
