"""The lab's side page: what the shown step does, its numbers and plots, and what the models would say."""

import math
from collections.abc import Sequence
from html import escape
from itertools import cycle

import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QLabel, QPushButton, QScrollArea, QWidget

from core.inference.opinion import printed
from core.processing.steps import Parameter
from core.session.lab import pairs
from core.session.lab.controller import Lab, Trial
from core.support.errors import sentence
from viewer.lab.plots import Plots, small_plot
from viewer.widgets import theme

_INKS = (theme.CALM, theme.SERIOUS, "#009e73", "#cc79a7", "#f0e442", theme.TEXT, "#d55e00", "#0072b2")


class LabPage(QScrollArea):
    """Follows the lab."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(widgetResizable=True)
        self._lab, self._offered = lab, list[tuple[str, Parameter]]()
        self.title, self.explanation = theme.label(role="headline"), theme.label()
        self.numbers, self.predictions, self.plots = QLabel(), QLabel(wordWrap=True), Plots(lab)
        self.parameter, self.sweep = QComboBox(), QPushButton("Sweep")
        self.parameter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.sweep.setToolTip("Plot the scores as this parameter runs through its range.")
        for widget in (self.parameter, self.sweep):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.sweep.clicked.connect(lambda: lab.sweep())
        self.parameter.activated.connect(lambda index: lab.aim_sweep(*self._offered[index]))
        self.curves = small_plot(220)
        self.curves.setYRange(0, 1)
        self.experiment = QFrame()
        self.experiment.setObjectName("card")
        self.experiment.setLayout(
            theme.column(
                theme.label(
                    "Experiment: what would the models say? This is not their opinion of the image.", "notice"
                ),
                *(self.predictions, theme.row(self.parameter, self.sweep), self.curves),
                margin=10,
            )
        )
        layout = theme.column(
            self.title, self.explanation, self.numbers, self.plots, self.experiment, margin=8
        )
        layout.addStretch()
        self.setWidget(content := QWidget())
        content.setLayout(layout)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for signal in (lab.stages_changed, lab.readout_changed):
            signal.connect(self._show_readout)
        for signal in (lab.stages_changed, lab.predictions_changed):
            signal.connect(self._show_predictions)

    def _show_readout(self) -> None:
        """Bring the words, the numbers and the plots up to date."""
        trial = self._lab.trial
        shown = trial.shown if trial else None
        self.title.setText(shown.step.title if shown else "Lab")
        problem = (
            sentence(trial.problem) if trial and trial.problem else "Open an image to see each step at work."
        )
        self.explanation.setText(shown.step.explanation if shown else problem)
        self.numbers.setText(_numbers(trial) if trial else "")
        self.plots.refresh()

    def _show_predictions(self) -> None:
        """Bring the experiment up to date."""
        lab, trial = self._lab, self._lab.trial
        parameters = lab.chain.parameters
        if self._offered != (offered := [(link.id, each) for link, each in parameters]):
            self._offered = offered
            self.parameter.clear()
            self.parameter.addItems([f"{link.step.title}: {each.title.lower()}" for link, each in parameters])
        if lab.swept in offered:
            self.parameter.setCurrentIndex(offered.index(lab.swept))
        self.sweep.setEnabled(bool(offered))
        self.experiment.setVisible(trial is not None and lab.task is not None and not trial.problem)
        found = trial.predictions if trial else None
        if isinstance(found, list) and trial is not None:
            rows = [
                (
                    f'<span style="color: {ink}">■</span> {escape(each.member.title)}',
                    escape(each.subject),
                    f"{escape(printed(each.opened))} → <b>{escape(printed(each.altered))}</b>",
                )
                for each, ink in zip(found, cycle(_INKS))
            ]
            foreign = (
                ""
                if lab.task in trial.opened.asked
                else "<p>The models have not accepted this image, so these numbers mean nothing.</p>"
            )
            stage = escape(trial.shown.step.title) if trial.shown else ""
            given = "the end of these steps" if lab.chain.member else f"the picture on screen ({stage})"
            self.predictions.setText(f"As opened → given {given}:{_table(rows)}{foreign}")
        else:
            self.predictions.setText(escape(sentence(found)) if isinstance(found, str) else "…")
        self._show_sweep(trial)

    def _show_sweep(self, trial: Trial | None) -> None:
        self.curves.setVisible(bool(trial and trial.swept))
        if trial and trial.swept and self._lab.swept:
            self.curves.clear()
            values, parameter = sorted(trial.swept), self._lab.swept[1]
            self.curves.setLabel("bottom", f"{parameter.title} ({parameter.unit})")
            for scores, ink in zip(zip(*(trial.swept[value] for value in values), strict=True), cycle(_INKS)):
                self.curves.plot(values, [each.altered for each in scores], pen=pg.mkPen(ink, width=2))
            QTimer.singleShot(0, self, self._scroll_to_sweep)  # once the layout has made room for it

    def _scroll_to_sweep(self) -> None:
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())


def _numbers(trial: Trial) -> str:
    if (found := trial.readout) is None or trial.shown is None:
        return ""
    rows = [(name, f"{before:.3g} → <b>{after:.3g}</b>") for name, (before, after) in found.numbers.items()]
    rows += [
        (name, "identical" if math.isinf(value) else f"<b>{value:.3g}</b>")
        for name, value in found.likeness.items()
    ]
    dice = dict(trial.dice)
    if trial.reference is not None and trial.shown.result.dtype == bool:
        dice["this stage"] = pairs.dice_of(trial.shown.result, trial.shown.box, trial.reference)
    return _table(rows + [(f"Dice: {escape(name)}", f"<b>{value:.2f}</b>") for name, value in dice.items()])


def _table(rows: Sequence[tuple[str, ...]]) -> str:
    cells = (
        "".join(f"<td>{cell}</td>" for cell in row[:-1]) + f'<td align="right">{row[-1]}</td>' for row in rows
    )
    return f'<table width="100%">{"".join(f"<tr>{row}</tr>" for row in cells)}</table>'
