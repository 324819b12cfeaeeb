"""The paper's experiments: which passes to make, and what they add up to."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from copmht.evaluation.measures import Confusion, Spread, spread
from copmht.evaluation.runs import Discovery, Retrieval, discover, retrieve
from copmht.evaluation.sample import Sample, View
from copmht.records import Domain
from copmht.settings import Settings

Sweep = Literal["coupling", "window", "max_iterations"]

SWEEPS: dict[Sweep, tuple[float, ...]] = {
    "coupling": (0.0, 0.25, 0.5, 0.75, 1.0),
    "window": (1, 3, 6, 12, 24),
    "max_iterations": (1, 2, 3, 6, 9, 15),
}
_MOVES = 6  # at most, in the search for the best R


class Trial(NamedTuple):
    """One pass. Without a `draw` of seeds the tracker has to discover the events."""

    view: View
    linked: bool
    settings: Settings
    draw: int | None

    def run(self, sample: Sample) -> Discovery | Retrieval:
        sample = sample.view(self.view)
        if self.draw is None:
            return discover(sample, self.settings)
        seeds = sample.seeds(self.draw)  # the same ones with and without links
        return retrieve(sample if self.linked else sample.unlinked(), self.settings, seeds)


class Clustering(Struct):
    features: View
    coupling: float
    scores: Discovery


class Comparison(Struct):
    """MAP in one domain, over the draws of seeds."""

    features: View
    links: Literal["kept", "removed", "none"]
    domain: Domain
    chance: float
    pmht: Spread
    copmht: Spread
    gain: float  # relative
    noise: dict[str, float] | None  # each method's R, in the paper's model


class Convergence(Struct):
    advances: dict[int, int]  # by the iterations that they took
    converged: float  # share of the advances
    weight_change: list[float]  # by iteration, the mean over advances; 0 for one that has stopped


class Point(Struct):
    value: float
    map: dict[Domain, Spread]
    f1: float | None


class Findings(Struct):
    """Confusion, convergence and sweeps are CO-PMHT's, on the first features."""

    b_cubed: list[Clustering]
    map: list[Comparison]
    confusion: dict[Domain, Confusion]  # of the first draw
    convergence: Convergence
    sweeps: dict[Sweep, list[Point]]


Runner = Callable[[Sequence[Trial]], Iterable[Discovery | Retrieval]]


