"""The tracker: stories in, results out, one step at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from copmht import snapshot
from copmht.advance import Advance
from copmht.engine.em import Iteration
from copmht.engine.likelihoods import Likelihood
from copmht.life.entry import edited
from copmht.models import model_for
from copmht.publishing.publisher import Record
from copmht.records import DEFAULT_WATCH, Domain, Follow, Story, StoryError
from copmht.results import Report, Result
from copmht.settings import Settings
from copmht.standing import Standing

MAX_FOLLOWED = 1000  # given events and keywords


@dataclass
class _Saved:
    step: float
    model: str
    standing: Standing
    closed: int | None = None  # step s ends at (s + 1) * step
    waiting: dict[int, list[Story]] = field(default_factory=dict)  # by the step that takes them in
    edits: list[Story] = field(default_factory=list)
    follows: list[Follow] = field(default_factory=list)


class Tracker:
    """CO-PMHT over a sliding window. The same calls always give the same results.

    >>> from copmht.simulate import busy_stream
    >>> tracker = Tracker(Settings(step=3600))
    >>> for story, _ in busy_stream(days=0.5, stories_per_day=400, live_events=3):
    ...     tracker.add(story)
    >>> next(result.reason for result in tracker.flush() if hasattr(result, "reason"))
    'new'
    """

    def __init__(
        self,
        settings: Settings | None = None,
        watch: str = DEFAULT_WATCH,
        likelihood: Likelihood | None = None,
    ) -> None:
        self.settings = settings = settings or Settings()
        self.trace: list[Iteration] = []  # of the last advance that ran EM
        self._model = model_for(settings, likelihood)
        self._saved = _Saved(settings.step, settings.model, Standing(Record(watch)))
        self._reports: list[Report] = []

    def add(self, story: Story) -> None:
        """Hold a featurized story until its step closes. Raises `StoryError` if it does not fit."""
        saved = self._saved
        if not math.isfinite(story.time):
            raise StoryError("the time is not a finite number")
        saved.standing.space.admit(story)
        step = int(story.time // saved.step)
        if saved.closed is not None and step <= saved.closed:
            step = saved.closed + 1
        saved.waiting.setdefault(step, []).append(story)

    def edit(self, story: Story) -> None:
        """Change how a story is shown. It adds no evidence."""
        for waiting in self._saved.waiting.values():
            for index, old in enumerate(waiting):
                if old.id == story.id and old.domain == story.domain:
                    waiting[index] = edited(old, story)
                    return
        self._saved.edits.append(story)

    def follow(self, follow: Follow) -> None:
        """Change what is followed, from the next advance on."""
        saved = self._saved
        if not follow.name.strip():
            raise StoryError("there is no name to follow")
        record, events = saved.standing.record, saved.standing.population.events
        followed = len(saved.follows) + len(record.keywords) + events["given"].sum()
        if follow.action != "unfollow" and followed >= MAX_FOLLOWED:
            raise StoryError(f"a watch follows at most {MAX_FOLLOWED} events and keywords")
        if follow.example:
            saved.standing.space.admit(follow.example)
        saved.follows.append(follow)

    @property
    def closed_until(self) -> float:
        closed = self._saved.closed
        return -math.inf if closed is None else (closed + 1) * self._saved.step

    def advance(self, until: float) -> list[Result]:
        """Close every step that ends at or before `until`. An idle step costs nothing."""
        saved, results = self._saved, []
        if until < self.closed_until + saved.step or until == -math.inf:
            return []
        last = int(until // saved.step) - 1
        while saved.closed != last:
            if (step := self._next_busy_step()) is None or step > last:
                break
            results += self._close(step)
        saved.closed = last
        return results

    def flush(self) -> list[Result]:
        """Close the steps that hold stories, and make every assignment final."""
        saved = self._saved
        last = max(saved.waiting, default=saved.closed)
        if last is None:
            return []
        if saved.closed == last - 1 and all(
            s.time < self.closed_until for s in saved.waiting[last]
        ):
            last = saved.closed  # only late stories wait, and they must not move the clock
            saved.waiting = {last: saved.waiting[last + 1]}
        return self.advance(last * saved.step + saved.step / 2) + self._close(last, flush=True)

    def weights(self) -> dict[tuple[Domain, str], dict[str, float]]:
        """For each story of the last advance that ran EM, its weights for published events."""
        return self._weights() if self.trace else {}

    def take_reports(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports

    def snapshot(self) -> bytes:
        return snapshot.dump(self._saved)

    @classmethod
    def restore(cls, data: bytes, settings: Settings, likelihood: Likelihood | None = None) -> Self:
        tracker = cls(settings, likelihood=likelihood)
        tracker._saved = saved = snapshot.load(data, _Saved)
        for name in ("step", "model"):
            if getattr(saved, name) != getattr(settings, name):
                raise snapshot.SnapshotError(
                    f"the snapshot was made with {name} {getattr(saved, name)}, "
                    f"not {getattr(settings, name)}"
                )
        return tracker

    def refeaturize(self, featurize: Callable[[list[Story]], list[Story]]) -> list[Result]:
        """Flush, then restart every event from its leading stories in new features.

        Ids, summaries and the record of alerts stay as they are.
        """
        results = self.flush()
        for follow in self._saved.follows:
            if follow.example:
                (follow.example,) = featurize([follow.example])
        examples = [follow.example for follow in self._saved.follows if follow.example]
        self._saved.standing.refeaturize(featurize, examples)
        return results

    def _next_busy_step(self) -> int | None:
        saved = self._saved
        steps = list(saved.waiting)
        if saved.closed is not None:
            if saved.edits or saved.follows or saved.closed + 1 in saved.waiting:
                steps.append(saved.closed + 1)
            elif (due := saved.standing.next_due(self.settings)) < math.inf:
                steps.append(max(saved.closed + 1, math.ceil(due / saved.step - 1e-6) - 1))
        return min(steps, default=None)

    def _close(self, step: int, flush: bool = False) -> list[Result]:
        saved = self._saved
        advance = Advance(self._model, self.settings, saved.standing, step)
        results = advance.run(saved.follows, saved.waiting.pop(step, []), saved.edits, flush)
        saved.closed, saved.follows, saved.edits = step, [], []
        if advance.report:
            self._reports.append(advance.report)
            self.trace, self._weights = advance.cycle.trace, advance.weights
        return results
