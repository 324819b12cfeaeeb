"""Flags that several commands share. Each decorator hands its command one settings object."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from copmht.records import DEFAULT_WATCH, DOMAINS
from copmht.settings import Settings
from producers.settings import Features, FeatureSettings, Text
from stream.consumer.settings import Tracking
from stream.durations import read_duration, spell_duration
from stream.log.settings import LogSettings
from stream.sending import is_watch

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(exists=True, dir_okay=False)


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if (seconds := read_duration(str(value))) is None:
            self.fail(f"{value!r} is not a duration such as 30s, 5m, 1h or 2d", param, ctx)
        return seconds


def option_group(argument: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Adds the options to a command, which gets `build(**their values)` as `argument`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**values: Any) -> Any:
            try:
                settings = build(**{name: values.pop(name) for name in names})
            except ValueError as error:
                raise click.UsageError(str(error)) from error
            return command(**values, **{argument: settings})

        for option in reversed(options):
            option(with_settings)
        added = vars(with_settings)["__click_params__"][-len(options) :]
        names = [parameter.name for parameter in added]
        return with_settings

    return decorate


def _duration(flag: str, default: float, help: str) -> Decorator:
    return click.option(flag, type=Duration(), default=spell_duration(default), help=help)


def _log_settings(
    kafka_timeout: float, session_timeout: float, retention: float, **values: Any
) -> LogSettings:
    if not re.fullmatch(r"[\w-][\w.-]{0,199}", values["prefix"], re.ASCII):
        raise ValueError("--prefix takes letters, digits, dots, dashes and underscores")
    if min(kafka_timeout, session_timeout, retention) < 1:
        raise ValueError("--retention and the timeouts are at least 1s")
    security = {name: value for name in _SECURITY if (value := values.pop(name))}
    protocol = security.get("security_protocol", "PLAINTEXT")
    # Silently ignoring them would send in the clear what the user means to protect.
    for family in ("SSL", "SASL"):
        if family not in protocol and any(name.startswith(family.lower()) for name in security):
            raise ValueError(f"the --{family.lower()}-* settings need a --security-protocol to fit")
    if "SASL" in protocol and not {"sasl_plain_username", "sasl_plain_password"} <= set(security):
        raise ValueError(f"{protocol} needs --sasl-username and COPMHT_SASL_PASSWORD")
    return LogSettings(
        **values,
        retention=retention,
        timeout=kafka_timeout,
        session_timeout=session_timeout,
        security=security,
    )


_SECURITY: dict[str, tuple[str, Any, str]] = {
    "security_protocol": (
        "--security-protocol",
        click.Choice(["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"]),
        "How to talk to Kafka.",
    ),
    "ssl_cafile": ("--ssl-cafile", FILE, "Certificates to trust, in place of the system's."),
    "ssl_certfile": ("--ssl-certfile", FILE, "This client's certificate."),
    "ssl_keyfile": ("--ssl-keyfile", FILE, "This client's private key."),
    "ssl_password": ("--ssl-password", str, "Of the key. Prefer COPMHT_SSL_PASSWORD."),
    "sasl_mechanism": (
        "--sasl-mechanism",
        click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]),
        "PLAIN, unless given.",
    ),
    "sasl_plain_username": ("--sasl-username", str, "For SASL."),
    "sasl_plain_password": ("--sasl-password", str, "For SASL. Prefer COPMHT_SASL_PASSWORD."),
}
_LOG = LogSettings()

log_options = option_group(
    "log_settings",
    _log_settings,
    click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        default=_LOG.data,
        help="Folder of the embedded log.",
    ),
    click.option("--kafka", metavar="HOST:PORT", help="Use Kafka, not the embedded log."),
    click.option("--prefix", default=_LOG.prefix, help="Of the topics' names."),
    _duration("--retention", _LOG.retention, "How long stories and results are kept."),
    click.option("--group", help="Kafka consumer group.  [default: the prefix]"),
    click.option(
        "--partitions",
        type=click.IntRange(1, 10_000),
        default=_LOG.partitions,
        help="Of new Kafka topics.",
    ),
    click.option(
        "--replication",
        type=click.IntRange(1),
        help="Of new Kafka topics.  [default: the broker's]",
    ),
    _duration("--kafka-timeout", _LOG.timeout, "How long to wait for a broker."),
    _duration("--session-timeout", _LOG.session_timeout, "Until a dead consumer is replaced."),
    *(
        click.option(flag, name, type=kind, help=help)
        for name, (flag, kind, help) in _SECURITY.items()
    ),
)


def _tracking(
    preset: str, grace: float, horizon: float, skew: float, idle: float, **values: Any
) -> Tracking:
    chosen = {name: value for name, value in values.items() if value is not None}
    return Tracking(
        tracker=(Settings.paper if preset == "paper" else Settings)(**chosen),
        grace=grace,
        horizon=horizon,
        skew=skew,
        idle=idle,
        keep_step="step" not in chosen,
    )


def _tracker_setting(name: str, kind: Any, help: str) -> Decorator:
    """It has no default of its own, so that a preset's can apply."""
    default = getattr(_TRACKING.tracker, name)
    return click.option(
        "--" + name.replace("_", "-"), type=kind, help=f"{help}  [default: {default:g}]"
    )


