"""`consilium find`: list the studies in an archive."""

import json
import sys
from argparse import Namespace

import msgspec

from core.network.client import client_for
from core.network.query import Query, Study, parse_date
from viewer.cli.arguments import Add, add_flags
from viewer.cli.peers import add_peer, chosen_peer
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_peer(add, "--from")
    add("--patient-name", default="", metavar="NAME", help="the family name or its start, then given names")
    add("--patient-id", default="", metavar="ID")
    add("--accession-number", default="", metavar="NUMBER")
    add("--since", default="", metavar="DATE", help="the earliest study date, such as 2027-01-31")
    add("--until", default="", metavar="DATE", help="the latest study date")
    add("--modality", default="", metavar="CODE", help="such as CR, DX or MR")
    add_flags(add, json="print one JSON object for each study")


def run(options: Namespace) -> int:
    """Print the matches, newest first."""
    query = Query(
        options.patient_name,
        options.patient_id,
        options.accession_number,
        parse_date(options.since),
        parse_date(options.until),
        options.modality,
    )
    found = client_for(chosen_peer(options)).find(query)
    for study in found.studies:
        print(json.dumps(msgspec.to_builtins(study)) if options.json else _line(study))
    for warning in found.warnings if found.studies or found.warnings else ["no study matches"]:
        print(printable(f"consilium: {warning}"), file=sys.stderr)
    return 0


def _line(study: Study) -> str:
    words = (study.study_uid, study.date, study.patient_name, study.patient_id, study.accession_number)
    return "\t".join(
        printable(each) or "-" for each in (*words, "/".join(study.modalities), study.description)
    )
