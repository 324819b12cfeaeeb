"""What new stories do to the model: EM, births, merges, and EM again where those changed it."""

import numpy as np

from copmht.engine.em import Iteration, Model, run_em
from copmht.engine.matrices import Floats, Ints, Mask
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
        self.converged = True
        self.merged: list[tuple[int, int]] = []  # published serials, each with its survivor's

    def associate(self, fresh: Ints) -> None:
        """Score new stories against every event, and run EM."""
        events = np.arange(len(self.population.events))
        self._run_em(screen(self.model, self.population, fresh, events))

    def review(self) -> tuple[Ints, Ints]:
        """Split and merge the events that have grown, and offer them to the whole window.

        Returns those that deserve an id and have none, and those that no longer deserve theirs.
        """
        population = self.population
        stories, reviewed = population.stories(), population.events["reviewed"]
        due = stories > np.minimum(GROWTH * reviewed, reviewed + GROWTH_STORIES)
        if not due.any():
            return np.zeros(0, int), np.zeros(0, int)
        profiles = Profiles.of(self.model, population)
        if groups := splits.strangers(population, profiles, due):
            population.start_events(groups)
            due, profiles = (
                np.append(due, [True] * len(groups)),
                Profiles.of(self.model, population),
            )
        due, stale, odds = self._merge(due, profiles)
        population.events["reviewed"][due] = population.stories()[due]
        stale |= screen_again(self.model, population, np.flatnonzero(due))
        window = population.window
        stale |= ~window.settled & np.append(due, False)[window.candidates].any(axis=1)
        if stale.any():
            self._run_em(stale)

        events = population.events
        public, judged = events["serial"] > 0, due & ~events["given"]
        worthy = (odds > 0) & (population.stories() >= MIN_STORIES)
        return (
            np.flatnonzero(judged & ~public & worthy),
            np.flatnonzero(judged & public & (odds < background.DOUBT)),
        )

    def _merge(self, due: Mask, profiles: Profiles) -> tuple[Mask, Mask, Floats]:
        """Returns `due` for the events that remain, the stories upset, and `event_odds`."""
        population = self.population
        stale, compared = np.zeros(len(population.window), bool), due
        for _ in range(MERGE_ROUNDS):
            events = population.events
            first, second, odds = merges.same_event_odds(
                profiles, np.flatnonzero(compared), self.settings.coupling > 0
            )
            events["resemblance"][compared] = merges.UNRELATED
            known = (events["serial"][second] > 0) & (profiles.count[second] >= ESTABLISHED)
            np.maximum.at(events["resemblance"], first[known], odds[known])
            survivor = merges.survivors(events, first, second, odds)
            kept = survivor == np.arange(len(events))
            if kept.all():
                break
            serials = events["serial"][~kept].tolist(), events["serial"][survivor[~kept]].tolist()
            self.merged += [pair for pair in zip(*serials, strict=True) if pair[0]]
            compared = np.isin(np.arange(len(events)), survivor[~kept])[kept]
            due = due[kept] | compared
            stale |= population.regroup(survivor)
            profiles = Profiles.of(self.model, population)
        return due, stale, background.event_odds(profiles)

    def _run_em(self, stale: Mask) -> None:
        tolerance, cap = self.settings.tolerance, self.settings.max_iterations
        population = self.population
        self.trace += run_em(
            self.model, population.window, population.memory, stale, tolerance, cap
        )
        self.converged &= bool(self.trace[-1].weight_change <= tolerance)
