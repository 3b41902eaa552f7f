"""The one kind of error that is shown to the owner instead of a traceback."""


class Problem(Exception):
    """Something that the owner can mend. Its text says what is wrong and how."""
