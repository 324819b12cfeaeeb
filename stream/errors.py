"""Failures that are expected. Each message is one line that says what to do."""


class StreamError(Exception):
    """The command cannot go on; it prints the message and exits."""


class LogUnavailable(StreamError):
    """The broker did not answer. A later try may work."""


class CommitFailed(LogUnavailable):
    """A commit was refused or its outcome is unknown. The writer is of no further use."""
