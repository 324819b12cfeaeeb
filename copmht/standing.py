"""All that a tracker carries from one advance to the next."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from copmht.blocks import FeatureSpace
from copmht.engine.matrices import Blocks
from copmht.following import seed
from copmht.life import reserve
from copmht.life.entry import Copies
from copmht.life.lifetime import deadlines
from copmht.life.population import Population, no_stories
from copmht.life.reserve import Reserve
from copmht.publishing.publisher import Record
from copmht.records import Story, StoryError
from copmht.settings import HOUR, Settings


@dataclass
class Standing:
    record: Record
    space: FeatureSpace = field(default_factory=FeatureSpace)
    population: Population = field(default_factory=Population)
    reserve: Reserve = field(default_factory=Reserve)
    copies: Copies = field(default_factory=Copies)

    def next_due(self, settings: Settings) -> float:
        """The time at which something leaves, sleeps or ends if no story comes."""
        window, events = self.population.window, self.population.events
        sleeps, ends = deadlines(events, settings)
        hours = (
            window.hour.min(initial=np.inf) + (settings.window_steps - 1) * settings.step / HOUR,
            self.reserve.hour.min(initial=np.inf) + reserve.HOURS,
            sleeps[~events["dormant"]].min(initial=np.inf),
            ends.min(initial=np.inf),
        )
        return float(min(hours)) * HOUR

    def refeaturize(
        self, featurize: Callable[[list[Story]], list[Story]], pending: list[Story]
    ) -> None:
        """Start the events again from their leading stories. The window must be empty."""
        population, space = self.population, FeatureSpace()

        def usable(stories: list[Story]) -> list[Story]:
            admitted = []
            for story in stories:
                with suppress(StoryError):  # an event can do without some of its stories
                    space.admit(story)
                    admitted.append(story)
            return admitted

        usable(pending)
        seeds = {}
        for serial, chronicle in self.record.chronicles.items():
            leaders = [story for _, story in chronicle.summary.leaders]
            stories = featurize(chronicle.examples + leaders)
            chronicle.examples = usable(stories[: len(chronicle.examples)])
            seeds[serial] = usable(stories)

        self.space, self.reserve, self.copies = space, Reserve(), Copies()
        population.window, population.memory.totals = no_stories(), Blocks()
        for event, serial in enumerate(population.events["serial"].tolist()):
            if seeds.get(serial):
                seed(population, event, seeds[serial], space)
