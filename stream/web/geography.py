"""Where a set of stories took place."""

from collections.abc import Sequence
from sqlite3 import Row

import numpy as np
from scipy.spatial.distance import cdist

from stream.places import name_at, on_sphere, places_named_by, towns_around
from stream.web.models import Map, Spot
from stream.web.stories import witness

ENOUGH_GEOTAGS = 3  # to count for more than names
MOST_GEOTAGS = 200
MOST_NAMED = 8
NEIGHBOURHOOD_KM = 350


def spot_at(lat: float | None, lon: float | None) -> Spot | None:
    if lat is None or lon is None:
        return None
    return Spot(round(lat, 4), round(lon, 4), name_at(lat, lon))


def _geotags(stories: Sequence[Row]) -> list[tuple[float, float]]:
    tags = {witness(s): (s["lat"], s["lon"]) for s in stories if s["lat"] is not None}
    return list(tags.values())[:: len(tags) // MOST_GEOTAGS + 1]


def _named(stories: Sequence[Row]) -> list[Spot]:
    texts: dict[str | int, list[str]] = {}
    for story in stories:
        texts.setdefault(witness(story), []).extend((story["title"], story["text"]))
    found = places_named_by(texts.values())[:MOST_NAMED]
    return [Spot(place.lat, place.lon, place.name, count, place.kind) for place, count in found]


def place_of(stories: Sequence[Row]) -> Spot | None:
    """The most central geotag, which a few strays cannot move, or else the most agreed name."""
    geotags = _geotags(stories)
    if len(geotags) < ENOUGH_GEOTAGS and (named := _named(stories)):
        return named[0]
    if not geotags:
        return None
    points = on_sphere(*np.array(geotags).T)
    return spot_at(*geotags[cdist(points, points).sum(1).argmin()])


def map_of(stories: Sequence[Row], path: Sequence[Spot]) -> Map:
    named = _named(stories)
    geotags = dict.fromkeys((round(lat, 3), round(lon, 3)) for lat, lon in _geotags(stories))
    centres = [(spot.lat, spot.lon) for spot in (*path, *named) if spot.kind != "country"]
    towns = towns_around(centres, NEIGHBOURHOOD_KM)
    return Map(
        geotags=[Spot(lat, lon) for lat, lon in geotags],
        named=named,
        landmarks=[Spot(town.lat, town.lon, town.own_name) for town in towns],
    )
