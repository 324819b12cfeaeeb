"""One advance of the window, from the stories that enter to the results that leave."""

from typing import TypeVar

import numpy as np

from copmht import following
from copmht.engine.dynamics import RandomWalk
from copmht.engine.likelihoods import Direction
from copmht.engine.matrices import Floats, Ints, Mask
from copmht.engine.model import Model
from copmht.engine.window import NONE
from copmht.life import births
from copmht.life.cycle import Cycle
from copmht.life.entry import FINAL, UNTOLD, Entry, Roster
from copmht.life.intake import rows_for
from copmht.life.lifetime import EPSILON, fates
from copmht.publishing.chronicle import event_id
from copmht.publishing.publisher import Publisher
from copmht.publishing.states import publish_states
from copmht.records import Domain, Follow, Story
from copmht.results import Report, Result
from copmht.settings import HOUR, Settings
from copmht.standing import Standing

Steps = TypeVar("Steps", int, Floats)


class Advance:
    def __init__(self, model: Model, settings: Settings, standing: Standing, step: int) -> None:
        self.model, self.settings, self.standing = model, settings, standing
        self.population, self.walk = standing.population, RandomWalk(settings.drift)
        self.hour, self.leaving_hour = self._end(step), self._end(step - settings.window_steps + 1)
        self.oldest_hour = max(self.leaving_hour, self.population.memory.hour)
        self.publisher = Publisher(standing.record, (step + 1) * settings.step)
        self.cycle = Cycle(model, settings, self.population)
        self.report: Report | None = None

    def run(
        self, follows: list[Follow], stories: list[Story], edits: list[Story], flush: bool
    ) -> list[Result]:
        population, publisher = self.population, self.publisher
        for follow in follows:
            following.apply(follow, publisher, population, self.standing.space)
        if stories:
            self._estimate(self._take_in(stories))
        for story in edits:
            publisher.edit(story)
        self._retire_events()

        leaving = (population.window.hour <= self.leaving_hour) | flush
        waiting = self._assign(leaving, flush)
        resemblance = population.events[["serial", "resemblance"]].tolist()
        publisher.digest(self.settings.sensitivity, dict(resemblance))
        publish_states(publisher, population, self.walk, self.settings.state_vectors)
        if stories:
            self._report(len(stories))
        self._slide(leaving, waiting, flush)
        return publisher.results()

    def weights(self) -> dict[tuple[Domain, str], dict[str, float]]:
        entries, serials, weights = self._weights
        return {
            (entry.story.domain, entry.story.id): {
                event_id(serial): weight for serial, weight in zip(*row, strict=True) if serial
            }
            for entry, *row in zip(entries, serials.tolist(), weights.tolist(), strict=True)
        }

    def _end(self, step: Steps) -> Steps | float:
        return (step + 1) * self.settings.step / HOUR

    def _take_in(self, stories: list[Story]) -> Ints:
        copies, apart = self.standing.copies, not self.settings.coupling
        copies.turn_to(self.publisher.now)
        hours = np.asarray(self._end(np.array([s.time for s in stories]) // self.settings.step))
        entries = [
            Entry(s, s.signature and copies.original(s.signature + s.domain * apart, s.id), late)
            for s, late in zip(stories, (hours < self.oldest_hour).tolist(), strict=True)
        ]
        if isinstance(self.model.likelihood, Direction):
            self.standing.space.observe(stories)
        self.publisher.stories(stories)
        roster = Roster(entries, np.full(len(entries), UNTOLD))
        return self._enter(roster, np.maximum(hours, self.oldest_hour))

    def _enter(self, roster: Roster, hours: Floats) -> Ints:
        population = self.population
        if self.model.exhaustive:
            population.window.widen(len(population.events))
        slots = population.window.candidates.shape[1]
        rows = rows_for(roster.entries, hours, self.standing.space, slots)
        return population.add_stories(rows, roster)

    def _estimate(self, fresh: Ints) -> None:
        population = self.population
        self.cycle.associate(fresh)
        if self.settings.discover:
            self._found_events(fresh)
            self._review_events()
        best, _ = population.window.best()
        held = np.flatnonzero(best != NONE)
        np.maximum.at(population.events["last"], best[held], population.window.hour[held])

    def _review_events(self) -> None:
        worthy, unworthy = self.cycle.review()
        events, told, publisher = (
            self.population.events,
            self.population.roster.told,
            self.publisher,
        )
        for serial, survivor in self.cycle.merged:
            publisher.merged(serial, survivor)
            told[told == serial] = survivor
        for event in unworthy:
            publisher.ended(int(events["serial"][event]))
            events["serial"][event] = 0
        for event in worthy:
            events["serial"][event] = publisher.born(parent=int(events["parent"][event]))

    def _found_events(self, fresh: Ints) -> None:
        population, reserve = self.population, self.standing.reserve
        others = births.unexplained(population.window)
        seeds = others[others >= fresh[0]]
        if not len(seeds):
            return
        found = births.recall(reserve, population.window, seeds, self.standing.space)
        if len(found):  # they join the oldest step, and so leave again at once
            recalled = self._enter(reserve.remove(found), np.full(len(found), self.oldest_hour))
            seeds, others = np.r_[seeds, recalled], np.r_[others, recalled]
        population.start_events(
            births.founders(population, seeds, others, self.settings.coupling > 0)
        )

    def _retire_events(self) -> None:
        events = self.population.events
        dormant, ended = fates(events, self.population.stories(), self.hour, self.settings)
        for event in np.flatnonzero((dormant != events["dormant"]) & ~ended):
            if serial := int(events["serial"][event]):
                self.publisher.change(serial, "dormant" if dormant[event] else "revived")
        events["dormant"] = dormant
        if ended.any():
            for serial in filter(None, events["serial"][ended].tolist()):
                self.publisher.ended(serial)
            self.population.regroup(np.where(ended, NONE, np.arange(len(events))))

    def _assign(self, leaving: Mask, flush: bool) -> Ints:
        """Publish what is new, changed or final. Returns the rows that go on to the reserve."""
        window, roster = self.population.window, self.population.roster
        best, probability = window.best()
        serial = np.append(self.population.events["serial"], 0)[best]
        waiting = leaving & (best == NONE) & (window.evidence > 0) & self.settings.discover
        final = leaving & (~waiting | flush)
        rows = np.flatnonzero(((serial != roster.told) | final) & (roster.told != FINAL))
        columns = roster.told, serial, probability.round(3), window.fit, final
        self.publisher.assign(roster.take(rows).entries, *(c[rows].tolist() for c in columns))
        roster.told[rows] = np.where(final, FINAL, serial)[rows]
        return np.flatnonzero(waiting)

    def _report(self, stories: int) -> None:
        window, events = self.population.window, self.population.events
        serials = np.append(events["serial"], 0)
        self._weights = self.population.roster.entries, serials[window.candidates], window.weights
        last = self.cycle.trace[-1]
        self.report = Report(
            time=self.publisher.now,
            stories=stories,
            iterations=len(self.cycle.trace),
            converged=bool(last.weight_change <= self.settings.tolerance),
            weight_change=float(last.weight_change),
            log_likelihood=float(last.log_likelihood / len(window)),
            disagreement=last.disagreement,
            clutter_share=float((serials[window.best()[0]] == 0).mean()),
            live_events=int(((events["serial"] > 0) & ~events["dormant"]).sum()),
        )

    def _slide(self, leaving: Mask, waiting: Ints, flush: bool) -> None:
        population, reserve = self.population, self.standing.reserve
        if len(waiting):
            population.window.shares[waiting] = 0  # they may come back, and must not count twice
            reserve.add(population.roster.take(waiting), population.window.blocks, waiting)
        if leaving.any():
            population.fold(self.walk, leaving)
        expired = reserve.remove(reserve.expired(self.hour + EPSILON))
        for roster in [expired, reserve.roster] if flush else [expired]:
            self.publisher.leave_unassigned(
                roster.take(np.flatnonzero(roster.told != FINAL)).entries
            )
            roster.told[:] = FINAL
