"""Replies that a healthy archive never gives, from scripted ones."""

import socket
import threading
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pydicom
import pytest
from pynetdicom import AE, AllStoragePresentationContexts, QueryRetrievePresentationContexts, evt

from core.network import client, dicomweb
from core.network.client import client_for
from core.network.connections import server_context
from core.network.peers import DimsePeer, NetworkError, Tls, WebPeer
from core.network.query import MOST_STUDIES, Query
from core.network.transfers import Retrieval
from core.support.jobs import Stamp
from tests.core.network.servers import certificate, save_study, scripted_web
from tests.support import item


def matches(numbers):
    return [{"0020000D": {"vr": "UI", "Value": [f"1.2.{number}"]}} for number in numbers]


def multipart(*contents):
    parts = (b"--edge\r\nContent-Type: application/dicom\r\n\r\n%s\r\n" % each for each in contents)
    return 200, {"Content-Type": "multipart/related; boundary=edge"}, b"".join(parts) + b"--edge--"


@pytest.mark.parametrize(("held", "page"), [(0, 2), (5, 2), (450, 200), (5000, 200)])
def test_pages_are_followed_up_to_the_limit(held, page):
    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query).get("offset", [0])[0])
        found = matches(range(held)[offset : offset + page])
        return (200, {}, found) if found else (204, {}, b"")

    with scripted_web(answer) as url:
        found = client_for(WebPeer(url)).find(Query())
    assert (len(found.studies), bool(found.warnings)) == (min(held, MOST_STUDIES), held > MOST_STUDIES)


@pytest.mark.parametrize(
    ("header", "warning"),
    [("299 x: There are 9 additional results", "only its first page"), ("299 x: No fuzzy matching", "fuzzy")],
)
def test_warnings_reach_the_user_once(header, warning, cli):
    with scripted_web(lambda request: (200, {"Warning": header}, matches([1, 2]))) as url:
        status, lines, errors = cli("find", "--from", url, "--json")
    assert (status, len(lines), errors.count(warning), errors.count("\n")) == (0, 2, 1, 1)


def test_a_name_cannot_drive_the_terminal(cli):
    (match,) = matches([1])
    match["00100010"] = {"vr": "PN", "Value": [{"Alphabetic": "A\x1b[2J\nB"}]}
    with scripted_web(lambda request: (200, {}, [match])) as url:
        assert cli("find", "--from", url)[1] == "1.2.1\t-\tA\\x1b[2J\\nB\t-\t-\t-\t-\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"Content-Type": "text/html"}, b"<p>Sign in</p>"), "not DICOMweb"),
        ((302, {"Location": "/elsewhere"}, b""), "redirects"),
        ((503, {}, b""), "try again later"),
    ],
)
def test_other_web_pages_are_not_taken_for_an_archive(reply, cause, cli, tmp_path):
    with scripted_web(lambda request: reply) as url:
        with pytest.raises(NetworkError, match=cause):
            client_for(WebPeer(url)).echo()
        status, out, _ = cli("send", *save_study(tmp_path), "--to", url)
    assert (status, out.startswith("Stored 0 of 1")) == (1, True)


@pytest.mark.parametrize(
    ("status", "reply", "stored", "remark"),
    [
        (409, item(FailedSOPSequence=[item(FailureReason=0xA700)]), False, "out of space"),
        (202, item(ReferencedSOPSequence=[item(WarningReason=0xB000)]), True, "changed some"),
        (415, item(), False, "HTTP 415"),
    ],
)
def test_stow_replies_are_read(status, reply, stored, remark, tmp_path):
    with scripted_web(lambda request: (status, {}, reply.to_json_dict())) as url:
        (receipt,) = client.send(WebPeer(url), save_study(tmp_path))
    assert (receipt.stored, remark in receipt.remark) == (stored, True)


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_a_retrieval_keeps_only_whole_objects_of_its_study_in_its_folder(tmp_path, monkeypatch):
    def content(**tags):
        return save_study(tmp_path / "in", **{"StudyInstanceUID": "1.2.3"} | tags)[0].read_bytes()

    good = content(SOPInstanceUID="1.234567890").replace(b"1.234567890", b"../../../up")
    reply = multipart(content()[:-9], good, good, content(StudyInstanceUID="1.2.4"))
    with scripted_web(lambda request: (204, {}, b"") if "?" in request.path else reply) as url:
        with pytest.raises(NetworkError, match="another study"):
            client.retrieve(WebPeer(url), Retrieval("1.2.3", tmp_path / "a" / "b" / "out"))
        assert [file.read_bytes() for file in tmp_path.glob("a/b/out/*")] == [good]
        assert len(list(tmp_path.rglob("*.dcm"))) == 2
        monkeypatch.setattr(dicomweb, "MOST_BYTES", 1000)
        with pytest.raises(NetworkError, match="larger than"):
            client.retrieve(WebPeer(url), Retrieval("1.2.3", tmp_path / "other"))


