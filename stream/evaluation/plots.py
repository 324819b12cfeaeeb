"""An evaluation as pictures."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from copmht.evaluation.measures import Confusion
from copmht.evaluation.study import Comparison, Convergence, Findings, Point
from copmht.records import DOMAINS
from stream.evaluation.tables import SWEEP_NAMES
from stream.terminal import plain

_NAMED_EVENTS = 60  # with more, their names would not fit


def save_plots(findings: Findings, folder: Path) -> None:
    with matplotlib.rc_context({"text.parse_math": False}):  # a label may hold dollar signs
        for name, figure in _figures(findings):
            figure.savefig(folder / f"{name}.png", dpi=150)


def _figures(findings: Findings) -> Iterator[tuple[str, Figure]]:
    if findings.map:
        yield "map", _map(findings.map)
    for domain, matrix in findings.confusion.items():
        yield f"confusion-{domain}", _confusion(domain, matrix)
    yield "convergence", _convergence(findings.convergence)
    for sweep, points in findings.sweeps.items():
        yield f"sweep-{sweep}", _sweep(SWEEP_NAMES[sweep], points)


def _map(rows: list[Comparison]) -> Figure:
    figure = Figure((max(6, 1.2 * len(rows)), 4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(rows))
    for shift, name, scores in (
        (-0.2, "PMHT", [row.pmht for row in rows]),
        (0.2, "CO-PMHT", [row.copmht for row in rows]),
    ):
        means, deviations = [s.mean for s in scores], [s.deviation for s in scores]
        axes.bar(places + shift, means, 0.4, yerr=deviations, label=name)
    axes.hlines([row.chance for row in rows], places - 0.4, places + 0.4, "black", label="Chance")
    names = [f"{r.features}\n{r.domain}" + f"\nlinks {r.links}" * (r.links != "none") for r in rows]
    axes.set(xticks=places, xticklabels=names, ylabel="MAP", ylim=(0, 1))
    if any(row.links == "kept" for row in rows):
        axes.set_xlabel("Links carry label information")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _confusion(domain: str, matrix: Confusion) -> Figure:
    side = 4 + 0.15 * min(len(matrix.events), _NAMED_EVENTS)
    figure = Figure((side + 1, side), layout="constrained")
    axes, counts = figure.subplots(), np.array(matrix.counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, shrink=0.6, label="Share of the true event's stories")
    axes.set(title=f"Confusion in {domain}", xlabel="Assigned to", ylabel="True event")
    if len(matrix.events) <= _NAMED_EVENTS:
        events = [plain(event or "(no event)").plain[:24] for event in matrix.events]
        labels = [plain(label or "(noise)").plain[:24] for label in matrix.labels]
        axes.set_xticks(range(len(events)), events, rotation=90, size=8)
        axes.set_yticks(range(len(labels)), labels, size=8)
    return figure


def _convergence(convergence: Convergence) -> Figure:
    figure = Figure((9, 3.5), layout="constrained")
    change, needed = figure.subplots(1, 2)
    change.plot(range(1, len(convergence.weight_change) + 1), convergence.weight_change, "o-")
    change.set(xlabel="Iteration", ylabel="Largest change in a weight (mean)")
    needed.bar(list(convergence.advances), list(convergence.advances.values()))
    needed.set(xlabel="Iterations taken", ylabel="Advances")
    for axes in (change, needed):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _sweep(name: str, points: list[Point]) -> Figure:
    figure = Figure((6, 4), layout="constrained")
    axes, values = figure.subplots(), [point.value for point in points]
    for domain in DOMAINS:
        if scores := [point.map[domain] for point in points if domain in point.map]:
            means, deviations = [s.mean for s in scores], [s.deviation for s in scores]
            axes.errorbar(values, means, deviations, fmt="o-", capsize=3, label=f"MAP, {domain}")
    if f1 := [point.f1 for point in points if point.f1 is not None]:
        axes.plot(values, f1, "s--", label="B-cubed F1")
    axes.set(xlabel=name, xticks=values, ylabel="Score")
    axes.legend(frameon=False)
    return figure
