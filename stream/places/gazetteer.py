"""The world's countries, regions and towns, by name and by position."""

import lzma
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

EARTH_RADIUS_KM = 6371
IN_TOWN_KM = 15
NEAR_TOWN_KM = 120
MOST_TOWNS_AROUND = 16

Kind = Literal["country", "region", "town"]


class NamedPlace(msgspec.Struct, frozen=True, array_like=True):
    kind: Kind
    own_name: str
    region: str
    country: str
    lat: float
    lon: float
    thousands: int  # of inhabitants
    spellings: tuple[str, ...]  # further ones
    needs_cue: bool  # as likely a word or a person, unless it follows "in" or its region is named

    @property
    def name(self) -> str:
        return self.country if self.own_name == self.country else f"{self.own_name}, {self.country}"


def _unpacked(name: str) -> bytes:
    return lzma.decompress(files(__package__).joinpath(name).read_bytes())


@cache
def all_places() -> list[NamedPlace]:
    """The most populous first."""
    return msgspec.json.decode(_unpacked("places.json.xz"), type=list[NamedPlace])


@cache
def outlines() -> bytes:
    """The countries' borders as JSON; see `build.build_outlines`."""
    return _unpacked("outlines.json.xz")


def on_sphere(lat: NDArray[np.float64], lon: NDArray[np.float64]) -> NDArray[np.float64]:
    """Kilometres from the earth's centre, so that nearness holds across the date line."""
    lat, lon = np.radians(lat), np.radians(lon)
    axes = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return np.asarray(np.stack(axes, axis=-1) * EARTH_RADIUS_KM, np.float64)


@cache
def _towns() -> tuple[list[NamedPlace], KDTree]:
    towns = [place for place in all_places() if place.kind == "town"]
    return towns, KDTree(on_sphere(*np.array([(town.lat, town.lon) for town in towns]).T))


@lru_cache(maxsize=4096)
def name_at(lat: float, lon: float) -> str | None:
    """Such as "Calgary, Canada" or "near Calgary, Canada"; None far from any town."""
    towns, tree = _towns()
    distances, rows = tree.query(on_sphere(*np.array([lat, lon], float)), k=40)
    near = [
        (km, towns[row])
        for km, row in zip(np.ravel(distances), np.ravel(rows), strict=True)
        if km <= NEAR_TOWN_KM
    ]
    if not near:
        return None
    # A city reaches further than its suburbs, which the gazetteer lists as towns.
    if inside := [(km, town) for km, town in near if km <= IN_TOWN_KM]:
        return min(inside, key=lambda found: (found[0] + 2) / math.sqrt(found[1].thousands))[1].name
    _, town = min(near, key=lambda found: found[0] / found[1].thousands ** 0.2)
    return f"near {town.name}"


def towns_around(points: Sequence[tuple[float, float]], km: float) -> list[NamedPlace]:
    """The largest towns within `km` of any point, without their neighbours."""
    if not points:
        return []
    towns, tree = _towns()
    near = tree.query_ball_point(on_sphere(*np.array(list(set(points))).T), km)
    rows = np.unique(np.concatenate(near).astype(int))
    chosen: list[NamedPlace] = []
    while len(rows) and len(chosen) < MOST_TOWNS_AROUND:
        chosen.append(towns[rows[0]])
        positions = tree.data.take(rows, axis=0)
        rows = rows[cdist(positions[:1], positions)[0] > km / 5]
    return chosen
