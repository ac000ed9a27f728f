"""Decision rules: which finding some scores give, how sure it is, and how serious.

Nothing else counts findings. Colours, sorting, summaries and exports ask a task's rule.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from core.support.types import Array

type Thresholds = Mapping[str, float]

SURE_DISSENT = 0.6
"""A member this confident of another finding makes the ensemble uncertain."""
COVERAGE = 0.9
"""How often the answers that remain possible hold the truth, for each finding separately."""

_POSSIBLE_FROM = 0.1
"""The share from which a finding stays possible, for models that come with no fitted value."""
_NEAR_THRESHOLD = "low confidence: the score lies in the range where the models are often wrong"


class Severity(IntEnum):
    """How much a result asks of the reader, from least to most."""

    NOT_ASSESSED = 0
    HARMLESS = 1
    UNGRADED = 2
    """Nobody has said whether this finding is serious, so it is never shown as harmless."""
    POSSIBLY_SERIOUS = 3
    SERIOUS = 4


@dataclass(frozen=True)
class Finding:
    """An answer that a task can give. It stands for one label of the data, or for several.

    `serious` is None where nobody has said.
    """

    name: str
    headline: str
    labels: tuple[str, ...]
    serious: bool | None = False

    @property
    def severity(self) -> Severity:
        """The severity of a confident answer."""
        return {True: Severity.SERIOUS, False: Severity.HARMLESS, None: Severity.UNGRADED}[self.serious]


@dataclass(frozen=True)
class Alarm:
    """Labels that must not be missed, which get a threshold of their own."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """What a rule makes of the ensemble's scores.

    Attributes
    ----------
    confidence
        The finding's share once any threshold is moved to one half.
    doubt
        Why the answer is uncertain, or None if it is not.
    possible
        If it is uncertain, the findings that remain possible, the likeliest first.
    flagged
        The independent findings that reach their thresholds, the most urgent first.
    """

    probabilities: Array
    finding: Finding
    confidence: float
    doubt: str | None
    possible: tuple[Finding, ...] = ()
    flagged: tuple[str, ...] = ()


@dataclass(frozen=True)
class Score:
    """The one number that stands beside an answer: what it scores, and the threshold that it is held to."""

    name: str
    labels: tuple[str, ...]
    value: float
    threshold: float | None


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """A task's labels with their plain words, its findings and its alarms."""

    labels: Mapping[str, str]
    findings: tuple[Finding, ...]
    alarms: tuple[Alarm, ...]

    @abstractmethod
    def decide(self, thresholds: Thresholds, confident_from: float, members: Sequence[Array]) -> Verdict:
        """Average the members' probabilities, which follow `labels`, and weigh the result."""

    @abstractmethod
    def leading(self, thresholds: Thresholds, probabilities: Mapping[str, float]) -> Score:
        """The score to print, and to draw the heat map for."""

    def assessed(self, thresholds: Thresholds) -> tuple[str, ...]:
        """The labels that get a score."""
        return tuple(self.labels)

    def answer(self, thresholds: Thresholds, probabilities: Mapping[str, float]) -> Finding:
        """The finding that one member's probabilities give."""
        vector = np.array([probabilities.get(label, 0) for label in self.labels])
        return self.decide(thresholds, 0, [vector]).finding

    def severity(self, finding: Finding, possible: Sequence[Finding]) -> Severity:
        """Doubt between harmless findings alarms nobody; doubt about a serious one always does."""
        if not possible:
            return finding.severity
        return min(max(each.severity for each in (finding, *possible)), Severity.POSSIBLY_SERIOUS)

    def urgency(self, finding: Finding) -> int:
        """A finding's rank among the task's: the first alarm's is highest, then the last declared."""
        leads = bool(self.alarms) and bool(set(finding.labels) & set(self.alarms[0].labels))
        return len(self.findings) if leads else self.findings.index(finding)

    def noun(self, finding: Finding) -> str:
        """A finding's name within a sentence."""
        words = next(
            (alarm.name for alarm in self.alarms if alarm.labels == finding.labels),
            self.labels[finding.labels[0]] if finding.labels else finding.headline,
        )
        return words[0].lower() + words[1:] if words[1:2].islower() else words

    def _share(self, probabilities: Array, labels: Sequence[str]) -> float:
        order = list(self.labels)
        return float(sum(probabilities[order.index(label)] for label in labels))


