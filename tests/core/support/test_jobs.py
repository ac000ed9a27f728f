import threading

import pytest

from core.support.jobs import Priority, Stamp, Workers, in_order
from core.support.once import Once


@pytest.fixture
def workers():
    pool = Workers(1)
    yield pool
    pool.shut_down()


def finish(workers):
    woken = threading.Event()
    workers.wake = woken.set
    while workers.deliver() or not workers.idle:
        woken.wait(0.05)


def test_urgent_jobs_go_first_and_errors_are_delivered(workers):
    seen, gate = [], threading.Event()
    workers.submit(Stamp(), Priority.TRIAGE, gate.wait)
    workers.submit(Stamp(), Priority.BACKGROUND, lambda: "late", seen.append)
    workers.submit(
        Stamp(), Priority.RESULT, lambda: 1 / 0, seen.append, lambda error: seen.append(type(error))
    )
    gate.set()
    finish(workers)
    assert seen == [ZeroDivisionError, "late"]


def test_result_is_dropped_if_cancelled_after_it_was_computed(workers):
    seen, parent, woken = [], Stamp(), threading.Event()
    workers.wake = woken.set
    workers.submit(Stamp(parent), Priority.IMAGE, lambda: "stale", seen.append)
    assert woken.wait(5)
    parent.cancel()
    finish(workers)
    assert seen == []


def test_batch_keeps_its_order_and_reads_only_a_little_ahead():
    source = iter(range(1000))
    results = in_order(str, source)
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    assert next(source) < 30
    results.close()


def test_once_computes_once_for_many_threads():
    once, calls = Once(), []
    assert set(in_order(lambda _: once.get("key", lambda: calls.append(1) or 7), range(50))) == {7}
    assert calls == [1]
