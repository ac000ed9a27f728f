"""`consilium retrieve`: fetch a study from an archive."""

from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from core.network.client import retrieve
from core.network.transfers import Retrieval
from core.support.errors import UsageError
from viewer.cli.arguments import Add
from viewer.cli.peers import add_move_port, add_peer, chosen_peer
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_peer(add, "--from")
    add("--study", required=True, metavar="UID", help="as `consilium find` prints it")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the .dcm files")
    add_move_port(add)


def run(options: Namespace) -> int:
    """Write the study's files, and print their paths."""
    peer = chosen_peer(options)
    if options.out.exists() and not options.out.is_dir():
        raise UsageError(f"{options.out} is not a folder")
    with tqdm(unit="file", delay=1, mininterval=0.5, leave=False, disable=None) as bar:

        def arrived(path: Path) -> None:
            bar.total = retrieval.expected
            bar.update()

        retrieval = Retrieval(options.study.strip(), options.out, arrived)
        try:
            retrieve(peer, retrieval)
        finally:
            bar.close()
            for path in retrieval.files.values():
                print(printable(str(path)))
    return 0
