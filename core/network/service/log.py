"""The service's log. A series goes by the start of its digest, so no line holds a name, an id or a UID."""

import logging

from core.support.error_log import log_fault
from core.support.errors import ConsiliumError, describe

log = logging.getLogger("consilium.service")


def short(series: str) -> str:
    """What the log calls a series. Its folder's name begins with the same."""
    return series[:8]


def reason_of(error: Exception) -> str:
    """A failure in words. An unexpected one gives only its type, as its message could quote a patient."""
    if isinstance(error, ConsiliumError) or (isinstance(error, OSError) and error.strerror):
        return describe(error)
    log_fault(error)
    return f"an unexpected {type(error).__name__}; errors.log has the place"
