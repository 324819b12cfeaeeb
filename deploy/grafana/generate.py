"""Writes the dashboards in dashboards/: python deploy/grafana/generate.py"""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef, LegendDisplayMode, VizOrientation
from grafana_foundation_sdk.models.dashboard import (
    DashboardLinkType,
    FieldColorModeId,
    VariableRefresh,
)

SOURCE = DataSourceRef("prometheus", "${datasource}")
WATCH = 'watch=~"$watch"'
TOP_EVENTS = "copmht_top_event_stories_per_hour"
BLUE = dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue")
LAST = common.ReduceDataOptions().calcs(["lastNotNull"])


def _query(expression: str, legend: str = "") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).legend_format(legend)


def number(title: str, expression: str, unit: str = "short") -> Any:
    panel = stat.Panel().title(title).datasource(SOURCE).unit(unit).span(6).height(4).decimals(0)
    query = _query(expression).instant().ref_id("A")
    return panel.reduce_options(LAST).color_scheme(BLUE).with_target(query)


def chart(title: str, meaning: str, series: dict[str, str], unit: str = "short") -> Any:
    """`series` maps a legend to its query."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    panel = timeseries.Panel().title(title).description(meaning).datasource(SOURCE).unit(unit)
    for letter, (name, expression) in zip("ABC", series.items(), strict=False):
        panel.with_target(_query(expression, name).range().ref_id(letter))
    return panel.legend(legend).fill_opacity(10).span(12).height(8)


def per_watch(title: str, meaning: str, metric: str, unit: str = "short") -> Any:
    return chart(title, meaning, {"{{watch}}": f"max by (watch) ({metric}{{{WATCH}}})"}, unit)


def hourly(title: str, meaning: str, counter: str, label: str, where: str = WATCH) -> Any:
    expression = f"sum by ({label}) (increase({counter}{{{where}}}[1h]))"
    return chart(f"{title} in the last hour", meaning, {f"{{{{{label}}}}}": expression})


def _top_events() -> Any:
    top = f"sort_desc(topk(10, max by (title) ({TOP_EVENTS}{{{WATCH}}})))"
    panel = bargauge.Panel().title("Top events, in stories an hour").datasource(SOURCE)
    panel.orientation(VizOrientation.HORIZONTAL).reduce_options(LAST).color_scheme(BLUE)
    return (
        panel.min(0).span(24).height(10).with_target(_query(top, "{{title}}").instant().ref_id("A"))
    )


def event_panels() -> list[Any]:
    def total(counter: str, where: str = "") -> str:
        return f"sum(increase({counter}{{{WATCH}{where}}}[$__range]))"

    return [
        number("Live events", f"sum(copmht_live_events{{{WATCH}}})"),
        number("Stories", total("copmht_stories_total")),
        number("Births", total("copmht_event_changes_total", ', change="born"')),
        number("Alerts", total("copmht_alerts_total")),
        _top_events(),
        hourly("Stories", "Taken in, by domain.", "copmht_stories_total", "domain"),
        per_watch("Live events", "Neither dormant nor ended.", "copmht_live_events"),
        hourly(
            "Births and other changes",
            "Events' life cycle.",
            "copmht_event_changes_total",
            "change",
        ),
        hourly("Alerts", "Published, by reason.", "copmht_alerts_total", "reason"),
        chart(
            "The busiest events",
            "Stories an hour of whichever events rank first to third.",
            {"rank {{rank}}": f'max by (rank) ({TOP_EVENTS}{{{WATCH}, rank=~"[123]"}})'},
        ),
        per_watch(
            "Clutter", "The window's stories in no event.", "copmht_clutter_share", "percentunit"
        ),
    ]


def health_panels() -> list[Any]:
    def advances(where: str = "") -> str:
        return f"sum(increase(copmht_advances_total{{{WATCH}{where}}}[$__range]))"

    def advance_time(quantile: float) -> str:
        buckets = "sum by (le) (rate(copmht_advance_seconds_bucket[1h]))"
        return f"histogram_quantile({quantile}, {buckets})"

    converged = advances(', converged="true"')
    return [
        number("Advances that converged", f"{converged} / {advances()}", "percentunit"),
        number("Records waiting", "sum(copmht_consumer_lag_records)"),
        number(
            "Since the consumer worked", "time() - min(copmht_last_progress_timestamp_seconds)", "s"
        ),
        number("Feeds that answer", "avg(copmht_feed_up)", "percentunit"),
        per_watch("EM iterations", "In the last advance.", "copmht_em_iterations"),
        per_watch(
            "Objective", "Log-likelihood per story in the window.", "copmht_em_log_likelihood"
        ),
        per_watch(
            "Last change in the weights", "EM stops below its tolerance.", "copmht_em_weight_change"
        ),
        per_watch(
            "Disagreement",
            "Mean KL divergence of the two domains' weights.",
            "copmht_domain_disagreement",
        ),
        chart(
            "Advance time",
            "Over the last hour. It must stay below the step.",
            {"median": advance_time(0.5), "95th percentile": advance_time(0.95)},
            "s",
        ),
        chart(
            "Lag",
            "Records on the story topics that are not tracked yet.",
            {"{{instance}}": "sum by (instance) (copmht_consumer_lag_records)"},
        ),
        per_watch(
            "Watermark delay", "Age of the last closed step.", "copmht_watermark_delay_seconds", "s"
        ),
        hourly(
            "Rejects",
            "The web view's health page has the reasons.",
            "copmht_rejected_total",
            "watch",
        ),
        hourly("Feed polls", "By outcome.", "copmht_feed_polls_total", "outcome", 'feed!=""'),
        chart(
            "Since each feed answered",
            "A feed that has never answered shows only in the failed polls.",
            {"{{feed}}": "time() - max by (feed) (copmht_feed_last_success_timestamp_seconds)"},
            "s",
        ),
    ]


def _dashboard(name: str, title: str, panels: list[Any]) -> str:
    watches = (
        dashboard.QueryVariable("watch")
        .label("Watch")
        .datasource(SOURCE)
        .query("label_values(copmht_stories_total, watch)")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
    )
    board = (
        dashboard.Dashboard(f"copmht: {title}")
        .uid(f"copmht-{name}")
        .tags(["copmht"])
        .time("now-24h", "now")
        .refresh("1m")
        .link(dashboard.DashboardLink("copmht").type(DashboardLinkType.DASHBOARDS).tags(["copmht"]))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(watches)
    )
    for panel_id, panel in enumerate(panels, 1):
        board.with_panel(panel.id(panel_id))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


def dashboards() -> dict[str, str]:
    """JSON by file name."""
    return {
        "events.json": _dashboard("events", "events", event_panels()),
        "health.json": _dashboard("health", "tracker health", health_panels()),
    }


if __name__ == "__main__":
    for file_name, text in dashboards().items():
        (Path(__file__).parent / "dashboards" / file_name).write_text(text)