def test_a_token_goes_only_to_a_verified_host(tmp_path):
    seen, (own, key) = [], certificate(tmp_path)

    def answer(request):
        seen.append(request.headers["Authorization"])
        return 204, {}, b""

    with scripted_web(answer, server_context(Tls("", str(own), str(key)))) as url:
        for address, tls in ((url, Tls()), (url.replace("localhost", "127.0.0.1"), Tls(str(own)))):
            with pytest.raises(NetworkError, match="certificate is not trusted"):
                client_for(WebPeer(address, token=True, tls=tls), "abc").echo()
        client_for(WebPeer(url, token=True, tls=Tls(str(own))), "abc").echo()
    assert seen == ["Bearer abc"]


@contextmanager
def scripted_dimse(*handlers):
    entity = AE("SCRIPTED")
    entity.supported_contexts = [*AllStoragePresentationContexts[:9], *QueryRetrievePresentationContexts]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=list(handlers))
    try:
        yield DimsePeer("SCRIPTED", *server.server_address)
    finally:
        entity.shutdown()


def test_each_store_status_has_its_meaning(tmp_path):
    statuses = iter([0, 0xB007, 0xA7FF, 0xC123, 0x0122])
    files = save_study(tmp_path, 5) + save_study(tmp_path / "mr", SOPClassUID=pydicom.uid.MRImageStorage)
    with scripted_dimse((evt.EVT_C_STORE, lambda event: next(statuses))) as peer:
        receipts = list(client.send(peer, files))
    assert [each.stored for each in receipts] == [True, True, False, False, False, False]
    remarks = ("", "kept it", "out of space", "cannot understand", "SOP class", "not take MR Image Storage")
    assert all(words in each.remark for words, each in zip(remarks, receipts, strict=True))


def test_a_search_that_is_cut_short_keeps_its_matches_and_says_so():
    replies = [(0xFF01, item(StudyInstanceUID="1.2")), (0xFF00, item(PatientID="A")), (0xA700, None)]
    with scripted_dimse((evt.EVT_C_FIND, lambda event: iter(replies))) as peer:
        found = client_for(peer).find(Query())
        assert [each.study_uid for each in found.studies] == ["1.2"]
        assert "without a study UID" in found.warnings[0]
        assert "A700" in found.warnings[1]
        del replies[:2]
        with pytest.raises(NetworkError, match="refused the search"):
            client_for(peer).find(Query())


def test_cancelling_does_not_wait_for_a_silent_archive():
    stamp, ended = Stamp(), threading.Event()

    def stall(event):
        stamp.cancel()
        ended.wait(30)
        yield 0xFF00, item(StudyInstanceUID="1.2")

    with scripted_dimse((evt.EVT_C_FIND, stall)) as peer:
        with pytest.raises(NetworkError, match="broke off"):
            client_for(peer, stamp=stamp).find(Query())
        ended.set()


def test_an_unknown_host_is_named(monkeypatch):
    def unknown(*arguments, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for peer in (DimsePeer("A", "localhost", 104), WebPeer("http://localhost/dicom-web")):
        with pytest.raises(NetworkError, match="host name is unknown"):
            client_for(peer).echo()
