"""Gather the licences of everything that a bundle holds."""

import re
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_COMMON = Path("/usr/share/common-licenses")


def write_licences(folder: Path, libraries: Sequence[str]) -> None:
    """A subfolder for each package, and an index. `libraries` are the shared libraries that were copied."""
    index = []
    for package in sorted(_needed("consilium", {}), key=lambda each: each.name.lower()):
        about = package.metadata
        classifiers = [
            each.rpartition(" :: ")[2] for each in about.get_all("Classifier", []) if "License" in each
        ]
        terms = (
            about.get("License-Expression")
            or "; ".join(classifiers)
            or about.get("License", "").partition("\n")[0]
        )
        index.append(f"{package.name} {package.version}: {terms}")
        for file in package.files or ():
            if _NOTICE.search(file.as_posix()) and file.suffix not in (".py", ".pyc", ".so"):
                _copy(Path(file.locate()), folder / package.name / file.name)
    _copy(Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), folder / "python" / "LICENSE.txt")
    for name in _debian_packages(libraries):
        _copy(Path("/usr/share/doc", name, "copyright"), folder / "system" / f"{name}.txt")
    for text in _COMMON.glob("*"):
        _copy(text, folder / "system" / "common-licenses" / text.name)
    (folder / "index.txt").write_text("\n".join(index) + "\n", "utf-8")


def _needed(name: str, seen: dict[str, Distribution]) -> list[Distribution]:
    package = distribution(name)
    if package.name not in seen:
        seen[package.name] = package
        for requirement in map(Requirement, package.requires or ()):
            if requirement.marker is None or requirement.marker.evaluate(
                {"extra": "sample" * (name == "consilium")}
            ):
                _needed(requirement.name, seen)
    return list(seen.values())


def _debian_packages(libraries: Sequence[str]) -> Iterator[str]:
    patterns = [f"*/{Path(path).name}" for path in libraries if path.startswith(("/lib", "/usr/lib"))]
    if patterns and shutil.which("dpkg"):
        listing = subprocess.run(
            ["dpkg", "-S", *patterns], capture_output=True, text=True, check=False
        ).stdout
        yield from {line.partition(":")[0] for line in listing.splitlines()}


def _copy(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
