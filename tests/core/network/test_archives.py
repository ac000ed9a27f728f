"""Find, retrieve and send, against Orthanc and DCMTK."""

import io
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pydicom
import pytest
from msgspec.structs import replace
from pydicom import uid
from pydicom.data import get_charset_files

from core.io import read_image
from core.network import client
from core.network.client import client_for
from core.network.peers import DimsePeer, NetworkError, Tls, parse_address
from core.network.query import Query, Study
from core.network.transfers import Retrieval
from tests.core.network import servers
from tests.core.network.servers import dcmtk, save_study
from tests.support import pydicom_file


@pytest.fixture(params=["dimse", "web"])
def peer(request, orthanc):
    return parse_address(getattr(orthanc, request.param))


@pytest.fixture
def patient():
    return uid.generate_uid()[-20:]


def store(peer, files):
    assert [each for each in client.send(peer, map(Path, files)) if not each.stored] == []


def study_uid(file):
    return pydicom.dcmread(file).StudyInstanceUID


def fetch(peer, study, folder):
    client.retrieve(peer, retrieval := Retrieval(study, folder))
    assert sorted(retrieval.files.values()) == sorted(folder.iterdir())
    return {(tags := pydicom.dcmread(file)).SOPInstanceUID: tags for file in folder.iterdir()}


def by_uid(files):
    return {(tags := pydicom.dcmread(file)).SOPInstanceUID: tags for file in files}


def test_commands_bring_back_what_they_sent(peer, patient, cli, tmp_path):
    files = save_study(tmp_path / "in", 3, PatientID=patient, StudyDate="20200131", AccessionNumber="A7")
    (tmp_path / "in" / "readme.txt").write_text("not DICOM")
    assert cli("send", tmp_path / "in", "--to", peer)[:2] == (0, f"Stored 3 of 3 in {peer}.\n")
    status, (found,), _ = cli("find", "--from", peer, "--patient-id", patient, "--json")
    assert (status, found["study_uid"], found["instances"]) == (0, study_uid(files[0]), 3)
    assert (found["date"], found["accession_number"], found["modalities"]) == ("2020-01-31", "A7", ["CR"])
    assert cli("retrieve", "--from", peer, "--study", found["study_uid"], "--out", tmp_path / "out")[0] == 0
    assert by_uid((tmp_path / "out").glob("*.dcm")) == by_uid(files)


def test_nothing_found_is_no_failure_but_nothing_retrieved_is(peer, patient, cli, tmp_path):
    assert cli("find", "--from", peer, "--patient-id", patient, "--json")[:2] == (0, [])
    status, _, errors = cli("retrieve", "--from", peer, "--study", "1.2.3.999", "--out", tmp_path / "out")
    assert (status, "no study with that UID" in errors, (tmp_path / "out").exists()) == (1, True, False)


def test_each_field_narrows_a_search(peer, patient, tmp_path):
    old, new = (
        save_study(tmp_path / day, PatientID=patient, StudyDate=day, Modality=modality, **tags)[0]
        for day, modality, tags in (
            ("20200131", "CR", {"AccessionNumber": "A1", "PatientName": "Older^Anna"}),
            ("20240229", "DX", {"AccessionNumber": "A12", "PatientName": "Newer^Anna"}),
        )
    )
    store(peer, [old, new])
    for fields, expected in (
        ({}, [new, old]),
        ({"patient_name": "old, an"}, [old]),
        ({"accession_number": "A1"}, [old]),
        ({"modality": "dx"}, [new]),
        ({"since": date(2020, 2, 1)}, [new]),
        ({"until": date(2020, 1, 31)}, [old]),
    ):
        found = client_for(peer).find(Query(patient_id=patient, **fields))
        assert [each.study_uid for each in found.studies] == list(map(study_uid, expected)), fields


def test_typed_text_stays_text(peer, patient, tmp_path):
    ids = [patient + each for each in ("*", "?", "x", "&limit=0", "%41", "A", "a,b", "+ #/")]
    store(peer, [save_study(tmp_path / str(n), PatientID=each)[0] for n, each in enumerate(ids)])
    for typed in ids:
        assert [each.patient_id for each in client_for(peer).find(Query(patient_id=typed)).studies] == [typed]


