"""From the user's settings to the sources that they mean."""

import logging
from collections.abc import Iterator
from urllib.parse import quote

from producers.feeds.client import service_of
from producers.feeds.settings import FeedSettings
from producers.feeds.sources import (
    SOCIAL_PAGE,
    Feed,
    FlickrSearch,
    Source,
    flickr_feed_params,
    query_tags,
    spellings,
)
from producers.feeds.text import as_tag

logger = logging.getLogger(__name__)


def sources_for(settings: FeedSettings) -> list[Source]:
    if not settings.queries and (settings.google_news or settings.mastodon):
        logger.warning("Google News and Mastodon are asked only about queries; there are none.")
    asked = query_tags(settings)
    sources: list[Source] = [Feed(service_of(url), url, asked=asked) for url in settings.feeds]
    for query in settings.queries:
        sources += _searches(settings, query, asked)
    return list({source.name: source for source in sources}.values())


def _searches(settings: FeedSettings, query: str, asked: frozenset[str]) -> Iterator[Source]:
    if settings.google_news:
        yield Feed(f"google-news:{query}", settings.google_news_url, {"q": query}, query=query)
    if settings.flickr and settings.flickr_key:
        yield FlickrSearch(f"flickr-search:{query}", settings, query, asked)
    elif settings.flickr:
        for tags in spellings(query):
            name, params = f"flickr:{','.join(tags)}", flickr_feed_params(tags)
            yield Feed(name, settings.flickr_feed_url, params, asked, SOCIAL_PAGE, query)
    for server in settings.mastodon:
        url = f"{server.rstrip('/')}/tags/{quote(as_tag(query))}.rss"
        yield Feed(service_of(url), url, asked=asked, page_size=SOCIAL_PAGE, query=query)
