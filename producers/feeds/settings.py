"""Which live sources to poll, and how often. Light to import."""

from msgspec import Struct

# World news in English. Publishers set their own terms, which are the user's to check.
DEFAULT_FEEDS = (
    "https://feeds.bbci.co.uk/news/world/rss.xml",
    "https://www.theguardian.com/world/rss",
    "https://rss.nytimes.com/services/xml/rss/nyt/World.xml",
    "https://www.aljazeera.com/xml/rss/all.xml",
    "https://feeds.npr.org/1004/rss.xml",
    "https://feeds.skynews.com/feeds/rss/world.xml",
    "https://rss.dw.com/rdf/rss-en-all",
    "https://www.france24.com/en/rss",
    "https://www.cbsnews.com/latest/rss/world",
    "https://www.euronews.com/rss?format=mrss",
    "https://www.abc.net.au/news/feed/51120/rss.xml",
    "https://timesofindia.indiatimes.com/rssfeedstopstories.cms",
)


class FeedSettings(Struct, frozen=True, kw_only=True):
    queries: tuple[str, ...] = ()
    feeds: tuple[str, ...] = DEFAULT_FEEDS
    google_news: bool = False
    google_news_url: str = "https://news.google.com/rss/search?hl=en-US&gl=US&ceid=US:en"
    flickr: bool = True
    flickr_key: str | None = None
    flickr_feed_url: str = "https://api.flickr.com/services/feeds/photos_public.gne"
    flickr_api_url: str = "https://api.flickr.com/services/rest/"
    mastodon: tuple[str, ...] = ()  # servers
    poll: float = 120.0  # seconds
    feed_timeout: float = 20.0  # seconds
    lookups_per_hour: int = 60
