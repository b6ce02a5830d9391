"""The exception for a user's mistake."""


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the place and the mend.

    Any other exception from maniport is a fault of its own.
    """
