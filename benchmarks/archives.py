"""Time the service and retrievals against a local Orthanc, beside DCMTK.

Usage: python benchmarks/archives.py [latency] [burst] [retrieve] [--films N] [--rounds N]

It needs Linux, the `test` extra, and Debian's dcmtk, orthanc, orthanc-dicomweb and gcc.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pydicom
from pydicom.uid import MRImageStorage, generate_uid
from timing import OURS

from core.network.service.queue import Queue
from tests.core.network import servers
from tests.support import pydicom_file

_SENDERS = 4
_AT_ITS_FASTEST = {"TCP_NODELAY": "1"}
"""Without this, DCMTK waits for TCP's delayed acknowledgement after each object."""


def copies(folder: Path, count: int, step: int, **common: str) -> list[Path]:
    """Copies of a chest film at every `step`th pixel. Each differs a little, so none has a stored result."""
    tags = pydicom.dcmread(servers.save_film(folder, pydicom_file("RG1_UNCR.dcm"), step))
    pixels, files = tags.pixel_array, [folder / f"{number}.dcm" for number in range(count)]
    for number, file in enumerate(files):
        pixels[-1 - number // 200, number % 200] ^= 0x1000
        tags.set_pixel_data(pixels, tags.PhotometricInterpretation, tags.BitsStored)
        tags.update({"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid()} | common)
        tags.save_as(file, enforce_file_format=True)
    return files


def storescu(title: str, port: int, files: list[Path]) -> subprocess.Popen[bytes]:
    """Start sending."""
    command = [servers.program("storescu"), "-aec", title, "127.0.0.1", str(port), *files]
    return subprocess.Popen(command, env=os.environ | _AT_ITS_FASTEST)


@contextmanager
def service(archive: SimpleNamespace) -> Iterator[tuple[int, int]]:
    """The port and the process id of `consilium serve`."""
    port = servers.free_port()
    with servers.running([*OURS, "serve", "--port", port, "--send-to", archive.dimse], port) as process:
        yield port, process.pid


def stored(archive: SimpleNamespace) -> int:
    """How many objects Orthanc holds."""
    return archive.rest("statistics")["CountInstances"]


def usage(process: int) -> tuple[float, float]:
    """A process's CPU seconds so far, and its resident megabytes."""
    ticks = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(resident) / 1000


def latency(options: argparse.Namespace, archive: SimpleNamespace, scratch: Path) -> None:
    """From the start of `storescu` until Orthanc holds the film's three results."""
    files, seconds, work = copies(scratch / "in", 1 + options.rounds, step=1), [], []
    with service(archive) as (port, process):
        for number, file in enumerate(files, 1):
            start, before = time.perf_counter(), usage(process)[0]
            storescu("CONSILIUM", port, [file]).wait()
            servers.wait_until(lambda wanted=3 * number: stored(archive) == wanted)
            seconds.append(time.perf_counter() - start)
            work.append(usage(process)[0] - before)
    print(f"First film: {seconds[0]:.2f} s, with {work[0]:.2f} s of the service's CPU time")
    later = statistics.median(seconds[1:]), max(seconds[1:]), statistics.median(work[1:])
    print("Later films: median {:.2f} s, slowest {:.2f} s, with {:.2f} s of CPU time".format(*later))


def burst(options: argparse.Namespace, archive: SimpleNamespace, scratch: Path) -> None:
    """Four senders at once, and the service's memory as it works through their films."""
    files, memory = copies(scratch / "in", options.films, step=4), {}
    with service(archive) as (port, process):
        start = time.perf_counter()
        senders = [storescu("CONSILIUM", port, files[first::_SENDERS]) for first in range(_SENDERS)]
        failures = sum(each.wait() != 0 for each in senders)
        print(f"Acknowledged in {time.perf_counter() - start:.0f} s; {failures} senders failed", flush=True)
        while (status := Queue().status()).waiting_to_score or status.waiting_to_send:
            memory.setdefault(10 * status.scored // (len(files) + 1), []).append(usage(process)[1])
            time.sleep(0.5)
        seconds, work = time.perf_counter() - start, usage(process)[0]
    print(
        f"{status.received} received and {status.scored} scored in {seconds:.0f} s ({work:.0f} s of CPU time)"
    )
    print(f"Orthanc holds {stored(archive)} results, of {3 * len(files)} due")
    print("Most resident MB in each tenth of the films:", *(f"{max(each):.0f}" for each in memory.values()))


def retrieve(options: argparse.Namespace, archive: SimpleNamespace, scratch: Path) -> None:
    """Whole commands, start-up included, turn about."""
    out = scratch / "out"
    for name, count, step in (("300 slices", 300, 4), ("4 films", 4, 1)):
        study = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid()}
        files = copies(scratch / name, count, step, **study, SOPClassUID=MRImageStorage)
        storescu("ORTHANC", archive.port, files).wait()
        ours = [*OURS, "retrieve", "--study", study["StudyInstanceUID"], "--out", out, "--from"]
        getscu = [servers.program("getscu"), "-S", "-aet", "CONSILIUM", "-aec", "ORTHANC", "-od", out]
        getscu += ["-k", "QueryRetrieveLevel=STUDY", "-k", f"StudyInstanceUID={study['StudyInstanceUID']}"]
        getscu += ["127.0.0.1", str(archive.port)]
        commands = {
            "C-GET": ([*ours, archive.dimse], {}),
            "WADO-RS": ([*ours, archive.web], {}),
            "getscu": (getscu, {}),
            "getscu with TCP_NODELAY=1": (getscu, _AT_ITS_FASTEST),
        }
        seconds: dict[str, list[float]] = {}
        for how, (command, environment) in [*commands.items()] * options.rounds:
            out.mkdir()
            start = time.perf_counter()
            subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
            seconds.setdefault(how, []).append(time.perf_counter() - start)
            assert len(list(out.iterdir())) == count
            shutil.rmtree(out)
        figures = ", ".join(f"{how} {statistics.median(each):.2f} s" for how, each in seconds.items())
        print(f"{name} ({sum(each.stat().st_size for each in files) / 1e6:.0f} MB): {figures}", flush=True)


if __name__ == "__main__":
    groups = {each.__name__: each for each in (latency, burst, retrieve)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", choices=groups)
    parser.add_argument("--films", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    chosen = parser.parse_args()
    for group in chosen.only or groups:
        with tempfile.TemporaryDirectory() as folder, servers.orthanc(Path(folder, "orthanc")) as started:
            os.environ["CONSILIUM_HOME"] = str(Path(folder, "home"))
            groups[group](chosen, started, Path(folder))
