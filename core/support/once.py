"""A cache whose entries are each computed once, however many threads ask."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

_MISSING: Any = object()


class Once:
    """Threads that want the same entry wait for the first; other entries are not held up.

    An entry may ask for other entries, as long as none leads back to itself.
    """

    def __init__(self, known: Mapping[Any, Any] | None = None) -> None:
        self._values: dict[Hashable, Any] = dict(known or {})
        self._locks: dict[Hashable, threading.Lock] = {}

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """The entry for `key`. A failure is not kept, so the next caller tries again."""
        with self._locks.setdefault(key, threading.Lock()):
            value: T = self._values.get(key, _MISSING)
            if value is _MISSING:
                self._values[key] = value = compute()
            return value

    def peek(self, key: Hashable) -> Any:
        """The entry for `key` if it has been computed, or else None. It never waits."""
        return self._values.get(key)

    def drop(self, key: Hashable) -> None:
        """Forget an entry."""
        self._values.pop(key, None)
        self._locks.pop(key, None)
