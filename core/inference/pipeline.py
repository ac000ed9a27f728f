"""One image before the models. The window, the command line and training all go through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from core.inference import heads, perceptron, probe
from core.inference.heat import heat_map
from core.inference.input_check import InputCheck
from core.inference.manifest import softmax
from core.inference.nuclei import nuclei_mask
from core.inference.opinion import MemberOpinion, Opinion
from core.inference.store import ModelStore
from core.inference.thresholds import thresholds_in_force
from core.inference.zones import lung_zone
from core.io import Image
from core.processing.methods import geometry
from core.processing.steps import Stages, Step, Supplied
from core.processing.steps.common import ORIGINAL, REGION
from core.support.errors import ModelError, describe
from core.support.once import Once
from core.support.types import Array
from core.tasks import task_named, tasks_for
from core.tasks.declaration import FeatureSet, Head, Machine, Member, Network, Probe, Task


class Inference:
    """Every result for one image, computed on demand and once. Threads may share it."""

    def __init__(self, image: Image, store: ModelStore) -> None:
        self.image, self.store = image, store
        self._once = Once()
        self._start: dict[Step, Array] = {ORIGINAL: image.display, REGION: geometry.WHOLE}
        self._results, self._checks = Once(self._start), Once()

    # These two refer back to this object. Kept, they would hold its pixels until a garbage collection.
    @property
    def stages(self) -> Stages:
        """The results of steps at their default settings."""
        return Stages(self._results, self._supply)

    @property
    def input_check(self) -> InputCheck:
        """The checks of what kind of image this is."""
        return InputCheck(self.image, self.stages, self.store, self._checks)

    def experiment(self, known: Mapping[Step, Array] | None = None) -> Stages:
        """Stages that start from results of the user's own. The models never see these."""
        return Stages({**self._start, **(known or {})}, self._supply)

    def features(self, features: FeatureSet) -> Array:
        """A feature set's values on the whole image."""
        return np.array(list(features.measure(self.stages[features.source]).values()))

    def outputs(self, task: Task, member: Member) -> dict[str, Array]:
        """A member's raw logits, and its map if it has one."""
        if isinstance(member, Head):
            # Tasks that list the same trunk get the same session, and so share its one pass.
            trunk = self.store.network(task.name, member.trunk.name)
            return heads.select(member, self._once.get(trunk, lambda: trunk.run(self.stages[member.input])))
        return self._once.get(member, lambda: self.run(task, member, self.stages[member.input]))

    def run(self, task: Task, member: Member, model_input: Array) -> dict[str, Array]:
        """A member's outputs for any input of its usual form. Nothing is kept."""
        if isinstance(member, Head):
            return heads.select(member, self.run(task, member.trunk, model_input))
        if isinstance(member, Network):
            return self.store.network(task.name, member.name).run(model_input)
        weights = self.store.arrays(task.name, member.name)
        if isinstance(member, Machine):
            features = np.array(list(member.features.measure(model_input).values()))
            return {"logits": perceptron.logits(weights, features)}
        return probe.outputs(weights, self.store.network(task.kind.home, "describer"), model_input)

    def ensemble(self, task: Task) -> list[Member]:
        """The members whose mean is the task's opinion."""
        return [task.member(name) for name in self.store.manifest(task.name).ensemble]

    def member_opinion(self, task: Task, member: Member) -> MemberOpinion:
        """One member's probabilities. Its failure is a result too, so that the others carry on."""
        manifest = self.store.manifest(task.name)
        in_ensemble = member.name in manifest.ensemble
        try:
            probabilities = manifest.calibrations[member.name].apply(self.outputs(task, member)["logits"])
            if not np.isfinite(probabilities).all():
                raise ModelError("the model gave no finite answer")
        except Exception as error:
            return MemberOpinion(member, in_ensemble, None, describe(error))
        return MemberOpinion(member, in_ensemble, self._assessed(task, probabilities))

    def opinion(
        self, task: Task, all_models: bool = False, thresholds: Mapping[str, float] | None = None
    ) -> Opinion:
        """The ensemble's answer for an image of any kind, by default at the thresholds in force."""
        asked = task.members if all_models else self.ensemble(task)
        members = tuple(self.member_opinion(task, member) for member in asked)
        voters = [each for each in members if each.in_ensemble]
        failure = next((f"{each.member.title} failed: {each.error}" for each in voters if each.error), None)
        votes = [
            np.array([each.probabilities.get(label, 0) for label in task.labels])
            for each in voters
            if each.probabilities
        ]
        if not votes:
            return Opinion(task, "error", failure, members=members)
        thresholds = thresholds or thresholds_in_force(self.store, task)
        verdict = task.rule.decide(thresholds, self.store.manifest(task.name).confident_from, votes)
        doubt = f"incomplete ensemble: {failure}" if failure else verdict.doubt
        opinion = Opinion(
            task,
            "uncertain" if doubt else "ok",
            doubt,
            verdict.finding,
            self._assessed(task, verdict.probabilities),
            members,
            self.subtypes(task) if task.subtypes and verdict.finding.serious and not failure else None,
            self.image.notices,
            thresholds,
            verdict.possible or (task.findings if failure else ()),
            verdict.flagged,
        )
        return replace(opinion, locations=self._locations(task, opinion))

    def evidence(self, task: Task, labels: Sequence[str], opinion: Opinion) -> Array:
        """The heat map of some labels, from 0 to 1 over the whole image."""
        maps = [
            (found, self.stages[each.member.input.box] if each.member.input.box else geometry.WHOLE)
            for each in opinion.members
            if each.in_ensemble and each.probabilities and (found := self._map(task, each.member)) is not None
        ]
        return heat_map(task, labels, opinion.score(labels) or 0, maps)

    def _map(self, task: Task, member: Member) -> Array | None:
        if not isinstance(member, Probe):
            return self.outputs(task, member).get("map")
        head, describer = (
            self.store.arrays(task.name, member.name),
            self.store.network(task.kind.home, "describer"),
        )
        return self._once.get(
            (member, "map"), lambda: probe.seamless_map(head, describer, self.stages[member.input])
        )

    def _assessed(self, task: Task, probabilities: Array) -> dict[str, float]:
        shares = _by_name(task.labels, probabilities)
        return {
            label: shares[label] for label in task.rule.assessed(self.store.manifest(task.name).thresholds)
        }

    def _locations(self, task: Task, opinion: Opinion) -> dict[str, str]:
        if not (opinion.finding and opinion.finding.serious and task.kind.scores):
            return {}
        found: dict[str, tuple[str, ...]] = {label: (label,) for label in opinion.flagged} or {
            opinion.finding.name: opinion.finding.labels
        }
        return {
            name: lung_zone(
                self.evidence(task, labels, opinion), self.stages[task.kind.scores], self.image.directions
            )
            for name, labels in found.items()
            if labels[0] in task.located
        }

    def subtypes(self, task: Task) -> dict[str, float]:
        """The ensemble networks' mean share for each subtype."""
        extra = (self.outputs(task, member)["logits"][len(task.labels) :] for member in self.ensemble(task))
        return _by_name(task.subtypes, np.mean([softmax(logits) for logits in extra if logits.size], axis=0))

    def triage(self, task: Task | None) -> tuple[tuple[Task, ...], str | None]:
        """The tasks to ask, which are the nearest kind's unless one is named, and any reason to refuse."""
        if self.image.slide is not None:
            return (), "this is a whole slide, and the models judge its fields; analyse it per series"
        if task is not None:
            return (task,), self.input_check.objection(task.kind)
        tasks = tasks_for(kind := self.input_check.nearest())
        objection = self.input_check.objection(kind, chosen=False)
        return tasks, objection or (unnamed(tasks[0]) if tasks[0].confirmation else None)

    def opinions(
        self, task: Task | None = None, all_models: bool = False, force: bool = False
    ) -> list[Opinion]:
        """An opinion for each task that applies, or a refusal.

        `force` adds the numbers to a refusal, except for a task that must be named first.
        """
        try:
            tasks, objection = self.triage(task)
            if task is None and tasks and tasks[0].confirmation:
                asks = objection == unnamed(tasks[0])
                return [Opinion(None, "refused", objection, question=tasks[0] if asks else None)]
            if objection and not (force and tasks):
                return [Opinion(task, "refused", objection)]
            return [self._checked(each, objection, all_models, force) for each in tasks]
        except Exception as error:
            return [Opinion(task, "error", describe(error))]

    def too_young(self, task: Task) -> str | None:
        """Why a task gives no opinion on a patient of the file's age."""
        age = self.image.acquisition.age_years
        if age is None or task.youngest is None or age >= task.youngest:
            return None
        return (
            f"the file gives an age under {task.youngest}, and this task has learned from almost no children"
        )

    def _checked(self, task: Task, objection: str | None, all_models: bool, force: bool) -> Opinion:
        objection = objection or self.too_young(task)
        if objection and not force:
            return Opinion(task, "refused", objection)
        opinion = self.opinion(task, all_models)
        if not objection and opinion.status == "ok" and (doubt := self.input_check.doubt(task.kind)):
            return replace(opinion, status="uncertain", reason=doubt, possible=task.findings)
        return refused(opinion, objection)

    def _supply(self, step: Supplied) -> Array:
        return self._once.get(
            (step.source, step.task, step.name, step.labels), lambda: self._ask_models(step)
        )

    def _ask_models(self, step: Supplied) -> Array:
        if step.source == "nuclei":
            return nuclei_mask(self.image, self.store)
        task = task_named(step.task)
        if step.source == "fitted":
            return self.store.arrays(task.name, step.name)["values"]
        if step.source == "segmenter" and task.kind.segmenter:
            scores: Array = self.outputs(task, task.kind.segmenter)["map"][0]
            return scores
        opinion = self.opinion(task)
        if opinion.finding is None:
            raise ModelError(opinion.reason)
        if step.source == "opinion":
            return np.array(bool(opinion.finding.serious))
        assert opinion.leading is not None
        return self.evidence(task, step.labels or opinion.leading.labels, opinion)


def unnamed(task: Task) -> str:
    """Why tissue gets no opinion until its task is named."""
    return (
        f"this looks like an {task.kind.title}, and the models cannot tell the organ; "
        f"name it with the task {task.name}, or with a task that you have taught"
    )


def refused(opinion: Opinion, objection: str | None) -> Opinion:
    """The opinion, marked as refused if there is an objection to the image."""
    return replace(opinion, status="refused", reason=objection) if objection and opinion.finding else opinion


def _by_name(names: Iterable[str], shares: Array) -> dict[str, float]:
    return dict(zip(names, shares.tolist(), strict=True))
