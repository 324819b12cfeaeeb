"""The one error that a producer shows to its user."""


class InputError(Exception):
    """Work cannot go on. The message is one line that names the cause and, if it can, the fix."""
