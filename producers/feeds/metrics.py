"""How the feeds are doing, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from producers.feeds.sources import Harvest


class FeedMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"copmht_feed_{name}", meaning, ["feed"], registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"copmht_feed_{name}", meaning, ["feed", *labels], registry=registry)

        self._up = gauge("up", "Whether the last poll worked")
        self._last_success = gauge("last_success_timestamp_seconds", "When a poll last worked")
        self._polls = counter("polls", "Polls, by outcome", "outcome")
        self._stories = counter("stories", "New and edited items")
        self._gaps = counter("gaps", "Full pages with no known item: some may have been missed")

    def succeeded(self, feed: str, harvest: Harvest) -> None:
        self._up.labels(feed).set(1)
        self._last_success.labels(feed).set_to_current_time()
        self._polls.labels(feed, "ok" if harvest.stories else "unchanged").inc()
        self._stories.labels(feed).inc(len(harvest.stories))
        self._gaps.labels(feed).inc(harvest.gap)

    def failed(self, feed: str) -> None:
        self._up.labels(feed).set(0)
        self._polls.labels(feed, "failed").inc()