@pytest.mark.parametrize(
    ("file", "typed"),
    [
        ("chrGerm", "Äneas"),
        ("chrGreek", "Διον"),
        ("chrRuss", "Люк"),
        ("chrArab", "قباني"),
        ("chrX1", "王"),
        ("chrX2", "王"),
    ],
)
def test_names_are_found_in_their_own_script(peer, patient, tmp_path, file, typed):
    original = pydicom.dcmread(get_charset_files(f"{file}.dcm")[0])
    name, characters = str(original.PatientName), original.SpecificCharacterSet
    store(peer, save_study(tmp_path, PatientID=patient, PatientName=name, SpecificCharacterSet=characters))
    (found,) = client_for(peer).find(Query(typed, patient)).studies
    assert found.patient_name.rstrip("=") == name


def test_priors_are_the_same_person_s_earlier_studies(peer, patient, tmp_path):
    def study(day, born="19600101"):
        return save_study(tmp_path / day, PatientID=patient, StudyDate=day, PatientBirthDate=born)[0]

    files = [study("20220101"), study("20210101"), study("20230101"), study("20200101", born="19990101")]
    store(peer, files)
    found = client.find_priors(peer, Study.of(pydicom.dcmread(files[0])))
    assert [each.study_uid for each in found.studies] == [study_uid(files[1])]


def test_a_study_of_mixed_syntaxes_comes_back_with_the_same_pixels(peer, patient, tmp_path):
    common = {"PatientID": patient, "StudyInstanceUID": uid.generate_uid()}
    sent = {}
    for name in ("implicit", "RLE", "jp2klossless", "jpeg_ls_lossless"):
        tags = pydicom.dcmread(pydicom_file(f"MR_small_{name}.dcm"))
        tags.update(common | {"SOPInstanceUID": uid.generate_uid()})
        tags.save_as(tmp_path / name, enforce_file_format=True)
        sent[tags.SOPInstanceUID] = tmp_path / name
    store(peer, sent.values())
    back = fetch(peer, common["StudyInstanceUID"], tmp_path / "out")
    assert back.keys() == sent.keys()
    for name, tags in back.items():
        assert np.array_equal(read_image(tags.filename).display, read_image(sent[name]).display)


def test_cancelling_keeps_what_has_come(peer, patient, tmp_path):
    store(peer, files := save_study(tmp_path / "in", 5, PatientID=patient))
    retrieval = Retrieval(study_uid(files[0]), tmp_path / "out", lambda path: retrieval.stamp.cancel())
    client.retrieve(peer, retrieval)
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_a_full_disk_ends_a_retrieval_with_the_cause(peer, patient, tmp_path, monkeypatch):
    store(peer, files := save_study(tmp_path / "in", 2, PatientID=patient))
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=9)
    )
    with pytest.raises(NetworkError, match="the disk is full"):
        fetch(peer, study_uid(files[0]), tmp_path / "out")


def test_bad_files_are_named_and_the_rest_are_sent(peer, patient, cli, tmp_path):
    good, cut = save_study(tmp_path, 2, PatientID=patient)
    cut.write_bytes(cut.read_bytes()[:-100])
    (tmp_path / "text.dcm").write_text("no")
    status, out, errors = cli("send", cut, tmp_path / "text.dcm", tmp_path / "gone.dcm", good, "--to", peer)
    assert (status, out.startswith("Stored 1 of 4")) == (1, True)
    assert all(words in errors for words in ("cut short", "not a DICOM file", "no such file"))
    assert client_for(peer).find(Query(patient_id=patient)).studies[0].instances == 1


def test_c_move_serves_an_archive_without_c_get(tmp_path):
    files = save_study(tmp_path / "in", 2)
    with servers.dcmqrscp(tmp_path / "archive", "--disable-get") as archive:
        peer = parse_address(archive.dimse)
        store(peer, files)
        with pytest.raises(NetworkError, match="does not allow C-GET"):
            fetch(peer, study_uid(files[0]), tmp_path / "out")
        peer = replace(peer, move_port=archive.move_port)
        with pytest.raises(NetworkError, match="does not know OTHER as a C-MOVE destination"):
            fetch(replace(peer, own_title="OTHER"), study_uid(files[0]), tmp_path / "out")
        assert fetch(peer, study_uid(files[0]), tmp_path / "out") == by_uid(files)


