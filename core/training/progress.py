"""Work through labelled images on every core, with a progress bar."""

from collections.abc import Callable, Sequence

from tqdm import tqdm

from core.support.jobs import in_order


def each[T, R](title: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The function's result for each item, in order."""
    return list(tqdm(in_order(function, items), title, len(items), unit="image", mininterval=1))
