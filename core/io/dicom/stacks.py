"""Part the slices of one series into stacks, each of which passes through the patient once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from core.io.anatomy import Plane

_SAME_DEPTH_MM = 0.02
_SAME_DEPTH = 0.03
"""As a share of the thickness. The volumes of one series are often rounded or registered apart."""


class Slice(NamedTuple):
    """One picture of a series, as its header describes it.

    `traits` are what may tell two pictures of one place apart, each by a name such as "b" or "echo",
    the most telling first. `number` orders pictures that nothing else does.
    """

    path: str
    frame: int
    plane: Plane | None
    number: float
    traits: Mapping[str, str]


class Stack(NamedTuple):
    """Slices in order. They are `placed` if each has a position of its own; `label` tells stacks apart."""

    slices: Sequence[Slice]
    label: str
    placed: bool


def stacks(slices: Iterable[Slice]) -> Iterator[Stack]:
    """Part slices by orientation, and then wherever a position comes twice."""
    parallel: list[list[Slice]] = []
    for each in sorted(slices, key=lambda each: each.number):
        for group in parallel:
            first = group[0].plane
            if each.plane.is_parallel_to(first) if each.plane and first else each.plane is first:
                group.append(each)
                break
        else:
            parallel.append([each])
    for group in parallel:
        yield from _parted(group, "")


def _parted(slices: list[Slice], label: str) -> Iterator[Stack]:
    places = _places(slices)
    repeats = max(Counter(places).values())
    if repeats == 1:
        order = sorted(range(len(slices)), key=places.__getitem__)
        yield Stack([slices[index] for index in order], label, slices[0].plane is not None)
        return
    # Pictures of one place, or of none, are a sequence in time unless their contrast differs.
    one_place = repeats == len(slices)
    for name in ("echo", "TE", "b") if one_place else slices[0].traits:
        groups = _grouped(slices, [each.traits.get(name, "") for each in slices])
        # A trait with more values than that changes from slice to slice, as acquisition numbers can.
        if 1 < len(groups) <= repeats:
            for value, group in groups.items():
                yield from _parted(group, f"{label}, {name} {value}".strip(", ") if value else label)
            return
    if one_place:
        yield Stack(slices, label, placed=False)
        return
    turns = {place: count(1) for place in places}
    for number, group in _grouped(slices, [next(turns[place]) for place in places]).items():
        yield from _parted(group, f"{label}, stack {number}".strip(", "))


def _places(slices: Sequence[Slice]) -> list[int]:
    """Each slice's rank along the normal. Slices at one depth share theirs."""
    if (first := slices[0].plane) is None:
        return [0] * len(slices)
    depths = [first.depth_mm(each.plane.position) for each in slices if each.plane]
    ranks, rank, last = {}, 0, min(depths)
    tolerance = max(_SAME_DEPTH_MM, _SAME_DEPTH * (first.thickness_mm or 0))
    for depth in sorted(depths):
        rank += depth - last > tolerance
        ranks[depth], last = rank, depth
    return [ranks[depth] for depth in depths]


def _grouped[K: Hashable](slices: Sequence[Slice], keys: Sequence[K]) -> dict[K, list[Slice]]:
    groups: dict[K, list[Slice]] = {}
    for key, each in zip(keys, slices, strict=True):
        groups.setdefault(key, []).append(each)
    return groups