def test_dcmtk_s_archive_gets_a_compressed_file_decompressed(tmp_path):
    file = pydicom_file("MR_small_jp2klossless.dcm")
    with servers.dcmqrscp(tmp_path / "archive") as archive:
        store(peer := parse_address(archive.dimse), [file])
        (found,) = client_for(peer).find(Query(modality="MR")).studies
        (back,) = fetch(peer, found.study_uid, tmp_path / "out").values()
    assert back.SOPInstanceUID == pydicom.dcmread(file).SOPInstanceUID
    assert np.array_equal(back.pixel_array, pydicom.dcmread(pydicom_file("MR_small.dcm")).pixel_array)


def test_dcmtk_s_archive_gives_a_compressed_file_by_c_get(tmp_path):
    file = pydicom_file("MR_small_jp2klossless.dcm")
    with servers.dcmqrscp(tmp_path / "archive", "--prefer-j2k-lossless") as archive:
        assert dcmtk("storescu", "-xv", "-aec", "QR", "127.0.0.1", archive.port, file).returncode == 0
        (back,) = fetch(parse_address(archive.dimse), study_uid(file), tmp_path / "out").values()
    assert back.PixelData == pydicom.dcmread(file).PixelData


def test_a_failed_test_names_its_cause(orthanc):
    with servers.closed_port() as closed:
        for address, cause in (
            (f"ORTHANC@127.0.0.1:{closed}", "connection was refused"),
            (f"http://127.0.0.1:{closed}/dicom-web", "connection was refused"),
            (f"WRONG@127.0.0.1:{orthanc.port}", "its title is not WRONG"),
            (f"ORTHANC@127.0.0.1:{orthanc.http}", "the port is for DICOM"),
            (f"http://127.0.0.1:{orthanc.http}/wrong", "404"),
            (f"https://127.0.0.1:{orthanc.http}/dicom-web", "TLS failed"),
        ):
            with pytest.raises(NetworkError, match=cause):
                client_for(parse_address(address)).echo()


def test_dimse_over_tls_verifies_the_archive(tmp_path):
    (theirs, their_key), (ours, our_key) = (
        servers.certificate(tmp_path, name) for name in ("localhost", "us")
    )
    settings = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(theirs),
        "DicomTlsPrivateKey": str(their_key),
        "DicomTlsTrustedCertificates": str(ours),
    }
    tls = Tls(str(theirs), str(ours), str(our_key))
    with servers.orthanc(tmp_path / "orthanc", **settings) as archive:
        peer = DimsePeer("ORTHANC", "localhost", archive.port, tls=tls)
        store(peer, files := save_study(tmp_path / "in"))
        assert fetch(peer, study_uid(files[0]), tmp_path / "out") == by_uid(files)
        for changes, cause in (
            ({"tls": replace(tls, authority="")}, "certificate is not trusted"),
            ({"tls": replace(tls, authority=str(ours))}, "certificate is not trusted"),
            ({"host": "127.0.0.1"}, "certificate is not trusted"),
            ({"tls": None}, "TLS"),
        ):
            with pytest.raises(NetworkError, match=cause):
                client_for(replace(peer, **changes)).echo()


def test_a_password_goes_to_the_keyring_alone(tmp_path, cli, monkeypatch, memory_keyring):
    users = {"AuthenticationEnabled": True, "RegisteredUsers": {"reader": "pässword"}}
    with servers.orthanc(tmp_path / "orthanc", **users) as archive:
        for typed, status in (("wrong", 1), ("pässword", 0)):
            monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
            assert cli("archives", "add", "Main", archive.web, "--user", "reader")[0] == 0
            tested = cli("archives", "test", "Main")
            assert (tested[0], "another user, password" in tested[2]) == (status, bool(status))
        assert list(memory_keyring.values()) == ["pässword"]
        assert "ssword" not in (tmp_path / "home" / "archives.json").read_text() + cli("archives")[1]
        assert (cli("archives", "remove", "Main")[0], memory_keyring, cli("archives")[1]) == (0, {}, "")

        (tmp_path / "archive-secret").write_text("pässword\n", "utf-8")
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        cli("archives", "add", "Main", archive.web, "--user", "reader", "--systemd-credential")
        assert (cli("archives", "test", "Main")[0], memory_keyring) == (0, {})
