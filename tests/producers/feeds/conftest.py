from tests.feed_servers import server

__all__ = ["server"]
