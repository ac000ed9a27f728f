"""The lab's side page: what the shown step does, its numbers and plots, and what the models would say."""

import math
from collections.abc import Sequence
from html import escape

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFrame, QLabel, QPushButton, QScrollArea, QWidget

from core.inference.opinion import printed
from core.processing.steps import Parameter
from core.session.lab import pairs
from core.session.lab.controller import Lab, Trial
from core.support.errors import sentence
from viewer.lab.plots import Plots
from viewer.panels.histogram import small_plot
from viewer.widgets import theme

_INKS = (theme.CALM, theme.SERIOUS, "#009e73", "#cc79a7", "#f0e442", theme.TEXT)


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
        self.sweep.clicked.connect(self._sweep)
        self.parameter.activated.connect(self._forget_sweep)
        self.curves = small_plot(130)
        self.curves.setYRange(0, 1)
        self.experiment = QFrame()
        self.experiment.setObjectName("card")
        self.experiment.setLayout(
            theme.column(
                theme.label(
                    "Experiment: what would the models say? This is not the case's opinion.", "notice"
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

    @property
    def swept(self) -> tuple[str, Parameter] | None:
        """The link and the parameter that are chosen for a sweep."""
        return self._offered[self.parameter.currentIndex()] if self._offered else None

    def show_readout(self) -> None:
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

    def show_predictions(self) -> None:
        """Bring the experiment up to date."""
        lab, trial = self._lab, self._lab.trial
        parameters = lab.chain.parameters
        if self._offered != (offered := [(link.id, each) for link, each in parameters]):
            self._offered = offered
            self.parameter.clear()
            self.parameter.addItems([f"{link.step.title}: {each.title.lower()}" for link, each in parameters])
            self.parameter.setCurrentIndex(
                max([0, *(n for n, (link, _) in enumerate(parameters) if link.added)])
            )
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
                for each, ink in zip(found, _INKS, strict=False)
            ]
            foreign = (
                ""
                if lab.task in trial.case.asked
                else "<p>The models have not accepted this image, so these numbers mean nothing.</p>"
            )
            given = "this altered input" if lab.chain.member else "the last stage in place of the image"
            self.predictions.setText(f"As opened → given {given}:{_table(rows)}{foreign}")
        else:
            self.predictions.setText(escape(sentence(found)) if isinstance(found, str) else "…")
        self._show_sweep(trial)

    def _show_sweep(self, trial: Trial | None) -> None:
        self.curves.setVisible(bool(trial and trial.swept))
        if trial and trial.swept and self.swept:
            self.curves.clear()
            values, parameter = sorted(trial.swept), self.swept[1]
            self.curves.setLabel("bottom", f"{parameter.title} ({parameter.unit})")
            for scores, ink in zip(
                zip(*(trial.swept[value] for value in values), strict=True), _INKS, strict=False
            ):
                self.curves.plot(values, [each.altered for each in scores], pen=pg.mkPen(ink, width=2))
            self.ensureWidgetVisible(self.curves)

    def _sweep(self) -> None:
        if self.swept:
            self._lab.sweep(*self.swept)

    def _forget_sweep(self) -> None:
        self._lab.forget_sweep()
        self.show_predictions()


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
