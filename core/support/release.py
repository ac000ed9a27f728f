"""Which release this is."""

from functools import cache


@cache
def release() -> str:
    """The version number."""
    from importlib.metadata import version  # slow enough to notice at start-up

    return version("consilium")
