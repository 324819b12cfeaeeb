"""One advance of the model: EM, then births and merges, then EM again if they changed anything."""

from collections.abc import Callable

import numpy as np

from copmht.engine.em import Iteration, Model, run_em
from copmht.engine.matrices import Ints, squared_norms
from copmht.engine.window import NONE
from copmht.life.births import found_events
from copmht.life.population import Population
from copmht.life.profiles import profiles, similarity
from copmht.life.screening import screen
from copmht.settings import Settings

GROWTH = 1.3  # after which an event is offered to the whole window again


def estimate(
    model: Model,
    settings: Settings,
    population: Population,
    fresh: Ints,
    recall: Callable[[Ints], Ints],
    on_merge: Callable[[int, int], None],
) -> tuple[list[Iteration], Ints]:
    def em(stale: np.ndarray) -> list[Iteration]:
        return run_em(
            model,
            population.window,
            population.memory,
            stale,
            settings.tolerance,
            settings.max_iterations,
        )

    everything = np.arange(len(population.events))
    stale = screen(model, population, fresh, everything)
    seeded = np.flatnonzero(population.events["screened"] == 0)
    stale |= screen(model, population, np.arange(len(population.window)), seeded)
    population.events["screened"][seeded] = 1
    trace = em(stale)
    if not settings.discover:
        return trace, everything[:0]

    recalled = recall(fresh[population.window.best()[0][fresh] == NONE])
    found_events(population, np.r_[fresh, recalled], settings.coupling > 0)
    window, events = population.window, population.events
    everything = np.arange(len(events))
    if not len(events):
        return trace, everything
    totals, count = profiles(model.dynamics, window, population.memory, everything)
    grown = np.flatnonzero(count > GROWTH * events["screened"])
    events["screened"][grown] = count[grown]
    survivor = everything.copy()
    close = similarity(totals.take(grown), totals) > 0.6
    mass = population.memory.count + 0
    np.add.at(mass, (window.candidates.clip(0), window.domain[:, None]), window.shares)
    home = mass.argmax(axis=1)
    for index, other in zip(*np.nonzero(close), strict=True):
        a, b = sorted(
            (survivor[grown[index]], survivor[other]),
            key=lambda m: (not events["given"][m], events["serial"][m] or np.inf, m),
        )
        if a != b and not events["given"][b] and (settings.coupling or home[a] == home[b]):
            survivor[survivor == b] = a
            if events["serial"][b]:
                on_merge(int(events["serial"][b]), int(events["serial"][a]))
    words = totals.get("words")
    loose = np.zeros(len(events), bool)
    if words is not None:
        loose = (squared_norms(words) - count) < 0.03 * count * (count - 1)
    kept = survivor == everything
    offered = np.flatnonzero(np.isin(everything, survivor[grown])[kept])
    stale = population.regroup(survivor) if not kept.all() else np.zeros(len(window), bool)
    stale |= screen(model, population, np.arange(len(window)), offered)
    if stale.any():
        trace += em(stale)
    events = population.events
    ready = (events["serial"] == 0) & ~loose[kept] & (count[kept] > 2)
    return trace, np.flatnonzero(ready)
