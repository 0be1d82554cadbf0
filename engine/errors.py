"""The one error that users are meant to read."""


class JointGapError(Exception):
    """A fault that the user can mend. The message is one sentence: the file, the cause and the remedy."""
