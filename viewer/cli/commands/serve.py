"""`consilium serve`: receive images, score them and send the results on; or show what is waiting."""

import argparse
import json
import logging
import math
import signal
import time
from argparse import Namespace
from contextlib import suppress

import msgspec

from core.network.peers import OWN_TITLE, DimsePeer, Peer, peer_named
from core.network.service.lock import is_running
from core.network.service.queue import Queue
from core.support.errors import UsageError
from viewer.cli.arguments import Add, add_flags, add_models
from viewer.cli.peers import PEER_HELP, add_certificates, chosen_tls
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("--port", type=int, metavar="N", help="the port to receive on; 11112 is customary")
    add("--send-to", metavar="PEER", help=f"where results go: {PEER_HELP}")
    add("--title", default=OWN_TITLE, help="our own AE title (default: %(default)s)")
    add(
        "--listen",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="to be reached from other machines; needs --allow",
    )
    add(
        "--allow",
        action="append",
        default=[],
        metavar="TITLE@HOST",
        help="a caller to accept; repeat it for each",
    )
    add_certificates(add, "accept only callers whose certificates this authority signed")
    add(
        "--quota-gb", type=_amount, default=20, metavar="GB", help="for received files (default: %(default)s)"
    )
    add(
        "--keep-days",
        type=_amount,
        default=30,
        metavar="DAYS",
        help="for received files (default: %(default)s)",
    )
    add(
        "--quiet-seconds",
        type=_amount,
        default=5,
        metavar="S",
        help="how long to wait for more slices of a series (default: %(default)s)",
    )
    add("--task", metavar="T", help="ask only this task (default: by the kind of image)")
    add_models(add)
    add_flags(
        add,
        status="start nothing; show what was received, scored and sent, and what is waiting",
        json="print the status as a JSON object",
    )


def run(options: Namespace) -> int:
    """Serve until interrupted or terminated."""
    if options.status:
        _print_status(options.json)
    elif options.port is None or options.json:
        raise UsageError("give --port N to start the service, or --status [--json] to see its queue")
    else:
        _serve(options)
    return 0


def _serve(options: Namespace) -> None:
    # The status needs none of these, and monitors ask for it often.
    from core.analysis import Request
    from core.network.connections import client_context
    from core.network.dimse.listener import Caller, Endpoint
    from core.network.service.log import log
    from core.network.service.runner import Settings, serving
    from core.storage.results import ResultStore
    from viewer.cli.inputs import chosen_store, chosen_task

    callers = tuple(map(Caller.parse, options.allow))
    endpoint = Endpoint(options.port, options.listen, options.title, callers, chosen_tls(options))
    destination = _destination(options)
    if destination and destination.tls:
        client_context(destination.tls)  # a wrong path is better told now than at the first result
    settings = Settings(
        endpoint, destination, int(options.quota_gb * 1e9), options.keep_days, options.quiet_seconds
    )
    request = Request(chosen_store(options), chosen_task(options), results=ResultStore())

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(settings, request), suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


def _destination(options: Namespace) -> Peer | None:
    peer = None if options.send_to is None else peer_named(options.send_to)
    if isinstance(peer, DimsePeer) and peer.own_title == OWN_TITLE:
        return msgspec.structs.replace(peer, own_title=options.title)
    return peer


def _print_status(as_json: bool) -> None:
    queue = Queue()
    status, running = queue.status(), is_running(queue)
    if as_json:
        print(json.dumps({"running": running} | msgspec.to_builtins(status)))
        return
    print(
        f"The service is {'running' if running else 'not running'}. Its folder is {queue.folder}.\n"
        f"Objects: {status.received} received, {status.repeated} repeated, {status.refused} refused\n"
        f"Series:  {status.scored} scored, {status.noted} noted without a result, {status.failed} failed, "
        f"{status.waiting_to_score} waiting\n"
        f"Results: {status.sent} sent, {status.waiting_to_send} waiting\n"
        f"Files:   {status.bytes_kept / 1e9:.2f} GB kept; {status.removed} removed, "
        f"of which {status.removed_unread} were not read here"
    )
    for reason, count in status.problems.items():
        print(printable(f"Problem: {reason} ({count})"))


def _amount(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number, 0 or more")
