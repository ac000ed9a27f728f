"""Failures whose message is written for the user."""

from core.support.error_log import log_fault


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


class StoreError(ConsiliumError):
    """What a user has stored cannot be read or written."""


def sentence(text: str) -> str:
    """A clause as a sentence."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def describe(error: Exception) -> str:
    """A failure in words for the user. An unexpected one is also logged."""
    if isinstance(error, ConsiliumError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"a file could not be read or written: {error.strerror.lower()}"
    log_fault(error)
    return f"an unexpected error occurred ({type(error).__name__}: {error})"
