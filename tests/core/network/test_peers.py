"""Addresses, queries and received objects, with no socket."""

from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.network.dimse.listener import Caller, Endpoint
from core.network.instances import Instance, RefusalError
from core.network.peers import DimsePeer, WebPeer, parse_address, peer_named, saved_archives, write_archives
from core.network.query import Query, Study, checked_uid, parse_date
from core.support.errors import StoreError, UsageError
from tests.core.network.servers import save_study
from tests.support import pydicom_file


@given(
    st.from_regex(r"[A-Z@_][A-Z0-9 :@-]{0,13}[A-Z]", fullmatch=True),
    st.ip_addresses().map(str) | st.just("pacs.example.org"),
    st.integers(1, 65535),
)
def test_an_address_reads_back_as_it_is_printed(title, host, port):
    assert parse_address(str(peer := DimsePeer(title, host, port))) == peer


@pytest.mark.parametrize(
    "text",
    [
        *("A@host", "A@host:0", "A@host:70000", "@host:104", "A\\B@host:104", f"{'A' * 17}@host:104"),
        *("ftp://host/path", "https://host/path?key=secret", "https://me:secret@host/path", "unsaved"),
    ],
)
def test_a_bad_address_is_refused_without_quoting_a_secret(text):
    with pytest.raises(UsageError) as raised:
        peer_named(text)
    assert "secret" not in str(raised.value)


def test_a_password_needs_https_beyond_this_machine():
    with pytest.raises(UsageError, match="never sent unencrypted"):
        WebPeer("http://pacs.example.org/dicom-web", "reader")


def test_listening_beyond_this_machine_needs_a_list_of_callers():
    for address in ("0.0.0.0", "", "::", "192.0.2.1"):
        with pytest.raises(UsageError, match="--allow"):
            Endpoint(11112, address)
    assert (
        Endpoint(11112, "192.0.2.1", callers=(Caller.parse("PACS@192.0.2.0/24"),)).callers[0].title == "PACS"
    )


def test_a_damaged_list_is_named_and_left_alone(tmp_path, cli):
    write_archives(archives := {"Röntgen": DimsePeer("A", "localhost", 104)})
    assert saved_archives() == archives
    (file := tmp_path / "home" / "archives.json").write_text("{")
    with pytest.raises(StoreError, match="damaged"):
        saved_archives()
    assert (cli("archives", "add", "Other", "B@localhost:104")[0], file.read_text()) == (1, "{")


def test_a_query_has_the_keys_of_ps3_4():
    query = Query("doe, ja", " 7* ", since=date(2020, 1, 31), modality="cr")
    expected = {
        "PatientName": "doe*ja*",
        "PatientID": "7?",
        "StudyDate": "20200131-",
        "ModalitiesInStudy": "CR",
    }
    assert query.keys() == expected
    assert [query.accepts(Study("1", patient_id=each)) for each in ("7*", "77")] == [True, False]


@pytest.mark.parametrize(
    "make",
    [
        lambda: parse_date("01/02/2020"),
        lambda: checked_uid("../studies"),
        lambda: Query(patient_id="\x1b"),
        lambda: Query(modality="CR\\MR"),
        lambda: Query(since=date(2021, 1, 1), until=date(2020, 1, 1)),
    ],
)
def test_what_cannot_be_asked_is_refused(make):
    with pytest.raises(UsageError):
        make()


def test_another_hospital_s_patient_of_the_same_id_is_no_prior():
    current = Study("1", "Doe Jane", "7", "Here", date="2020-01-01")
    assert Study("2", "DOE^JANE", "7", date="2019-01-01").is_prior_of(current)
    assert not Study("2", "Doe^Jane", "7", "There", date="2019-01-01").is_prior_of(current)
    assert not Study("2", "Roe^Jane", "7", date="2019-01-01").is_prior_of(current)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_image_cut_anywhere_is_refused(tmp_path):
    compressed = Path(pydicom_file("MR_small_jp2klossless.dcm")).read_bytes()
    for content in (save_study(tmp_path)[0].read_bytes(), compressed):
        end = content.rindex(Instance.parse(content).tags.PixelData[-16:]) + 16
        for length in range(0, end, 13):
            with pytest.raises(RefusalError):
                Instance.parse(content[:length])
