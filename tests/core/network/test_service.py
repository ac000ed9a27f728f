"""The unattended service, fed by DCMTK and answering to Orthanc."""

import logging
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import Mock

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, _config

from core.analysis import Request, Result
from core.inference.opinion import Opinion
from core.network import client
from core.network.dimse.association import keep_replies_for_requests
from core.network.dimse.listener import MOST_ASSOCIATIONS, Caller, Endpoint
from core.network.peers import DimsePeer, NetworkError, Tls, parse_address
from core.network.query import Query
from core.network.service import delivery, scoring
from core.network.service.queue import Arrival, Queue, ResultObject, State
from core.network.service.receiver import Receiver
from core.network.service.retention import sweep
from core.network.service.runner import Settings, serving
from core.network.transfers import Receipt, Retrieval
from core.storage.results import ResultStore
from core.support.errors import ConsiliumError, ModelError
from core.support.jobs import Stamp
from tests.core.network import servers
from tests.core.network.servers import dcmtk, save_film, save_study, wait_until


@pytest.fixture
def service(store, caplog):
    """Starts the service, and checks afterwards that its log has named nobody."""

    @contextmanager
    def start(destination=None, quota=10**9, **endpoint):
        settings = Settings(Endpoint(0, **endpoint), destination and parse_address(destination), quota, 30, 0)
        with serving(settings, Request(store, results=ResultStore())) as port:
            yield DimsePeer("CONSILIUM", "127.0.0.1", port)

    caplog.set_level(logging.INFO, "consilium.service")
    yield start
    lines = [each.getMessage() for each in caplog.get_records("call") if each.name == "consilium.service"]
    assert lines and not re.search(r"Secret|1\.2\.826", "\n".join(lines))


def storescu(peer, *files):
    assert dcmtk("storescu", "-aec", peer.title, peer.host, peer.port, *files).returncode == 0


def settled():
    def status():
        found = Queue().status()
        return not (found.waiting_to_score or found.waiting_to_send) and found

    return wait_until(status)


def results(orthanc, file, folder):
    retrieval = Retrieval(pydicom.dcmread(file).StudyInstanceUID, folder)
    client.retrieve(parse_address(orthanc.web), retrieval)
    return list(map(pydicom.dcmread, retrieval.files.values()))


@pytest.mark.parametrize("protocol", ["dimse", "web"])
def test_a_film_gets_its_three_results_once(service, orthanc, film, store, tmp_path, cli, protocol):
    file = save_film(tmp_path / "in", film)
    with service(getattr(orthanc, protocol)) as peer:
        assert dcmtk("echoscu", "-aec", "CONSILIUM", peer.host, peer.port).returncode == 0
        storescu(peer, file)
        settled()
        objects = results(orthanc, file, tmp_path / "out")
        storescu(peer, "--propose-implicit", file, "--required", *(tmp_path / "out").iterdir())
        storescu(peer, *save_study(tmp_path / "noise"))
        status = settled()
        assert cli("serve", "--status", "--json")[1][0]["running"]
    assert (status.received, status.repeated, status.scored, status.noted, status.sent) == (5, 1, 1, 4, 3)
    assert "3 sent, 0 waiting" in cli("serve", "--status")[1]
    kinds = {each.SOPClassUID: each for each in objects}
    assert kinds.keys() >= {uid.SecondaryCaptureImageStorage, uid.SegmentationStorage} and len(kinds) == 3
    for each in objects:
        assert each.PatientName == "Secretname^Given"
        assert "unverified" in each.SeriesDescription and "research" in each.SeriesDescription
    (report,) = (each for each in objects if each.Modality == "SR")
    assert report.VerificationFlag == "UNVERIFIED"
    words = " ".join(str(each.value) for each in report.iterall() if each.VR == "UT")
    for opinion in scoring.analyze(scoring.list_series([str(file)])[0], Request(store)).opinions:
        assert opinion.headline in words