_TRACKING = Tracking()

tracker_options = option_group(
    "tracking",
    _tracking,
    click.option(
        "--step",
        type=Duration(),
        help=f"Length of one step.  [default: {spell_duration(_TRACKING.tracker.step)};"
        " `track` picks one from the data]",
    ),
    click.option(
        "--window",
        type=int,
        help="T: the steps that EM keeps revising.  [default: two hours, within 6 to 24]",
    ),
    _tracker_setting("coupling", float, "Lambda, from 0 (independent domains) to 1."),
    _tracker_setting("sensitivity", float, "Above 1 alerts need less evidence, below 1 more."),
    _tracker_setting("noise", float, "R of the paper's model."),
    _tracker_setting("max_iterations", int, "Of EM, per advance."),
    click.option(
        "--preset",
        type=click.Choice(["live", "paper"]),
        default="live",
        help="paper: CO-PMHT as published, on TF-IDF; it needs --events.",
    ),
    click.option(
        "--discover/--no-discover", default=None, help="Find new events beside the given ones."
    ),
    click.option("--state-vectors", is_flag=True, help="Put the states in `state` results."),
    _duration("--grace", _TRACKING.grace, "How long after its end a step stays open."),
    _duration("--horizon", _TRACKING.horizon, "Ids are remembered, and stories taken, this long."),
    _duration("--skew", _TRACKING.skew, "How far in the future a story may be dated."),
    _duration("--idle", _TRACKING.idle, "Stop waiting for a domain silent this long; 0: never."),
)

events_option = click.option(
    "--events",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Events to follow: each a name with an example story or a description.",
)


def _features(text: Text | None, **values: Any) -> FeatureSettings:
    paper = click.get_current_context().params.get("preset") == "paper"
    return FeatureSettings(text=text or ("tfidf" if paper else "meaning"), **values)


_FEATURES = click.Choice(get_args(Features))

feature_options = option_group(
    "features",
    _features,
    click.option("--features", type=_FEATURES, default="fused", help="What of a story is used."),
    click.option("--news-features", type=_FEATURES, help="In place of --features, for news."),
    click.option("--social-features", type=_FEATURES, help="The same for social stories."),
    click.option(
        "--text",
        type=click.Choice(get_args(Text)),
        help="meaning: words and MiniLM; words: no model; tfidf: the paper's.  [default: meaning]",
    ),
    click.option("--model", metavar="DIR", help="A folder with MiniLM, in place of a download."),
    click.option("--corpus", type=FILE, multiple=True, help="Stories that TF-IDF is fitted on."),
    click.option("--codebook", type=FILE, help="A file from `copmht codebook`."),
    click.option("--private-images", is_flag=True, help="Fetch images from private addresses too."),
    click.option("--featurizer", metavar="MODULE:NAME", help="Your own featurizer."),
)


def _watch_name(_: click.Context, __: click.Parameter, name: str) -> str:
    if not is_watch(name):
        raise click.BadParameter("a watch's name is short, printable text")
    return name


watch_option = click.option(
    "--watch",
    default=DEFAULT_WATCH,
    callback=_watch_name,
    help="The independent tracker, such as a desk or a region.",
)


def _defaults(**values: Any) -> Any:
    from producers.stories import Defaults

    return Defaults(**values)


file_options = option_group(
    "defaults",
    _defaults,
    watch_option,
    click.option("--domain", type=click.Choice(DOMAINS), help="Of stories that name none."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Of dates like 3/4/2025."),
)

metrics_options = option_group(
    "metrics_address",
    lambda metrics_host, metrics_port: (metrics_host, metrics_port),
    click.option("--metrics-host", default="127.0.0.1", help="Of /metrics, /healthz, /readyz."),
    click.option(
        "--metrics-port",
        type=click.IntRange(0, 65535),
        help="0 picks one.  [default: 9464, or any that is free]",
    ),
)
