"""Build a folder that runs Consilium without Python, on the system that this script runs on.

Usage, in a fresh virtual environment: pip install ".[sample,bundle]" && python packaging/build.py [OUT]
"""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import PyInstaller.__main__
from licences import write_licences
from PySide6.QtGui import QImage

import resources
from core.session.lab.patterns import sample_film

HERE = Path(__file__).parent
_OTHER_CODECS = (
    *(
        "aec",
        "apng",
        "avif",
        "bcn",
        "bitshuffle",
        "blosc",
        "blosc2",
        "brotli",
        "cfitsio",
        "czi",
        "exr",
        "gif",
    ),
    *("h5checksum", "lzf", "lzfse", "lzham", "lzo", "meshopt", "pcodec", "pcx", "pglz", "qoi", "quantize"),
    *("rgbe", "snappy", "sperr", "spng", "sz3", "szip", "tga", "ultrahdr", "wavpack", "zfp", "zopfli"),
)
"""Those that neither DICOM nor TIFF uses."""
_UNUSED_QT = (
    "translations",
    "plugins/egldeviceintegrations",
    "plugins/generic",
    "plugins/imageformats/*tiff*",
)
OPTIONS = {
    "--collect-submodules": ("core.tasks", "viewer.cli.commands", "imagecodecs", "pydicom.pixels", "psygnal"),
    "--collect-data": ("resources", "lucide"),
    "--collect-all": ("openslide_bin",),
    "--copy-metadata": ("consilium",),
    "--hidden-import": ("data_store", "PySide6.QtSvg"),
    "--exclude-module": (
        "torch",
        "timm",
        "onnx",
        "matplotlib",
        "tkinter",
        "pytest",
        "setuptools",
        "readline",
        "mypy",
        "PySide6.QtNetwork",
        "PySide6.QtDBus",
        *(f"imagecodecs._{name}" for name in _OTHER_CODECS),
    ),
}


def build(out: Path, scratch: Path) -> Path:
    """Run PyInstaller, and add what a desktop needs."""
    QImage(str(resources.FOLDER / "icon.svg")).scaled(256, 256).save(str(icon := scratch / "icon.png"))
    arguments = [str(HERE / "launch.py"), "--name", "consilium", "--noconfirm", "--log-level", "WARN"]
    arguments += ["--distpath", str(out), "--workpath", str(scratch), "--specpath", str(scratch)]
    arguments += [part for option, names in OPTIONS.items() for name in names for part in (option, name)]
    arguments += ["--add-data", f"{sample_film()}{os.pathsep}data_store/data"]
    if sys.platform != "linux":
        arguments += ["--icon", str(icon), *["--windowed"] * (sys.platform == "darwin")]
    else:
        # Of two libraries with one name only one is kept, and Python's own OpenSSL and Expat are the newer.
        folders = (os.path.join(sys.base_prefix, "lib"), os.environ.get("LD_LIBRARY_PATH"))
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    PyInstaller.__main__.run(arguments)

    bundle = out / "consilium"
    _slim(bundle / "_internal")
    collected = ast.literal_eval((scratch / "consilium" / "COLLECT-00.toc").read_text("utf-8"))[0]
    write_licences(bundle / "licences", [source for _, source, kind in collected if kind == "BINARY"])
    if sys.platform == "linux":
        for name in ("consilium.desktop", "add-to-menu", "consilium@.service"):
            shutil.copy(HERE / name, bundle)
        shutil.copy(resources.FOLDER / "icon.svg", bundle)
    return bundle


def _slim(folder: Path) -> None:
    """Drop what Qt's hook brings for other programs, and on Linux the libraries' debugging symbols."""
    for unused in [path for name in _UNUSED_QT for path in folder.glob(f"PySide6/**/{name}")]:
        shutil.rmtree(unused) if unused.is_dir() else unused.unlink()
    if sys.platform == "linux":
        # Libraries that a wheel brought along have been patched, and stripping would misalign them.
        own = [f for f in folder.rglob("*.so*") if not f.is_symlink() and not f.parent.name.endswith(".libs")]
        subprocess.run(["strip", "--strip-unneeded", *own], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = build(Path(sys.argv[1] if sys.argv[1:] else "dist").absolute(), Path(folder))
    packed = shutil.make_archive(
        str(made), "zip" if sys.platform == "win32" else "gztar", made.parent, made.name
    )
    size = sum(file.lstat().st_size for file in made.rglob("*"))
    print(f"Wrote {made} ({size / 1e6:.0f} MB) and {packed} ({os.path.getsize(packed) / 1e6:.0f} MB).")
