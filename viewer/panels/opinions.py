"""The models' opinions of the open image, or the reason that there are none."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QScrollArea, QWidget

from core.inference import wording
from core.inference.opinion import Opinion, by_urgency
from core.session.findings import finding_lines
from core.session.open_image import OpenImage
from core.session.opinions import Opinions
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.dialogs.common import show_card
from viewer.panels.findings import FindingList
from viewer.panels.task_card import TaskCard, VolumeCard
from viewer.widgets import theme

_VOLUME_MODEL = "brain-volume"
_BLIND = "The opinion is hidden until you record your own reading (F5)."


class OpinionPanel(QScrollArea):
    """The findings, then a card for each task. Nothing of one image can linger beside the next."""

    heat_map_chosen = Signal(str)

    def __init__(self, opinions: Opinions, series: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._opinions = opinions
        self._shown: object = None
        self.volume_card: VolumeCard | None = None
        self.cards: dict[Task, TaskCard] = {}
        self.caption, self.findings = theme.label(role="caption"), FindingList()
        self.headline, self.message = theme.label(role="headline"), theme.label()
        self.notices, self._footnote = theme.label(role="notice"), theme.label(wording.NOT_A_RISK, "small")
        self.yes, self.no, self.force = QPushButton("Yes"), QPushButton("No"), QPushButton("Score it anyway…")
        self.tasks, self._cards = QMenu(self), theme.column()
        for button in (self.yes, self.no, self.force):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = theme.column(
            *(series, self.caption, self.findings, self.headline, self.message),
            *(
                theme.row(self.yes, self.no, self.force, stretch=-1),
                self.notices,
                self._footnote,
                self._cards,
            ),
            margin=6,
        )
        layout.addStretch(1)
        self._column = layout
        self.setWidget(content := QWidget())
        content.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.yes.clicked.connect(lambda: opinions.answer(True))
        self.no.clicked.connect(lambda: opinions.answer(False))
        self.force.clicked.connect(self._force)
        self.findings.chosen.connect(self.heat_map_chosen)
        opinions.changed.connect(self._refresh)

    def add_card(self, card: QWidget) -> None:
        """Put a card above the findings."""
        self._column.insertWidget(0, card)

    @property
    def heat_maps(self) -> list[str]:
        """The keys of the listed findings' heat maps."""
        return [row.line.heat_map for row in self.findings.rows if row.line.heat_map]

    def _refresh(self) -> None:
        image = self._opinions.image
        given = by_urgency(image.opinions.values()) if image else []
        volume = image.overall.most_urgent if image and image.overall and image.volume_outline else None
        if (given, volume) != self._shown:
            self._shown = (given, volume)
            self.findings.show_lines(finding_lines(given))
            self._make_cards([] if volume else given, volume)
        for task, card in self.cards.items():
            card.show_members(image.members_of(task) if image else ())
        headline, message = _status(image)
        theme.set_text(self.headline, headline)
        theme.set_text(self.message, message)
        place = f", image {image.index + 1}" if image and len(image.series.sources) > 1 else ""
        theme.set_text(self.caption, f"The models' opinion{place}".upper() if given else None)
        theme.set_text(self.notices, "\n".join(image.image.notices) if image and image.image else None)
        self.yes.setVisible(bool(image and image.question))
        self.no.setVisible(bool(image and image.question and not image.declined))
        self.force.setVisible(bool(image and image.objection and not image.forced and headline))
        self._footnote.setVisible(bool(self.cards))

    def _make_cards(self, opinions: list[Opinion], volume: Opinion | None) -> None:
        for old in filter(None, (*self.cards.values(), self.volume_card)):
            old.hide()
            old.deleteLater()
        self.cards, store = {}, self._opinions.store
        self.volume_card = VolumeCard(volume) if volume else None
        if self.volume_card is not None:
            self.volume_card.card_requested.connect(
                partial(show_card, self, store, _VOLUME_MODEL, "Brain volume")
            )
            self._cards.addWidget(self.volume_card)
        for opinion in opinions:
            if (task := opinion.task) and (score := opinion.leading):
                self.cards[task] = card = TaskCard(task, opinion, score, store)
                card.card_requested.connect(partial(show_card, self, store, task.name, task.title))
                card.heat_map_chosen.connect(self.heat_map_chosen)
                self._cards.addWidget(card)

    def _force(self) -> None:
        """Ask which task: the nearest kind of an image that none recognises is a poor guess."""
        image, tasks = self._opinions.image, self._opinions.forcible

        def force(task: Task) -> None:
            if self._opinions.image is image:
                self._opinions.force(task)

        if len(tasks) == 1:
            force(tasks[0])
            return
        self.tasks.clear()
        self.tasks.addAction("Score it with which task?").setEnabled(False)
        for task in tasks:
            self.tasks.addAction(task.title.replace("&", "&&"), partial(force, task))
        self.tasks.popup(self.force.mapToGlobal(self.force.rect().bottomLeft()))


def _status(image: OpenImage | None) -> tuple[str | None, str | None]:
    if image is None:
        return None, "The models' opinions will appear here."
    if image.problem:
        return "No opinion", sentence(image.problem)
    if image.image and image.image.slide:
        return None, _BLIND if image.blinded else None
    if image.tasks is None:
        return None, "Checking what kind of image this is…"
    if image.question and image.declined:
        return "No opinion", f"You answered no. {image.question.confirmation}"
    if image.question:
        return "One question first", image.question.confirmation
    if image.objection and not image.forced:
        return "No opinion", f"The models refused it: {image.objection}. You can still view and measure it."
    if image.blinded:
        return "Blind reading", _BLIND
    return None, None if image.opinions else "The models are at work…"
