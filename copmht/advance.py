"""One advance of the window, from the stories that enter to the results that leave."""

from typing import Any

import numpy as np
from scipy import sparse

from copmht import following
from copmht.engine.em import Iteration, Model
from copmht.engine.folding import fold
from copmht.engine.matrices import Blocks, Floats, Ints, Mask, scale_rows
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import NONE
from copmht.life.cycle import estimate
from copmht.life.entry import FINAL, UNTOLD, Entry, Roster
from copmht.life.intake import rows_for
from copmht.life.lifetime import MAX_EVENTS, deadlines
from copmht.publishing.chronicle import event_id
from copmht.publishing.publisher import Publisher
from copmht.records import DOMAINS, Domain, Follow, Story
from copmht.results import Report, Result
from copmht.settings import HOUR, Settings
from copmht.standing import Standing

EPSILON = 1e-6  # hours


class Advance:
    def __init__(self, model: Model, settings: Settings, standing: Standing, step: int) -> None:
        self.model, self.settings, self.standing = model, settings, standing
        self.population = standing.population
        self.hour = self._end_of(step)
        self.oldest = max(self._end_of(step - settings.window + 1), self.population.memory.hour)
        self.leaving_hour = self._end_of(step - settings.window + 1)
        self.publisher = Publisher(standing.record, (step + 1) * settings.step)
        self.trace: list[Iteration] = []
        self.report: Report | None = None

    def run(
        self, follows: list[Follow], stories: list[Story], edits: list[Story], flush: bool
    ) -> list[Result]:
        population = self.population
        for follow in follows:
            following.apply(follow, self.publisher, population, self.standing.space)
        if stories:
            self._estimate(self._take_in(stories))
        for story in edits:
            self.publisher.edit(story)
        self._retire_events()
        leaving = (population.window.hour <= self.leaving_hour) | flush
        waits = self._assign(leaving, flush)
        self.publisher.digest(self.settings.sensitivity)
        self._publish_states()
        if stories:
            self._report(len(stories))
        self._slide(leaving, waits, flush)
        return self.publisher.results()

    def weights(self) -> dict[tuple[Domain, str], dict[str, float]]:
        entries, serials, weights = self._last_weights
        return {
            (entry.story.domain, entry.story.id): {
                event_id(serial): weight for serial, weight in zip(*row, strict=True) if serial
            }
            for entry, *row in zip(entries, serials.tolist(), weights.tolist(), strict=True)
        }

    def _end_of(self, step: Any) -> Any:
        return (step + 1) * self.settings.step / HOUR

    def _take_in(self, stories: list[Story]) -> Ints:
        copies, apart = self.standing.copies, not self.settings.coupling
        copies.turn_to(self.publisher.now)
        hours = self._end_of(np.array([story.time for story in stories]) // self.settings.step)
        entries = [
            Entry(s, s.signature and copies.original(s.signature + s.domain * apart, s.id), late)
            for s, late in zip(stories, (hours < self.oldest).tolist(), strict=True)
        ]
        self.publisher.stories(stories)
        return self._enter(Roster(entries, np.full(len(entries), UNTOLD)), hours)

    def _enter(self, roster: Roster, hours: Floats) -> Ints:
        """Stories older than the window join its oldest step."""
        population = self.population
        if not self.model.clutter:  # then every event is a candidate of every story
            population.window.widen(len(population.events))
        slots = population.window.candidates.shape[1]
        rows = rows_for(roster.entries, np.maximum(hours, self.oldest), self.standing.space, slots)
        return population.add_stories(rows, roster)

    def _recall(self, rows: Ints) -> Ints:
        reserve = self.standing.reserve
        found = reserve.resembling(self.population.window.blocks.take(rows))
        if not len(found):
            return found
        hours = reserve.hour[found]
        return self._enter(reserve.remove(found), hours)

    def _merged(self, serial: int, survivor: int) -> None:
        self.publisher.merged(serial, survivor)
        told = self.population.roster.told
        told[told == serial] = survivor

    def _estimate(self, fresh: Ints) -> None:
        population = self.population
        self.trace, ready = estimate(
            self.model, self.settings, population, fresh, self._recall, self._merged
        )
        events, window = population.events, population.window
        for event in ready:
            parent = int(events["parent"][event])
            known = parent in self.standing.record.chronicles
            events["serial"][event] = self.publisher.born(parent=parent * known)
        best, _ = window.best()
        held = best != NONE
        np.maximum.at(events["last"], best[held], window.hour[held])

    def _retire_events(self) -> None:
        events = self.population.events
        sleeps, ends = deadlines(events, self.settings)
        dormant, ended = sleeps <= self.hour + EPSILON, ends <= self.hour + EPSILON
        if len(events) > MAX_EVENTS:
            ended[np.argsort(ends, kind="stable")[: len(events) - MAX_EVENTS]] = True
        for event in np.flatnonzero((dormant != events["dormant"]) & ~ended):
            if serial := int(events["serial"][event]):
                self.publisher.change(serial, "dormant" if dormant[event] else "revived")
        events["dormant"] = dormant
        if ended.any():
            for serial in filter(None, events["serial"][ended].tolist()):
                self.publisher.ended(serial)
            self.population.regroup(np.where(ended, NONE, np.arange(len(events))))

    def _assign(self, leaving: Mask, flush: bool) -> Mask:
        """Publish what is new, changed or final. Returns the rows that go on to the reserve."""
        window, roster = self.population.window, self.population.roster
        best, probability = window.best()
        serial = np.append(self.population.events["serial"], 0)[best]
        waits = leaving & (best == NONE) & (window.evidence > 0) & self.settings.discover
        final = leaving & (~waits | flush)
        rows = np.flatnonzero(((serial != roster.told) | final) & (roster.told != FINAL))
        columns = roster.told, serial, probability.round(3), window.log_likelihood, final
        for row, *details in zip(rows.tolist(), *(c[rows].tolist() for c in columns), strict=True):
            self.publisher.assign(roster.entries[row], *details)
        roster.told[rows] = np.where(final, FINAL, serial)[rows]
        return waits

    def _publish_states(self) -> None:
        population = self.population
        window, serials = population.window, population.events["serial"]
        events = np.flatnonzero(np.isin(serials, list(self.publisher.changed)))
        if not len(events):
            return
        rows = (2 * events[:, None] + [0, 1]).ravel()
        totals, count = population.memory.totals, population.memory.count[events].ravel()
        priors = np.zeros((len(events), 2))
        if len(window):
            synthetic = Synthetic(window, population.memory, events)
            event, domain = np.divmod(np.arange(len(rows)), 2)
            cells = Cells(event, domain, np.full_like(event, len(window.hours) - 1))
            count = self.model.dynamics.states(synthetic, cells, 0).count
            totals = (
                self.model.dynamics.states(synthetic, cells, 0).totals
                if self.settings.state_vectors
                else totals
            )
            newest = window.hour == self.hour
            stories = np.bincount(window.domain[newest], window.evidence[newest], 2)
            priors = synthetic.counts[..., -1] * newest.any() / np.maximum(stories, 1e-9)
        elif self.settings.state_vectors:
            totals = totals.take(rows)
        uncertainty = (1 / count).reshape(-1, 2).round(5).tolist()
        means = (
            totals.map(lambda m: scale_rows(m, 1 / count)) if self.settings.state_vectors else None
        )
        for index, prior in enumerate(priors.round(5).tolist()):
            vectors = means and {d: _vector(means, 2 * index + v) for v, d in enumerate(DOMAINS)}
            self.publisher.state(int(serials[events[index]]), prior, uncertainty[index], vectors)

    def _report(self, stories: int) -> None:
        window, events = self.population.window, self.population.events
        serials = np.append(events["serial"], 0)
        self._last_weights = (
            self.population.roster.entries,
            serials[window.candidates],
            window.weights,
        )
        last = self.trace[-1]
        self.report = Report(
            time=self.publisher.now,
            stories=stories,
            iterations=len(self.trace),
            converged=bool(last.weight_change <= self.settings.tolerance),
            weight_change=float(last.weight_change),
            log_likelihood=float(last.log_likelihood / len(window)),
            disagreement=last.disagreement,
            clutter_share=float((serials[window.best()[0]] == 0).mean()),
            live_events=int(((events["serial"] > 0) & ~events["dormant"]).sum()),
        )

    def _slide(self, leaving: Mask, waits: Mask, flush: bool) -> None:
        population, reserve = self.population, self.standing.reserve
        window = population.window
        if leaving.any():
            rows = np.flatnonzero(waits)
            window.evidence[rows] = window.shares[rows] = 0  # counted if they come back
            if len(rows):
                reserve.add(
                    population.roster.take(rows), self._own_hours(rows), window.blocks.take(rows)
                )
            left = window.take(np.flatnonzero(leaving))
            population.memory = fold(self.model.dynamics, left, population.memory)
            population.keep_stories(np.flatnonzero(~leaving))
        expired = reserve.remove(reserve.expired(self.hour + EPSILON))
        for roster in [expired, reserve.roster] if flush else [expired]:
            for row in np.flatnonzero(roster.told != FINAL).tolist():
                self.publisher.assign(roster.entries[row], 0, 0, 1.0, 0.0, final=True)
            roster.told[:] = FINAL

    def _own_hours(self, rows: Ints) -> Floats:
        entries = self.population.roster.entries
        return np.array([entries[row].story.time for row in rows.tolist()]) / HOUR


def _vector(means: Blocks, row: int) -> dict[str, dict[str, list[float]]]:
    vector = {}
    for name, matrix in means.items():
        if sparse.issparse(matrix):
            part = matrix[[row]].sorted_indices()
            vector[name] = {"columns": part.indices.tolist(), "values": part.data.tolist()}
        else:
            vector[name] = {"values": matrix[row].tolist()}
    return vector
