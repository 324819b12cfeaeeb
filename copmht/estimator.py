"""CO-PMHT on plain arrays, in scikit-learn's manner: one window over all steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from copmht.engine.dynamics import LinearDomain, LinearGaussian, RandomWalk
from copmht.engine.em import Iteration, run_em
from copmht.engine.likelihoods import Gaussian, Likelihood
from copmht.engine.matrices import (
    Blocks,
    Floats,
    Ints,
    Matrix,
    dense,
    is_sparse,
    membership,
    scale_rows,
    stack_rows,
    unit_rows,
    zero_rows,
)
from copmht.engine.memory import Memory
from copmht.engine.priors import step_priors
from copmht.engine.smoother import LinearModel
from copmht.engine.sparse import Sparse
from copmht.engine.synthetic import Cells, Synthetic
from copmht.engine.window import NONE, Window
from copmht.models import model_for
from copmht.records import DOMAINS
from copmht.settings import MAX_WINDOW, Settings


class COPMHT(BaseEstimator):  # type: ignore[misc]
    """Tracks seeded events through one or two domains, whose features may differ in width.

    Parameters
    ----------
    coupling : lambda, from 0 (PMHT in each domain) to 1.
    model : "paper" (Gaussian, exchanged weights) or "live" (directions, clutter, products).
    noise : R, the variance of each feature; one number, or one for each domain.
    drift : Q / R for one step of the random walk.
    linear_models : F, H, Q and R for each domain, in place of `noise` and `drift`.
    likelihood : any function from a `Comparison` to log likelihoods, in place of the model's.
    tol, max_iter : EM stops when no weight changes by more than `tol`, or after `max_iter` rounds.

    Attributes, with one item for each domain
    -----------------------------------------
    weights_ : (stories, events)
    labels_ : (stories,) the likeliest event, or -1 for clutter.
    priors_ : (steps, events)
    states_ : (steps, events, width), sparse for sparse input; the state's width with F and H.
    covariances_ : (steps, events) variances, or (steps, events, d, d) with `linear_models`.

    `trace_` has an `Iteration` for each round; `n_iter_` and `converged_` sum it up.

    Examples
    --------
    >>> from copmht.simulate import two_domains
    >>> data = two_domains(seed=1)
    >>> fitted = COPMHT(noise=data.noise).fit(data.X, data.times, data.seeds, data.pairs)
    >>> [weights.shape for weights in fitted.weights_], fitted.converged_
    ([(400, 5), (400, 5)], True)
    """

    def __init__(
        self,
        coupling: float = 1.0,
        model: Literal["paper", "live"] = "paper",
        noise: float | Sequence[float] = 1.0,
        drift: float = 0.01,
        linear_models: Sequence[LinearModel] | None = None,
        likelihood: Likelihood | None = None,
        tol: float = 1e-3,
        max_iter: int = 100,
    ) -> None:
        self.coupling, self.model, self.noise, self.drift = coupling, model, noise, drift
        self.linear_models, self.likelihood = linear_models, likelihood
        self.tol, self.max_iter = tol, max_iter

    def fit(
        self,
        X: Sequence[Matrix],
        times: Sequence[ArrayLike],
        seeds: Sequence[Matrix],
        pairs: ArrayLike | None = None,
        seed_covariances: Sequence[Floats] | None = None,
    ) -> Self:
        """For each domain: stories (n, width), their step numbers (n,), and seeds (events, width).

        A seed is an example story, or with `linear_models` a state, one step before the first.
        `seed_covariances` (d, d) go with such states, and are the identity by default.
        Each row of `pairs` holds the index of a story in the first domain and one in the second.
        """
        X, seeds = [self._rows(x) for x in X], [self._rows(seed) for seed in seeds]
        steps = [np.asarray(t) for t in times]
        self._check(X, steps, seeds)
        events = seeds[0].shape[0]
        window = _window(X, steps, pairs, events)
        memory = Memory.blank(window.hours[0] - 1, events, window.blocks)

        settings = Settings(
            model=self.model,
            coupling=self.coupling,
            drift=self.drift,
            discover=False,
            tolerance=self.tol,
            max_iterations=self.max_iter,
        )
        noise: dict[str, Any] = dict(
            zip(DOMAINS, np.broadcast_to(self.noise, len(X)), strict=False)
        )
        dynamics: RandomWalk | LinearGaussian = RandomWalk(self.drift)
        if self.linear_models:
            covariances = seed_covariances or [np.eye(seed.shape[1]) for seed in seeds]
            domains = zip(DOMAINS, self.linear_models, seeds, covariances, strict=False)
            dynamics = LinearGaussian(
                tuple(LinearDomain(b, m, x, np.tile(P, (events, 1, 1))) for b, m, x, P in domains)
            )
            noise = {domain.block: domain.model.R for domain in dynamics.domains}
        else:
            _seed(memory, seeds)
        likelihood = self.likelihood or (Gaussian(noise) if self.model == "paper" else None)
        model = replace(model_for(settings, likelihood), dynamics=dynamics)

        everything = np.ones(len(window), bool)
        self.trace_: list[Iteration] = run_em(
            model, window, memory, everything, self.tol, self.max_iter
        )
        self.n_iter_ = len(self.trace_)
        self.converged_ = bool(self.trace_[-1].weight_change <= self.tol)
        self._collect(Synthetic(window, memory, np.arange(events)), dynamics, noise)
        return self

    def _collect(
        self, synthetic: Synthetic, dynamics: RandomWalk | LinearGaussian, noise: dict[str, Any]
    ) -> None:
        window, (events, _, steps) = synthetic.window, synthetic.shape
        domains = range(len(window.blocks))
        self.weights_: list[Floats] = [window.weights[window.domain == v] for v in domains]
        self.labels_: list[Ints] = [window.best()[0][window.domain == v] for v in domains]
        self.priors_: list[Floats] = [step_priors(synthetic)[:, v].T for v in domains]
        self.states_: list[Matrix] = []
        self.covariances_: list[Floats] = []
        step, event = np.divmod(np.arange(steps * events), events)
        for v, block in enumerate(window.blocks):
            if isinstance(dynamics, LinearGaussian):
                states, covariances = dynamics.domains[v].smooth(synthetic, v)
            else:
                totals, count = dynamics.states(synthetic, Cells(event, 0 * event + v, step), 0)
                means: Matrix = scale_rows(totals[block], 1 / count)
                means = csr_array(means.csr, means.shape).tocoo() if is_sparse(means) else means
                states = means.reshape(steps, events, -1)
                covariances = noise[block] / count.reshape(steps, events)
            self.states_.append(states)
            self.covariances_.append(covariances)

    def _rows(self, array: Matrix) -> Matrix:
        # Entries given twice add up on the way from COO.
        rows = check_array(array, accept_sparse="coo", dtype=np.float64, order="C")
        rows = rows if isinstance(rows, np.ndarray) else Sparse.of(rows)
        return unit_rows(rows) if self.model == "live" else rows

    def _check(self, X: list[Matrix], steps: list[Ints], seeds: list[Matrix]) -> None:
        if not len(X) == len(steps) == len(seeds) or len(X) not in (1, 2):
            raise ValueError(
                "X, times and seeds each need one array for each of one or two domains"
            )
        if self.linear_models and (len(self.linear_models) != len(X) or self.model != "paper"):
            raise ValueError("linear_models needs the paper's model, and one item for each domain")
        for v, (x, t, seed) in enumerate(zip(X, steps, seeds, strict=True)):
            width = self.linear_models[v].H.shape[1] if self.linear_models else x.shape[1]
            if t.shape != x.shape[:1] or t.dtype.kind not in "iu":
                raise ValueError(f"times[{v}] must hold one whole step number for each story")
            if seed.shape != (shape := (seeds[0].shape[0], width)):
                raise ValueError(f"seeds[{v}] has shape {seed.shape}, not {shape}")
        if np.ptp(np.concatenate(steps)) >= MAX_WINDOW:
            raise ValueError(f"times span more than {MAX_WINDOW} steps: use Tracker for a stream")


def _window(X: list[Matrix], steps: list[Ints], pairs: ArrayLike | None, events: int) -> Window:
    sizes = [x.shape[0] for x in X]
    blocks = Blocks(
        (DOMAINS[v], stack_rows([x if u == v else zero_rows(n, x) for u, n in enumerate(sizes)]))
        for v, x in enumerate(X)
    )
    hour, domain = np.concatenate(steps).astype(float), np.repeat(range(len(X)), sizes)
    window = Window.of(hour, domain, np.full(len(hour), NONE), np.ones(len(hour)), blocks, events)
    window.hours = np.arange(hour.min(), hour.max() + 1)  # F applies in empty steps too
    window.candidates[:] = np.arange(events)
    if pairs is not None:
        indices = np.asarray(pairs, int).reshape(-1, 2)
        if len(X) != 2 or ((indices < 0) | (indices >= sizes)).any():
            raise ValueError("each pair needs the index of a story in each of two domains")
        first, second = (indices + np.array([0, sizes[0]])).T
        window.partner[first], window.partner[second] = second, first
    return window


def _seed(memory: Memory, seeds: list[Matrix]) -> None:
    """Each seed counts as one story."""
    events = len(memory)
    for v, seed in enumerate(seeds):
        if is_sparse(seed) != is_sparse(memory.totals[DOMAINS[v]]):
            seed = dense(seed) if is_sparse(seed) else Sparse.of(seed)
        memory.totals[DOMAINS[v]] = membership(2 * np.arange(events) + v, 2 * events) @ seed
        memory.count[:, v] = 1
