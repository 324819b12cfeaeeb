"""The few of the tracker's metrics that the health page shows."""

import math
from collections.abc import Callable, Iterable

import httpx
from prometheus_client import Metric
from prometheus_client.parser import text_string_to_metric_families

MetricsSource = Callable[[], Iterable[Metric]]

# How a metric's series make one figure: of several watches, the worst counts.
FIGURES: dict[str, Callable[[list[float]], float]] = {
    "copmht_em_iterations": max,
    "copmht_em_converged": min,
    "copmht_em_log_likelihood": min,
    "copmht_domain_disagreement": max,
    "copmht_clutter_share": max,
    "copmht_consumer_lag_records": sum,
    "copmht_watermark_delay_seconds": max,
    "copmht_feed_up": lambda feeds: sum(feeds) / len(feeds),
}


def scraper(url: str) -> MetricsSource:
    def scrape() -> Iterable[Metric]:
        reply = httpx.get(url, timeout=3, trust_env=False).raise_for_status()
        return text_string_to_metric_families(reply.text)

    return scrape


def figures_from(source: MetricsSource | None) -> tuple[dict[str, float] | None, str | None]:
    """The figures by metric name, or else what went wrong."""
    if source is None:
        return None, None
    values: dict[str, list[float]] = {}
    try:
        for metric in source():
            for sample in metric.samples:
                if sample.name in FIGURES and math.isfinite(sample.value):
                    values.setdefault(sample.name, []).append(sample.value)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return None, f"The consumer's metrics do not answer ({type(error).__name__})."
    return {name: FIGURES[name](found) for name, found in values.items()}, None
