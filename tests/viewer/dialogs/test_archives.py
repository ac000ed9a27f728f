"""Archives from the window, with real keys and clicks and a real Orthanc."""

import time

import pydicom
import pytest
from PySide6.QtCore import Qt

from core.network import client
from core.network.peers import parse_address, saved_archives, write_archives
from core.network.query import Query
from core.network.service.queue import Arrival, Queue
from tests.core.network import servers
from tests.core.network.conftest import orthanc  # noqa: F401
from tests.core.network.servers import memory_keyring, save_study  # noqa: F401
from tests.stand_ins import stand_in_for_models
from tests.viewer.driving import click, settle
from viewer.dialogs.archives.editor import ArchiveEditor
from viewer.dialogs.archives.sending import send_to_archive
from viewer.settings import Settings

CONTROL_SHIFT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


@pytest.fixture(autouse=True)
def quick_models(monkeypatch):
    stand_in_for_models(monkeypatch)


@pytest.fixture
def archive(orthanc):  # noqa: F811
    write_archives({"Main": (peer := parse_address(orthanc.dimse))})
    return peer


def finish(qtbot, activity):
    qtbot.waitUntil(lambda: not activity.busy, timeout=60_000)
    return activity.status


def listed(window):
    worklist = window.room.worklist
    studies = map(worklist.study, worklist.ids.tolist())
    return [source.path for study in studies for series in study.series for source in series.sources]


def search_dialog(qtbot, window, key=Qt.Key.Key_F):
    qtbot.keyClick(window, key, CONTROL_SHIFT)
    qtbot.waitUntil(window.archives.dialog.isActiveWindow, timeout=60_000)
    return window.archives.dialog


def test_from_no_archive_to_a_study_on_screen(qtbot, opened, orthanc, tmp_path):  # noqa: F811
    files = save_study(tmp_path / "in", 3, PatientName="<b>Markup</b>^Anna", PatientID="window-1")
    list(client.send(parse_address(orthanc.web), files))
    dialog = search_dialog(qtbot, window := opened())
    assert not dialog.search.isEnabled()
    click(qtbot, dialog.picker.add)
    editor = dialog.findChild(ArchiveEditor)
    editor.fields["port"].clear()
    for name, text in {"name": "Main", "title": "ORTHAN", "host": "127.0.0.1", "port": orthanc.port}.items():
        qtbot.keyClicks(editor.fields[name], str(text))
    click(qtbot, editor.test)
    assert "its title is not ORTHAN" in finish(qtbot, editor.setup)
    qtbot.keyClicks(editor.fields["title"], "C")
    click(qtbot, editor.test)
    assert finish(qtbot, editor.setup) == editor.status.words.text() == "The archive answers."
    qtbot.keyClick(editor.fields["host"], Qt.Key.Key_Return)
    qtbot.waitUntil(dialog.search.isEnabled)
    assert saved_archives() == {"Main": parse_address(orthanc.dimse)}

    qtbot.keyClicks(dialog.fields["From"], "1/2/20\r")
    assert "write the year first" in dialog.status.words.text()
    dialog.fields["From"].clear()
    qtbot.keyClicks(dialog.fields["Patient id"], "window-1\r")
    assert finish(qtbot, dialog.browser) == "Found 1 study."
    assert dialog.matches.topLevelItem(0).text(0) == "<b>Markup</b> Anna"
    window.session.privacy.hide_identity = True
    assert [dialog.matches.topLevelItem(0).text(column) for column in (0, 1)] == ["Hidden", ""]
    assert "window" not in dialog.fields["Patient id"].displayText()

    qtbot.keyClick(dialog.matches, Qt.Key.Key_Return)
    assert finish(qtbot, dialog.browser) == "Retrieved 1 study with 3 image files."
    qtbot.waitUntil(lambda: len(listed(window)) == 3)
    settle(qtbot, window)
    assert window.session.current.image.acquisition.patient_id == "window-1"


def test_the_first_image_shows_before_the_rest_and_stopping_says_so(
    qtbot, opened, archive, tmp_path, monkeypatch
):
    def stalling(peer, retrieval, real=client.retrieve):
        retrieval.arrived = lambda path: servers.wait_until(
            lambda: len(retrieval.files) < 2 or retrieval.stopped
        )
        real(peer, retrieval)

    list(client.send(archive, save_study(tmp_path / "in", 4, PatientID="window-2")))
    monkeypatch.setattr(client, "retrieve", stalling)
    dialog = search_dialog(qtbot, window := opened())
    qtbot.keyClicks(dialog.fields["Patient id"], "window-2\r")
    finish(qtbot, dialog.browser)
    click(qtbot, dialog.retrieve)
    qtbot.waitUntil(
        lambda: window.session.current is not None and dialog.status.bar.text() == "2 of 4", timeout=60_000
    )
    click(qtbot, dialog.status.stop)
    assert (dialog.status.words.text(), dialog.retrieve.isEnabled()) == ("Cancelled.", True)
    assert "may lack images" in window.session.notices.text
    qtbot.waitUntil(lambda: len(listed(window)) == 2)


def test_priors_join_the_list_and_leave_the_open_image(qtbot, opened, archive, tmp_path):
    files = [
        save_study(tmp_path / day, PatientID="window-3", StudyDate=day)[0]
        for day in ("20220101", "20210101", "20200101")
    ]
    list(client.send(archive, files))
    dialog = search_dialog(qtbot, window := opened(files[0]), Qt.Key.Key_Y)
    assert finish(qtbot, dialog.browser) == "Found 2 earlier studies."
    click(qtbot, dialog.retrieve)
    qtbot.waitUntil(lambda: len(listed(window)) == 3, timeout=60_000)
    assert window.session.current.path == str(files[0])


def test_a_second_try_sends_the_same_objects(qtbot, archive, tmp_path):
    written = []

    def write(folder):
        written.extend(save_study(folder, 2, PatientID="window-4"))
        return written

    with servers.closed_port() as port:
        write_archives({"Down": parse_address(f"A@127.0.0.1:{port}"), "Main": archive})
        dialog = send_to_archive(None, write)
        click(qtbot, dialog.send)
        assert "connection was refused" in finish(qtbot, dialog.sending)
    qtbot.keyClick(dialog.picker.box, Qt.Key.Key_Down)
    click(qtbot, dialog.send)
    assert finish(qtbot, dialog.sending) == "The archive has stored 2 objects."
    (found,) = client.client_for(archive).find(Query(patient_id="window-4")).studies
    assert (found.study_uid, len(written)) == (pydicom.dcmread(written[0]).StudyInstanceUID, 2)
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    assert not written[0].exists()


def test_a_series_that_the_service_has_received_is_listed_once_complete(qtbot, opened, tmp_path):
    def receive(name, due):
        (path := queue.path(name, name)).parent.mkdir(parents=True)
        save_study(tmp_path / name)[0].rename(path)
        queue.add(Arrival(name, name, 1, "", True), due)
        return str(path)

    queue = Queue()
    growing, whole = receive("growing", time.time() + 3600), receive("whole", 0)
    window = opened(settings=Settings())
    qtbot.waitUntil(lambda: listed(window) == [whole], timeout=30_000)
    queue.hasten("growing", 0)
    window.archives.arrivals.poll()
    qtbot.waitUntil(lambda: sorted(listed(window)) == [growing, whole], timeout=30_000)
    qtbot.waitUntil(lambda: window.archives.arrivals.poll() or queue.note_listed(0) == 2, timeout=30_000)
    assert queue.arrivals(2) == ([], 2)
