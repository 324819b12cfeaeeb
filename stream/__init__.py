"""The log, the consumer, its subscribers and the command line."""
