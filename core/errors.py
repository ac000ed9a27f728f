"""Failures whose message is written for the user."""


class ConsiliumError(Exception):
    """A failure that is shown as it stands, without a traceback."""


class UnreadableImageError(ConsiliumError):
    """A file holds no picture that can be shown."""


class ModelError(ConsiliumError):
    """A model is missing, damaged or failed to run."""


class UsageError(ConsiliumError):
    """A name or a value given by the user is not allowed."""


class DatasetError(ConsiliumError):
    """A folder of labelled images cannot be used as it is."""


def describe(error: Exception) -> str:
    """A failure in words for the user."""
    if isinstance(error, ConsiliumError):
        return str(error)
    return f"an unexpected error occurred ({type(error).__name__}: {error})"
