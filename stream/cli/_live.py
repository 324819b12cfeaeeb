"""Flags of the live sources and of the alerts."""

import unicodedata
from typing import Any

import click

from producers.feeds.settings import DEFAULT_FEEDS, FeedSettings
from stream.alerts.settings import REASONS, AlertSettings
from stream.cli._options import Duration, option_group
from stream.durations import spell_duration


class WebAddress(click.ParamType[str]):
    """An http(s) URL; https is understood."""

    name = "url"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from producers.feeds.urls import web_url

        url = value.strip() if "://" in value else f"https://{value.strip()}"
        if not web_url(url):  # without the value, which may hold a secret
            self.fail("it must be an http(s) address", param, ctx)
        return url


def check_queries(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(phrase, texts))


def phrase(text: str) -> str:
    text = " ".join(text.split())
    kinds = {unicodedata.category(character) for character in text}
    if not any(map(str.isalnum, text)) or kinds & {"Cc", "Cs"}:
        raise click.BadParameter(f"{text!r} is not a word or a phrase")
    return text


def _feed_settings(
    feed: tuple[str, ...], default_feeds: bool | None, **values: Any
) -> FeedSettings:
    if values["poll"] < 1 or values["feed_timeout"] < 1:
        raise ValueError("--poll and --feed-timeout are at least 1s")
    with_defaults = not feed if default_feeds is None else default_feeds
    return FeedSettings(feeds=(*(DEFAULT_FEEDS if with_defaults else ()), *feed), **values)


def _service(name: str, help: str) -> Any:
    flag = "--" + name.replace("_", "-")
    return click.option(flag, type=WebAddress(), default=getattr(_FEEDS, name), help=help)


_FEEDS = FeedSettings()
_ALERTS = AlertSettings()

feed_options = option_group(
    "feeds",
    _feed_settings,
    click.option("--feed", type=WebAddress(), multiple=True, help="An RSS or Atom feed to poll."),
    click.option(
        "--default-feeds/--no-default-feeds",
        default=None,
        help="Poll the built-in list of publishers.  [default: unless --feed is given]",
    ),
    click.option("--google-news", is_flag=True, help="Search it too; for personal use only."),
    click.option("--flickr/--no-flickr", default=True, help="Ask Flickr for photos."),
    click.option("--flickr-key", help="Use Flickr's search API. Prefer COPMHT_FLICKR_KEY."),
    click.option(
        "--mastodon",
        type=WebAddress(),
        multiple=True,
        metavar="SERVER",
        help="Follow the queries' tags on this server.",
    ),
    click.option(
        "--poll", type=Duration(), default=spell_duration(_FEEDS.poll), help="Between two polls."
    ),
    click.option(
        "--feed-timeout",
        type=Duration(),
        default=spell_duration(_FEEDS.feed_timeout),
        help="For a feed's whole reply.",
    ),
    click.option(
        "--lookups-per-hour",
        type=click.IntRange(0, 3000),
        default=_FEEDS.lookups_per_hour,
        help="Requests to Flickr about followed and rising events.",
    ),
    _service("google_news_url", "Where Google News is searched; it sets the language."),
    _service("flickr_feed_url", "Of Flickr's public feed."),
    _service("flickr_api_url", "Of Flickr's API."),
)

alert_options = option_group(
    "alerts",
    AlertSettings,
    click.option(
        "--webhook", "webhooks", type=WebAddress(), multiple=True, help="POST alerts here as JSON."
    ),
    click.option(
        "--notify",
        metavar="APPRISE_URL",
        multiple=True,
        help="Slack, e-mail and many more, such as slack://A/B/C. Prefer COPMHT_NOTIFY.",
    ),
    click.option("--web-url", type=WebAddress(), help="Link alerts to the web view at this URL."),
    click.option(
        "--stall-after",
        type=Duration(),
        default=spell_duration(_ALERTS.stall_after),
        help="Say so when the feeds or the tracker stand still this long; 0: never.",
    ),
)

reason_option = click.option(
    "--reason",
    "reasons",
    type=click.Choice(REASONS),
    multiple=True,
    help="Deliver only these alerts.",
)
test_option = click.option("--test", is_flag=True, help="Send each receiver a trial alert; exit.")
