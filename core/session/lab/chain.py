"""A view's steps as the user has set, switched, reordered and added to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count

from core.processing.methods import thresholds
from core.processing.steps import Parameter, Step, common, filters
from core.rendering.catalogue import owner_of, views_of
from core.support.errors import UsageError
from core.tasks.declaration import Member, Task

OPERATIONS = {
    step.name: step
    for step in (
        *(filters.NOISE, filters.BLUR, filters.LOW_CONTRAST, filters.JPEG),
        *(common.GREY, common.REDUCED.on(common.ORIGINAL), common.STRETCH, common.EQUALISED, common.CLAHE),
        *(common.MEDIAN, common.SMOOTH, common.TOGGLE, common.EDGES),
        *(filters.SOBEL, filters.PREWITT, filters.ROBERTS, filters.LAPLACIAN, common.PATTERN),
        Step(
            "otsu",
            "Otsu",
            "Keeps what lies above the level that best splits the histogram in two.",
            thresholds.otsu,
            (common.GREY,),
            gives="mask",
        ),
    )
}
"""The steps that can be added anywhere."""
MOST_LINKS = 60


@dataclass(frozen=True)
class Link:
    """One step in a chain. `inputs` are the ids of earlier links; one that is off hands on its first."""

    id: str
    step: Step
    inputs: tuple[str, ...]
    values: tuple[float, ...]
    on: bool = True
    added: bool = False

    @classmethod
    def of(cls, step: Step, inputs: tuple[str, ...], taken: Collection[str], added: bool = False) -> Link:
        """A link with the step's defaults, and an id that is not taken."""
        names = (step.name if number == 1 else f"{step.name}-{number}" for number in count(1))
        name = next(name for name in names if name not in taken)
        return cls(name, step, inputs, tuple(each.default for each in step.parameters), added=added)

    @property
    def settings(self) -> dict[str, float]:
        """The values by name."""
        return {each.name: value for each, value in zip(self.step.parameters, self.values, strict=True)}


@dataclass(frozen=True)
class Chain:
    """Each link comes after its inputs, and the last is the result. Every change gives a new chain."""

    task: Task | None
    view: str
    links: tuple[Link, ...]

    @classmethod
    def of(cls, view: str, task: Task | None = None) -> Chain:
        """A view's steps as the product runs them."""
        task, links = owner_of(view, task), dict[Step, Link]()
        for step in views_of(task)[view].chain():
            links[step] = Link.of(
                step, tuple(links[each].id for each in step.inputs), [e.id for e in links.values()]
            )
        return cls(task, view, tuple(links.values()))

    def __getitem__(self, name: str) -> Link:
        return next(link for link in self.links if link.id == name)

    @property
    def member(self) -> Member | None:
        """The member whose input this is, if any."""
        members = self.task.members if self.task else ()
        return next((each for each in members if self.view == f"input-{each.name}"), None)

    @property
    def from_model(self) -> bool:
        """Whether any stage shows what a network made of the image."""
        return views_of(self.task)[self.view].from_model

    @property
    def parameters(self) -> list[tuple[Link, Parameter]]:
        """Every parameter of the links that are on."""
        return [(link, each) for link in self.links if link.on for each in link.step.parameters]

    @property
    def stages(self) -> dict[str, Step]:
        """Each link's step by its id, after those that it passes through if it is on."""
        stages: dict[str, Step] = {}
        for link in self.links:
            stages |= {f"{link.id}/{step.name}": step for step in link.step.inside if link.on}
            stages[link.id] = link.step
        return stages

    def is_fixed(self, name: str) -> bool:
        """Whether a link must stay as it is: a source, or the hand-over to a member."""
        return not self[name].inputs or (self.member is not None and name == self.links[-1].id)

    def showing(self, changed: str, stage: str) -> str:
        """The stage to show while a link changes: `stage`, unless that comes too early to be affected."""
        order, (link, inside, _) = [each.id for each in self.links], stage.partition("/")
        return stage if order.index(link) - bool(inside) >= order.index(changed) else changed

    def with_value(self, name: str, parameter: str, value: float) -> Chain:
        """Set one parameter of one link."""
        link = self[name]
        values = tuple(
            each.parse(str(value)) if each.name == parameter else old
            for each, old in zip(link.step.parameters, link.values, strict=True)
        )
        return self._with(replace(link, values=values))

    def with_settings(self, settings: Mapping[str, float]) -> Chain:
        """Set every parameter of these names."""
        chain = self
        for link, parameter in self.parameters:
            if parameter.name in settings:
                chain = chain.with_value(link.id, parameter.name, settings[parameter.name])
        return chain

    def switched(self, name: str) -> Chain:
        """Turn a link off, or on again. An added one is removed."""
        link = self[name]
        if self.is_fixed(name):
            return self
        if link.added:
            return replace(
                self, links=_rewired([each for each in self.links if each is not link], name, link.inputs[0])
            )
        return self._with(replace(link, on=not link.on))

    def with_step(self, operation: str, after: str) -> tuple[Chain, str]:
        """Add a step after a link; also gives its id."""
        if len(self.links) >= MOST_LINKS:
            raise UsageError(f"a chain has at most {MOST_LINKS} steps")
        if self.member is not None and after == self.links[-1].id:
            after = self.links[-1].inputs[0]
        new = Link.of(OPERATIONS[operation], (after,), [link.id for link in self.links], added=True)
        place = self.links.index(self[after]) + 1
        return replace(
            self, links=(*self.links[:place], new, *_rewired(self.links[place:], after, new.id))
        ), new.id

    def moved(self, name: str, later: bool) -> Chain:
        """Swap a link with its neighbour, if nothing else reads the earlier of the two."""
        first = name if later else next(iter(self[name].inputs), name)
        readers = [link for link in self.links if first in link.inputs]
        if len(readers) != 1 or readers[0].inputs.index(first) or (not later and readers[0].id != name):
            return self
        one, other = self[first], readers[0]
        if self.is_fixed(one.id) or self.is_fixed(other.id):
            return self
        place = self.links.index(other)
        links = (
            *(link for link in self.links[:place] if link is not one),
            replace(other, inputs=(one.inputs[0], *other.inputs[1:])),
            replace(one, inputs=(other.id, *one.inputs[1:])),
            *_rewired(self.links[place + 1 :], other.id, one.id),
        )
        return replace(self, links=links)

    def _with(self, new: Link) -> Chain:
        return replace(self, links=tuple(new if link.id == new.id else link for link in self.links))


def _rewired(links: Collection[Link], old: str, new: str) -> tuple[Link, ...]:
    return tuple(
        replace(link, inputs=tuple(new if each == old else each for each in link.inputs)) for link in links
    )
