"""What new stories do to the model: a first E-step, changes to the set of events, and EM."""

import numpy as np

from copmht.engine.em import Iteration, run_em
from copmht.engine.matrices import Floats, Ints, Mask
from copmht.engine.model import Model
from copmht.life import background, merges, splits
from copmht.life.population import Population
from copmht.life.profiles import Profiles
from copmht.life.screening import screen, screen_again
from copmht.settings import Settings

GROWTH, GROWTH_STORIES = 1.2, 20  # either calls for a review of the event
MERGE_ROUNDS = 3
ESTABLISHED = 15  # stories, from which an event can have facets that look like new events
MIN_STORIES = 2.5  # for publication: three, allowing for weights a little short of 1


class Cycle:
    def __init__(self, model: Model, settings: Settings, population: Population) -> None:
        self.model, self.settings, self.population = model, settings, population
        self.trace: list[Iteration] = []
        self.merged: list[tuple[int, int]] = []  # published serials, each with its survivor's
        self._stale: Mask = np.zeros(0, bool)

    def associate(self, fresh: Ints) -> None:
        """Score new stories against every event.

        Discovery gets its turn after one iteration. More would let an old event move towards a
        burst of new stories, until they no longer looked new.
        """
        events = np.arange(len(self.population.events))
        self._stale = screen(self.model, self.population, fresh, events)
        self._run_em(1 if self.settings.discover else self.settings.max_iterations)

    def review(self) -> tuple[Ints, Ints]:
        """Split and merge the events that have grown, offer them to the window, and finish EM.

        Returns those that deserve an id and have none, and those that no longer deserve theirs.
        """
        population = self.population
        recalled = len(population.window) - len(self._stale)
        self._stale = np.append(self._stale, np.ones(recalled, bool))
        stories, reviewed = population.stories(), population.events["reviewed"]
        due = stories > np.minimum(GROWTH * reviewed, reviewed + GROWTH_STORIES)
        odds: Floats = np.zeros(len(due))
        if due.any():
            due, profiles = self._merge(*self._split(due))
            odds, window = background.event_odds(profiles), population.window
            population.events["reviewed"][due] = population.stories()[due]
            self._stale |= screen_again(self.model, population, np.flatnonzero(due))
            self._stale |= ~window.settled & np.append(due, False)[window.candidates].any(axis=1)
        self._run_em(max(1, self.settings.max_iterations - 1))

        events = population.events
        public, judged = events["serial"] > 0, due & ~events["given"]
        worthy = (odds > 0) & (population.stories() >= MIN_STORIES)
        return (
            np.flatnonzero(judged & ~public & worthy),
            np.flatnonzero(judged & public & (odds < background.DOUBT)),
        )

    def _split(self, due: Mask) -> tuple[Mask, Profiles]:
        population = self.population
        profiles = Profiles.of(self.model, population)
        if not (groups := splits.strangers(population, profiles, due)):
            return due, profiles
        population.start_events(groups)
        return np.append(due, [True] * len(groups)), Profiles.of(self.model, population)

    def _merge(self, due: Mask, profiles: Profiles) -> tuple[Mask, Profiles]:
        population, compared, unsettled = self.population, due, np.zeros_like(due)
        for _ in range(MERGE_ROUNDS):
            events = population.events
            first, second, odds = merges.same_event_odds(
                profiles, np.flatnonzero(compared), self.settings.coupling > 0
            )
            events["resemblance"][compared] = merges.UNRELATED
            known = (events["serial"][second] > 0) & (profiles.count[second] >= ESTABLISHED)
            np.maximum.at(events["resemblance"], first[known], odds[known])

            survivor = merges.survivors(events, first, second, odds, unsettled)
            kept = survivor == np.arange(len(events))
            if kept.all():
                break
            serials = events["serial"][~kept].tolist(), events["serial"][survivor[~kept]].tolist()
            self.merged += [pair for pair in zip(*serials, strict=True) if pair[0]]
            compared = np.isin(np.arange(len(events)), survivor[~kept])[kept]
            due, unsettled = due[kept] | compared, unsettled[kept] | compared
            self._stale |= population.regroup(survivor)
            profiles = Profiles.of(self.model, population)
        return due, profiles

    def _run_em(self, iterations: int) -> None:
        window, memory = self.population.window, self.population.memory
        self.trace += run_em(
            self.model, window, memory, self._stale, self.settings.tolerance, iterations
        )
