"""The demo: two invented days of news and posts, played through the real pipeline."""
