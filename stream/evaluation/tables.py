"""An evaluation for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, count

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from copmht.evaluation.measures import BCubed, Confusion, Spread
from copmht.evaluation.study import Clustering, Comparison, Convergence, Point, Sweep
from copmht.records import DOMAINS
from stream.durations import spell_duration
from stream.evaluation.record import Evaluation
from stream.terminal import plain

SWEEP_NAMES: dict[Sweep, str] = {
    "coupling": "Lambda",
    "window": "T",
    "max_iterations": "Iterations",
}
_CONFUSION_ROWS = 20  # the worst ones; the JSON and the plot have the whole matrix


def tables(evaluation: Evaluation) -> Iterator[RenderableType]:
    findings, given, settings = evaluation.findings, evaluation.input, evaluation.settings
    yield Text(
        f"{given.stories:,} stories, {given.labelled:,} labelled, {given.events:,} events, "
        f"{given.pairs:,} pairs. Model {settings.model}, text {evaluation.features.text}, "
        f"step {spell_duration(settings.step)}, T {settings.window_steps}, "
        f"lambda {settings.coupling:g}."
    )
    if findings.b_cubed:
        yield _b_cubed(findings.b_cubed)
    if findings.map:
        yield _map(findings.map, evaluation.draws)
    yield from map(Text, evaluation.notes)
    for domain, matrix in findings.confusion.items():
        yield _confusion(domain, matrix)
    yield _convergence(findings.convergence)
    for sweep, points in findings.sweeps.items():
        yield _sweep(SWEEP_NAMES[sweep], points)
    for name, digest in given.sha256.items():
        yield plain(f"{name}: SHA-256 {digest}")
    yield Text(", ".join(f"{name} {number}" for name, number in evaluation.versions.items()), "dim")


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=(0, 0))
    table.min_width = len(title)
    for row in rows:
        table.add_row(*(plain(cell) for cell in row))
    return table


def _f1(scores: BCubed | None) -> str:
    return f"{scores.f1:.3f}" if scores else "-"


def _spread(values: Spread | None) -> str:
    return f"{values.mean:.3f} ±{values.deviation:.3f}" if values else "-"


def _b_cubed(rows: list[Clustering]) -> Table:
    return _table(
        "Finding events: B-cubed",
        ["Features", "Lambda", "F1", "Precision", "Recall", "News F1", "Social F1", "Events"],
        (
            [row.features, f"{row.coupling:g}", _f1(overall)]
            + [f"{overall.precision:.3f}", f"{overall.recall:.3f}"]
            + [_f1(row.scores.domains[domain]) for domain in DOMAINS]
            + [str(row.scores.events)]
            for row in rows
            if (overall := row.scores.overall)
        ),
    )


def _map(rows: list[Comparison], draws: int) -> Table:
    return _table(
        f"Following events from seeds: MAP, mean ± standard deviation of {draws} draws",
        ["Features", "Links", "Domain", "Chance", "PMHT", "CO-PMHT", "Gain"]
        + ["R of each"] * bool(rows[0].noise),
        (
            [row.features, row.links, row.domain, f"{row.chance:.3f}"]
            + [_spread(row.pmht), _spread(row.copmht), f"{row.gain:+.1%}"]
            + ([" / ".join(f"{r:.3g}" for r in row.noise.values())] if row.noise else [])
            for row in rows
        ),
    )


def _confusion(domain: str, matrix: Confusion) -> Table:
    rows = []
    for label, counts in zip(matrix.labels, matrix.counts, strict=True):
        if total := sum(counts):
            went = dict(zip(matrix.events, counts, strict=True))
            right = went.pop(label)
            event, most = max(went.items(), key=lambda item: item[1])
            error = f"{event or '(no event)'}: {most:,}" if most else ""
            rows.append((right / total, label or "(noise)", f"{total:,}", error))
    return _table(
        f"Confusion in {domain}, worst first",
        ["True event", "Stories", "Right", "Most taken for"],
        (
            [label, total, f"{share:.0%}", error]
            for share, label, total, error in sorted(rows)[:_CONFUSION_ROWS]
        ),
    )


def _convergence(convergence: Convergence) -> Table:
    finished = accumulate(convergence.advances.get(i, 0) for i in count(1))
    total = sum(convergence.advances.values())
    return _table(
        f"Convergence: {convergence.converged:.1%} of advances",
        ["Iteration", "Largest change in a weight", "Advances finished"],
        (
            [str(iteration), f"{change:.4f}", f"{done / total:.0%}"]
            for iteration, change, done in zip(count(1), convergence.weight_change, finished)
            if iteration <= 6 or iteration % 3 == 0
        ),
    )


def _sweep(name: str, points: list[Point]) -> Table:
    return _table(
        f"Sweep: {name}",
        [name, "News MAP", "Social MAP", "B-cubed F1"],
        (
            [
                f"{point.value:g}",
                *(_spread(point.map.get(domain)) for domain in DOMAINS),
                "-" if point.f1 is None else f"{point.f1:.3f}",
            ]
            for point in points
        ),
    )
