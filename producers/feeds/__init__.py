"""Live sources: news feeds, Flickr and Mastodon, from a reply's bytes to polite polling."""
