"""Real archives for the tests and the benchmark, started on loopback: Orthanc and DCMTK's programs."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import keyring
import numpy as np
import pydicom
import pytest
from keyring.backend import KeyringBackend
from pydicom import uid

from tests.support import save_dicom

# pynetdicom installs programs of the same names beside Python, so PATH would not give DCMTK's.
_SYSTEM = os.pathsep.join(("/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"))
_DICOMWEB = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def program(name, package="dcmtk"):
    return shutil.which(name, path=_SYSTEM) or pytest.skip(f"needs {name}: apt install {package}")


def dcmtk(name, *arguments):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return found


@cache
def _loopback_library():
    """Orthanc and DCMTK listen on every interface, and have no setting for that. See loopback.c."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    source, library = Path(__file__).with_name("loopback.c"), Path(folder, "loopback.so")
    subprocess.run([program("gcc", "gcc libc6-dev"), "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


@contextmanager
def running(command, *ports, **options):
    def is_listening(port):
        assert process.poll() is None, f"{command[0]} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"LD_PRELOAD": _loopback_library(), "TCP_NODELAY": "1"}
    with subprocess.Popen(list(map(str, command)), env=environment, **quiet | options) as process:
        try:
            wait_until(lambda: all(map(is_listening, ports)))
            yield process
        finally:
            process.kill()


@contextmanager
def orthanc(folder, **settings):
    """It knows us as CONSILIUM at `move_port`."""
    command = program("Orthanc", "orthanc")
    if not _DICOMWEB.exists():
        pytest.skip("needs Orthanc's DICOMweb plug-in: apt install orthanc-dicomweb")
    port, http, move_port = free_port(), free_port(), free_port()
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "DicomPort": port,
        "HttpPort": http,
        "HttpThreadsCount": 4,
        "DicomCheckCalledAet": True,
        "DefaultEncoding": "Utf8",
        "SyncStorageArea": False,
        "DicomModalities": {"us": ["CONSILIUM", "127.0.0.1", move_port]},
        "Plugins": [str(_DICOMWEB)],
    } | settings
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "orthanc.json").write_text(json.dumps(settings))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def rest(path, body=None):
        with opener.open(f"http://127.0.0.1:{http}/{path}", body) as reply:
            return json.load(reply)

    with running([command, folder / "orthanc.json"], settings["DicomPort"], http):
        yield SimpleNamespace(
            port=settings["DicomPort"],
            http=http,
            dimse=f"ORTHANC@127.0.0.1:{settings['DicomPort']}",
            web=f"http://127.0.0.1:{http}/dicom-web",
            move_port=move_port,
            rest=rest,
        )


@contextmanager
def dcmqrscp(folder, *options):
    port, move_port = free_port(), free_port()
    folder.mkdir(parents=True)
    (folder / "config").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 8\n"
        f"HostTable BEGIN\nus = (CONSILIUM, 127.0.0.1, {move_port})\nHostTable END\n"
        f"VendorTable BEGIN\nVendorTable END\nAETable BEGIN\nQR {folder} RW (20, 64mb) ANY\nAETable END\n"
    )
    with running([program("dcmqrscp"), "-dhl", "-c", folder / "config", *options], port):
        yield SimpleNamespace(port=port, dimse=f"QR@127.0.0.1:{port}", move_port=move_port)


@contextmanager
def scripted_web(answer, context=None):
    """A web server whose `answer(request)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in (
                {"Content-Type": "application/dicom+json", "Content-Length": len(body)} | headers
            ).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https://localhost' if context else 'http://127.0.0.1'}:{server.server_port}/dicom-web"
        finally:
            server.shutdown()


@contextmanager
def closed_port():
    """A port that refuses connections, and that no other program can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def memory_keyring(monkeypatch):
    """No test may reach the keyring of the person who runs it."""

    class InMemory(KeyringBackend):
        priority = 0

        def get_password(self, service, username):
            return secrets.get(username)

        def set_password(self, service, username, password):
            secrets[username] = password

        def delete_password(self, service, username):
            del secrets[username]

    secrets = {}
    monkeypatch.setattr(keyring.core, "_keyring_backend", InMemory())
    return secrets


def certificate(folder, name="localhost"):
    """A self-signed certificate for a host name, and its key."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj"
    names = [f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl", "openssl"), *options.split(), *names], check=True, capture_output=True)
    return files


def save_study(folder, count=1, **tags):
    """Small images of noise in one new study and series."""
    folder.mkdir(parents=True, exist_ok=True)
    common = {
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "Modality": "CR",
        "PatientName": "Secretname^Given",
        "PatientID": "Secretid",
    }
    noise = np.random.default_rng(count).integers(0, 4096, (count, 32, 32), np.uint16)
    return [save_dicom(folder / f"{number}.dcm", each, **common | tags) for number, each in enumerate(noise)]


def save_film(folder, film, step=4):
    """A smaller copy of a real chest film, as a new study."""
    tags = pydicom.dcmread(film)
    tags.set_pixel_data(tags.pixel_array[::step, ::step], tags.PhotometricInterpretation, tags.BitsStored)
    tags.update({"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()})
    tags.update({"PatientName": "Secretname^Given", "PatientID": "Secretid"})
    folder.mkdir(parents=True, exist_ok=True)
    tags.save_as(path := folder / "film.dcm", enforce_file_format=True)
    return path