class OneOf(Rule):
    """Exactly one finding holds. Of two, the first alarm's threshold decides; of more, the likeliest."""

    def decide(self, thresholds: Thresholds, confident_from: float, members: Sequence[Array]) -> Verdict:
        """Average the members' probabilities, which follow `labels`, and weigh the result."""
        probabilities = np.mean(members, axis=0)
        finding, confidence = self._best(thresholds, probabilities)
        doubt = _NEAR_THRESHOLD if confidence < confident_from else None
        votes = (self._best(thresholds, member) for member in members)
        dissent = [own for own, sure in votes if own is not finding and sure >= SURE_DISSENT]
        if dissent:
            doubt = "split ensemble: the models disagree"
        for alarm in self.alarms if not finding.serious else ():
            score, threshold = self._share(probabilities, alarm.labels), thresholds[alarm.name]
            if score >= threshold and not set(alarm.labels) & set(finding.labels):
                dissent.append(max(self._of(alarm), key=lambda each: self._share(probabilities, each.labels)))
                doubt = (
                    f"low confidence: {alarm.name} is not ruled out, "
                    f"as its score {score:.2f} reaches the threshold {threshold:.2f}"
                )
        possible = self._possible(thresholds, probabilities, finding, dissent) if doubt else ()
        return Verdict(probabilities, finding, confidence, doubt, possible)

    def leading(self, thresholds: Thresholds, probabilities: Mapping[str, float]) -> Score:
        """Of two findings, the second is scored whatever the answer; of more, the likeliest."""
        binary = len(self.findings) == 2
        finding = self.findings[1] if binary else self.answer(thresholds, probabilities)
        value = sum(probabilities[label] for label in finding.labels)
        return Score(
            self.noun(finding), finding.labels, value, thresholds[self.alarms[0].name] if binary else None
        )

    def possible_thresholds(self, probabilities: Array, labels: Sequence[str]) -> dict[str, float]:
        """From held-out images, the share above which each finding stays possible (conformal, by class)."""
        fitted = {}
        for finding in self.findings:
            rows = probabilities[np.isin(labels, finding.labels)]
            if shares := [self._share(row, finding.labels) for row in rows]:
                fitted[_possible_key(finding)] = score_reached(np.array(shares), COVERAGE)
        return fitted

    def _of(self, alarm: Alarm) -> list[Finding]:
        return [each for each in self.findings if set(each.labels) & set(alarm.labels)]

    def _best(self, thresholds: Thresholds, probabilities: Array) -> tuple[Finding, float]:
        shares = np.array([self._share(probabilities, finding.labels) for finding in self.findings])
        if len(shares) == 2:
            threshold = thresholds[self.alarms[0].name]
            shares *= (threshold, 1 - threshold)
        best = len(shares) - 1 - int(shares[::-1].argmax())  # a tie goes to the finding
        return self.findings[best], float(shares[best] / shares.sum())

    def _possible(
        self, thresholds: Thresholds, probabilities: Array, finding: Finding, dissent: Sequence[Finding]
    ) -> tuple[Finding, ...]:
        """The answer, its nearest rival, whatever raised the doubt, and all that reach their own share."""
        share = {each: self._share(probabilities, each.labels) for each in self.findings}
        rivals = sorted(
            (each for each in self.findings if each is not finding), key=lambda each: -share[each]
        )
        return finding, *(
            each
            for each in rivals
            if each is rivals[0]
            or each in dissent
            or share[each] >= thresholds.get(_possible_key(each), _POSSIBLE_FROM)
        )


class Independent(Rule):
    """Any number of findings may hold, each by its own threshold.

    `labels` lists them, the most urgent first, and each has an alarm of its own name. One without a threshold
    is not assessed. The two `findings` say that none was flagged, and that some were.
    """

    def assessed(self, thresholds: Thresholds) -> tuple[str, ...]:
        """The labels that get a score."""
        return tuple(label for label in self.labels if label in thresholds)

    def decide(self, thresholds: Thresholds, confident_from: float, members: Sequence[Array]) -> Verdict:
        """Average the members' probabilities, which follow `labels`, and weigh the result."""
        probabilities = np.mean(members, axis=0)
        margins = self._margins(thresholds, dict(zip(self.labels, probabilities.tolist(), strict=True)))
        flagged = tuple(label for label, margin in margins.items() if margin >= 0.5)
        strongest = max(margins.values())
        confidence = strongest if flagged else 1 - strongest
        finding, other = self.findings[::-1] if flagged else self.findings
        if confidence < confident_from:
            return Verdict(probabilities, finding, confidence, _NEAR_THRESHOLD, (finding, other), flagged)
        return Verdict(probabilities, finding, confidence, None, (), flagged)

    def leading(self, thresholds: Thresholds, probabilities: Mapping[str, float]) -> Score:
        """The finding furthest above its threshold, or else nearest to it."""
        margins = self._margins(thresholds, probabilities)
        label = max(margins, key=margins.__getitem__)
        return Score(self.labels[label].lower(), (label,), probabilities[label], thresholds[label])

    def _margins(self, thresholds: Thresholds, probabilities: Mapping[str, float]) -> dict[str, float]:
        """Each score with its odds divided by its threshold's, so that one half is the line for all."""
        pairs = {label: (probabilities[label], thresholds[label]) for label in self.assessed(thresholds)}
        return {label: p * (1 - t) / (p * (1 - t) + (1 - p) * t) for label, (p, t) in pairs.items()}


def score_reached(scores: Array, share: float) -> float:
    """The highest of some scores that a share of further ones is expected to reach (split conformal)."""
    rank = int((1 - share) * (len(scores) + 1) + 1e-9)
    return float(np.sort(scores)[np.clip(rank - 1, 0, len(scores) - 1)])


def _possible_key(finding: Finding) -> str:
    return f"{finding.name} possible"
