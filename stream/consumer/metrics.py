"""The consumer's Prometheus metrics. No label holds an event's or a story's id."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from copmht.results import Alert, EventChange, Rejected, Report, Result, State, iso_time
from stream.consumer.watch import Watch

TOP_EVENTS = 10
_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_FROM_REPORT = {
    "iterations": ("em_iterations", "EM iterations in the last advance"),
    "converged": ("em_converged", "Whether the last advance converged"),
    "weight_change": ("em_weight_change", "Change in the weights in the last iteration"),
    "log_likelihood": ("em_log_likelihood", "Log-likelihood per story in the window"),
    "disagreement": ("domain_disagreement", "Mean KL divergence of the two domains' weights"),
    "clutter_share": ("clutter_share", "Share of the window's stories in no event"),
    "live_events": ("live_events", "Events that are live"),
    "time": ("watermark_timestamp_seconds", "Event time of the last advance"),
}


class Metrics(Collector):
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(f"copmht_{name}", help, labels, registry=registry)

        def gauge(name: str, help: str, *labels: str) -> Gauge:
            return Gauge(f"copmht_{name}", help, labels, registry=registry)

        def seconds(name: str, help: str) -> Histogram:
            return Histogram(f"copmht_{name}_seconds", help, buckets=_SECONDS, registry=registry)

        self._stories = counter("stories", "Stories taken in", "watch", "domain")
        self._rejected = counter("rejected", "Records rejected", "watch")
        self._changes = counter("event_changes", "Births, merges and the rest", "watch", "change")
        self._alerts = counter("alerts", "Alerts published", "watch", "reason")
        self._advances = counter("advances", "Advances of the window", "watch", "converged")
        self._advance_seconds = seconds("advance", "Duration of one advance")
        self.commit_seconds = seconds("commit", "Duration of one commit")
        self.failures = counter("log_failures", "Commits and requests that the log failed")
        self.log_up = gauge("log_up", "Whether the log answered when last asked")
        self.lag = gauge("consumer_lag_records", "Records not yet tracked", "partition")
        self.progressed = gauge(
            "last_progress_timestamp_seconds", "When the consumer last worked or was caught up"
        )
        self.snapshot_bytes = gauge("snapshot_bytes", "Size of the last snapshot", "watch")
        self._reports: dict[str, Report] = {}
        self._active: defaultdict[str, dict[str, State]] = defaultdict(dict)
        registry.register(self)

    def open(self, watch: str) -> None:
        """A rate misses the first count of a series that does not begin at zero."""
        self._rejected.labels(watch)
        for change in get_args(EventChange.__annotations__["change"]):
            self._changes.labels(watch, change)
        for reason in get_args(Alert.__annotations__["reason"]):
            self._alerts.labels(watch, reason)
        for converged in ("true", "false"):
            self._advances.labels(watch, converged)

    def published(self, watch: str, results: list[Result]) -> None:
        active = self._active[watch]
        for result in results:
            if type(result) is State:  # isinstance is slow to say no, as it must for nearly all
                active.pop(result.event, None)  # keeps the dictionary in order of time
                active[result.event] = result
            elif type(result) is EventChange:
                self._changes.labels(watch, result.change).inc()
                if result.change in ("merged", "dormant", "ended"):
                    active.pop(result.event, None)
            elif type(result) is Alert:
                self._alerts.labels(watch, result.reason).inc()
            elif type(result) is Rejected:
                self._rejected.labels(watch).inc()

    def advanced(self, watch: Watch, reports: list[Report], seconds: float | None) -> None:
        name = watch.name
        for domain, count in watch.stories_in.items():
            self._stories.labels(name, domain).inc(count)
            watch.stories_in[domain] = 0
        for report in reports:
            self._reports[name] = report
            self._advances.labels(name, str(report.converged).lower()).inc()
            if seconds is not None:
                self._advance_seconds.observe(seconds / len(reports))
        if reports:
            active, stale = self._active[name], iso_time(reports[-1].time - watch.span)
            while active and next(iter(active.values())).time < stale:
                del active[next(iter(active))]

    def release(self, partition: int, watches: Iterable[str]) -> None:
        """Another consumer reports on these now."""
        with suppress(KeyError):
            self.lag.remove(str(partition))
        for watch in watches:
            self._reports.pop(watch, None)
            self._active.pop(watch, None)
            with suppress(KeyError):
                self.snapshot_bytes.remove(watch)

    def collect(self) -> Iterable[GaugeMetricFamily]:
        # It runs on the scraper's thread, hence the copies.
        reports = self._reports.copy()
        for field, (name, help) in _FROM_REPORT.items():
            family = GaugeMetricFamily(f"copmht_{name}", help, labels=["watch"])
            for watch, report in reports.items():
                family.add_metric([watch], float(getattr(report, field)))
            yield family

        delay = GaugeMetricFamily(
            "copmht_watermark_delay_seconds", "Age of the last closed step", labels=["watch"]
        )
        for watch, report in reports.items():
            delay.add_metric([watch], time.time() - report.time)
        yield delay

        top = GaugeMetricFamily(
            "copmht_top_event_stories_per_hour",
            "Rate of each watch's busiest events",
            labels=["watch", "rank", "title"],
        )
        for watch, active in self._active.copy().items():
            for rank, state in enumerate(heapq.nlargest(TOP_EVENTS, active.copy().values(), _rate)):
                top.add_metric([watch, str(rank + 1), state.title[:80]], _rate(state))
        yield top


def _rate(state: State) -> float:
    return state.news.rate + state.social.rate
