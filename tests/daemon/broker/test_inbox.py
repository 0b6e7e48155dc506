"""The inbox's limits, order and packet ids."""

import random

import pytest

from edgeagent.config.schema import Limits
from edgeagent.daemon.broker.inbox import Inbox, Message


def drain(inbox):
    return [inbox.take() for _ in range(len(inbox))]


@pytest.mark.parametrize("limits", [Limits(waiting_messages=20), Limits(waiting_bytes=20 * 4001)])
def test_a_full_inbox_sheds_or_blocks(limits):
    shedding, blocking = Inbox(limits, shed=True), Inbox(limits, shed=False)
    for packet_id in [0] * 25 + [5]:
        shedding.put(Message("t", b"x" * 4000, False, packet_id))
        blocking.put(Message("t", b"x" * 4000, False, packet_id))
    assert (shedding.blocked, shedding.overflowed) == (False, 5)
    assert [m.refusal for m in drain(shedding)] == [None] * 20 + ["overflow"]
    assert (blocking.blocked, len(blocking)) == (True, 26)


def test_packet_ids_do_not_outlive_their_connection():
    inbox = Inbox(Limits(), shed=False)
    inbox.put(Message("t", b"1", False, 1))
    inbox.put(Message("t", b"2", False, 2))
    inbox.take()
    inbox.orphan()
    assert (inbox.take().payload, inbox.settle()) == (b"2", [])


def test_a_long_backlog_keeps_its_order():
    rng, inbox, taken = random.Random(0), Inbox(Limits(), shed=False), []
    sent = [Message("t", b"%d" % n, False, n % 3) for n in range(20_000)]
    for first in range(0, len(sent), 2500):
        for message in sent[first : first + 2500]:
            inbox.put(message)
        taken += [inbox.take() for _ in range(rng.randrange(len(inbox)))]
    assert taken + drain(inbox) == sent