def test_a_late_slice_supersedes_the_earlier_results(service, orthanc, samples, tmp_path):
    slices = sorted(
        map(pydicom.dcmread, (samples / "brain-mr-t1-healthy-dicom").iterdir()),
        key=lambda each: each.InstanceNumber,
    )
    for number, tags in enumerate(slices[len(slices) // 2 :][:4]):
        tags.save_as(tmp_path / f"{number}.dcm")
    *early, late = sorted(tmp_path.glob("*.dcm"))
    with service(orthanc.dimse) as peer:
        assert all(each.stored for each in client.send(peer, early))
        settled()
        first = {each.SOPInstanceUID for each in results(orthanc, late, tmp_path / "first")}
        assert all(each.stored for each in client.send(peer, [late]))
        assert settled().sent == 6
    second = [each for each in results(orthanc, late, tmp_path / "both") if each.SOPInstanceUID not in first]
    (report,) = (each for each in second if each.Modality == "SR")
    named = {each.value for each in report.PredecessorDocumentsSequence[0].iterall() if each.VR == "UI"}
    assert (len(first), len(second), bool(named & first)) == (3, 3, True)


def test_a_stack_holds_up_no_film(service, tmp_path, monkeypatch):
    def slow_on_stacks(series, *arguments):
        if len(series.sources) > 1:
            begun.set()
            assert released.wait(60)
        return Result((Opinion(None, "refused", "unknown"),))

    begun, released = threading.Event(), threading.Event()
    monkeypatch.setattr(scoring, "analyze", slow_on_stacks)
    with service() as peer:
        storescu(peer, *save_study(tmp_path / "stack", 2, Modality="MR"))
        assert begun.wait(60)
        storescu(peer, *save_study(tmp_path / "film"))
        wait_until(lambda: Queue().status().noted)
        assert Queue().status().waiting_to_score == 1
        released.set()
        assert settled().noted == 2


def test_a_refused_result_waits_and_holds_up_no_other(tmp_path, monkeypatch):
    def send(peer, paths, stamp):
        return (Receipt(path, path.stem != "first", "it is out of space") for path in paths)

    (queue := Queue()).add(Arrival("film", "film", 1, "", True), 0)
    made = [ResultObject(name, frozenset(), {}) for name in ("first", "second")]
    queue.finish(queue.next_job(stacks=False), State.SCORED, made=made)
    monkeypatch.setattr(delivery, "send", send)
    monkeypatch.setattr(time, "time", lambda: now)
    now, tries, sender = 0, [], delivery.Delivery(queue, None, Stamp())
    for now in range(20):
        tries += [now] * sender.step()
    assert (tries, queue.status().sent, queue.status().problems) == (
        [0, 2, 6, 14],
        1,
        {"it is out of space": 1},
    )


def test_results_outlast_a_kill_and_an_outage_with_their_uids(film, tmp_path, request):
    request.addfinalizer((outage := ExitStack()).close)
    archive_port = outage.enter_context(servers.closed_port())
    file, port = save_film(tmp_path / "in", film), servers.free_port()
    command = [sys.executable, "-m", "viewer", "serve", "--port", port]
    command += ["--send-to", f"ORTHANC@127.0.0.1:{archive_port}"]
    with servers.running(command, port):  # which ends with SIGKILL
        storescu(DimsePeer("CONSILIUM", "127.0.0.1", port), file)
        wait_until(lambda: Queue().status().problems)
    assert "connection was refused" in next(iter(Queue().status().problems))
    made = {pydicom.dcmread(each).SOPInstanceUID for each in Queue().outbox.iterdir()}
    with servers.running(command, port, stderr=subprocess.PIPE, text=True) as process:
        assert any("results are waiting" in line for line in process.stderr)
        outage.close()
        with servers.orthanc(tmp_path / "orthanc", DicomPort=archive_port) as archive:
            assert settled().sent == 3
            assert {each.SOPInstanceUID for each in results(archive, file, tmp_path / "out")} == made
        process.terminate()
        assert (process.wait(30), process.stderr.read().endswith("stopped\n")) == (0, True)


def test_a_kill_at_any_step_leaves_one_set_of_results(film, store, tmp_path, monkeypatch):
    """The folder is copied before and after everything that writes, and each copy is started afresh."""
    home, archive, moments = tmp_path / "home", set(), []
    file = save_film(tmp_path / "in", film)
    tags, result = pydicom.dcmread(file), scoring.analyze(scoring.list_series([str(file)])[0], Request(store))

    def three_objects(report, superseded):
        objects = [pydicom.dcmread(file, stop_before_pixels=True) for _ in range(3)]
        for each in objects:
            each.SOPInstanceUID = uid.generate_uid()
        return dict(enumerate(objects))

    def send(peer, paths, stamp):
        for path in paths:
            archive.add(pydicom.dcmread(path).SOPInstanceUID)
            yield Receipt(path, True)

    def run(deliver):
        receiver = Receiver(queue := Queue(), 10**9, 0, lambda: None)
        receiver.recover()
        if deliver:
            event = Mock(encoded_dataset=file.read_bytes)
            event.request = Mock(
                AffectedSOPClassUID=tags.SOPClassUID, AffectedSOPInstanceUID=tags.SOPInstanceUID
            )
            assert receiver.handlers[0][1](event).Status == 0
            acknowledged.set()
        while scoring.Scorer(queue, Request(store), True, threading.Event()).step(stacks=False):
            pass
        while delivery.Delivery(queue, None, Stamp()).step():
            pass

    def copying(function):
        def copy():
            home.mkdir(exist_ok=True)
            moments.append(
                (shutil.copytree(home, tmp_path / str(len(moments))), set(archive), acknowledged.is_set())
            )

        def wrapped(*arguments, **options):
            copy()
            outcome = function(*arguments, **options)
            copy()
            return outcome

        return wrapped

    acknowledged = threading.Event()
    monkeypatch.setattr(scoring, "analyze", lambda *_: result)
    monkeypatch.setattr(scoring, "dicom_results", three_objects)
    monkeypatch.setattr(delivery, "send", send)
    with monkeypatch.context() as patch:
        for owner, name in ((Path, "replace"), (Queue, "add"), (Queue, "finish"), (Queue, "_change")):
            patch.setattr(owner, name, copying(getattr(owner, name)))
        run(deliver=True)
    assert len(moments) >= 20
    for folder, stored, was_acknowledged in moments:
        monkeypatch.setenv("CONSILIUM_HOME", str(folder))
        archive.clear()
        archive.update(stored)
        run(deliver=not was_acknowledged)
        assert (len(archive), Queue().status().sent, len(list(folder.rglob("*.dcm")))) == (3, 3, 1), folder


def test_each_refusal_has_its_status_and_stops_nothing_else(service, tmp_path, monkeypatch):
    good, cut, impostor, large, last = save_study(tmp_path / "in", 5)
    cut.write_bytes(cut.read_bytes()[:-100])
    tags = pydicom.dcmread(impostor)
    tags.SOPInstanceUID = pydicom.dcmread(good).SOPInstanceUID
    tags.save_as(impostor, enforce_file_format=True)
    large.write_bytes(large.read_bytes() + b"\xfc\xff\xfc\xffOB\0\0\0\0\1\0" + bytes(1 << 16))
    (no_study,) = save_study(tmp_path / "bare", StudyInstanceUID="")
    monkeypatch.setattr(_config, "STORE_SEND_CHUNKED_DATASET", True)  # so that files go as they are
    (sender := AE()).add_requested_context(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)
    with service(quota=50_000) as peer:
        association = sender.associate(peer.host, peer.port, ae_title=peer.title)
        keep_replies_for_requests(association)
        codes = [association.send_c_store(each).Status for each in (good, cut, impostor, no_study, large)]
        with monkeypatch.context() as patch:
            patch.setattr(
                shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=9)
            )
            assert association.send_c_store(last).ErrorComment == "the disk is full"
        codes.append(association.send_c_store(last).Status)
        association.release()
        status = settled()
    assert codes == [0, 0xC000, 0xC001, 0xA900, 0xA700, 0]
    assert (status.received, status.refused, len(list(Queue().received.rglob("*.dcm")))) == (2, 5, 2)


def test_only_listed_callers_are_admitted_and_only_so_many(service, caplog):
    callers = (Caller.parse("PACS@127.0.0.1"), Caller.parse("FAR@192.0.2.1"))
    with service(callers=callers) as peer:

        def echo(own, called="CONSILIUM"):
            return dcmtk("echoscu", "-aet", own, "-aec", called, peer.host, peer.port).stderr

        assert echo("PACS") == ""
        assert "Calling AE Title Not Recognized" in echo("OTHER")
        assert "Calling AE Title Not Recognized" in echo("FAR")
        assert "Called AE Title Not Recognized" in echo("PACS", "OTHER")
        (caller := AE("PACS")).add_requested_context("1.2.840.10008.1.1")
        held = [caller.associate(peer.host, peer.port, ae_title=peer.title) for _ in range(MOST_ASSOCIATIONS)]
        assert "Local Limit Exceeded" in echo("PACS")
        for each in held:
            each.release()
        with pytest.raises(ConsiliumError, match="another service"), service():
            pass
    assert caplog.text.count("was rejected") == 4


def test_over_tls_a_caller_needs_a_certificate(service, tmp_path):
    (own, key), (theirs, their_key) = (servers.certificate(tmp_path, name) for name in ("localhost", "pacs"))
    (file,) = save_study(tmp_path / "in")
    with service(tls=Tls(str(theirs), str(own), str(key))) as peer:
        for tls in (None, Tls(str(own))):
            with pytest.raises(NetworkError):
                client.client_for(DimsePeer(peer.title, "localhost", peer.port, tls=tls)).find(Query())
        storescu(peer, "--enable-tls", their_key, theirs, "--add-cert-file", own, file)
        assert settled().received == 1


def test_a_fault_of_ours_is_tried_again_and_damaged_pixels_are_not(service, film, tmp_path, monkeypatch):
    file, real = save_film(tmp_path / "in", film), scoring.analyze
    tags = pydicom.dcmread(save_study(tmp_path / "bad")[0])
    tags.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    tags.PixelData = pydicom.encaps.encapsulate([b"no JPEG 2000 at all!"])
    tags.save_as(tmp_path / "bad.dcm")

    def broken(*arguments):
        raise ModelError("the model file is missing")

    monkeypatch.setattr(scoring, "analyze", broken)
    with service() as peer:
        storescu(peer, file)
        assert wait_until(lambda: Queue().status().problems) == {"the model file is missing": 1}
    monkeypatch.setattr(scoring, "analyze", real)
    with service() as peer:
        assert next(client.send(peer, [tmp_path / "bad.dcm"])).stored
        status = settled()
    assert (status.scored, status.failed, status.problems) == (1, 1, {"its pixels cannot be decoded": 1})


def test_retention_keeps_what_has_reached_nobody_and_reports_the_rest(
    service, film, tmp_path, monkeypatch, caplog
):
    with service() as peer:
        storescu(peer, save_film(tmp_path / "film", film), *save_study(tmp_path / "noise"))
        settled()
    sweep(queue := Queue(), 30, 10**9)
    assert queue.status().removed == 0
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 31 * 86_400)
    sweep(queue, 30, 10**9)
    status = queue.status()
    assert (status.removed, status.removed_unread, len(list(queue.received.iterdir()))) == (1, 1, 1)
    assert "nobody read them here" in caplog.text
    assert "1 series are kept past their time" in caplog.text


def test_asking_for_the_status_creates_nothing(cli, tmp_path):
    status, (counts,), _ = cli("serve", "--status", "--json")
    assert (status, counts["running"], counts["received"], (tmp_path / "home").exists()) == (
        0,
        False,
        0,
        False,
    )
    assert cli("serve")[0] == 2
