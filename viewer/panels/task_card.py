"""One task's opinion: the answer, what its numbers mean, and each member."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton

from core.inference import wording
from core.inference.opinion import MemberOpinion, Opinion, printed
from core.inference.store import ModelStore
from core.inference.verdict import member_answer
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.widgets import theme
from viewer.widgets.bars import Bar


class TaskCard(QFrame):
    """Starts empty and fills in as members and then the ensemble answer."""

    card_requested = Signal()

    def __init__(self, task: Task, store: ModelStore) -> None:
        super().__init__()
        self.setObjectName("card")
        self._task, manifest = task, store.manifest(task.name)
        self._thresholds = manifest.thresholds
        self._binary = len(task.findings) == 2
        self.headline, self.score = (
            theme.label("Working…", "headline"),
            theme.label(role="headline", wrap=False),
        )
        self.reason, self.subtype, self.failures = (
            theme.label(role="notice"),
            theme.label(),
            theme.label(role="notice"),
        )
        self.labels = (
            {label: Bar(words, task.labels.values()) for label, words in task.labels.items()}
            if len(task.labels) > 2
            else {}
        )
        threshold = manifest.thresholds[task.alarms[0].name] if self._binary else None
        titles = [member.title for member in task.members]
        self.members = {
            member: Bar(
                member.title,
                titles,
                f"{accuracy:.0%}" if (accuracy := wording.accuracy(store, task, member)) else "",
                threshold,
            )
            for member in task.members
        }
        self._published = [member for member in task.members if member.published]
        self.paper_mean = (
            Bar("The paper's mean", titles, " " * bool(store.card(task.name)), threshold)
            if self._binary and len(self._published) > 1
            else None
        )
        details = QPushButton("Model card", flat=True)
        details.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        details.clicked.connect(self.card_requested)

        layout = theme.column(
            theme.row(theme.label(task.title.upper(), "caption"), details),
            theme.row(self.headline, self.score),
            self.reason,
            self.subtype,
            theme.label(" ".join(wording.threshold_sentences(store, task)), "small"),
            theme.column(*self.labels.values(), spacing=0),
            margin=10,
            spacing=4,
        )
        for note in filter(None, (wording.caveat(store, task), task.assumption)):
            layout.addWidget(theme.label(note, "small"))
        for title, inside in (("In the ensemble", True), ("Shown for comparison, not counted", False)):
            bars = [
                bar for member, bar in self.members.items() if (member.name in manifest.ensemble) == inside
            ]
            if bars:
                heading = theme.row(
                    theme.label(title, "small"),
                    theme.label("accuracy" if inside and bars[0].aside else "", "small", wrap=False),
                )
                layout.addLayout(theme.column(heading, *bars, spacing=0))
        if self.paper_mean:
            layout.addWidget(self.paper_mean)
        for bar in self.members.values():
            bar.setToolTip("The last column is this model's balanced accuracy on the test images.")
        layout.addWidget(self.failures)
        layout.addWidget(
            theme.label(f"Not assessed: {task.not_assessed[0].lower()}{task.not_assessed[1:]}", "small")
        )
        self.setLayout(layout)
        self.show_results(None, [])

    def show_results(self, opinion: Opinion | None, members: list[MemberOpinion]) -> None:
        """Show what has arrived."""
        members = [*members, *(opinion.members if opinion else ())]
        for each in members:
            self._show_member(each)
        scores = [score for member in self._published if (score := self.members[member].value) is not None]
        if self.paper_mean and len(scores) == len(self._published):
            self.paper_mean.show_value(float(np.mean(scores)))
        errors = dict.fromkeys(f"{each.member.title}: {each.error}." for each in members if each.error)
        theme.set_text(self.failures, "\n".join(errors))
        subtype, choices = opinion.subtype if opinion else None, ", ".join(self._task.subtypes)
        theme.set_text(self.subtype, subtype and f"Type most like: {subtype} (of {choices} only).")
        theme.set_text(self.reason, sentence(opinion.reason) if opinion and opinion.reason else None)
        if opinion is None:
            return
        finding = opinion.finding
        sure = finding is not None and opinion.status == "ok"
        colour = theme.TEXT if not sure else theme.SERIOUS if finding and finding.serious else theme.CALM
        self.headline.setText(opinion.headline)
        self.score.setText(printed(opinion.headline_score))
        for widget in (self.headline, self.score):
            widget.setStyleSheet(f"color: {colour}")
        for label, bar in self.labels.items():
            bar.show_value(
                opinion.score([label]), theme.SERIOUS if self._task.finding_of(label).serious else theme.CALM
            )

    def _show_member(self, opinion: MemberOpinion) -> None:
        bar = self.members[opinion.member]
        if opinion.probabilities is None:
            bar.show_value(None, theme.SERIOUS, "failed")
            return
        finding, share, words = member_answer(self._task, self._thresholds, opinion.probabilities)
        bar.show_value(share, theme.SERIOUS if finding.serious else theme.CALM, words)
