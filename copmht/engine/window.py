"""The stories that EM works on, one row each, and their weights."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from copmht.engine.matrices import Blocks, Floats, Ints, Mask, squared_norms

NONE = -1  # in place of an event or a partner


@dataclass
class Window:
    hour: Floats  # (n,) when the story's step ends
    domain: Ints  # (n,)
    link: Ints  # (n,) equal for stories of one query, else NONE
    evidence: Floats  # (n,) how much the story counts: 0 for a copy
    candidates: Ints  # (n, K) the events it is scored against, padded with NONE
    weights: Floats  # (n, K) w of eq. 11; clutter has the rest
    shares: Floats  # (n, K) what the M-step uses: coupled weights times evidence
    log_likelihood: Floats  # (n,)
    fit: Floats  # (n,) the log likelihood of its best candidate, without the prior
    settled: Mask  # (n,) so clear a case that small changes of state cannot move it
    blocks: Blocks  # a row of zeros is a missing block

    @classmethod
    def of(
        cls, hour: Floats, domain: Ints, link: Ints, evidence: Floats, blocks: Blocks, slots: int
    ) -> Self:
        """Stories that have no candidates yet."""
        n = len(hour)
        return cls(
            hour,
            domain,
            link,
            evidence,
            candidates=np.full((n, slots), NONE, np.int32),
            weights=np.zeros((n, slots)),
            shares=np.zeros((n, slots)),
            log_likelihood=np.zeros(n),
            fit=np.full(n, -np.inf),
            settled=np.zeros(n, bool),
            blocks=blocks,
        )

    def __len__(self) -> int:
        return len(self.hour)

    def take(self, rows: Ints) -> "Window":
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        taken = Window(**columns, blocks=self.blocks.take(rows))
        taken.energy = {name: values[rows] for name, values in self.energy.items()}
        return taken

    def join(self, below: "Window") -> "Window":
        columns = {
            name: np.concatenate([getattr(self, name), getattr(below, name)]) for name in _COLUMNS
        }
        joined = Window(**columns, blocks=self.blocks.join(below.blocks))
        joined.energy = {name: np.append(e, below.energy[name]) for name, e in self.energy.items()}
        return joined

    def keeping(self, names: Collection[str]) -> "Window":
        """A view with only some of the blocks."""
        view = copy(self)
        view.blocks = Blocks({name: self.blocks[name] for name in names})
        view.energy = {name: self.energy[name] for name in names}
        return view

    def widen(self, slots: int) -> None:
        """Make room for at least this many candidates."""
        padding = ((0, 0), (0, max(0, slots - self.candidates.shape[1])))
        self.candidates = np.pad(self.candidates, padding, constant_values=NONE)
        self.weights, self.shares = np.pad(self.weights, padding), np.pad(self.shares, padding)

    @cached_property
    def hours(self) -> Floats:
        """(T,) the steps that hold a story; empty ones only widen a gap."""
        return np.unique(self.hour)

    @cached_property
    def step(self) -> Ints:
        return np.searchsorted(self.hours, self.hour)

    @cached_property
    def source(self) -> Ints:
        """(n,) domain and step as one number, in `range(2 * T)`."""
        return self.domain * len(self.hours) + self.step

    @cached_property
    def stories_per_step(self) -> Floats:
        """(2, T)"""
        counts = np.bincount(self.source, self.evidence, 2 * len(self.hours))
        return np.asarray(counts, float).reshape(2, -1)

    @cached_property
    def energy(self) -> dict[str, Floats]:
        """(n,) squared length of each block."""
        return {name: squared_norms(matrix) for name, matrix in self.blocks.items()}

    @cached_property
    def partner(self) -> Ints:
        """(n,) a story of the other domain with the same link: in the same step, or the newest."""
        partner = np.full(len(self), NONE)
        rows = np.flatnonzero(self.link != NONE)
        rows = rows[np.argsort(self.hour[rows], kind="stable")]
        columns = (rows, self.link[rows], self.domain[rows], self.step[rows])
        linked = list(zip(*(column.tolist() for column in columns), strict=True))
        newest = {(link, domain): row for row, link, domain, _ in linked}
        in_step = {(link, domain, step): row for row, link, domain, step in linked}
        partner[rows] = [
            in_step.get((link, 1 - domain, step), newest.get((link, 1 - domain), NONE))
            for _, link, domain, step in linked
        ]
        return partner

    def best(self) -> tuple[Ints, Floats]:
        """(n,) each story's likeliest event, or NONE for clutter, and that hypothesis's weight."""
        rows, slots = np.arange(len(self)), self.weights.argmax(axis=1)
        weight, clutter = self.weights[rows, slots], 1 - np.einsum("ik->i", self.weights)
        event = np.where(weight > clutter, self.candidates[rows, slots], NONE)
        return event, np.maximum(weight, clutter)

    def sum_by_event(self, events: int, values: Floats | None = None) -> Floats:
        """(events,) the stories that each event holds, or the sum of a value for each of them."""
        shares = self.shares if values is None else self.shares * values[:, None]
        sums = np.bincount(self.candidates.ravel() + 1, shares.ravel(), events + 1)
        return np.asarray(sums[1:], float)

    def share_of(self, rows: Ints, events: Ints) -> Floats:
        """What story `rows[i]` now gives to event `events[i]`."""
        held = self.candidates[rows] == events[:, None]
        return np.asarray(np.einsum("ik,ik->i", self.shares[rows], held))

    def set_candidates(self, rows: Ints, candidates: Ints) -> None:
        """Replace candidates; those that stay keep their weights, which is the warm start."""
        kept = (candidates[:, :, None] == self.candidates[rows, None]) & (candidates >= 0)[
            ..., None
        ]
        self.weights[rows] = np.einsum("nko,no->nk", kept, self.weights[rows])
        self.shares[rows] = np.einsum("nko,no->nk", kept, self.shares[rows])
        self.candidates[rows] = candidates

    def renumber(self, target: Ints) -> Mask:
        """Move each event m to `target[m]`, adding up weights that meet. Returns the rows upset."""
        moved = np.append(target, NONE)[self.candidates].astype(np.int32)
        lost = (moved == NONE) & (self.candidates != NONE)
        ordered = np.sort(moved, axis=1)
        twice = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NONE)).any(axis=1)
        rows = np.flatnonzero(twice | lost.any(axis=1))
        self.candidates = moved
        repeats = np.tril(moved[rows, :, None] == moved[rows, None], -1).any(axis=2)
        self.set_candidates(rows, np.where(repeats, NONE, moved[rows]))
        return np.asarray(twice | lost.any(axis=1))


_COLUMNS = [field.name for field in fields(Window) if field.name != "blocks"]
