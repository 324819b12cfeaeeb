"""The consumer: it reads the story topics, runs a tracker per watch, and commits results."""