class Study:
    """`tune` searches for the best R. `runner` may spread trials over processes."""

    def __init__(
        self,
        sample: Sample,
        settings: Settings,
        draws: int = 5,
        tune: bool = True,
        runner: Runner | None = None,
    ) -> None:
        self._sample, self._settings, self._draws = sample, settings, draws
        self._paper = settings.model == "paper"
        self._tune = tune and self._paper
        self._links_weigh = sample.links_weigh()
        self._paired = bool(sample.pairs())
        self._runner = runner or (lambda trials: [trial.run(sample) for trial in trials])
        self._outcomes: dict[Trial, Any] = {}

    def findings(self, sweeps: Collection[Sweep] = ()) -> Findings:
        views = self._sample.views()
        controls: list[View] = ["shuffled"] if "visual" in views else []
        best, runs = self._tuned(views[0], True, self._settings.coupling)
        return Findings(
            b_cubed=self._clusterings(views) if self._settings.discover else [],
            map=[row for view in views + controls for row in self._comparisons(view)],
            confusion=runs[0].confusion,
            convergence=_convergence(runs, best.tolerance),
            sweeps={sweep: self._sweep(views[0], best, sweep) for sweep in sweeps},
        )

    def _clusterings(self, views: list[View]) -> list[Clustering]:
        both = len({story.domain for story in self._sample.stories}) > 1
        couplings = sorted({0.0, self._settings.coupling}) if both else [self._settings.coupling]
        trials = [
            Trial(view, True, replace(self._settings, coupling=coupling), None)
            for view in views
            for coupling in couplings
        ]
        return [
            Clustering(trial.view, trial.settings.coupling, outcome)
            for trial, outcome in zip(trials, self._run(trials), strict=True)
        ]

    def _comparisons(self, view: View) -> list[Comparison]:
        paired = bool(self._sample.view(view).pairs())
        rows = []
        for linked in [True, False] if paired else [True]:
            # The paper couples only through pairs: without them, CO-PMHT is PMHT.
            coupled = not self._paper or (paired and linked)
            ((first, *_),) = self._retrievals(view, linked, [replace(self._settings, coupling=0.0)])
            for domain, chance in first.chance.items():
                # Independent trackers can each have their own best R.
                theirs, their_runs = self._tuned(view, linked, 0.0, domain)
                ours, our_runs = (
                    self._tuned(view, linked, self._settings.coupling)
                    if coupled
                    else (theirs, their_runs)
                )
                pmht, copmht = _map(their_runs, domain), _map(our_runs, domain)
                noise = {"pmht": theirs.noise, "copmht": ours.noise}
                rows.append(
                    Comparison(
                        features=view,
                        links="none" if not paired else "kept" if linked else "removed",
                        domain=domain,
                        chance=chance,
                        pmht=pmht,
                        copmht=copmht,
                        gain=copmht.mean / pmht.mean - 1,
                        noise=noise if self._paper else None,
                    )
                )
        return rows

    def _tuned(
        self, view: View, linked: bool, coupling: float, domain: Domain | None = None
    ) -> tuple[Settings, list[Retrieval]]:
        """The R with the best MAP in `domain`, or else in both, and its runs.

        R moves by factors of 2 and 4 until none helps: the curve has small bumps.
        """
        best = replace(self._settings, coupling=coupling)
        for _ in range(_MOVES):
            factors = (1, 0.5, 2, 0.25, 4) if self._tune else (1,)
            choices = [replace(best, noise=best.noise * factor) for factor in factors]
            scores = [
                sum(score for run in runs for d, score in run.map.items() if domain in (d, None))
                for runs in self._retrievals(view, linked, choices)
            ]
            if max(scores) == scores[0]:
                break
            best = choices[scores.index(max(scores))]
        return best, self._retrievals(view, linked, [best])[0]

    def _sweep(self, view: View, settings: Settings, sweep: Sweep) -> list[Point]:
        choices = [replace(settings, **{sweep: value}) for value in SWEEPS[sweep]]
        points = [
            Point(value, {domain: _map(runs, domain) for domain in runs[0].map}, None)
            for value, runs in zip(
                SWEEPS[sweep], self._retrievals(view, True, choices), strict=True
            )
        ]
        if settings.discover:
            found = self._run([Trial(view, True, choice, None) for choice in choices])
            for point, discovery in zip(points, found, strict=True):
                point.f1 = discovery.overall and discovery.overall.f1
        return points

    def _retrievals(
        self, view: View, linked: bool, choices: Sequence[Settings]
    ) -> list[list[Retrieval]]:
        """For each choice of settings, a run for each draw."""
        trials = [
            [Trial(view, linked, replace(choice, discover=False), d) for d in range(self._draws)]
            for choice in choices
        ]
        self._run([trial for draws in trials for trial in draws])
        return [self._run(draws) for draws in trials]

    def _run(self, trials: Sequence[Trial]) -> list[Any]:
        trials = [self._simplest(trial) for trial in trials]
        if new := [trial for trial in dict.fromkeys(trials) if trial not in self._outcomes]:
            self._outcomes.update(zip(new, self._runner(new), strict=True))
        return [self._outcomes[trial] for trial in trials]

    def _simplest(self, trial: Trial) -> Trial:
        """One trial for all that must come out the same, so that it is run once."""
        if self._paper and not (trial.linked and self._paired):
            trial = trial._replace(settings=replace(trial.settings, coupling=0.0))
        if not (trial.settings.coupling or self._links_weigh):
            trial = trial._replace(linked=False)
        return trial


def _map(runs: Sequence[Retrieval], domain: Domain) -> Spread:
    return spread([run.map[domain] for run in runs if domain in run.map])


def _convergence(runs: Sequence[Retrieval], tolerance: float) -> Convergence:
    advances = [changes for run in runs for changes in run.weight_changes]
    return Convergence(
        advances=dict(sorted(Counter(map(len, advances)).items())),
        converged=sum(changes[-1] <= tolerance for changes in advances) / max(len(advances), 1),
        weight_change=[fmean(changes) for changes in zip_longest(*advances, fillvalue=0.0)],
    )
