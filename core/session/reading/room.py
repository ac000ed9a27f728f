"""Makes the models of the reading room and ties them together."""

from core.session.controller import Session
from core.session.reading.cases import Cases
from core.session.reading.form.recording import Form
from core.session.reading.history.earlier import History
from core.session.reading.history.trends import Trends
from core.session.reading.intake import Intake
from core.session.reading.navigator import Navigator
from core.session.reading.rows import Rows
from core.session.reading.scoring import Scoring
from core.session.reading.tables import Tables
from core.session.reading.thumbnails import Thumbnails
from core.session.reading.tray import Tray
from core.session.reading.worklist import Worklist
from core.storage.catalogue import Catalogue
from core.support.errors import sentence
from core.support.paths import home


class ReadingRoom:
    """The list and all that works on it. With `remember`, the list is there again after a restart."""

    def __init__(self, session: Session, remember: bool) -> None:
        self.session, self._catalogue = session, Catalogue(home() / "worklist.sqlite" if remember else None)
        self.worklist = worklist = Worklist(
            self._catalogue, session.workers, session.recorder, session.analyzer, session.privacy
        )
        self.intake, self.rows = Intake(worklist, session.workers), Rows(worklist, session.privacy)
        self.navigator = navigator = Navigator(session, worklist, self.intake)
        self.scoring, self.history = Scoring(session, worklist), History(session, worklist, navigator)
        self.form, self.cases = Form(session, worklist, navigator, self.scoring), Cases(session, worklist)
        self.trends = Trends(session, worklist, navigator, self.history, self.scoring)
        self.thumbnails, self.tray = (
            Thumbnails(session.workers, worklist.stamp),
            Tray(session, worklist, navigator),
        )
        self.tables, self._warned = Tables(session, worklist), False
        session.tasks_changed.connect(worklist.start)
        session.task_chosen.connect(self.scoring.restart)
        worklist.relisted.connect(self._warn)
        worklist.start()

    def close(self) -> None:
        """Stop the session, and let go of the list."""
        self.worklist.stamp.cancel()
        self.session.close()
        self._catalogue.close()

    def _warn(self) -> None:
        if self._catalogue.problem and not self._warned:
            self._warned, cause = True, sentence(self._catalogue.problem)
            self.session.notices.say(
                f"The list will not be there after a restart; readings are kept apart. {cause}"
            )
