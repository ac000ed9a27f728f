"""The details of one task's opinion: every score, what it means, and what was not assessed."""

from collections.abc import Callable, Sequence
from html import escape

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout, QPushButton

from core.inference import wording
from core.inference.opinion import MemberOpinion, Opinion
from core.inference.store import ModelStore
from core.support.errors import sentence
from core.tasks.declaration import Task
from core.tasks.rules import Independent, Score
from viewer.widgets import severity, theme
from viewer.widgets.bars import Bar


class TaskCard(QFrame):
    """Made for an opinion that has scores. Members outside the ensemble fill in as they answer."""

    card_requested = Signal()
    heat_map_chosen = Signal(str)

    def __init__(self, task: Task, opinion: Opinion, score: Score, store: ModelStore) -> None:
        super().__init__()
        self.setObjectName("card")
        self.opinion, self._task, self._score = opinion, task, score
        titles = [member.title for member in task.members]
        self.members = {member: Bar(member.title, titles, score.threshold) for member in task.members}
        self._published = [member for member in task.members if member.published]
        self.paper_mean = (
            Bar("The paper's mean", titles, score.threshold)
            if score.threshold is not None and len(self._published) > 1
            else None
        )
        self.labels, self.failures = self._label_bars(), theme.label(role="notice")
        layout = theme.column(_heading(task.title, self.card_requested.emit), margin=8, spacing=4)
        subtype = (
            opinion.subtype and f"type most like: {opinion.subtype} (of {', '.join(task.subtypes)} only)"
        )
        for words, role in ((opinion.reason, "notice"), (subtype, "")):
            if words:
                layout.addWidget(theme.label(sentence(words), role))
        layout.addLayout(theme.column(*self.labels.values(), spacing=0))
        voters = {each.member for each in opinion.members if each.in_ensemble}
        for title, inside in (
            (f"Each model's score for {score.name}", True),
            ("For comparison, not counted", False),
        ):
            if bars := [bar for member, bar in self.members.items() if (member in voters) == inside]:
                layout.addLayout(theme.column(theme.label(title, "small"), *bars, spacing=0))
        if self.paper_mean:
            layout.addWidget(self.paper_mean)
        layout.addWidget(self.failures)
        notes = (
            *self._threshold_notes(store),
            wording.caveat(store, task),
            task.assumption,
            f"Not assessed by this task: {opinion.not_assessed}",
        )
        for note in filter(None, notes):
            layout.addWidget(theme.label(note, "small"))
        self.setLayout(layout)

    def show_members(self, members: Sequence[MemberOpinion]) -> None:
        """Show the members that have answered."""
        members = [*members, *self.opinion.members]
        for each in members:
            bar, shares = self.members[each.member], each.probabilities
            if shares is None:
                bar.show_value(None, theme.SERIOUS, "failed")
            else:
                value, threshold = sum(shares[label] for label in self._score.labels), self._score.threshold
                finding = (
                    self._task.rule.answer(self.opinion.thresholds, shares)
                    if threshold is None
                    else self._task.findings[value >= threshold]
                )
                bar.show_value(value, severity.colour(finding.severity))
        scores = [score for member in self._published if (score := self.members[member].value) is not None]
        if self.paper_mean and len(scores) == len(self._published):
            self.paper_mean.show_value(float(np.mean(scores)))
        errors = dict.fromkeys(f"{each.member.title}: {each.error}." for each in members if each.error)
        theme.set_text(self.failures, "\n".join(errors))

    def _threshold_notes(self, store: ModelStore) -> list[str]:
        """Of independent findings, those that are listed above; each one's bar has its own as a tooltip."""
        sentences = wording.threshold_sentences(store, self._task)
        if not isinstance(self._task.rule, Independent):
            return sentences
        by_label = dict(zip(self.labels, sentences, strict=True))
        for label, bar in self.labels.items():
            bar.setToolTip(f"<p>{escape(by_label[label])} Click to see its heat map.</p>")
        return [by_label[label] for label in self.opinion.flagged or self._score.labels]

    def _label_bars(self) -> dict[str, Bar]:
        """The ensemble's score for each label, unless the one score says it all."""
        task, opinion, bars = self._task, self.opinion, {}
        independent = isinstance(task.rule, Independent)
        for label, value in (
            (opinion.probabilities or {}).items() if independent or len(task.labels) > 2 else ()
        ):
            threshold = opinion.thresholds[label] if independent else None
            bars[label] = bar = Bar(task.labels[label], task.labels.values(), threshold)
            finding = task.findings[label in opinion.flagged] if independent else task.finding_of(label)
            bar.show_value(value, severity.colour(finding.severity))
            if independent:
                bar.setCursor(Qt.CursorShape.PointingHandCursor)
                bar.clicked.connect(lambda label=label: self.heat_map_chosen.emit(f"heatmap-{label}"))
        return bars


class VolumeCard(QFrame):
    """What goes with a volume's opinion. Its task's figures and members are those for single slices."""

    card_requested = Signal()

    def __init__(self, opinion: Opinion) -> None:
        super().__init__()
        self.setObjectName("card")
        left_out = opinion.not_assessed and f"Not assessed: {opinion.not_assessed}"
        notes = (theme.label(each, "small") for each in (*opinion.notices, left_out) if each)
        heading = _heading("The volume as a whole", self.card_requested.emit)
        self.setLayout(theme.column(heading, *notes, margin=8, spacing=4))


def _heading(title: str, open_card: Callable[[], None]) -> QLayout:
    button = QPushButton("Model card", flat=True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.clicked.connect(lambda: open_card())
    return theme.row(theme.label(title.upper(), "caption"), button)
