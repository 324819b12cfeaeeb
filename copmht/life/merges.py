"""Finding components that are one event."""

import numpy as np
from numpy.typing import NDArray

from copmht.engine.matrices import (
    Floats,
    Ints,
    Mask,
    Matrix,
    entries_above,
    is_sparse,
    row_dots,
    squared_norms,
    unit_rows,
)
from copmht.life.profiles import DAILY, FORTNIGHTLY, HOURLY, Profiles

FAINT = 0.04  # words that only a few of a large event's stories use
MIN_OVERLAP = 0.04
FEW = 8  # stories; with short steps every newborn is tiny, which makes it no likelier a facet
SHARED_NAMES = 0.1  # the cosine from which two components no longer go by different names
UNRELATED = -20.0  # log odds

# A logistic model, fitted to pairs of components in labelled streams (docs/method.md).
BIAS, OVERLAP, RIVAL_NAMES = 1.2, 18.0, -8.0
LOG_SIZE, LOG_SHARE, OUT_OF_STEP = -1.2, 0.6, -0.7


def same_event_odds(profiles: Profiles, events: Ints, coupled: bool) -> tuple[Ints, Ints, Floats]:
    """Pairs of one of `events` and any other, with the log odds that the two are one event."""
    first, second, overlap = _overlaps(unit_rows(profiles.words), events)
    count, home = profiles.count, profiles.home
    near = (first != second) & (np.minimum(count[first], count[second]) > 1)
    near &= coupled | (home[first] == home[second])
    first, second, overlap = first[near], second[near], overlap[near]

    small = np.where(count[first] < count[second], first, second)
    large = first + second - small
    size = np.maximum(count[small], FEW)
    momentum = np.log((profiles.mass[:, DAILY] + 0.5) / (profiles.mass[:, FORTNIGHTLY] + 0.5))
    odds = (
        BIAS
        + OVERLAP * overlap
        + LOG_SIZE * np.log(size)  # more stories, more proof that the difference is real
        + LOG_SHARE * np.log(profiles.share[large, HOURLY])  # a big event now has many facets
        + OUT_OF_STEP * np.abs(momentum[small] - momentum[large])  # facets rise and fall together
        + RIVAL_NAMES * _rivalry(profiles, first, second)  # a fire here and a fire there
    )
    return first, second, odds


def _rivalry(profiles: Profiles, first: Ints, second: Ints) -> Floats:
    """From 0 to 1: how far both go by names of their own, and share none."""
    names = unit_rows(profiles.names)
    strength = np.sqrt(squared_norms(profiles.names)) / profiles.count
    apart = np.maximum(1 - row_dots(names, first, names, second) / SHARED_NAMES, 0)
    return np.asarray(np.minimum(strength[first], strength[second]) * apart)


def _overlaps(directions: Matrix, events: Ints) -> tuple[Ints, Ints, Floats]:
    """The Bhattacharyya coefficient of word shares: many shared words beat one shared name."""
    if is_sparse(directions):
        kept = directions.above(FAINT)
        roots = unit_rows(kept.with_values(np.sqrt(np.abs(kept.data))))
        second, first, overlap = entries_above(roots @ roots[events].T, MIN_OVERLAP)
    else:  # with no words to go by, the cosine's cube is on about the same scale
        cubes = (directions @ directions[events].T) ** 3
        second, first, overlap = entries_above(cubes, MIN_OVERLAP)
    return events[first], second, overlap


def survivors(
    events: NDArray[np.void], first: Ints, second: Ints, odds: Floats, unsettled: Mask
) -> Ints:
    """(M,) the event that each one becomes part of, or itself. The oldest public id survives.

    Odds hold for the components as they were, so merges do not chain within one round. Two
    public ids merge for good, so not while either is `unsettled` by a merge that EM has yet to
    see: a new burst that both have had a share of makes them look alike.
    """
    survivor = np.arange(len(events))
    seniority = np.where(events["serial"] > 0, events["serial"], np.inf)
    grew = np.zeros(len(events), bool)
    for pair in np.argsort(-odds, kind="stable")[: (odds > 0).sum()]:
        keeps, goes = sorted(
            (first[pair], second[pair]), key=lambda m: (not events["given"][m], seniority[m], m)
        )
        whole = survivor[keeps] == keeps and survivor[goes] == goes
        hasty = events["serial"][goes] and (grew[keeps] or unsettled[keeps] or unsettled[goes])
        if whole and not (grew[goes] or hasty or events["given"][goes]):
            survivor[goes], grew[keeps] = keeps, True
    return survivor
